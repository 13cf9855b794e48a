"""The occupancy table, which is the state of a chain.

A table has the rows GROUP, COUNT and STATES: so many states of that class hold that count. Only its first
`size` columns are in use, and several of them may name the same class and count.
"""

from functools import lru_cache

import numpy as np

from mcrel.core.checks import Integers
from mcrel.jit import hot_kernel, inline
from mcrel.jit.bits import bit_length
from mcrel.profile import Profile
from mcrel.tilted.ensembles import Ensemble

GROUP, COUNT, STATES = range(ROWS := 3)
_BINS_PER_OCTAVE = 16  # of m_k; stored sums have these bins


@lru_cache(maxsize=16)
def starting_table(ensemble: Ensemble, chain: int) -> Integers:
    """Even chains start spread out. Odd ones start collapsed, on the two likeliest classes in turn."""
    sizes = ensemble.urn().sizes
    groups = np.arange(len(sizes))
    if chain % 2:
        condensate = min(chain // 2 % 2, len(sizes) - 1)
        share, raised, raised_to = 0, (groups == condensate).astype(np.int64), ensemble.n
    else:
        share, extra = divmod(ensemble.n, ensemble.n_states)
        raised, raised_to = np.clip(extra - (np.cumsum(sizes) - sizes), 0, sizes), share + 1
    table = np.array(
        [np.tile(groups, 2), np.repeat([share, raised_to], len(sizes)), [*(sizes - raised), *raised]]
    )
    table = np.ascontiguousarray(table[:, table[STATES] > 0])
    table.flags.writeable = False
    return table


def table_of_profile(ensemble: Ensemble, profile: Profile) -> Integers:
    """With the largest counts in the likeliest classes."""
    class_ends, count_ends = np.cumsum(ensemble.urn().sizes), np.cumsum(profile.m[::-1])
    ends, counts = np.union1d(class_ends, count_ends), np.append(profile.k[::-1], 0)
    return np.array(
        [class_ends.searchsorted(ends), counts[count_ends.searchsorted(ends)], np.diff(ends, prepend=0)]
    )


@lru_cache(maxsize=64)
def bin_edges(n: int) -> Integers:
    """Edges of the bins that hold the mean m_k: one count wide up to 31, then 16 to an octave."""
    index = np.arange(1, _BINS_PER_OCTAVE * (int(n).bit_length() + 1))
    shift = np.maximum(index // _BINS_PER_OCTAVE - 1, 0)
    starts = (index - _BINS_PER_OCTAVE * shift) << shift
    edges = np.append(starts[starts <= n], n + 1)
    edges.flags.writeable = False
    return edges


@inline
def bin_of(count: int) -> int:
    octaves = bit_length(count // (2 * _BINS_PER_OCTAVE))
    return (count >> octaves) + _BINS_PER_OCTAVE * octaves


@inline
def append(table: Integers, size: int, group: int, count: int, states: int) -> int:
    """Add a column, unless it has no states. Gives the new size."""
    column = np.uint64(size)
    table[GROUP, column], table[COUNT, column], table[STATES, column] = group, count, states
    return size + (states > 0)


@inline
def _shift_one_state(table: Integers, size: int, column: int, change: int) -> int:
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
def has_room_for_gift(table: Integers, size: int) -> bool:
    """The donor and the taker may each need a new column."""
    return size + 2 <= table.shape[1]


@inline
def copy_with_gift(table: Integers, size: int, donor: int, taker: int, gift: int, copy: Integers) -> int:
    """Fill `copy` with the table after a state of one column gives points to a state of another. Gives its size."""
    for row in range(ROWS):
        for column in range(size):
            copy[row, column] = table[row, column]
    size = _shift_one_state(copy, _shift_one_state(copy, size, donor, -gift), taker, gift)
    return drop_empty_columns(copy, size)


@inline
def column_of_point(table: Integers, point: int) -> int:
    """The column that holds a point, when the points are numbered column by column."""
    column = 0
    while point >= table[COUNT, column] * table[STATES, column]:
        point -= table[COUNT, column] * table[STATES, column]
        column += 1
    return column


@hot_kernel
def largest_count(table: Integers, size: int) -> int:
    largest = 0
    for column in range(size):
        largest = max(largest, table[COUNT, column])
    return largest
