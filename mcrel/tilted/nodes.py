"""Sums over a state's count, in a time that does not grow with their range.

Where w(q) e^(θq) changes slowly, a panel of many whole counts is replaced by the 16 real counts of Gauss's rule for
sums, which is exact for polynomials up to degree 31. Elsewhere every count is its own node.
"""

import math
from typing import NamedTuple

import numpy as np

from mcrel.core.checks import Floats, Integers
from mcrel.jit import hot_kernel, inline, vector_kernel
from mcrel.jit.entropy import log_rising
from mcrel.tilted.weights import Weights, inner_mode, slope, step_up

# Correctness: across a panel, the logarithm of what is summed changes by at most this, and the count by at most a
# factor of 3. The rule is then exact to rounding.
NODES_OF_PANEL, MOST_CHANGE, _MOST_GROWTH = 16, 24.0, 3
_LEAST_LEVEL, _LEVELS = 5, 29  # a panel of level l has 2^l counts
MOST_NODES = 2**23
NO_PANELS = 2**62  # as the least panel, it makes every count its own node
_LONGEST_RUN = 2**16  # of single counts, between two checks of the room that is left
FIRST, TURN, STOP = range(3)
_HILLS = 3  # at the lower bound, at the inner mode, and at the upper bound


class Nodes(NamedTuple):
    """Σ_q w(q) e^(θq) f(q) is Σ_i heights[i] widths[i] f(counts[i]), times the peak. Node 0 is the peak."""

    counts: Floats
    heights: Floats
    widths: Floats
    hills: Integers  # of each hill, nodes FIRST..TURN - 1 go up from its top, and TURN..STOP - 1 go down


class Grain(NamedTuple):
    """How closely the nodes follow the weights."""

    depth: float  # weights so many nats below the peak are left out
    frequency: float  # f(q) may turn as fast as exp(i · frequency · q)
    least_panel: int  # a power of 2; shorter panels would cost more than their counts
    most_change: float  # of the logarithm across a panel; at most MOST_CHANGE


class _Terrain(NamedTuple):
    weights: Weights
    group: int
    theta: float
    log_peak: float
    grain: Grain


def _gauss_rule(length: int) -> tuple[Floats, Floats]:
    """For a sum over 1..length, from the recurrence of the discrete Chebyshev polynomials (Golub and Welsch)."""
    degree = np.arange(1, NODES_OF_PANEL)
    couplings = degree / 2 * np.sqrt((length**2 - degree**2) / (4 * degree**2 - 1))
    roots, vectors = np.linalg.eigh(np.diag(couplings, -1))
    return (length + 1) / 2 + roots, length * vectors[0] ** 2


_RULES = np.array([_gauss_rule(2 ** max(level, _LEAST_LEVEL)) for level in range(_LEVELS)])


def empty_nodes(weights: Weights) -> Nodes:
    size = min(2 * weights.n + 2, MOST_NODES)
    return Nodes(np.empty(size), np.empty(size), np.empty(size), np.zeros((_HILLS, 3), np.int64))


@hot_kernel
def fill_nodes(
    weights: Weights, group: int, theta: float, bounds: tuple[int, int], grain: Grain, nodes: Nodes
) -> tuple[int, float]:
    """Cover the counts in `bounds` that matter. Gives the number of nodes and the logarithm of the peak."""
    low, high = bounds
    tops = (low, inner_mode(weights, group, theta, low, high), high)
    logs = (
        _log_height(weights, group, theta, float(tops[0])),
        _log_height(weights, group, theta, float(tops[1])),
        _log_height(weights, group, theta, float(tops[2])),
    )
    terrain = _Terrain(weights, group, theta, max(logs), grain)
    log_floor = terrain.log_peak - grain.depth
    # The inner hill has the counts first..last. Where the mode is no top, that hill is part of a neighbour.
    first, last = low, high
    if logs[0] >= log_floor:
        first = _valley(terrain, low, min(max(weights.concave[group, 0], low), high))
    if logs[2] >= log_floor:
        last = _valley(terrain, min(max(weights.concave[group, 1], low), high), high)
    if tops[1] <= first:
        first = last + 1
    elif tops[1] >= last:
        last = first - 1
    ranges = ((low, first - 1), (first, last), (last + 1, high))

    highest, log_peak = 0, -math.inf
    for hill in range(_HILLS):
        if ranges[hill][0] <= ranges[hill][1] and logs[hill] > log_peak:
            highest, log_peak = hill, logs[hill]
    terrain, size = _Terrain(weights, group, theta, log_peak, grain), 0
    for turn in range(_HILLS):
        hill = (highest + turn) % _HILLS
        nodes.hills[hill, :] = size
        if ranges[hill][0] <= ranges[hill][1] and logs[hill] >= log_floor:
            height = math.exp(logs[hill] - log_peak)
            size = _add(nodes, size, tops[hill], height, 1.0)
            size = nodes.hills[hill, TURN] = _descend(
                terrain, tops[hill], ranges[hill][1], height, nodes, size
            )
            size = nodes.hills[hill, STOP] = _descend(
                terrain, tops[hill], ranges[hill][0], height, nodes, size
            )
    return size, log_peak


