"""What a chain learns about samples that are too rare to be drawn, yet different enough to move a mean.

N draws can miss an event whose probability is near 1/N. If it changes an observable by Δ, the mean is then off by
Δ/N, however small the scatter of the draws. Two things measure such events without waiting for them:

- A phase can be too rare to visit. Each rejected proposal into it shows how likely it is and how different.
- A probe moves many points between two states of the current sample, only to see what that would change and how
  likely it is. It finds ties of two large counts, and states that are seldom occupied but can hold much.

Nothing here changes the chain. It bears only on the errors.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mcrel.core.checks import Floats, Integers
from mcrel.core.streams import Stream
from mcrel.engine.states import Arrays
from mcrel.jit import hot_kernel, inline, variates
from mcrel.tilted.mcmc.observables import (
    OBSERVABLES,
    ChainTarget,
    Gauge,
    Observation,
    log_bias_ratio,
    observe,
)
from mcrel.tilted.mcmc.table import (
    COUNT,
    GROUP,
    STATES,
    bin_edges,
    column_of_point,
    copy_with_gift,
    has_room_for_gift,
)
from mcrel.tilted.weights import log_weight

# A proposal that is accepted more often than this leads somewhere that the chain does visit.
RARE_PROPOSAL = 0.2
_DECADES = 16  # of probability; no run is long enough for a rarer event to matter
# A probe may understate the probability of its kind of event by this factor, as the rest of the sample cannot adapt.
_PROBABILITY_MARGIN = 100.0
# The error allows for this many missed events. Missing six errors' worth then has a probability of e^-12.
_MISSED_EVENTS = 2.0
# The variance that a visit adds counts twice, since a visit lasts more than one draw.
_DRAWS_A_VISIT = 2.0
_EITHER = 0.5  # the probability of each of two ways to probe
# An array of crossings starts with the number of proposals tried, and its sums follow.
_TRIED, _FIRST_SUM = 0, 1


class Unseen(NamedTuple):
    crossings: Floats  # for each observable, Σ probability · change² over the rare proposals
    occupancy_crossings: Floats  # the same for each bin of m_k
    reach: Floats  # (d, observable): the largest change by a probe whose probability was 10^-d to 10^-(d+1)


def empty_unseen(n: int) -> Unseen:
    sums, bins = len(OBSERVABLES), len(bin_edges(n)) - 1
    return Unseen(np.zeros(_FIRST_SUM + sums), np.zeros(_FIRST_SUM + bins), np.zeros((_DECADES, sums)))


def for_all_observables(stored: Unseen) -> Unseen:
    """With room for those that were added after the checkpoint was written."""
    added = len(OBSERVABLES) - stored.reach.shape[1]
    return stored._replace(
        crossings=np.pad(stored.crossings, (0, added)), reach=np.pad(stored.reach, ((0, 0), (0, added)))
    )


@inline
def count_proposals(unseen: Unseen, tried: int) -> None:
    unseen.crossings[_TRIED] += tried
    unseen.occupancy_crossings[_TRIED] += tried


@hot_kernel
def note_rare_proposal(unseen: Unseen, here: Observation, there: Observation, probability: float) -> None:
    for i in range(len(here.values)):
        unseen.crossings[_FIRST_SUM + i] += probability * (there.values[i] - here.values[i]) ** 2
    for k in range(len(here.occupancy)):
        unseen.occupancy_crossings[_FIRST_SUM + k] += (
            probability * float(there.occupancy[k] - here.occupancy[k]) ** 2
        )


@hot_kernel
def probe(
    target: ChainTarget,
    table: Integers,
    size: int,
    here: Observation,
    scratch: tuple[Integers, Gauge, Observation],
    stream: Stream,
    unseen: Unseen,
) -> None:
    """Try one gift of points from one state to another, on a copy of the table."""
    weights, (copy, gauge, there) = target.weights, scratch
    if variates.uniform(stream) < _EITHER:
        donor = column_of_point(table, variates.below(stream, weights.n))
    else:
        donor = variates.below(stream, size)
    held = table[COUNT, donor]
    if variates.uniform(stream) < _EITHER:  # the gift that would tie two counts
        taker = _next_poorer(table, size, held)
        gift, similar_gifts = (held - table[COUNT, taker]) // 2, 1
    else:  # a gift of any order of magnitude
        taker = variates.below(stream, size)
        gift = similar_gifts = min(int((2.0 * held) ** variates.uniform(stream)), held)
    pairs = float(table[STATES, donor]) * (table[STATES, taker] - (taker == donor))
    if gift <= 0 or pairs == 0 or not has_room_for_gift(copy, size):
        return
    log_probability = math.log(pairs * similar_gifts)
    for column, change in ((donor, -gift), (taker, gift)):
        group, count = table[GROUP, column], table[COUNT, column]
        log_probability += log_weight(weights, group, count + change) - log_weight(weights, group, count)
    if -log_probability / math.log(10) >= _DECADES and not target.is_biased:
        return
    observe(copy, copy_with_gift(table, size, donor, taker, gift, copy), gauge, there)
    note_reach(unseen, here, there, log_probability + log_bias_ratio(target, there, here))


@hot_kernel
def note_reach(unseen: Unseen, here: Observation, there: Observation, log_probability: float) -> None:
    decade = max(-log_probability / math.log(10), 0.0)
    if decade >= _DECADES:
        return
    reach = unseen.reach[int(decade)]
    for i in range(len(reach)):
        reach[i] = max(reach[i], abs(there.values[i] - here.values[i]))


@inline
def _next_poorer(table: Integers, size: int, held: int) -> int:
    """The column of the largest count below `held`, or any column if there is none."""
    found, most = 0, -1
    for column in range(size):
        if most < table[COUNT, column] < held:
            found, most = column, table[COUNT, column]
    return found


def phase_variance(states: Sequence[Arrays], name: str, length: int) -> Floats:
    """The variance that rare phases add to one draw, from the sums called `name`."""
    sums = np.zeros(_FIRST_SUM + length)
    for state in states:
        sums += state[name][: len(sums)]
    return _DRAWS_A_VISIT * sums[_FIRST_SUM:] / max(sums[_TRIED], 1)


def variance_floors(states: Sequence[Arrays], draws: int, observables: int) -> Floats:
    """For each of the first so many observables, the least that (error of its mean)² × `draws` can honestly be."""
    draws, reach = max(draws, 1), np.zeros((_DECADES, observables))
    for state in states:
        reach = np.maximum(reach, state["reach"][:, :observables])
    missed_probability = np.minimum(
        _MISSED_EVENTS / draws, _PROBABILITY_MARGIN * 10.0 ** -np.arange(_DECADES)
    )
    shift = (missed_probability[:, None] * reach).max(axis=0)
    return phase_variance(states, "crossings", observables) + shift**2 * draws
