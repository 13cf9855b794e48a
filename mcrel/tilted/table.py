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

Observation = tuple[float, float, int, int, int]  # the OBSERVABLES, then the number of distinct counts


class Gauge(NamedTuple):
    n: int
    unit: float  # entropies are summed as whole multiples of this, so a profile has one value in any order
    histogram: NDArray[np.int32]  # by count; all zero between observations
    profile: Integers  # rows k and m of the last observation


def gauge_for(n: int) -> Gauge:
    unit = 2.0 ** (math.ceil(math.log2(n * math.log(n) + 1)) - 61)
    return Gauge(n, unit, np.zeros(n + 1, np.int32), np.empty((2, math.isqrt(2 * n) + 2), np.int64))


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


@hot_kernel
def observe(table: Integers, size: int, gauge: Gauge) -> Observation:
    histogram, profile = gauge.histogram, gauge.profile
    distinct = 0
    for column in range(size):
        count = np.uint64(table[COUNT, column])
        seen = histogram[count]
        histogram[count] = seen + table[STATES, column] * (count > 0)
        profile[0, np.uint64(distinct)] = count
        distinct += (seen == 0) & (count > 0)
    scale = 1 / gauge.unit
    by_state = by_count = int(x_log_x(gauge.n) * scale)
    largest = n_observed = 0
    for level in range(distinct):
        k = profile[0, level]
        m = profile[1, level] = histogram[np.uint64(k)]
        histogram[np.uint64(k)] = 0
        by_state -= int(m * x_log_x(k) * scale)
        by_count -= int(x_log_x(k * m) * scale)
        largest = max(largest, k)
        n_observed += m
    per_point = gauge.unit / gauge.n
    return by_state * per_point, by_count * per_point, largest, n_observed, distinct


@inline
def record(seen: Observation, gauge: Gauge, draws: Floats, row: int, occupancy: Integers) -> None:
    """Keep the last observation as a draw, and add its m_k to the running sums."""
    draws[0, row], draws[1, row], draws[2, row], draws[3, row], distinct = seen
    for level in range(distinct):
        occupancy[np.uint64(_bin_of(gauge.profile[0, level]) - 1)] += gauge.profile[1, level]
