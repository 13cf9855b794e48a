"""Drawing the counts of many free states of one class, at a fugacity.

The counts that many states hold are the head of the law. For each in turn, one binomial says how many of the
states that are left hold it. The states left after that draw from the tail one by one, through an alias table.

A law can span 10^8 counts. If it is too wide to list, one entry of the tail stands for a block of counts, and a count
within that is drawn by rejection.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcrel.base import variates
from mcrel.base.checks import Floats, Integers
from mcrel.base.jit import hot_kernel, inline, kernel
from mcrel.base.streams import Stream
from mcrel.tilted.bands import ROUNDING_DEPTH
from mcrel.tilted.chain.table import COUNT, append
from mcrel.tilted.nodes import NO_PANELS, NODES_OF_PANEL, Grain, Nodes, fill_nodes, up_to
from mcrel.tilted.weights import Weights, log_weight

# A binomial costs as much as drawing this many states one by one. It bears only on speed.
BINOMIAL_COST = 14.0
NO_LEVEL = -1
NO_ROOM = -1
_SPARE_COLUMNS = 3  # for the absorber, and for a gift
# Correctness: a tail has columns for twice the states that it expects, and these. It needs more with a chance far
# below rounding.
_TAIL_MARGIN = 100
# Speed: a block has at least so many counts, and ln of the law changes across it by about this at most.
_LEAST_BLOCK, _CHANGE_IN_BLOCK = 32, 0.5
# Speed: a law is listed count by count if it has so many for each state away from its mode, or within this range.
_LISTED_A_STATE, _ALWAYS_LISTED, _MOST_LISTED = 512, 2**12, 2**20


class Laws(NamedTuple):
    """The law of each class under each component of the proposal, as runs of entries."""

    theta: Floats  # by component
    heads: Integers  # (component, class): the first entry of the head
    tails: Integers  # the same for the tail, which follows the head
    ends: Integers  # and the entry after the tail
    outcomes: NDArray[np.int32]  # (entry, 2): a count and, in a tail, its alias; block b is written -1 - b
    chances: Floats  # in a head, that of the count given the ones before; in a tail, that of the count itself
    complements: Floats  # in a head, 1 - chance, which keeps its digits where the chance is near 1
    blocks: Integers  # (block, 2): its first count, and the number of its counts
    ends_of_blocks: (
        Floats  # (block, 2): ln of w(q) e^(θq) at its higher end, and the lower end as a share of that
    )


@hot_kernel
def class_law(weights: Weights, group: int, theta: float, cap: int, law: Nodes) -> int:
    """Fill `law` with one state's entries, and give their number. The first is the likeliest count.

    An entry has the probability `heights[i]`, and holds `widths[i]` counts from `counts[i]` on.
    """
    states = weights.sizes[group]
    depth = ROUNDING_DEPTH + np.log(states)
    nodes, _ = fill_nodes(
        weights, group, theta, up_to(cap), Grain(depth, 0.0, _LEAST_BLOCK, _CHANGE_IN_BLOCK), law
    )
    span = beside_mode = 0.0
    for i in range(1, nodes):
        span, beside_mode = span + law.widths[i], beside_mode + law.heights[i] * law.widths[i]
    worth_listing = _LISTED_A_STATE * states * beside_mode / (1 + beside_mode)
    if nodes <= span <= min(max(worth_listing, _ALWAYS_LISTED), _MOST_LISTED):
        nodes, _ = fill_nodes(weights, group, theta, up_to(cap), Grain(depth, 0.0, NO_PANELS, 0.0), law)
    node = size = 0
    total = 0.0
    while node < nodes:
        after = node + (1 if law.widths[node] == 1 else NODES_OF_PANEL)  # a panel becomes a block
        mass = width = 0.0
        for i in range(node, after):
            mass, width = mass + law.heights[i] * law.widths[i], width + law.widths[i]
        first = np.rint((law.counts[node] + law.counts[after - 1] - (width - 1)) / 2)
        law.counts[size], law.heights[size], law.widths[size] = first, mass, np.rint(width)
        node, size, total = after, size + 1, total + mass
    for i in range(size):
        law.heights[i] /= total
    return size


@kernel
def tabulate_laws(
    weights: Weights,
    theta: Floats,
    caps: Integers,
    at_once: Integers,
    joined: tuple[int, int],
    law: Nodes,
) -> tuple[Laws, Integers]:
    """The laws, and the columns that one draw from each can need.

    `at_once` is the number of states that will be drawn together, by row and class; with 0 that law is left out.
    `joined` is a class of component 0, and a count or NO_LEVEL. That count and the next become the first entry of the
    class's head.
    """
    heads, entries, blocks, longest = np.empty_like(at_once), 0, 0, 0
    for component in range(len(theta)):
        for group in range(len(weights.sizes)):
            heads[component, group] = entries
            if at_once[component, group]:
                size = class_law(weights, group, theta[component], caps[component], law)
                entries, longest = entries + size, max(longest, size)
                for i in range(size):
                    blocks += law.widths[i] > 1
    outcomes, columns, waiting = (
        np.empty((entries, 2), np.int32),
        np.empty_like(heads),
        np.empty(longest, np.int64),
    )
    tails, ends, chances = np.empty_like(heads), np.empty_like(heads), np.empty(entries)
    of_blocks = np.empty((blocks, 2), np.int64), np.empty((blocks, 2))
    laws = Laws(theta, heads, tails, ends, outcomes, chances, np.empty(entries), *of_blocks)
    for component in range(len(theta)):
        for group in range(len(weights.sizes)):
            head, states = heads[component, group], at_once[component, group]
            size = class_law(weights, group, theta[component], caps[component], law) if states else 0
            for i in range(size):
                if law.widths[i] > 1:
                    blocks -= 1
                    laws.blocks[blocks, 0], laws.blocks[blocks, 1] = law.counts[i], law.widths[i]
                    _note_ends(weights, laws, component, group, blocks)
                    law.counts[i] = -1 - blocks
            level = joined[1] if component == 0 and group == joined[0] else NO_LEVEL
            tail, end, tail_mass = _fill_entries(law, size, states, level, laws, head)
            tails[component, group], ends[component, group] = tail, end
            _fill_alias(outcomes[tail:end], chances[tail:end], tail_mass, waiting)
            columns[component, group] = min(states, tail - head + int(2 * states * tail_mass) + _TAIL_MARGIN)
    return laws, columns


@hot_kernel
def _note_ends(weights: Weights, laws: Laws, component: int, group: int, block: int) -> None:
    """A block lies on one flank of a hill, so the law within it is between its values at the two ends."""
    first, theta = laws.blocks[block, 0], laws.theta[component]
    last = first + laws.blocks[block, 1] - 1
    at_first = log_weight(weights, group, first) + theta * first
    at_last = log_weight(weights, group, last) + theta * last
    laws.ends_of_blocks[block, 0] = max(at_first, at_last)
    laws.ends_of_blocks[block, 1] = math.exp(-abs(at_first - at_last))


@hot_kernel
def _fill_entries(
    law: Nodes, size: int, states: int, level: int, laws: Laws, head: int
) -> tuple[int, int, float]:
    """Gives where the tail starts and ends, and its probability."""
    tail = end = head
    if level != NO_LEVEL:
        laws.outcomes[end, 0], laws.chances[end] = level, 0.0
        end += 1
    tail_mass = 0.0
    for in_head in (True, False):
        tail = end
        for i in range(size):
            count, chance = int(law.counts[i]), law.heights[i]
            if level != NO_LEVEL and level <= count <= level + 1:
                laws.chances[head] += chance * in_head
            elif (states * chance > BINOMIAL_COST and count >= 0) == in_head:
                laws.outcomes[end, 0], laws.chances[end] = count, chance
                tail_mass += chance * (not in_head)
                end += 1
    later = tail_mass
    for entry in range(tail - 1, head - 1, -1):
        chance = laws.chances[entry]
        laws.chances[entry], laws.complements[entry] = chance / (chance + later), later / (chance + later)
        later += chance
    return tail, end, tail_mass


@hot_kernel
def _fill_alias(outcomes: NDArray[np.int32], chances: Floats, mass: float, waiting: Integers) -> None:
    """Vose's method. Short columns wait at the front of `waiting` and tall ones at its back."""
    size = len(chances)
    short, tall = 0, size
    for i in range(size):
        chances[i] *= size / mass
        outcomes[i, 1] = outcomes[i, 0]
        if chances[i] < 1:
            waiting[short] = i
            short += 1
        else:
            tall -= 1
            waiting[tall] = i
    while short > 0 and tall < size:
        filled, giver = waiting[short - 1], waiting[tall]
        outcomes[filled, 1] = outcomes[giver, 0]
        chances[giver] -= 1 - chances[filled]
        if chances[giver] < 1:
            waiting[short - 1] = giver
            tall += 1
        else:
            short -= 1


