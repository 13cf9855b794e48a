"""The enumeration behind the density map.

A depth-first walk chooses the large parts, the head. All ways to finish a head with small parts, its tails,
are tabulated once, so that a partition costs a few additions.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcrel.base.checks import Floats, Integers
from mcrel.base.entropy import x_log_x
from mcrel.base.jit import hot_kernel, kernel
from mcrel.partitions.counting import bounded_partitions
from mcrel.partitions.tally import tally

_MOST_TAILS = 2048  # for one remainder
_EDGE = 1e-9  # values can fall exactly on the edge of a cell
_SCALE = 64  # M!/64^M stays in range where M! overflows, and the powers cancel in W_m


class Tables(NamedTuple):
    n: int
    bins: int
    per_nat: float  # cells for each unit of n H
    bounded: Integers
    factorial: Floats
    largest_tabulated: Integers  # by remainder
    starts: Integers  # by remainder; its tails are in the order of their largest part
    tails: Floats  # rows: the drop in resolution and in relevance, in cells, and 1 / Π m_k!
    tail_parts: NDArray[np.uint16]


@lru_cache(maxsize=2)
def tables_for(n: int, bins: int) -> Tables:
    bounded = bounded_partitions(n)
    largest = np.count_nonzero(bounded <= _MOST_TAILS, axis=1) - 1
    starts = np.append(0, np.cumsum(bounded[np.arange(n + 1), largest]))
    factorial = np.array([math.factorial(parts) / _SCALE**parts for parts in range(n + 1)])
    per_nat = bins / x_log_x(n) if n > 1 else 0.0
    room = np.empty((3, starts[-1])), np.empty(starts[-1], np.uint16)
    tables = Tables(n, bins, per_nat, bounded, factorial, largest, starts, *room)
    _tabulate(tables)
    return tables


@hot_kernel
def _tabulate(tables: Tables) -> None:
    tails, parts = tables.tails, tables.tail_parts
    tails[0, 0], tails[1, 0], tails[2, 0], parts[0] = 0.0, 0.0, 1.0, 0
    for left in range(1, tables.n + 1):
        for k in range(1, min(tables.largest_tabulated[left], left) + 1):
            first = tables.starts[left] + tables.bounded[left, k - 1]
            size, placed = tables.bounded[left, k] - tables.bounded[left, k - 1], 0
            for m in range(1, left // k + 1):
                for offset in range(tables.bounded[left - k * m, k - 1]):
                    # Neighbours would hit the same cell and wait for each other, so a prime stride scatters them.
                    old, new = tables.starts[left - k * m] + offset, first + placed * 7919 % size
                    tails[0, new] = tails[0, old] + tables.per_nat * m * x_log_x(k)
                    tails[1, new] = tails[1, old] + tables.per_nat * x_log_x(k * m)
                    tails[2, new] = tails[2, old] / tables.factorial[m]
                    parts[new] = parts[old] + m
                    placed += 1


@hot_kernel
def _add_tails(
    tables: Tables,
    head: Floats,
    head_parts: int,
    span: tuple[int, int],
    places: NDArray[np.uint32],
    cells: Floats,
) -> None:
    first, count = np.uint64(span[0]), np.uint64(span[1])
    resolution, relevance, weight = head[0], head[1], head[2]
    tails, bins, last = tables.tails, np.int32(tables.bins), tables.bins - 1.0
    for i in range(count):
        row = np.int32(min(resolution - tails[0, first + i], last))
        places[i] = 2 * (row * bins + np.int32(min(relevance - tails[1, first + i], last)))
    for i in range(count):
        w_m = (
            weight
            * tails[2, first + i]
            * tables.factorial[np.uint64(head_parts) + tables.tail_parts[first + i]]
        )
        tally(cells, np.uint64(places[i]), w_m)


@kernel
def walk(tables: Tables, skip: int, count: int, cells: Floats) -> None:
    """Add `count` partitions to the cells, after the first `skip`. A cell is its number and its Σ W_m."""
    places = np.empty(_MOST_TAILS, np.uint32)
    heads = np.empty((tables.n + 2, 3))
    stack = np.empty((tables.n + 2, 4), np.int64)  # points left, parts so far, and the last (k, m) tried
    heads[0, 0] = heads[0, 1] = tables.per_nat * x_log_x(tables.n) + _EDGE
    heads[0, 2] = 1.0
    stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = tables.n, 0, tables.n, 0
    depth = 0
    while count and depth >= 0:
        left, parts, k, m = stack[depth, 0], stack[depth, 1], stack[depth, 2], stack[depth, 3] + 1
        if k * m > left:
            k, m = min(k - 1, left), 1
        if k <= tables.largest_tabulated[left]:
            taken = min(tables.bounded[left, k] - skip, count)
            _add_tails(tables, heads[depth], parts, (tables.starts[left] + skip, taken), places, cells)
            skip, count, depth = 0, count - taken, depth - 1
            continue
        stack[depth, 2], stack[depth, 3] = k, m
        if skip >= tables.bounded[left - k * m, k - 1]:
            skip -= tables.bounded[left - k * m, k - 1]
            continue
        depth += 1
        heads[depth, 0] = heads[depth - 1, 0] - tables.per_nat * m * x_log_x(k)
        heads[depth, 1] = heads[depth - 1, 1] - tables.per_nat * x_log_x(k * m)
        heads[depth, 2] = heads[depth - 1, 2] / tables.factorial[m]
        stack[depth, 0], stack[depth, 1], stack[depth, 2], stack[depth, 3] = left - k * m, parts + m, k - 1, 0
