"""The distribution of the count of one free state, for each class, at one fugacity.

A distribution can span 10^8 counts. If it is too wide to list, one entry stands for a block of counts.
"""

from typing import NamedTuple

import numpy as np

from mcrel.core.checks import Floats, Integers
from mcrel.jit import hot_kernel, inline
from mcrel.tilted.bands import ROUNDING_DEPTH, Landscape
from mcrel.tilted.nodes import NO_PANELS, NODES_OF_PANEL, Grain, Nodes, fill_nodes
from mcrel.tilted.weights import Weights

# Speed: a block has at least so many counts, and ln of the distribution changes across it by about this at most.
_LEAST_BLOCK, _CHANGE_IN_BLOCK = 32, 0.5
# Speed: a distribution is listed count by count if it has so many for each state away from its mode, or within this
# range.
_LISTED_A_STATE, _ALWAYS_LISTED, _MOST_LISTED = 512, 2**12, 2**20
_FIRST_ROOM = 2**13  # speed: entries
_COUNT, _WIDTH, _PROBABILITY = range(_ROWS := 3)


class Pmfs(NamedTuple):
    starts: Integers  # class c has the entries starts[c]..starts[c + 1] - 1
    entries: Floats  # a row for each field of `Pmf`


class Pmf(NamedTuple):
    """Entry i holds `widths[i]` counts from `counts[i]` on. The first is the likeliest count."""

    counts: Floats
    widths: Floats
    probabilities: Floats


def pmfs_at(landscape: Landscape, theta: float, cap: int) -> Pmfs:
    weights, listed = landscape.weights, 0
    pmfs = Pmfs(np.zeros(len(weights.sizes) + 1, np.int64), np.empty((_ROWS, _FIRST_ROOM)))
    while (listed := _list_classes(weights, theta, cap, listed, landscape.nodes, pmfs)) < len(weights.sizes):
        wider = np.empty((_ROWS, 2 * pmfs.starts[listed + 1]))
        wider[:, : pmfs.starts[listed]] = pmfs.entries[:, : pmfs.starts[listed]]
        pmfs = pmfs._replace(entries=wider)
    return pmfs


@inline
def pmf_of(pmfs: Pmfs, group: int) -> Pmf:
    own = slice(pmfs.starts[group], pmfs.starts[group + 1])
    return Pmf(pmfs.entries[_COUNT][own], pmfs.entries[_WIDTH][own], pmfs.entries[_PROBABILITY][own])


@hot_kernel
def _list_classes(weights: Weights, theta: float, cap: int, first: int, nodes: Nodes, pmfs: Pmfs) -> int:
    """From the class `first` on. Gives the first class for which there is no room."""
    for group in range(first, len(weights.sizes)):
        start, size = pmfs.starts[group], _list_class(weights, group, theta, cap, nodes)
        pmfs.starts[group + 1] = start + size
        if start + size > pmfs.entries.shape[1]:
            return group
        for i in range(size):
            pmfs.entries[_COUNT, start + i] = nodes.counts[i]
            pmfs.entries[_WIDTH, start + i] = nodes.widths[i]
            pmfs.entries[_PROBABILITY, start + i] = nodes.heights[i]
    return len(weights.sizes)


@inline
def _list_class(weights: Weights, group: int, theta: float, cap: int, pmf: Nodes) -> int:
    """Fill `pmf` with the entries, whose `heights` are their probabilities, and give their number."""
    states = weights.sizes[group]
    depth = ROUNDING_DEPTH + np.log(states)
    nodes, _ = fill_nodes(
        weights, group, theta, (0, cap), Grain(depth, 0.0, _LEAST_BLOCK, _CHANGE_IN_BLOCK), pmf
    )
    span = beside_mode = 0.0
    for i in range(1, nodes):
        span, beside_mode = span + pmf.widths[i], beside_mode + pmf.heights[i] * pmf.widths[i]
    worth_listing = _LISTED_A_STATE * states * beside_mode / (1 + beside_mode)
    if nodes <= span <= min(max(worth_listing, _ALWAYS_LISTED), _MOST_LISTED):
        nodes, _ = fill_nodes(weights, group, theta, (0, cap), Grain(depth, 0.0, NO_PANELS, 0.0), pmf)
    node = size = 0
    total = 0.0
    while node < nodes:
        after = node + (1 if pmf.widths[node] == 1 else NODES_OF_PANEL)  # a panel becomes a block
        mass = width = 0.0
        for i in range(node, after):
            mass, width = mass + pmf.heights[i] * pmf.widths[i], width + pmf.widths[i]
        first = np.rint((pmf.counts[node] + pmf.counts[after - 1] - (width - 1)) / 2)
        pmf.counts[size], pmf.heights[size], pmf.widths[size] = first, mass, np.rint(width)
        node, size, total = after, size + 1, total + mass
    for i in range(size):
        pmf.heights[i] /= total
    return size
