"""Which phases compete at one point. Chains start in all of them, and excursions cross between them.

A phase is left out only if it is far lighter than another. If phases compete and cannot be crossed, the chains
disagree, and the point is marked.
"""

import math
from typing import NamedTuple

import numpy as np

from mcrel.base.checks import Floats, Integers
from mcrel.base.streams import Stream, stream
from mcrel.tilted.chain.table import COUNT, STATES
from mcrel.tilted.ensembles import Ensemble
from mcrel.tilted.relevance.annealing import Anchor, Annealer, Path
from mcrel.tilted.relevance.law import Tilts, Untilted, log_table_weight
from mcrel.tilted.relevance.pilot import Pilot
from mcrel.tilted.relevance.ties import Weighed, tied_tables, weighed
from mcrel.tilted.relevance.worm import Worm

# These bear on correctness, as they decide where chains start.
_NEGLIGIBLE = 16.0  # nats below the heaviest phase
_COLLAPSING = 2.0  # an anchor at so much less concentration than the target has collapsed
_SAME_PHASE = 3.0  # standard deviations within which the entropies of two trials agree
_ROUNDING = 1e-9
_ENTROPY_A_COLUMN = 2.0  # nats that a column can add to a phase's weight, beside ln of its count and states
_TIES_TRIED = 6  # as the start of a phase
_DOUBT = 4.0  # standard errors of a phase's estimated weight
# These bear only on speed.
_GLANCE_ITERATIONS, _GLANCE_STEPS = 48, 16  # the second for each column
_ASCENTS, _SLOWING = 8, 4
_TIGHT_VARIANCE = 1.5  # of the log weights of ascents, below which excursions are often accepted
# The steps of an ascent are at most so many if several paths compete, and so many if there is one.
_LONGEST_ASCENT, _CHEAP_ASCENT = 4 * 10**6, 10**4
_STEPS_A_TRY, _STEPS_OF_CALLS = (
    2,
    10**4,
)  # what a try costs for each column, and an excursion's calls from Python
_SPARE_SHARE = 0.25  # of the steps, for excursions that are not known to be needed
_EVERY_IN_CONTEST, _EVERY_IF_LOPSIDED, _LOPSIDED = 2, 16, 6.0  # iterations; and nats between two phases
_MOST_STEPS_IN_CONTEST = 5 * 10**5  # of excursions, for each iteration
_STEPS_OF_START = 50  # in iterations' worth
# Tables are listed from so many ascents, and so many iterations after each, if at most this share of them differ.
_LISTING_ASCENTS, _VISITS, _LUMPY, _DIGITS = 32, 24, 0.75, 6


class Phase(NamedTuple):
    table: Integers
    entropies: Floats  # the means of both
    spreads: Floats
    worms: tuple[Worm, ...]
    steps: int  # of an iteration, or 0 if they have not been tuned
    path: Path | None  # a phase of tied counts has none
    log_weights: tuple[float, float]  # bounds on ln of its part of Z


class Survey(NamedTuple):
    untilted: Untilted
    anchors: list[Anchor]
    phases: list[Phase]  # the heaviest first
    excursion_every: int  # iterations; 0 for never
    landmarks: list[Weighed]  # heavy tables, between which a chain can hop

    @property
    def reached(self) -> list[Phase]:
        return [phase for phase in self.phases if phase.path]

    def start(self, chain: int, annealer: Annealer, words: Stream) -> Integers:
        """A table in one of the phases. Where there is a path, each chain anneals its own."""
        return _fresh_table(self.phases[chain % len(self.phases)], annealer, words)


def _fresh_table(phase: Phase, annealer: Annealer, words: Stream) -> Integers:
    if phase.path is None:
        return phase.table
    pace = math.ceil(_STEPS_OF_START * phase.steps * phase.path.pace / phase.path.steps)
    annealer.draw_surely(phase.path.anchor, words)
    annealer.climb(phase.path._replace(pace=pace), words)
    return annealer.table


def survey(ensemble: Ensemble, tilts: Tilts) -> Survey:
    """It depends on the point alone, so a run that is carried on finds the same."""
    pilot = _pilot_for(ensemble, tilts)
    phases, is_crossable = _competing_phases(pilot, tilts)
    landmarks = _ties(pilot, tilts) + [
        weighed(pilot, tilts, table) for phase in phases for table in _usual_tables(pilot, phase)
    ]
    every = _excursion_every(phases) if is_crossable else 0
    return Survey(pilot.untilted, pilot.anchors, phases, every, landmarks)


def _usual_tables(pilot: Pilot, phase: Phase) -> list[Integers]:
    """A strong tilt can leave a few heavy tables with barriers between them. Many ascents then list them."""

    def visited_from(table: Integers) -> list[Integers]:
        pilot.put(table)
        visited = []
        for _ in range(_VISITS):
            pilot.trial(phase.worms, phase.steps, 1)
            visited.append(pilot.table)
        return visited

    tables = visited_from(phase.table)
    weights = {round(weighed(pilot, phase.worms[0].tilts, table).log_weight, _DIGITS) for table in tables}
    if len(weights) > _LUMPY * _VISITS:
        return [phase.table]
    for _ in range(_LISTING_ASCENTS if phase.path else 0):
        tables += visited_from(_fresh_table(phase, pilot, pilot.stream))
    return tables


def _ties(pilot: Pilot, tilts: Tilts) -> list[Weighed]:
    return tied_tables(pilot, tilts) if tilts.crowding < 0 else []