@inline
def draw_states(
    weights: Weights,
    laws: Laws,
    component: int,
    group: int,
    states: int,
    table: Integers,
    size: int,
    stream: Stream,
) -> tuple[int, int]:
    """Append columns for so many free states. Gives the new size, or NO_ROOM, and their points."""
    head, tail, end = laws.heads[component, group], laws.tails[component, group], laws.ends[component, group]
    points = 0
    if size + tail - head + _SPARE_COLUMNS >= table.shape[1]:
        return NO_ROOM, 0
    for entry in range(head, tail):
        # The binomial is drawn for the rarer of the two outcomes.
        chance, complement = laws.chances[entry], laws.complements[entry]
        rarer = variates.binomial(stream, states, min(chance, complement))
        drawn = rarer if chance < complement else states - rarer
        size = append(table, size, group, laws.outcomes[entry, 0], drawn)
        points += drawn * laws.outcomes[entry, 0]
        states -= drawn
    if size + states + _SPARE_COLUMNS >= table.shape[1]:
        return NO_ROOM, 0
    words, width = variates.load(stream), float(end - tail)
    for column in range(size, size + states):
        # The whole part of one uniform number picks an entry, and its fraction the count or the alias.
        words, uniform = variates.next_uniform(words)
        slot = int(uniform * width)
        picked = np.uint64(tail + slot)
        count = laws.outcomes[picked, np.uint64(uniform * width - slot >= laws.chances[picked])]
        append(table, column, group, count, 1)
        points += count
    variates.store(stream, words)
    for column in range(size, size + states if len(laws.blocks) else size):
        block = -1 - table[COUNT, column]
        if block >= 0:
            count = _draw_in_block(weights, laws, component, group, block, stream)
            points += count - table[COUNT, column]
            table[COUNT, column] = count
    return size + states, points


@inline
def _draw_in_block(
    weights: Weights, laws: Laws, component: int, group: int, block: int, stream: Stream
) -> int:
    """By rejection, under a flat ceiling. Most trials fall below the lowest that the law can be, and need no more."""
    log_ceiling, floor = laws.ends_of_blocks[block, 0], laws.ends_of_blocks[block, 1]
    count, is_taken = 0, False
    while not is_taken:
        count, trial = (
            laws.blocks[block, 0] + variates.below(stream, laws.blocks[block, 1]),
            variates.uniform(stream),
        )
        is_taken = trial < floor or trial < math.exp(
            log_weight(weights, group, count) + laws.theta[component] * count - log_ceiling
        )
    return count
