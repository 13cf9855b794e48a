"""A table that can be changed in constant time: each class and count has one column, found through a hash.

Its points need not add up to n. What they have too many is the excess.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcrel.core.checks import Integers
from mcrel.jit import hot_kernel, inline
from mcrel.tilted.mcmc.table import COUNT, GROUP, ROWS, STATES
from mcrel.tilted.weights import Weights

NONE = -1
SIZE, EXCESS, CONDENSATE = range(3)
_SCATTER = 7919  # a prime, which spreads the classes over the hash; it bears only on speed
_SPARE_COLUMNS = 4  # a move makes its new columns before it drops the old ones


class HashedTable(NamedTuple):
    table: Integers
    totals: Integers  # the SIZE of the table, its EXCESS, and the class of a CONDENSATE that is taken out
    pooled: NDArray[np.int32]  # m_k for k > 0, up to the 2n points that a table may have
    first: NDArray[np.int32]  # by hash, a column
    following: NDArray[np.int32]  # by column, the next one with the same hash
    picks: Integers  # working memory: two rows, with a place for each distinct count


def most_columns(weights: Weights) -> int:
    """A class with d distinct counts above 0 holds more than d²/2 points."""
    classes = len(weights.sizes)
    occupied = min(2 * weights.n, math.isqrt(4 * weights.n * classes) + 1)
    return min(classes + occupied, weights.n_states) + _SPARE_COLUMNS


def empty_cells(weights: Weights) -> HashedTable:
    columns = most_columns(weights)
    return HashedTable(
        np.empty((ROWS, columns), np.int64),
        np.zeros(3, np.int64),
        np.zeros(2 * weights.n + 1, np.int32),
        np.full(2 ** (columns.bit_length() + 1), NONE, np.int32),
        np.empty(columns, np.int32),
        np.empty((2, math.isqrt(4 * weights.n) + 1), np.int64),
    )


@inline
def _hash(cells: HashedTable, group: int, count: int) -> np.uint64:
    return np.uint64((count + _SCATTER * group) & (len(cells.first) - 1))


@inline
def _column_of(cells: HashedTable, group: int, count: int) -> int:
    column = int(cells.first[_hash(cells, group, count)])
    while column != NONE:
        place = np.uint64(column)
        if (cells.table[COUNT, place] == count) & (cells.table[GROUP, place] == group):
            break
        column = int(cells.following[place])
    return column


@inline
def states_at(cells: HashedTable, group: int, count: int) -> int:
    column = _column_of(cells, group, count)
    return 0 if column == NONE else cells.table[STATES, np.uint64(column)]


@inline
def _link(cells: HashedTable, column: int) -> None:
    place = _hash(cells, cells.table[GROUP, column], cells.table[COUNT, column])
    cells.following[column], cells.first[place] = cells.first[place], column


@inline
def _unlink(cells: HashedTable, column: int) -> None:
    place = _hash(cells, cells.table[GROUP, column], cells.table[COUNT, column])
    before = cells.first[place]
    if before == column:
        cells.first[place] = cells.following[column]
        return
    while cells.following[before] != column:
        before = cells.following[before]
    cells.following[before] = cells.following[column]


@inline
def add_states(cells: HashedTable, group: int, count: int, states: int) -> None:
    """A negative number takes them away. The last column then fills the place of one that has emptied."""
    table, size, column = cells.table, cells.totals[SIZE], _column_of(cells, group, count)
    cells.totals[EXCESS] += count * states
    cells.pooled[count] += states * (count > 0)
    if column == NONE:
        table[GROUP, size], table[COUNT, size], table[STATES, size] = group, count, states
        _link(cells, size)
        cells.totals[SIZE] = size + 1
        return
    table[STATES, column] += states
    if table[STATES, column] == 0:
        last = cells.totals[SIZE] = size - 1
        _unlink(cells, column)
        if column != last:
            _unlink(cells, last)
            for row in range(ROWS):
                table[row, column] = table[row, last]
            _link(cells, column)


@hot_kernel
def fill(cells: HashedTable, n: int, table: Integers, size: int) -> None:
    """Replace what the cells hold by this table."""
    for column in range(cells.totals[SIZE]):
        group, count = cells.table[GROUP, column], cells.table[COUNT, column]
        cells.first[_hash(cells, group, count)], cells.pooled[count] = NONE, 0
    cells.totals[SIZE], cells.totals[EXCESS] = 0, -n
    for column in range(size):
        add_states(cells, table[GROUP, column], table[COUNT, column], table[STATES, column])


@hot_kernel
def copy_out(cells: HashedTable, table: Integers) -> int:
    """Gives the size of the table."""
    for row in range(ROWS):
        for column in range(cells.totals[SIZE]):
            table[row, column] = cells.table[row, column]
    return cells.totals[SIZE]


def table_of(cells: HashedTable) -> Integers:
    return cells.table[:, : cells.totals[SIZE]].copy()
