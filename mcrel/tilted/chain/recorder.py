"""Which iterations of a chain are kept, and what is kept of them."""

from typing import NamedTuple

import numpy as np

from mcrel.base.checks import Floats, Integers
from mcrel.base.jit import hot_kernel, inline
from mcrel.base.streams import Stream
from mcrel.tilted.chain.observables import OBSERVABLES, Gauge, Observation, blank_observation, gauge_for
from mcrel.tilted.chain.occupancy import Occupancy, add_draw
from mcrel.tilted.chain.unseen import Unseen, probe
from mcrel.tilted.weights import Weights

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
    draws_before: int  # those that earlier steps kept
    occupancy: Occupancy
    unseen: Unseen
    gauge: Gauge
    here: Observation  # of the chain's sample
    there: Observation  # of one that was only proposed


def recorder_for(n: int, iterations: Iterations, occupancy: Occupancy, unseen: Unseen) -> Recorder:
    before, after = (max(at - iterations.warmup, 0) // iterations.thin for at in iterations[:2])
    draws = np.empty((len(OBSERVABLES), after - before))
    return Recorder(
        draws, before, occupancy, unseen, gauge_for(n), blank_observation(n), blank_observation(n)
    )


@inline
def kept_as(iterations: Iterations, iteration: int) -> int:
    """The number of the draw that this iteration gives, counted from 1, or 0 if it gives none."""
    number, skipped = divmod(iteration + 1 - iterations.warmup, iterations.thin)
    return number if number > 0 and skipped == 0 else 0


@hot_kernel
def record(
    weights: Weights,
    table: Integers,
    size: int,
    spare: Integers,
    stream: Stream,
    recorder: Recorder,
    number: int,
) -> None:
    """Keep `recorder.here`, which is the observation of `table`, as the draw of this `number`."""
    for i in range(len(recorder.here.values)):
        recorder.draws[i, number - 1 - recorder.draws_before] = recorder.here.values[i]
    add_draw(recorder.occupancy, recorder.here.occupancy, number)
    if number % _PROBE_EVERY == 0:
        scratch = spare, recorder.gauge, recorder.there
        probe(weights, table, size, recorder.here, scratch, stream, recorder.unseen)
