"""The table of a boundary, and summing one variable out of it. docs/derivations/elimination.md has the method.

The table counts the colourings of the variables that are gone, by the boundary's colouring (row) and their level
(column). Renaming the colours changes no count, so one row stands for all colourings with the same *pattern*. In a
pattern, colours are numbered by their first appearance. Rows list the patterns in dictionary order.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from mcrel.core.checks import Floats, Integers
from mcrel.jit import hot_kernel, inline, kernel
from mcrel.jit.entropy import log_add
from mcrel.spins.ordering import WIDEST

_UNNAMED = -1


class Removal(NamedTuple):
    """A *place* is a variable of the new boundary, or else the last one, which is summed out."""

    colours: int
    is_ising: bool
    in_logs: bool  # whether the table holds logarithms of counts
    completions: Integers
    width: int  # of the new boundary
    old_places: Integers  # of each variable of the old boundary
    term_starts: Integers  # of the terms that are added now, in `term_places`
    term_places: Integers
    strengths: Integers
    least_shift: int  # of the level


@cache
def completions_for(colours: int) -> Floats:
    """By (places left, colours used so far), the ways to complete a pattern. Column 0 counts the patterns."""
    used, ways = np.arange(WIDEST + 2), np.ones((WIDEST + 2, WIDEST + 2))
    for left in range(1, len(ways)):
        ways[left] = used * ways[left - 1] + (used < colours) * np.roll(ways[left - 1], -1)
    return ways


@inline
def _write_pattern(removal: Removal, row: int, pattern: Integers) -> int:
    """Gives the number of colours in it."""
    used = 0
    for place in range(removal.width):
        ways, colour = removal.completions[removal.width - 1 - place, used], 0
        for _ in range(used):
            is_past = row >= ways
            row, colour = row - is_past * ways, colour + is_past
        pattern[place], used = colour, max(used, colour + 1)
    return used


@inline
def _old_row(removal: Removal, pattern: Integers, names: Integers) -> int:
    names[:] = _UNNAMED
    row, used, left = 0, 0, len(removal.old_places)
    for place in removal.old_places:
        colour, left, used_before = np.uint64(pattern[np.uint64(place)]), left - 1, used
        if names[colour] == _UNNAMED:
            names[colour], used = used, used + 1
        row += names[colour] * removal.completions[np.uint64(left), np.uint64(used_before)]
    return row


@inline
def _shift(removal: Removal, pattern: Integers) -> int:
    """Σ J over the terms that are broken, from its least value."""
    shift = -removal.least_shift
    for term in range(len(removal.strengths)):
        places = removal.term_places[removal.term_starts[term] : removal.term_starts[term + 1]]
        parity = differing = 0
        for place in places:
            parity ^= pattern[place]
            differing |= pattern[place] != pattern[places[0]]
        shift += removal.strengths[term] * (parity if removal.is_ising else differing)
    return shift


@hot_kernel
def _add(totals: Floats, counts: Floats, copies: int) -> None:
    for level in range(len(counts)):
        totals[level] += copies * counts[level]


@hot_kernel
def _add_logs(totals: Floats, logs: Floats, copies: int) -> None:
    log_copies = math.log(copies)
    for level in range(len(logs)):
        if totals[level] == -math.inf:
            totals[level] = log_copies + logs[level]
        elif logs[level] > -math.inf:
            totals[level] = log_add(totals[level], log_copies + logs[level])


@kernel
def sum_out(
    removal: Removal, old: Floats, window: tuple[int, int], new: Floats, rows: tuple[int, int]
) -> tuple[int, int]:
    """Fill these rows of the new table. `window` has the columns that hold any count. Gives those of the new rows."""
    pattern = np.empty(removal.width + 1, np.int64)
    names = np.empty(min(removal.colours, WIDEST + 2), np.int64)
    nothing = -math.inf if removal.in_logs else 0.0
    first, stop = new.shape[1], 0
    for row in range(*rows):
        used, totals = _write_pattern(removal, row, pattern), new[row]
        totals[:] = nothing
        for colour in range(min(used + 1, removal.colours)):
            pattern[removal.width] = colour
            copies = 1 if colour < used else removal.colours - used  # the unused colours are all alike
            counts = old[_old_row(removal, pattern, names), window[0] : window[1]]
            if removal.in_logs:
                _add_logs(totals[_shift(removal, pattern) :], counts, copies)
            else:
                _add(totals[_shift(removal, pattern) :], counts, copies)
        for level in range(first):
            if totals[level] != nothing:
                first = level
                break
        for level in range(len(totals), stop, -1):
            if totals[level - 1] != nothing:
                stop = level
                break
    return first, stop
