"""The occupancy table, which is the chain's state, and what is measured on it.

A table has the rows GROUP, COUNT and STATES: so many states of that class hold that count. Only its first
`size` columns are in use, and several of them may name the same class and count.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcrel.base.checks import Floats, Integers
from mcrel.base.entropy import x_log_x
from mcrel.base.jit import hot_kernel, inline
from mcrel.tilted.ensembles import Ensemble

GROUP, COUNT, STATES = 0, 1, 2
OBSERVABLES = {"resolution": "f8", "relevance": "f8", "largest": "i8", "n_observed": "i8"}
_BINS_PER_OCTAVE = 16


class Observation(NamedTuple):
    values: Floats  # of the OBSERVABLES
    occupancy: Integers  # Σ m_k in each bin of k


class Gauge(NamedTuple):
    n: int
    unit: float  # entropies are summed as whole multiples of this, so a profile has one value in any order
    histogram: NDArray[np.int32]  # by count; all zero between observations
    counts: Integers  # room for the distinct counts


def blank_observation(n: int) -> Observation:
    return Observation(np.zeros(len(OBSERVABLES)), np.zeros(len(bin_edges(n)) - 1, np.int64))


def gauge_for(n: int) -> Gauge:
    unit = 2.0 ** (math.ceil(math.log2(n * math.log(n) + 1)) - 61)
    return Gauge(n, unit, np.zeros(n + 1, np.int32), np.empty(math.isqrt(2 * n) + 2, np.int64))


def starting_table(ensemble: Ensemble, chain: int) -> Integers:
    """Even chains start spread out. Odd ones start collapsed, on the two likeliest classes in turn."""
    sizes = ensemble.classes()[1]
    groups = np.arange(len(sizes))
    if chain % 2:
        leader = min(chain // 2 % 2, len(sizes) - 1)
        share, raised, raised_to = 0, (groups == leader).astype(np.int64), ensemble.n
    else:
        share, extra = divmod(ensemble.n, ensemble.n_states)
        raised, raised_to = np.clip(extra - (np.cumsum(sizes) - sizes), 0, sizes), share + 1
    table = np.array(
        [np.tile(groups, 2), np.repeat([share, raised_to], len(sizes)), [*(sizes - raised), *raised]]
    )
    return np.ascontiguousarray(table[:, table[STATES] > 0])


def bin_edges(n: int) -> Integers:
    """Edges of the bins that hold the mean m_k: one count wide up to 31, then 16 to an octave."""
    index = np.arange(1, _bin_of(n) + 1)
    shift = np.maximum(index // _BINS_PER_OCTAVE - 1, 0)
    return np.append((index - _BINS_PER_OCTAVE * shift) << shift, n + 1)


@inline
def _bin_of(count: int) -> int:
    octaves = 0
    while count >= 2 * _BINS_PER_OCTAVE:
        count >>= 1
        octaves += 1
    return count + _BINS_PER_OCTAVE * octaves


@inline
def append(table: Integers, size: int, group: int, count: int, states: int) -> int:
    """Add a column, unless it has no states. Gives the new size."""
    column = np.uint64(size)
    table[GROUP, column], table[COUNT, column], table[STATES, column] = group, count, states
    return size + (states > 0)


@inline
def shift_one_state(table: Integers, size: int, column: int, change: int) -> int:
    """One state of a column gains `change` points. Gives the new size. The column may be left with no states."""
    group, count = table[GROUP, column], table[COUNT, column] + change
    table[STATES, column] -= 1
    for other in range(size):
        if table[GROUP, other] == group and table[COUNT, other] == count:
            table[STATES, other] += 1
            return size
    return append(table, size, group, count, 1)


@inline
def drop_empty_columns(table: Integers, size: int) -> int:
    kept = 0
    for column in range(size):
        kept = append(table, kept, table[GROUP, column], table[COUNT, column], table[STATES, column])
    return kept


@inline
def column_of_point(table: Integers, point: int) -> int:
    """The column that holds a point, when the points are numbered column by column."""
    column = 0
    while point >= table[COUNT, column] * table[STATES, column]:
        point -= table[COUNT, column] * table[STATES, column]
        column += 1
    return column


@hot_kernel
def observe(table: Integers, size: int, gauge: Gauge, seen: Observation) -> None:
    histogram, counts = gauge.histogram, gauge.counts
    distinct = 0
    for column in range(size):
        count = np.uint64(table[COUNT, column])
        before = histogram[count]
        histogram[count] = before + table[STATES, column] * (count > 0)
        counts[np.uint64(distinct)] = count
        distinct += (before == 0) & (count > 0)
    scale = 1 / gauge.unit
    by_state = by_count = int(x_log_x(gauge.n) * scale)
    largest = n_observed = 0
    seen.occupancy[:] = 0
    for level in range(distinct):
        k = counts[level]
        m = histogram[np.uint64(k)]
        histogram[np.uint64(k)] = 0
        by_state -= int(m * x_log_x(k) * scale)
        by_count -= int(x_log_x(k * m) * scale)
        largest = max(largest, k)
        n_observed += m
        seen.occupancy[np.uint64(_bin_of(k) - 1)] += m
    per_point = gauge.unit / gauge.n
    seen.values[0], seen.values[1] = by_state * per_point, by_count * per_point
    seen.values[2], seen.values[3] = largest, n_observed
