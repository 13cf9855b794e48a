"""The partitions of n as groups of heads and tails, in which every head goes with every tail.

Parts are chosen from the largest down. A *head* has all parts above some size k, and leaves r points to its *tails*.
The heads that reach (k, r) with the same number of parts form a group. It is closed once they are not far fewer than
their tails, and otherwise they go on to k - 1.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mcrel.core.checks import Floats, Integers
from mcrel.jit import inline, kernel
from mcrel.jit.entropy import x_log_x
from mcrel.partitions.counting import bounded_partitions

# These bear on speed and memory, and on the keys of stored tasks.
_TAILS_A_HEAD, _MOST_HEADS, _MOST_TAILS = 24, 2**21, 2**23
_SCALE = 64  # correctness: M!/64^M stays in range where M! overflows, and the powers cancel in W_m
# The rows of a list of heads or tails: Σ m k ln k, Σ km ln km, and what it gives to W_m.
RESOLUTION, RELEVANCE, WEIGHT = range(3)


class Group(NamedTuple):
    k: int
    left: int
    parts: int
    skipped: int  # heads, which belong to other pieces of a large group
    heads: int
    tails: int


class Census(NamedTuple):
    n: int
    going_on: Integers  # [starts[k] + parts, left]: the heads that are to choose their parts of size k
    starts: Integers
    factorial: Floats


def scaled_factorials(n: int) -> Floats:
    return np.array([math.factorial(parts) / _SCALE**parts for parts in range(n + 1)])


@lru_cache(maxsize=2)
def groups_of(n: int) -> tuple[Census, list[Group]]:
    bounded, groups = bounded_partitions(n), []
    starts = np.cumsum([0, *(n // (k + 1) + 1 for k in range(n + 1))])
    going_on = np.zeros((starts[-1], n + 1), np.int64)
    going_on[starts[n], n] = 1
    for k in range(n - 1, -1, -1):
        above, here = going_on[starts[k + 1] : starts[k + 2]], going_on[starts[k] : starts[k + 1]]
        for m in range(len(here)):
            rows, points = min(len(above), len(here) - m), m * (k + 1)
            here[m : m + rows, : n + 1 - points] += above[:rows, points:]
        is_closed = (here > 0) & (bounded[:, k] <= np.minimum(_TAILS_A_HEAD * here, _MOST_TAILS))
        for parts, left in np.argwhere(is_closed & (bounded[:, k] > 0)).tolist():
            heads, tails = int(here[parts, left]), int(bounded[left, k])
            for skipped in range(0, heads, _MOST_HEADS):
                groups.append(Group(k, left, parts, skipped, min(heads - skipped, _MOST_HEADS), tails))
        here[is_closed] = 0
    return Census(n, going_on, starts, scaled_factorials(n)), groups


@inline
def _add_parts(old: Floats, k: int, m: int, factorial: Floats, new: Floats) -> None:
    new[RESOLUTION] = old[RESOLUTION] + m * x_log_x(k)
    new[RELEVANCE] = old[RELEVANCE] + x_log_x(k * m)
    new[WEIGHT] = old[WEIGHT] / factorial[m]


@kernel
def heads_of(census: Census, group: Group) -> Floats:
    """They are traced back from their smallest parts. A place on the stack has the k, left, parts and m last tried."""
    found, count, skip = np.empty((3, group.heads)), 0, group.skipped
    places, sums, depth = np.empty((census.n + 2, 4), np.int64), np.zeros((census.n + 2, 3)), 0
    places[0, 0], places[0, 1], places[0, 2], places[0, 3] = group.k + 1, group.left, group.parts, 0
    sums[0, WEIGHT] = 1.0
    while count < group.heads:
        k, left, parts, m = places[depth, 0], places[depth, 1], places[depth, 2], places[depth, 3] + 1
        if parts <= 1:  # the largest part takes all that is missing
            _add_parts(sums[depth], census.n - left, parts, census.factorial, found[:, count])
            count, depth = count + 1, depth - 1
            continue
        if m > parts:
            # No more parts of this size. Those without any go on, unless their group was closed here.
            is_open = (
                left + (k + 1) * parts <= census.n and census.going_on[census.starts[k] + parts, left] > 0
            )
            places[depth, 0], places[depth, 3] = k + 1, 0
            depth -= not is_open
            continue
        places[depth, 3] = m
        if left + k * m + (k + 1) * (parts - m) > census.n:
            continue
        heads = census.going_on[census.starts[k] + parts - m, left + k * m]
        if skip >= heads:
            skip -= heads
            continue
        _add_parts(sums[depth], k, m, census.factorial, sums[depth + 1])
        depth += 1
        places[depth, 0] = k + 1
        places[depth, 1] = left + k * m
        places[depth, 2] = parts - m
        places[depth, 3] = 0
    return found


@kernel
def tails_of(census: Census, group: Group) -> Floats:
    """Their weights hold the M! of the whole partition."""
    found, count = np.empty((3, group.tails)), 0
    places, sums, depth = np.empty((census.n + 2, 4), np.int64), np.zeros((census.n + 2, 3)), 0
    places[0, 0], places[0, 1], places[0, 2], places[0, 3] = group.k, group.left, group.parts, 0
    sums[0, WEIGHT] = 1.0
    while depth >= 0:
        k, left, parts, m = places[depth, 0], places[depth, 1], places[depth, 2], places[depth, 3] + 1
        if k * m > left:
            k, m = min(k - 1, left), 1
        if k <= 1:  # singletons take the rest
            _add_parts(sums[depth], 1, left, census.factorial, found[:, count])
            found[WEIGHT, count] *= census.factorial[parts + left]
            count, depth = count + 1, depth - 1
            continue
        places[depth, 0], places[depth, 3] = k, m
        _add_parts(sums[depth], k, m, census.factorial, sums[depth + 1])
        depth += 1
        places[depth, 0] = k - 1
        places[depth, 1] = left - k * m
        places[depth, 2] = parts + m
        places[depth, 3] = 0
    return found
