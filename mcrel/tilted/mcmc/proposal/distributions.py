"""Drawing the counts of many free states of one class, at a fugacity.

The counts that many states hold are the head of the distribution. For each in turn, one binomial says how many of the
states that are left hold it. The states left after that draw from the tail one by one, through an alias table. Most
of a tail's counts are rare, and have a table of their own, so that the common one stays in the CPU's cache.

Where an entry of the tail stands for a block of counts, a count within that is drawn by rejection.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcrel.core.checks import Floats, Integers
from mcrel.core.streams import Stream
from mcrel.jit import hot_kernel, inline, variates
from mcrel.jit.alias import Aliases, empty_aliases, fill_alias, next_index
from mcrel.jit.bits import signed
from mcrel.jit.variates import Words
from mcrel.tilted.bands import Landscape
from mcrel.tilted.mcmc.proposal.pmfs import Pmf, Pmfs, pmf_of, pmfs_at
from mcrel.tilted.mcmc.table import COUNT, GROUP, STATES, append
from mcrel.tilted.weights import Weights, log_weight

# A binomial costs as much as drawing this many states one by one. It bears only on speed.
BINOMIAL_COST = 14.0
NO_ROOM = -1
_SPARE_COLUMNS = 3  # for the absorber, and for a gift
# Correctness: a tail has columns for twice the states that it expects, and these. It needs more with a probability far
# below rounding.
_TAIL_MARGIN = 100
_RARE = 0.001  # speed: of the likeliest entry of a tail
# The common counts of a tail are a run from `least` on. One more entry of their table stands for any rare count.
_PLACE = np.dtype(
    [
        ("least", "i8"),
        *((name, "u4") for name in ("head", "head_end", "common", "n_common", "rare", "n_rare")),
    ]
)
_HEAD = np.dtype(
    [
        ("count", "i8"),
        # Given the earlier counts: of this one or of all later ones, whichever is less.
        ("probability", "f8"),
        ("is_likelier", "?"),  # whether this count is likelier than all later ones
    ],
    align=True,
)
_BLOCK = np.dtype(
    [
        ("first", "i8"),  # count
        ("width", "i8"),
        ("log_ceiling", "f8"),  # ln of w(q) e^(θq) at its higher end
        ("floor", "f8"),  # the lower end, as a share of that
    ]
)


class Distributions(NamedTuple):
    """The distribution of each class under each component of the proposal."""

    theta: Floats  # by component
    # By (component, class): where its head starts and ends, and the start and width of its tail's two tables.
    places: NDArray[Any]
    heads: NDArray[Any]
    tails: Aliases
    rare_counts: NDArray[np.int32]  # by entry of the tails; block b is written -1 - b
    blocks: NDArray[Any]


class WantedDistributions(NamedTuple):
    """What distributions are wanted. A row is a component, or a further one for bundles."""

    theta: Floats  # by row
    caps: Integers
    at_once: Integers  # by row and class, the states that will be drawn together; with 0 that distribution is left out
    pooled: Integers  # by class, the first and the last of the counts that row 0 leaves out


class _Filled(NamedTuple):
    """How far the arrays of `Distributions` are in use."""

    heads: int
    blocks: int
    front: int  # of the tails, where the common tables are
    back: int  # the rare tables are filled in from there, out of the way of the common ones


def tabulate_distributions(
    landscape: Landscape, wanted: WantedDistributions
) -> tuple[Distributions, Integers]:
    """The distributions, and the columns that one draw from each can need.

    Each row is listed twice, to count and to fill, as all of them together would take more memory than their tables.
    """
    rows = list(zip(wanted.theta, wanted.caps, wanted.at_once, strict=True))
    needs = np.array(
        [_count_entries(pmfs_at(landscape, theta, cap), at_once) for theta, cap, at_once in rows]
    )
    heads, entries, blocks, _ = needs.sum(axis=0).tolist()
    distributions = Distributions(
        wanted.theta,
        np.zeros(wanted.at_once.shape, _PLACE),
        np.zeros(heads, _HEAD),
        empty_aliases(entries),
        np.empty(entries, np.int32),
        np.empty(blocks, _BLOCK),
    )
    columns, filled, longest = np.zeros_like(wanted.at_once), _Filled(0, 0, 0, entries), needs[:, -1].max()
    scratch = np.empty(longest), np.empty(longest, np.int64)
    for row, (theta, cap, _) in enumerate(rows):
        pmfs = pmfs_at(landscape, theta, cap)
        filled = _fill_row(landscape.weights, wanted, row, pmfs, distributions, columns[row], filled, scratch)
    return distributions, columns


@hot_kernel
def _count_entries(pmfs: Pmfs, at_once: Integers) -> tuple[int, int, int, int]:
    """At most so many are in all heads, in all tails, blocks, and in one tail."""
    heads, entries, blocks, longest = 0, 0, 0, 0
    for group, states in enumerate(at_once):
        pmf = pmf_of(pmfs, group)
        size = len(pmf.counts) if states else 0
        entries, longest = entries + 2 * size + 1, max(longest, size + 1)
        for i in range(size):
            heads += states * pmf.probabilities[i] > BINOMIAL_COST
            blocks += pmf.widths[i] > 1
    return heads, entries, blocks, longest


@hot_kernel
def _fill_row(
    weights: Weights,
    wanted: WantedDistributions,
    row: int,
    pmfs: Pmfs,
    distributions: Distributions,
    columns: Integers,
    filled: _Filled,
    scratch: tuple[Floats, Integers],
) -> _Filled:
    """It uses up `pmfs`."""
    head, blocks, front, back = filled
    for group, states in enumerate(wanted.at_once[row]):
        place, pmf = distributions.places[row, group], pmf_of(pmfs, group)
        size = len(pmf.counts) if states else 0
        for i in range(size):
            if pmf.widths[i] > 1:
                block = distributions.blocks[blocks]
                block.first = pmf.counts[i]
                block.width = pmf.widths[i]
                pmf.counts[i] = -1 - blocks
                _note_ends(weights, group, wanted.theta[row], block)
                blocks += 1
            elif row == 0 and wanted.pooled[group, 0] <= pmf.counts[i] <= wanted.pooled[group, 1]:
                pmf.probabilities[i] = 0.0
        end, tail_mass = _take_head(pmf, size, states, distributions.heads, head)
        place.head, place.head_end, place.common = head, end, front
        _fill_tail(pmf, size, distributions, place, back, *scratch)
        columns[group] = min(states, end - head + int(2 * states * tail_mass) + _TAIL_MARGIN)
        head, front, back = end, front + signed(place.n_common), signed(place.rare)
    return _Filled(head, blocks, front, back)


@inline
def _note_ends(weights: Weights, group: int, theta: float, block: Any) -> None:
    """A block lies on one flank of a hill, so the distribution within it is between its values at the two ends."""
    first, last = block.first, block.first + block.width - 1
    at_first = log_weight(weights, group, first) + theta * first
    at_last = log_weight(weights, group, last) + theta * last
    block.log_ceiling, block.floor = max(at_first, at_last), math.exp(-abs(at_first - at_last))


@inline
def _take_head(pmf: Pmf, size: int, states: int, heads: NDArray[Any], first: int) -> tuple[int, float]:
    """Move the entries of the head out of `pmf`. Gives where the head ends, and the probability of the tail."""
    end, tail_mass = first, 0.0
    for i in range(size):
        if states * pmf.probabilities[i] > BINOMIAL_COST and pmf.counts[i] >= 0:
            heads[end].count = pmf.counts[i]
            heads[end].probability = pmf.probabilities[i]
            pmf.probabilities[i] = 0.0
            end += 1
        tail_mass += pmf.probabilities[i]
    later = tail_mass
    for entry in range(end - 1, first - 1, -1):
        probability = heads[entry].probability
        heads[entry].probability = min(probability, later) / (probability + later)
        heads[entry].is_likelier = probability >= later
        later += probability
    return end, tail_mass


@inline
def _fill_tail(
    pmf: Pmf,
    size: int,
    distributions: Distributions,
    place: Any,
    back: int,
    probabilities: Floats,
    waiting: Integers,
) -> None:
    """The table of the rare entries ends at `back`."""
    tallest, least, most = 0.0, math.inf, -math.inf
    for i in range(size):
        tallest = max(tallest, pmf.probabilities[i] * (pmf.counts[i] >= 0))
    for i in range(size):
        if pmf.counts[i] >= 0 and pmf.probabilities[i] > _RARE * tallest:
            least, most = min(least, pmf.counts[i]), max(most, pmf.counts[i])
    width = int(min(max(most + 1 - least, 0), size))  # a distribution with two hills may not fit
    place.least, rare, rare_mass = least if width else 0, 0, 0.0
    for i in range(size):
        if pmf.probabilities[i] > 0 and not 0 <= pmf.counts[i] - place.least < width:
            rare += 1
            distributions.rare_counts[back - rare] = pmf.counts[i]
            probabilities[size - rare] = pmf.probabilities[i]
            rare_mass += pmf.probabilities[i]
    place.rare, place.n_rare, place.n_common = back - rare, rare, width + 1 if width or rare else 0
    fill_alias(distributions.tails, back - rare, rare, probabilities[size - rare :], waiting)
    probabilities[:width], probabilities[width] = 0.0, rare_mass
    for i in range(size):
        if 0 <= pmf.counts[i] - place.least < width:
            probabilities[int(pmf.counts[i]) - place.least] = pmf.probabilities[i]
    fill_alias(distributions.tails, signed(place.common), signed(place.n_common), probabilities, waiting)


@inline
def draw_states(
    weights: Weights,
    distributions: Distributions,
    component: int,
    group: int,
    states: int,
    table: Integers,
    size: int,
    words: Words,
    stream: Stream,
) -> tuple[Words, int, int]:
    """Append columns for so many free states. Gives the generator, the new size or NO_ROOM, and their points.

    `words` were loaded from `stream`, and the caller must store them again.
    """
    place = distributions.places[np.uint64(component), np.uint64(group)]
    points = 0
    room = table.shape[1] - _SPARE_COLUMNS
    for entry in range(place.head, place.head_end):
        if size >= room:
            return words, NO_ROOM, 0
        head = distributions.heads[entry]
        if states <= variates.FEW_TRIALS:
            words, rarer = variates.next_successes(words, states, head.probability)
        else:
            variates.store(stream, words)
            rarer, words = variates.binomial(stream, states, head.probability), variates.load(stream)
        drawn = states - rarer if head.is_likelier else rarer
        size = append(table, size, group, head.count, drawn)
        points += drawn * head.count
        states -= drawn
    if size + states >= room:
        return words, NO_ROOM, 0
    column, size = size, size + states
    while column < size:
        words, column, more = _draw_common(words, distributions.tails, place, group, table, column, size)
        points += more
        if column < size:
            words, count = _next_rare(words, weights, distributions, component, group)
            column, points = append(table, column, group, count, 1), points + count
    return words, size, points


@inline
def _draw_common(
    words: Words, tails: Aliases, place: Any, group: int, table: Integers, column: int, stop: int
) -> tuple[Words, int, int]:
    """Give each column one state, until a rare count is due. Gives the column that it has come to, and the points."""
    first, width, least = np.uint64(place.common), np.uint64(place.n_common), place.least
    groups, counts, states, points = table[GROUP], table[COUNT], table[STATES], 0
    for at in range(np.uint64(column), np.uint64(stop)):
        words, index = next_index(words, tails, first, width)
        if index + 1 == signed(width):
            return words, signed(at), points
        groups[at], counts[at], states[at] = group, least + index, 1
        points += least + index
    return words, stop, points


@inline
def draw_loners(
    weights: Weights,
    distributions: Distributions,
    component: int,
    loners: Integers,
    table: Integers,
    words: Words,
) -> tuple[Words, int]:
    """Fill the first columns with one free state of each of these classes. Gives the generator, and their points."""
    places, counts, column = distributions.places[component], table[COUNT], 0
    while column < len(loners):
        words, column = _draw_common_loners(words, distributions.tails, places, loners, counts, column)
        if column < len(loners):
            words, counts[column] = _next_rare(words, weights, distributions, component, loners[column])
            column += 1
    points = 0
    for column in range(len(loners)):
        table[GROUP, column] = loners[column]
        table[STATES, column] = 1
        points += counts[column]
    return words, points


@inline
def _draw_common_loners(
    words: Words, tails: Aliases, places: NDArray[Any], loners: Integers, counts: Integers, first: int
) -> tuple[Words, int]:
    """Until a rare count is due. Gives the column that it has come to."""
    for column in range(np.uint64(first), np.uint64(len(loners))):
        place = places[np.uint64(loners[column])]
        words, index = next_index(words, tails, np.uint64(place.common), np.uint64(place.n_common))
        if index + 1 == signed(place.n_common):
            return words, signed(column)
        counts[column] = place.least + index
    return words, len(loners)


@inline
def _next_rare(
    words: Words, weights: Weights, distributions: Distributions, component: int, group: int
) -> tuple[Words, int]:
    place = distributions.places[np.uint64(component), np.uint64(group)]
    words, index = next_index(words, distributions.tails, np.uint64(place.rare), np.uint64(place.n_rare))
    count = signed(distributions.rare_counts[signed(place.rare) + index])
    if count >= 0:
        return words, count
    return _next_in_block(
        words, weights, group, distributions.theta[component], distributions.blocks[-1 - count]
    )


@hot_kernel
def _next_in_block(words: Words, weights: Weights, group: int, theta: float, block: Any) -> tuple[Words, int]:
    """By rejection, under a flat ceiling. Most trials fall below the block's floor, and need no more."""
    while True:
        words, position = variates.next_uniform(words)
        words, trial = variates.next_uniform(words)
        count = block.first + int(position * block.width)
        if trial < block.floor or trial < math.exp(
            log_weight(weights, group, count) + theta * count - block.log_ceiling
        ):
            return words, count
