"""Each phase of λ = 0 is followed to the point, and weighed there by ascents and descents.

A wall on the largest count keeps each path in its phase. The mean log weight of ascents is below ln of that phase's
part of Z, and that of descents is above it (Jensen). A phase is left out only if these bounds show that it is
negligible, and the errors then allow for it.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mcrel.core.checks import Floats, Integers
from mcrel.core.streams import stream
from mcrel.engine.threads import worker_count
from mcrel.tilted.ensembles import Ensemble
from mcrel.tilted.relevance.adaptation import Pilot, Tuning
from mcrel.tilted.relevance.annealing import Anchor, Path
from mcrel.tilted.relevance.table_weight import Tilts
from mcrel.tilted.relevance.worm import Wall, Worm
from mcrel.tilted.solver.search import transition_recipe

# Correctness. An anchor is so many widths from the transition of λ = 0, which leaves it 98% of one phase.
_WIDTHS_AWAY = 2.0
_NEGLIGIBLE, _DOUBT = 10.0, 4.0  # nats below the other phase; and standard errors of a mean log weight
_DWELL = 16  # iterations after a trial ascent, in which the table catches up with the tilts
# There is one phase if the largest counts are within this factor, or if this share of free dwells pass the wall.
_FACTOR_APART, _OFTEN = 1.2, 1 / 3
# The gap between descents and ascents is about the variance of either. Past the second, excursions are too rare.
_AIMED_GAP, _LARGEST_GAP = 2.0, 4.5
# The rest bears only on speed.
_ROUND_TRIPS, _MOST_SLOWING, _LONGEST_ASCENT = 12, 6, 2 * 10**6
_EVERY_IN_CONTEST, _EVERY_IF_LOPSIDED, _LOPSIDED = 4, 12, 5.0  # iterations; and nats between two phases
# Where no phases compete: the share of the steps that excursions add, and the most iterations between two.
_SPARE_SHARE, _EVERY_AT_MOST = 0.5, 256
_CHEAP_ASCENT = 10**6  # steps that an ascent may take in any case, for the sake of ln Z


class Phases(NamedTuple):
    paths: list[Path]  # one, or those of the fluid and the collapsed phase
    boundary: float  # a table whose largest count is above it is in the second
    tuning: Tuning
    excursion_every: int  # iterations
    are_weighed: bool = True
    left_out: float = 0.0  # the most that a phase which has no path can have of Z


class _Phase(NamedTuple):
    path: Path
    worms: tuple[Worm, ...]
    table: Integers
    largest: Floats  # the largest counts after free dwells
    log_bounds: tuple[float, float]  # on its part of Z
    gap: float


def pilot_for(ensemble: Ensemble, tilts: Tilts) -> Pilot:
    """With an anchor in each phase of λ = 0, as near to the point as that phase allows.

    For the fluid that is β + λ if few counts tie, and nearer to β otherwise, so both are tried.
    """
    own, beta = tilts.concentration, tilts.concentration - tilts.crowding
    words = stream(0, "survey")
    if tilts.crowding < 0:  # from there, no weight is above 1
        return Pilot(ensemble, [beta], words)
    if own > 0 or not (window := _window_of_transition(ensemble)):  # no weight is convex at large counts
        return Pilot(ensemble, list(dict.fromkeys([own, max(beta, 0.0)])), words)
    fluid = dict.fromkeys([max(own, window[1]), max(beta, window[1])])
    return Pilot(ensemble, [*fluid, min(own, window[0])], words, can_collapse=True)


@lru_cache(maxsize=4 * worker_count(None))
def _window_of_transition(ensemble: Ensemble) -> tuple[float, float] | None:
    found = transition_recipe(ensemble).run(1)
    if math.isnan(found.beta):
        return None
    reach = _WIDTHS_AWAY / (ensemble.n * math.sqrt(found.resolution_var))
    return found.beta - reach, found.beta + reach


def phases_at(pilot: Pilot, tilts: Tilts) -> Phases:
    """They depend on the point alone, so a run that is carried on finds the same."""
    if not pilot.can_collapse:
        return _alone(
            pilot, _heaviest([_followed(pilot, anchor, tilts, pilot.no_wall) for anchor in pilot.anchors])
        )
    *fluids, last = pilot.anchors
    # Until the boundary is known, walls between the phases of λ = 0 keep each from turning into the other.
    low, high = (pilot.usual_largest(anchor) for anchor in (fluids[0], last))
    collapsed = _followed(pilot, last, tilts, Wall(int(min(math.sqrt(low * high), high - 1)), True))
    ceiling = Wall(int(max((low + high) / 2, low)), False)
    fluid = _heaviest([_followed(pilot, anchor, tilts, ceiling) for anchor in fluids])
    low, high = np.percentile(fluid.largest, 25), np.percentile(collapsed.largest, 75)
    if high < _FACTOR_APART * low + 1:
        return _merged(pilot, [fluid, collapsed])
    return _contest(pilot, [fluid, collapsed], int(math.sqrt(low * high)))


def _contest(pilot: Pilot, pair: list[_Phase], boundary: int) -> Phases:
    """Slow both paths until their weights are known well enough, or until only one phase is left."""
    worms = _with_ceiling(pair[0].worms, boundary) + pair[1].worms
    walls = Wall(boundary, False), Wall(boundary, True)
    pair = [
        _weighed(pilot, phase.path._replace(wall=wall), phase.worms, worms)
        for phase, wall in zip(pair, walls, strict=True)
    ]
    while True:
        if max(np.mean(pair[0].largest > boundary), np.mean(pair[1].largest <= boundary)) >= _OFTEN:
            return _merged(pilot, pair)
        heavy, light = sorted(pair, key=lambda phase: -phase.log_bounds[0])
        if (log_share := light.log_bounds[1] - heavy.log_bounds[0]) < -_NEGLIGIBLE:
            return _alone(pilot, heavy)._replace(left_out=math.exp(log_share))
        slowed = [_slowed(pilot, phase, worms) for phase in pair]
        if all(new is old for new, old in zip(slowed, pair, strict=True)):
            break
        pair = slowed
    are_weighed = bool(max(phase.gap for phase in pair) <= _LARGEST_GAP)
    is_lopsided = np.mean(heavy.log_bounds) - np.mean(light.log_bounds) > _LOPSIDED
    every = _EVERY_AT_MOST if not are_weighed else _EVERY_IF_LOPSIDED if is_lopsided else _EVERY_IN_CONTEST
    pilot.put(heavy.table)
    return Phases(
        [phase.path for phase in pair], boundary, pilot.tune(worms, has_barriers=True), every, are_weighed
    )


def _merged(pilot: Pilot, pair: list[_Phase]) -> Phases:
    """No barrier parts the two, so the worms of both lead from one to the other."""
    return _alone(pilot, _heaviest(pair)._replace(worms=pair[0].worms + pair[1].worms))


def _alone(pilot: Pilot, phase: _Phase) -> Phases:
    pilot.put(phase.table)
    path, tuning = phase.path, pilot.tune(phase.worms, has_barriers=phase.path.target.crowding < 0)
    budget = _SPARE_SHARE * tuning.steps / 2  # of one way, for each iteration
    # At λ < 0 a point is verified only if quick ascents serve, so slow ones would be wasted.
    longest = max(_EVERY_AT_MOST * budget, _CHEAP_ASCENT) if path.target.crowding > 0 else tuning.steps
    slowing = min(phase.gap / _AIMED_GAP, longest / path.steps)
    wall = Wall(0, True) if path.wall.is_floor else pilot.no_wall
    path = path._replace(pace=max(round(slowing * path.pace), 1), wall=wall)
    return Phases(
        [path], math.inf, tuning, int(np.clip(path.steps / budget, _EVERY_IN_CONTEST, _EVERY_AT_MOST))
    )


def _heaviest(phases: list[_Phase]) -> _Phase:
    return max(phases, key=lambda phase: phase.log_bounds[0])


def _with_ceiling(worms: tuple[Worm, ...], count: int) -> tuple[Worm, ...]:
    return tuple(worm._replace(wall=Wall(count, False)) for worm in worms)


def _followed(pilot: Pilot, anchor: Anchor, tilts: Tilts, wall: Wall) -> _Phase:
    path = pilot.lay_path(anchor, tilts, wall)
    worms = pilot.worms()
    return _weighed(pilot, path, worms, worms)


def _slowed(pilot: Pilot, phase: _Phase, free_worms: tuple[Worm, ...]) -> _Phase:
    slowing = math.ceil(min(phase.gap / _AIMED_GAP, _MOST_SLOWING, _LONGEST_ASCENT // phase.path.steps))
    if slowing < 2:
        return phase
    return _weighed(pilot, phase.path._replace(pace=slowing * phase.path.pace), phase.worms, free_worms)


def _weighed(pilot: Pilot, path: Path, worms: tuple[Worm, ...], free_worms: tuple[Worm, ...]) -> _Phase:
    """After each ascent the table dwells behind the wall. From there it descends, and also dwells without the wall."""
    walled = tuple(
        worm._replace(wall=path.wall) for worm in worms if worm.wall.is_floor == path.wall.is_floor
    )
    ascents, descents, largest = np.empty((3, _ROUND_TRIPS))
    for trip in range(_ROUND_TRIPS):
        ascents[trip] = pilot.draw_behind(path, pilot.stream) + pilot.climb(path, pilot.stream)
        pilot.glance(walled, _DWELL)
        table = pilot.table
        pilot.glance(free_worms, _DWELL)
        largest[trip] = pilot.largest
        pilot.put(table)
        descents[trip] = pilot.descend(path, pilot.stream)
    if not np.isfinite([ascents, descents]).all():  # the anchor does not reach this phase
        return _Phase(path, worms, table, largest, (-math.inf, math.inf), math.inf)
    margin = _DOUBT * max(ascents.std(), descents.std()) / math.sqrt(_ROUND_TRIPS)
    gap = max(descents.mean() - ascents.mean(), min(ascents.var(), descents.var()))
    return _Phase(path, worms, table, largest, (ascents.mean() - margin, descents.mean() + margin), gap)