def _excursion_every(phases: list[Phase]) -> int:
    paths = [phase.path for phase in phases if phase.path]
    tries = _STEPS_A_TRY * phases[0].table.shape[1] * paths[0].anchor.tries
    cost = _STEPS_OF_CALLS + 2 * (max(path.steps for path in paths) + tries)
    if len(paths) == 1:
        return math.ceil(cost / (_SPARE_SHARE * phases[0].steps))
    is_lopsided = phases[0].log_weights[0] - phases[1].log_weights[1] > _LOPSIDED
    return max(
        _EVERY_IF_LOPSIDED if is_lopsided else _EVERY_IN_CONTEST, math.ceil(cost / _MOST_STEPS_IN_CONTEST)
    )


def _pilot_for(ensemble: Ensemble, tilts: Tilts) -> Pilot:
    """With anchors at the target's own β + λ and β, or if it can collapse, at β + λ and in both phases."""
    own, beta = tilts.concentration, tilts.concentration - tilts.crowding
    others = [beta] if min(own, beta + own) >= 0 else [max(own, beta, 0.0), min(own, beta) - _COLLAPSING]
    return Pilot(ensemble, list(dict.fromkeys([own, *others])), stream(0, "survey"))


def _competing_phases(pilot: Pilot, tilts: Tilts) -> tuple[list[Phase], bool]:
    """And whether their paths are slow enough for excursions."""
    found = [_glance(pilot, pilot.lay_path(anchor, tilts)) for anchor in pilot.anchors]
    found.sort(key=lambda phase: len(phase.path.knots) if phase.path else 0)
    for table, _ in _ties(pilot, tilts)[:_TIES_TRIED]:
        pilot.put(table)
        pilot.settle(tilts)
        pilot.put(table)  # a worm with the wrong θ may have left the tie
        found.append(_glance(pilot, None))
    # A glance can take one phase for two, so those that are left get a longer trial.
    phases, is_tight = _distinct([_tuned(pilot, phase) for phase in _heavy(_distinct(found))]), False
    while not is_tight and (paths := [phase.path for phase in phases if phase.path]):
        if max(path.steps for path in paths) > (_LONGEST_ASCENT if len(paths) > 1 else _CHEAP_ASCENT):
            break
        phases = _heavy(_distinct([_weighed(pilot, phase) for phase in phases]))
        is_tight = all(any(phase.path is path for path in paths) for phase in phases if phase.path)
    return phases, is_tight and any(phase.path for phase in phases)


def is_only_phase(ensemble: Ensemble, pilot: Pilot) -> bool:
    """Whether the phase that the pilot is in outweighs all others at its tilts."""
    own, tilts = _tuned(pilot, _glance(pilot, None)), pilot.worm.tilts
    return all(_are_alike(own, phase) for phase in _competing_phases(_pilot_for(ensemble, tilts), tilts)[0])


def _glance(pilot: Pilot, path: Path | None) -> Phase:
    """At the phase that the pilot is in."""
    worms = pilot.worms(_GLANCE_STEPS * pilot.columns)
    trial = pilot.trial(worms, _GLANCE_STEPS * pilot.columns, _GLANCE_ITERATIONS)[_GLANCE_ITERATIONS // 4 :]
    table, least = pilot.table, log_table_weight(pilot.untilted, pilot.worm.tilts, pilot.cells)
    entropy = (np.log1p(table[COUNT]) + np.log(np.minimum(table[STATES], pilot.n)) + _ENTROPY_A_COLUMN).sum()
    return Phase(
        table, trial.mean(axis=0), trial.std(axis=0), worms, 0, path, (least, least + float(entropy))
    )


def _tuned(pilot: Pilot, phase: Phase) -> Phase:
    pilot.put(phase.table)
    pilot.worm = pilot.worm_for(phase.worms[0].tilts, phase.worms[0].theta)
    worms, steps, trial = pilot.tune()
    return Phase(
        pilot.table, trial.mean(axis=0), trial.std(axis=0), worms, steps, phase.path, phase.log_weights
    )


def _distinct(found: list[Phase]) -> list[Phase]:
    phases: list[Phase] = []
    for phase in found:
        if not any(_are_alike(phase, other) for other in phases):
            phases.append(phase)
    return phases


def _are_alike(one: Phase, other: Phase) -> bool:
    allowed = _SAME_PHASE * np.hypot(one.spreads, other.spreads) + _ROUNDING
    return bool((abs(one.entropies - other.entropies) <= allowed).all())


def _heavy(phases: list[Phase]) -> list[Phase]:
    best = max(phase.log_weights[0] for phase in phases)
    kept = [phase for phase in phases if phase.log_weights[1] > best - _NEGLIGIBLE]
    return sorted(kept, key=lambda phase: -sum(phase.log_weights))


def _weighed(pilot: Pilot, phase: Phase) -> Phase:
    """With closer bounds from a few ascents, and with a slower path if their weights scatter."""
    if (path := phase.path) is None:
        return phase
    logs, ends = [], []
    for _ in range(_ASCENTS):
        logs.append(pilot.draw_surely(path.anchor, pilot.stream) + pilot.climb(path, pilot.stream))
        ends.append(pilot.entropies)
    mean, variance = float(np.mean(logs)), float(np.var(logs, ddof=1))
    # The mean log weight falls short of ln Z by half the variance, if the log weights are normal.
    low = max(phase.log_weights[0], mean - _DOUBT * math.sqrt(variance / _ASCENTS))
    high = max(low, mean) + _DOUBT * (variance / 2 + math.sqrt(variance / _ASCENTS))
    phase = phase._replace(log_weights=(low, min(high, max(phase.log_weights[1], low))))
    if variance > _TIGHT_VARIANCE:
        return phase._replace(path=path._replace(pace=_SLOWING * path.pace))
    return phase._replace(entropies=np.median(ends, axis=0))  # these ascents are a better sample than a trial