@vector_kernel
def node_moments(nodes: Nodes, size: int) -> tuple[float, float, float]:
    """ln of the total weight, and the mean and variance of the count."""
    others = first = second = 0.0
    for i in range(1, size):
        offset, mass = nodes.counts[i] - nodes.counts[0], nodes.heights[i] * nodes.widths[i]
        others += mass
        first += mass * offset
        second += mass * offset * offset
    shift = first / (1 + others)
    return math.log1p(others), nodes.counts[0] + shift, max(second / (1 + others) - shift * shift, 0.0)


@hot_kernel
def _log_height(weights: Weights, group: int, theta: float, count: float) -> float:
    """`log_weight` + θq, between the whole counts too."""
    if count == 0:
        return 0.0
    pseudo_count = weights.pseudo_counts[group]
    from_class = log_rising(pseudo_count, count) if weights.reinforced else count * math.log(pseudo_count)
    return from_class - math.lgamma(count + 1) + (weights.tilt * math.log(count) + theta) * count


@inline
def _height(terrain: _Terrain, count: float) -> float:
    return math.exp(_log_height(terrain.weights, terrain.group, terrain.theta, count) - terrain.log_peak)


@inline
def _rise(terrain: _Terrain, count: int) -> float:
    return slope(terrain.weights, terrain.group, count) + terrain.theta


@inline
def _add(nodes: Nodes, size: int, count: float, height: float, width: float) -> int:
    i = np.uint64(size)
    nodes.counts[i], nodes.heights[i], nodes.widths[i] = count, height, width
    return size + 1


@hot_kernel
def _valley(terrain: _Terrain, first: int, last: int) -> int:
    """The lowest count of a range in which ln w is convex."""
    if first < last and _rise(terrain, last - 1) < 0:
        return last
    while first < last:
        middle = (first + last) // 2
        if _rise(terrain, middle) < 0:
            first = middle + 1
        else:
            last = middle
    return first


@hot_kernel
def _descend(terrain: _Terrain, count: int, end: int, height: float, nodes: Nodes, size: int) -> int:
    """Add the counts after `count`, on the way to `end`, until they are too light. Gives the new size."""
    weights, grain, direction = terrain.weights, terrain.grain, 1 if end > count else -1
    fugacity, floor = math.exp(terrain.theta), math.exp(-grain.depth)
    while count != end and height >= floor:
        singles = min(grain.least_panel, abs(end - count), _LONGEST_RUN)
        if size + singles > MOST_NODES - NODES_OF_PANEL:
            raise RuntimeError("a sum needs more nodes than were foreseen")
        level = _longest_panel(terrain, count, end)
        if level:
            for i in range(NODES_OF_PANEL):
                between = count + direction * _RULES[level, 0, i]
                size = _add(nodes, size, between, _height(terrain, between), _RULES[level, 1, i])
            count += direction * 2**level
            height = _height(terrain, float(count))
            continue
        for _ in range(singles):
            if direction > 0:
                height *= step_up(weights, terrain.group, count, terrain.theta, fugacity)
            else:
                height *= 1 / step_up(weights, terrain.group, count - 1, terrain.theta, fugacity)
            count += direction
            if height < floor:
                break
            size = _add(nodes, size, count, height, 1.0)
    return size


@inline
def _longest_panel(terrain: _Terrain, count: int, end: int) -> int:
    """The level of the panel that comes next after `count`, or 0 if single counts do."""
    room = abs(min(max(end, count // _MOST_GROWTH + 1), count * _MOST_GROWTH) - count)
    if room < terrain.grain.least_panel:
        return 0
    level, length, found = round(math.log2(terrain.grain.least_panel)), terrain.grain.least_panel, 0
    steepest = abs(_rise(terrain, count))
    while length <= room:
        steepest = max(steepest, abs(_rise(terrain, count + length if end > count else count - length)))
        if length * math.hypot(steepest, terrain.grain.frequency) > terrain.grain.most_change:
            break
        found, level, length = level, level + 1, 2 * length
    return found
