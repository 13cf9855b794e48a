"""Which iterations of a chain are kept, and what is kept of them."""

from typing import NamedTuple

import numpy as np

from mcrel.core.checks import Floats, Integers
from mcrel.core.streams import Stream
from mcrel.jit import inline
from mcrel.tilted.drawn_profiles import note_levels
from mcrel.tilted.mcmc.observables import (
    OBSERVABLES,
    ChainTarget,
    Gauge,
    Observation,
    blank_observation,
    filled_bins,
    gauge_for,
    most_levels,
    observe,
)
from mcrel.tilted.mcmc.occupancy import Occupancy, add_draw
from mcrel.tilted.mcmc.unseen import Unseen, probe

_PROBE_EVERY = 8  # draws; it bears on speed, and on how soon the errors allow for a rare event


class Iterations(NamedTuple):
    """Those of one step, counted from the start of warm-up."""

    first: int
    stop: int
    warmup: int
    thin: int


class Offers(NamedTuple):
    """By move, in the order of the chain's `moves`, since warm-up."""

    offered: Integers
    accepted: Integers


class Recorder(NamedTuple):
    draws: Floats  # (observable, draw) of this step
    levels: Integers  # a row for each of those draws, if their profiles are kept
    draws_before: int  # those that earlier steps kept
    occupancy: Occupancy
    unseen: Unseen
    gauge: Gauge
    here: Observation  # of the chain's sample
    there: Observation  # of one that was only proposed


def recorder_for(
    n: int, iterations: Iterations, occupancy: Occupancy, unseen: Unseen, keep_profiles: bool = False
) -> Recorder:
    before, after = (max(at - iterations.warmup, 0) // iterations.thin for at in iterations[:2])
    draws = np.empty((len(OBSERVABLES), after - before))
    levels = np.zeros(((after - before) * keep_profiles, 1 + most_levels(n)), np.int64)
    return Recorder(
        draws, levels, before, occupancy, unseen, gauge_for(n), blank_observation(n), blank_observation(n)
    )


@inline
def kept_as(iterations: Iterations, iteration: int) -> int:
    """The number of the draw that this iteration gives, counted from 1, or 0 if it gives none."""
    number, skipped = divmod(iteration + 1 - iterations.warmup, iterations.thin)
    return number if number > 0 and skipped == 0 else 0


@inline
def keep_draw(table: Integers, size: int, recorder: Recorder, number: int) -> None:
    """Keep `recorder.here`, which is the observation of `table`, as the draw of this `number`."""
    for i in range(len(recorder.here.values)):
        recorder.draws[i, number - 1 - recorder.draws_before] = recorder.here.values[i]
    if len(recorder.levels):
        levels = observe(table, size, recorder.gauge, recorder.here)
        note_levels(recorder.gauge.pooled, levels, recorder.levels[number - 1 - recorder.draws_before])
    add_draw(recorder.occupancy, recorder.here.occupancy[: filled_bins(recorder.here)], number)


@inline
def record(
    target: ChainTarget,
    table: Integers,
    size: int,
    spare: Integers,
    stream: Stream,
    recorder: Recorder,
    number: int,
) -> None:
    """Keep the draw, and now and then probe what lies near it."""
    keep_draw(table, size, recorder, number)
    if number % _PROBE_EVERY == 0:
        scratch = spare, recorder.gauge, recorder.there
        probe(target, table, size, recorder.here, scratch, stream, recorder.unseen)
