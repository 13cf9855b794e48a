"""The density map of a small n, by visiting each partition.

A depth-first walk chooses the large parts, the head. All ways to finish a head with small parts, its tails,
are tabulated once, so that a partition costs a few additions.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcrel.core.checks import Floats, Integers
from mcrel.jit import hot_kernel, kernel
from mcrel.jit.entropy import x_log_x
from mcrel.partitions.counting import bounded_partitions
from mcrel.partitions.halves import scaled_factorials
from mcrel.partitions.pairing import EDGE
from mcrel.partitions.tally import tally

_MOST_TAILS = 2048  # for one remainder; it bears only on speed, and on the order of the partitions
# Speed: neighbouring tails would hit the same cell and wait for each other, so a prime stride scatters them.
_STRIDE = 7919
_HEAD = np.dtype(
    [
        ("left", "i8"),  # points that are still to be placed
        ("parts", "i8"),
        ("k", "i8"),  # the last m parts of size k that were tried next
        ("m", "i8"),
        ("resolution", "f8"),  # in cells, if the points that are left cost nothing
        ("relevance", "f8"),
        ("weight", "f8"),  # 1 / Π m_k!
    ]
)


class Tails(NamedTuple):
    resolution_drop: Floats  # in cells
    relevance_drop: Floats
    weight: Floats  # 1 / Π m_k!
    parts: NDArray[np.uint16]


class WalkTables(NamedTuple):
    n: int
    bins: int
    per_nat: float  # cells for each unit of n H
    bounded: Integers
    factorial: Floats
    largest_tabulated: Integers  # by remainder
    starts: Integers  # by remainder; its tails are in the order of their largest part
    tails: Tails


@lru_cache(maxsize=2)
def tables_for(n: int, bins: int) -> WalkTables:
    bounded = bounded_partitions(n)
    largest = np.count_nonzero(bounded <= _MOST_TAILS, axis=1) - 1
    starts = np.append(0, np.cumsum(bounded[np.arange(n + 1), largest]))
    factorial = scaled_factorials(n)
    per_nat = bins / x_log_x(n) if n > 1 else 0.0
    count = starts[-1]
    tails = Tails(np.empty(count), np.empty(count), np.empty(count), np.empty(count, np.uint16))
    tables = WalkTables(n, bins, per_nat, bounded, factorial, largest, starts, tails)
    _tabulate(tables)
    return tables


@hot_kernel
def _tabulate(tables: WalkTables) -> None:
    resolution_drop, relevance_drop, weight, parts = tables.tails
    resolution_drop[0], relevance_drop[0], weight[0], parts[0] = 0.0, 0.0, 1.0, 0
    for left in range(1, tables.n + 1):
        for k in range(1, min(tables.largest_tabulated[left], left) + 1):
            first = tables.starts[left] + tables.bounded[left, k - 1]
            size, placed = tables.bounded[left, k] - tables.bounded[left, k - 1], 0
            for m in range(1, left // k + 1):
                for offset in range(tables.bounded[left - k * m, k - 1]):
                    old, new = tables.starts[left - k * m] + offset, first + placed * _STRIDE % size
                    resolution_drop[new] = resolution_drop[old] + tables.per_nat * m * x_log_x(k)
                    relevance_drop[new] = relevance_drop[old] + tables.per_nat * x_log_x(k * m)
                    weight[new] = weight[old] / tables.factorial[m]
                    parts[new] = parts[old] + m
                    placed += 1


@hot_kernel
def _add_tails(
    tables: WalkTables, head: Any, span: tuple[int, int], places: NDArray[np.uint32], cells: Floats
) -> None:
    """The cells are found in a loop of their own, which compiles to vector instructions."""
    first, count = np.uint64(span[0]), np.uint64(span[1])
    resolution, relevance, weight, parts = head.resolution, head.relevance, head.weight, np.uint64(head.parts)
    tails, bins, last = tables.tails, np.int32(tables.bins), tables.bins - 1.0
    for i in range(count):
        row = np.int32(min(resolution - tails.resolution_drop[first + i], last))
        places[i] = 2 * (row * bins + np.int32(min(relevance - tails.relevance_drop[first + i], last)))
    for i in range(count):
        w_m = weight * tails.weight[first + i] * tables.factorial[parts + tails.parts[first + i]]
        tally(cells, np.uint64(places[i]), 1.0, w_m)


@kernel
def walk(tables: WalkTables, skip: int, count: int, cells: Floats) -> None:
    """Add `count` partitions to the cells, after the first `skip`. A cell is its number and its Σ W_m."""
    places, heads, depth = np.empty(_MOST_TAILS, np.uint32), np.zeros(tables.n + 2, _HEAD), 0
    head = heads[0]
    head.left, head.k, head.weight = tables.n, tables.n, 1.0
    head.resolution = head.relevance = tables.per_nat * x_log_x(tables.n) + EDGE
    while count and depth >= 0:
        head = heads[depth]
        left, k, m = head.left, head.k, head.m + 1
        if k * m > left:
            k, m = min(k - 1, left), 1
        if k <= tables.largest_tabulated[left]:
            taken = min(tables.bounded[left, k] - skip, count)
            _add_tails(tables, head, (tables.starts[left] + skip, taken), places, cells)
            skip, count, depth = 0, count - taken, depth - 1
            continue
        head.k, head.m = k, m
        if skip >= tables.bounded[left - k * m, k - 1]:
            skip -= tables.bounded[left - k * m, k - 1]
            continue
        depth += 1
        longer = heads[depth]
        longer.left, longer.parts, longer.k, longer.m = left - k * m, head.parts + m, k - 1, 0
        longer.resolution = head.resolution - tables.per_nat * m * x_log_x(k)
        longer.relevance = head.relevance - tables.per_nat * x_log_x(k * m)
        longer.weight = head.weight / tables.factorial[m]
