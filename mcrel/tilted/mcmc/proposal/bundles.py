"""Proposing a fluid whose total scatters far more than any one absorber could take up.

The states are cut into K bundles, and each bundle is drawn twice. Of the 2^K ways to keep one draw of each bundle,
a few have exactly n points, and one of those is proposed. Their share of all 2^K is an unbiased estimate of the
probability that free states hold n points, so it can stand for that probability in Metropolis-Hastings (the
pseudo-marginal method of Andrieu and Roberts, 2009). Nothing in this file's constants bears on correctness.
"""

import math
from typing import NamedTuple

import numpy as np

from mcrel.core.checks import Floats, Integers
from mcrel.core.streams import Stream
from mcrel.jit import hot_kernel, inline, variates
from mcrel.tilted.mcmc.proposal.distributions import NO_ROOM, Distributions, draw_states
from mcrel.tilted.mcmc.table import COUNT, GROUP, STATES, append
from mcrel.tilted.weights import Weights

# With so many ways to have n points on average, the noise of their number costs few rejections.
_WANTED_HITS = 12
# A few large bundles bring the total near n. Ever smaller ones, which are cheap to draw, then hit it exactly.
_LARGE_BUNDLES, _SHRINKING = 2, 0.5
_STATES_OF_LEAST = 1.5  # in the smallest bundle, so that rounding leaves it one
_NO_ENTRY = -1


class Bundles(NamedTuple):
    """Bundle b is made of the pieces starts[b]..starts[b + 1]. A piece is so many states of one class."""

    starts: Integers
    groups: Integers
    states: Integers
    distributions: Integers  # the row of `Distributions` that each piece is drawn with


class Subsets(NamedTuple):
    """Working memory of one chain."""

    columns: Integers  # where the columns of each draw of each bundle start in the table
    gains: Integers  # by bundle, the points of its second draw less those of its first
    sums: Integers  # for each half of the bundles, the gain of every subset
    heads: Integers  # a hash table of the first half's subsets, by their gain
    links: Integers  # the next subset in the same place of that table


def cut_into_bundles(sizes: Integers, variances: Floats) -> Bundles:
    """`variances` is that of one state's count, by class."""
    ends = np.cumsum(sizes * variances)
    count = max(2, math.ceil(math.log2(_WANTED_HITS * math.sqrt(2 * math.pi * ends[-1]) + 1)))
    shares = np.minimum(1.0, _SHRINKING ** (np.arange(count) - _LARGE_BUNDLES + 1))
    # No bundle can be smaller than one state of the class that the last of them fall in.
    one_state = variances[np.searchsorted(ends, ends[-1] * (1 - shares[-1] / shares.sum()))]
    shares = np.maximum(shares, min(_STATES_OF_LEAST * one_state / ends[-1] * shares.sum(), 1.0))
    cuts = ends[-1] * np.cumsum(shares)[:-1] / shares.sum()
    cut_class, first_states = np.searchsorted(ends, cuts), np.append(0, np.cumsum(sizes))
    after_cut = np.rint((ends[cut_class] - cuts) / variances[cut_class]).astype(np.int64)
    bundle_edges = np.unique([0, *(first_states[cut_class + 1] - after_cut), first_states[-1]])
    edges = np.union1d(bundle_edges, first_states)
    groups = np.searchsorted(first_states, edges[:-1], "right") - 1
    return Bundles(np.searchsorted(edges, bundle_edges), groups, np.diff(edges), np.zeros_like(groups))


def subsets_of_half(bundles: Bundles) -> int:
    return 2 ** (len(bundles.starts) // 2)


def empty_subsets(bundles: Bundles) -> Subsets:
    count, half = len(bundles.starts) - 1, subsets_of_half(bundles)
    return Subsets(
        *(np.empty(shape, np.int64) for shape in (2 * count + 1, count, (2, half), 2 * half, half))
    )


@inline
def log_least_share(bundles: Bundles | None) -> float:
    """A little below that of a single way with n points."""
    return 0.0 if bundles is None else -len(bundles.starts) * math.log(2)


@hot_kernel
def propose_bundles(
    weights: Weights,
    bundles: Bundles | None,
    distributions: Distributions,
    table: Integers,
    room: Subsets | None,
    stream: Stream,
) -> tuple[int, float]:
    """Fill `table`. Gives its size, or 0, and the share of ways with n points."""
    if bundles is None or room is None:  # Numba then compiles none of the rest
        return 0, 0.0
    count, size, missing, words = len(room.gains), 0, weights.n, variates.load(stream)
    for bundle in range(count):
        room.gains[bundle] = 0
        for draw in range(2):
            room.columns[2 * bundle + draw] = size
            for piece in range(bundles.starts[bundle], bundles.starts[bundle + 1]):
                group, states = bundles.groups[piece], bundles.states[piece]
                words, size, points = draw_states(
                    weights,
                    distributions,
                    bundles.distributions[piece],
                    group,
                    states,
                    table,
                    size,
                    words,
                    stream,
                )
                if size == NO_ROOM:
                    variates.store(stream, words)
                    return 0, 0.0
                room.gains[bundle] += points if draw else -points
                missing -= 0 if draw else points
    variates.store(stream, words)
    room.columns[2 * count] = size
    hits, second_draws = _pick_subset(room, missing, stream)
    if hits == 0:
        return 0, 0.0
    size = 0
    for bundle in range(count):
        kept = 2 * bundle + (second_draws >> bundle & 1)
        for column in range(room.columns[kept], room.columns[kept + 1]):
            size = append(table, size, table[GROUP, column], table[COUNT, column], table[STATES, column])
    return size, hits / 2.0**count


@inline
def _list_subsets(gains: Integers, sums: Integers) -> int:
    """Bit i of a subset's number says whether it holds bundle i."""
    sums[0], listed = 0, 1
    for gain in gains:
        for subset in range(listed):
            sums[np.uint64(listed + subset)] = sums[np.uint64(subset)] + gain
        listed *= 2
    return listed


@hot_kernel
def _pick_subset(room: Subsets, wanted: int, stream: Stream) -> tuple[int, int]:
    """How many subsets of the bundles gain `wanted` points, and one of them at random, by meeting in the middle."""
    middle, mask = len(room.gains) // 2, len(room.heads) - 1
    room.heads[:] = _NO_ENTRY
    for first in range(_list_subsets(room.gains[:middle], room.sums[0])):
        place = room.sums[0, first] & mask
        room.links[first], room.heads[place] = room.heads[place], first
    hits = chosen = 0
    for second in range(_list_subsets(room.gains[middle:], room.sums[1])):
        needed = wanted - room.sums[1, second]
        first = room.heads[needed & mask]
        while first != _NO_ENTRY:
            if room.sums[0, first] == needed:
                hits += 1
                if variates.below(stream, hits) == 0:
                    chosen = first | second << middle
            first = room.links[first]
    return hits, chosen
