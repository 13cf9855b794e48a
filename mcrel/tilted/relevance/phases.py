"""Each phase of λ = 0 is followed to the point, and weighed there by forward and reverse runs.

A wall on the largest count keeps each schedule in its phase. The mean log weight of forward runs is below ln of that
phase's part of Z, and that of reverse runs is above it (Jensen). A phase is left out only if these bounds show that it
is negligible, and the errors then allow for it.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mcrel.core.checks import Floats, Integers
from mcrel.core.streams import stream
from mcrel.engine.threads import worker_count
from mcrel.tilted.ensembles import Ensemble
from mcrel.tilted.relevance.adaptation import Adaptation, Tuning
from mcrel.tilted.relevance.annealing import AnnealingSchedule, Reference
from mcrel.tilted.relevance.table_weight import Tilts
from mcrel.tilted.relevance.worm import Wall, Worm
from mcrel.tilted.solver.search import transition_recipe

# Correctness. A reference distribution is so many widths from the transition of λ = 0, which leaves it 98% of one
# phase.
_WIDTHS_AWAY = 2.0
_NEGLIGIBLE, _DOUBT = 10.0, 4.0  # nats below the other phase; and standard errors of a mean log weight
_DWELL = 16  # iterations after a trial forward run, in which the table catches up with the tilts
# There is one phase if the largest counts are within this factor, or if this share of free dwells pass the wall.
_FACTOR_APART, _OFTEN = 1.2, 1 / 3
# The gap between reverse and forward runs is about the variance of either. Past the second, tempered transitions are
# too rare.
_AIMED_GAP, _LARGEST_GAP = 2.0, 4.5
# The rest bears only on speed.
_ROUND_TRIPS, _MOST_SLOWING, _LONGEST_RUN = 12, 6, 2 * 10**6
_EVERY_IN_CONTEST, _EVERY_IF_LOPSIDED, _LOPSIDED = 4, 12, 5.0  # iterations; and nats between two phases
# Where no phases compete: the share of the steps that tempered transitions add, and the most iterations between two.
_SPARE_SHARE, _EVERY_AT_MOST = 0.5, 256
_CHEAP_RUN = 10**6  # steps that a forward run may take in any case, for the sake of ln Z


class Phases(NamedTuple):
    schedules: list[AnnealingSchedule]  # one, or those of the fluid and the collapsed phase
    boundary: float  # a table whose largest count is above it is in the second
    tuning: Tuning
    transition_every: int  # iterations
    are_weighed: bool = True
    left_out: float = 0.0  # the most that a phase which has no schedule can have of Z


class _WeighedPhase(NamedTuple):
    schedule: AnnealingSchedule
    worms: tuple[Worm, ...]
    table: Integers
    largest: Floats  # the largest counts after free dwells
    log_bounds: tuple[float, float]  # on its part of Z
    gap: float


def adaptation_for(ensemble: Ensemble, tilts: Tilts) -> Adaptation:
    """With a reference distribution in each phase of λ = 0, as near to the point as that phase allows.

    For the fluid that is β + λ if few counts tie, and nearer to β otherwise, so both are tried.
    """
    own, beta = tilts.concentration, tilts.concentration - tilts.crowding
    words = stream(0, "survey")
    if tilts.crowding < 0:  # from there, no weight is above 1
        return Adaptation(ensemble, [beta], words)
    if own > 0 or not (window := _window_of_transition(ensemble)):  # no weight is convex at large counts
        return Adaptation(ensemble, list(dict.fromkeys([own, max(beta, 0.0)])), words)
    fluid = dict.fromkeys([max(own, window[1]), max(beta, window[1])])
    return Adaptation(ensemble, [*fluid, min(own, window[0])], words, can_collapse=True)


@lru_cache(maxsize=4 * worker_count(None))
def _window_of_transition(ensemble: Ensemble) -> tuple[float, float] | None:
    found = transition_recipe(ensemble).run(1)
    if math.isnan(found.beta):
        return None
    reach = _WIDTHS_AWAY / (ensemble.n * math.sqrt(found.resolution_var))
    return found.beta - reach, found.beta + reach


def phases_at(adaptation: Adaptation, tilts: Tilts) -> Phases:
    """They depend on the point alone, so a run that is carried on finds the same."""
    if not adaptation.can_collapse:
        return _alone(
            adaptation,
            _heaviest(
                [
                    _followed(adaptation, reference, tilts, adaptation.no_wall)
                    for reference in adaptation.references
                ]
            ),
        )
    *fluids, last = adaptation.references
    # Until the boundary is known, walls between the phases of λ = 0 keep each from turning into the other.
    low, high = (adaptation.usual_largest(reference) for reference in (fluids[0], last))
    collapsed = _followed(adaptation, last, tilts, Wall(int(min(math.sqrt(low * high), high - 1)), True))
    ceiling = Wall(int(max((low + high) / 2, low)), False)
    fluid = _heaviest([_followed(adaptation, reference, tilts, ceiling) for reference in fluids])
    low, high = np.percentile(fluid.largest, 25), np.percentile(collapsed.largest, 75)
    if high < _FACTOR_APART * low + 1:
        return _merged(adaptation, [fluid, collapsed])
    return _contest(adaptation, [fluid, collapsed], int(math.sqrt(low * high)))


def _contest(adaptation: Adaptation, pair: list[_WeighedPhase], boundary: int) -> Phases:
    """Slow both schedules until their weights are known well enough, or until only one phase is left."""
    worms = _with_ceiling(pair[0].worms, boundary) + pair[1].worms
    walls = Wall(boundary, False), Wall(boundary, True)
    pair = [
        _weighed(adaptation, phase.schedule._replace(wall=wall), phase.worms, worms)
        for phase, wall in zip(pair, walls, strict=True)
    ]
    while True:
        if max(np.mean(pair[0].largest > boundary), np.mean(pair[1].largest <= boundary)) >= _OFTEN:
            return _merged(adaptation, pair)
        heavy, light = sorted(pair, key=lambda phase: -phase.log_bounds[0])
        if (log_share := light.log_bounds[1] - heavy.log_bounds[0]) < -_NEGLIGIBLE:
            return _alone(adaptation, heavy)._replace(left_out=math.exp(log_share))
        slowed = [_slowed(adaptation, phase, worms) for phase in pair]
        if all(new is old for new, old in zip(slowed, pair, strict=True)):
            break
        pair = slowed
    are_weighed = bool(max(phase.gap for phase in pair) <= _LARGEST_GAP)
    is_lopsided = np.mean(heavy.log_bounds) - np.mean(light.log_bounds) > _LOPSIDED
    every = _EVERY_AT_MOST if not are_weighed else _EVERY_IF_LOPSIDED if is_lopsided else _EVERY_IN_CONTEST
    adaptation.put(heavy.table)
    return Phases(
        [phase.schedule for phase in pair],
        boundary,
        adaptation.tune(worms, has_barriers=True),
        every,
        are_weighed,
    )


def _merged(adaptation: Adaptation, pair: list[_WeighedPhase]) -> Phases:
    """No barrier parts the two, so the worms of both lead from one to the other."""
    return _alone(adaptation, _heaviest(pair)._replace(worms=pair[0].worms + pair[1].worms))


def _alone(adaptation: Adaptation, phase: _WeighedPhase) -> Phases:
    adaptation.put(phase.table)
    schedule = phase.schedule
    tuning = adaptation.tune(phase.worms, has_barriers=schedule.target.crowding < 0)
    budget = _SPARE_SHARE * tuning.steps / 2  # of one way, for each iteration
    # At λ < 0 a point is verified only if quick forward runs serve, so slow ones would be wasted.
    longest = max(_EVERY_AT_MOST * budget, _CHEAP_RUN) if schedule.target.crowding > 0 else tuning.steps
    slowing = min(phase.gap / _AIMED_GAP, longest / schedule.steps)
    wall = Wall(0, True) if schedule.wall.is_floor else adaptation.no_wall
    schedule = schedule._replace(pace=max(round(slowing * schedule.pace), 1), wall=wall)
    return Phases(
        [schedule], math.inf, tuning, int(np.clip(schedule.steps / budget, _EVERY_IN_CONTEST, _EVERY_AT_MOST))
    )


def _heaviest(phases: list[_WeighedPhase]) -> _WeighedPhase:
    return max(phases, key=lambda phase: phase.log_bounds[0])


def _with_ceiling(worms: tuple[Worm, ...], count: int) -> tuple[Worm, ...]:
    return tuple(worm._replace(wall=Wall(count, False)) for worm in worms)


def _followed(adaptation: Adaptation, reference: Reference, tilts: Tilts, wall: Wall) -> _WeighedPhase:
    schedule = adaptation.lay_schedule(reference, tilts, wall)
    worms = adaptation.worms()
    return _weighed(adaptation, schedule, worms, worms)


def _slowed(adaptation: Adaptation, phase: _WeighedPhase, free_worms: tuple[Worm, ...]) -> _WeighedPhase:
    slowing = math.ceil(min(phase.gap / _AIMED_GAP, _MOST_SLOWING, _LONGEST_RUN // phase.schedule.steps))
    if slowing < 2:
        return phase
    return _weighed(
        adaptation, phase.schedule._replace(pace=slowing * phase.schedule.pace), phase.worms, free_worms
    )


def _weighed(
    adaptation: Adaptation, schedule: AnnealingSchedule, worms: tuple[Worm, ...], free_worms: tuple[Worm, ...]
) -> _WeighedPhase:
    """After each forward run the table dwells behind the wall. From there it runs back, and also dwells freely."""
    walled = tuple(
        worm._replace(wall=schedule.wall) for worm in worms if worm.wall.is_floor == schedule.wall.is_floor
    )
    forward, reverse, largest = np.empty((3, _ROUND_TRIPS))
    for trip in range(_ROUND_TRIPS):
        forward[trip] = adaptation.draw_behind(schedule, adaptation.stream) + adaptation.anneal_fully(
            schedule, adaptation.stream
        )
        adaptation.glance(walled, _DWELL)
        table = adaptation.table
        adaptation.glance(free_worms, _DWELL)
        largest[trip] = adaptation.largest
        adaptation.put(table)
        reverse[trip] = adaptation.run_in_reverse(schedule, adaptation.stream)
    if not np.isfinite([forward, reverse]).all():  # the reference does not reach this phase
        return _WeighedPhase(schedule, worms, table, largest, (-math.inf, math.inf), math.inf)
    margin = _DOUBT * max(forward.std(), reverse.std()) / math.sqrt(_ROUND_TRIPS)
    gap = max(reverse.mean() - forward.mean(), min(forward.var(), reverse.var()))
    return _WeighedPhase(
        schedule, worms, table, largest, (forward.mean() - margin, reverse.mean() + margin), gap
    )
