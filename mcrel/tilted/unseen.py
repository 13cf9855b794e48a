"""What a chain learns about samples that are too rare to be drawn, yet different enough to move a mean.

N draws can miss an event whose chance is near 1/N. If it changes an observable by Δ, the mean is then off by
Δ/N, however small the scatter of the draws. Two things measure such events without waiting for them:

- A phase can be too rare to visit. Each rejected jump into it shows how likely it is and how different.
- A probe moves many points between two states of the current sample, only to see what that would change and how
  likely it is. It finds ties of two large counts, and states that are seldom occupied but can hold much.

Nothing here changes the chain. It bears only on the errors.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mcrel.base import variates
from mcrel.base.checks import Floats, Integers
from mcrel.base.jit import hot_kernel, inline
from mcrel.base.streams import Stream
from mcrel.base.tasks import Arrays
from mcrel.tilted.table import (
    COUNT,
    GROUP,
    OBSERVABLES,
    STATES,
    Gauge,
    Observation,
    bin_edges,
    column_of_point,
    drop_empty_columns,
    observe,
    shift_one_state,
)
from mcrel.tilted.weights import Weights, log_weight

# A jump that is accepted more often than this leads somewhere that the chain does visit.
RARE_JUMP = 0.2
_DECADES = 16
# A probe may understate the chance of its kind of event by this factor, as the rest of the sample cannot adapt.
_CHANCE_MARGIN = 100.0
# The error allows for this many missed events. Missing six errors' worth then has a chance of e^-12.
_MISSED_EVENTS = 2.0
# The variance that a visit adds counts twice, since a visit lasts more than one draw.
_DRAWS_A_VISIT = 2.0


class Unseen(NamedTuple):
    crossings: Floats  # the jumps tried, then Σ chance · change² of each observable over the rare ones
    occupancy_crossings: Floats  # the same for each bin of m_k
    reach: Floats  # (d, observable): the largest change by a probe whose chance was 10^-d to 10^-(d+1)


def empty_unseen(n: int) -> Unseen:
    return Unseen(
        np.zeros(1 + len(OBSERVABLES)), np.zeros(len(bin_edges(n))), np.zeros((_DECADES, len(OBSERVABLES)))
    )


@inline
def count_jumps(unseen: Unseen, tried: int) -> None:
    unseen.crossings[0] += tried
    unseen.occupancy_crossings[0] += tried


@hot_kernel
def note_rare_jump(unseen: Unseen, here: Observation, there: Observation, chance: float) -> None:
    for i in range(len(here.values)):
        unseen.crossings[1 + i] += chance * (there.values[i] - here.values[i]) ** 2
    for k in range(len(here.occupancy)):
        unseen.occupancy_crossings[1 + k] += chance * float(there.occupancy[k] - here.occupancy[k]) ** 2


@hot_kernel
def probe(
    weights: Weights,
    table: Integers,
    size: int,
    here: Observation,
    scratch: tuple[Integers, Gauge, Observation],
    stream: Stream,
    unseen: Unseen,
) -> None:
    """Try one gift of points from one state to another, on a copy of the table."""
    copy, gauge, there = scratch
    if variates.uniform(stream) < 0.5:
        donor = column_of_point(table, variates.below(stream, weights.n))
    else:
        donor = variates.below(stream, size)
    held = table[COUNT, donor]
    if variates.uniform(stream) < 0.5:
        taker = _next_poorer(table, size, held)
        gift, similar_gifts = (held - table[COUNT, taker]) // 2, 1
    else:
        taker = variates.below(stream, size)
        gift = similar_gifts = min(int((2.0 * held) ** variates.uniform(stream)), held)
    pairs = float(table[STATES, donor]) * (table[STATES, taker] - (taker == donor))
    if gift <= 0 or pairs == 0 or size + 2 > copy.shape[1]:
        return
    log_chance = math.log(pairs * similar_gifts)
    for column, change in ((donor, -gift), (taker, gift)):
        group, count = table[GROUP, column], table[COUNT, column]
        log_chance += log_weight(weights, group, count + change) - log_weight(weights, group, count)
    decade = max(-log_chance / math.log(10), 0.0)
    if decade >= _DECADES:
        return
    for row in range(3):
        for column in range(size):
            copy[row, column] = table[row, column]
    size = shift_one_state(copy, shift_one_state(copy, size, donor, -gift), taker, gift)
    observe(copy, drop_empty_columns(copy, size), gauge, there)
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
    sums = np.zeros(1 + length)
    for state in states:
        kept = state.get(name, ())  # chains that an earlier release finished kept fewer
        sums[: len(kept)] += kept
    return _DRAWS_A_VISIT * sums[1:] / max(sums[0], 1)


def variance_floors(states: Sequence[Arrays], draws: int) -> Floats:
    """For each observable, the least that (error of its mean)² × `draws` can honestly be."""
    draws = max(draws, 1)
    reach = np.max(
        [np.zeros((_DECADES, len(OBSERVABLES))), *(s["reach"] for s in states if "reach" in s)], axis=0
    )
    missed_chance = np.minimum(_MISSED_EVENTS / draws, _CHANCE_MARGIN * 10.0 ** -np.arange(_DECADES))
    shift = (missed_chance[:, None] * reach).max(axis=0)
    return phase_variance(states, "crossings", len(OBSERVABLES)) + shift**2 * draws
