"""What takes up the points that the free states of a fluid leave over. Its choice bears only on speed."""

import math
from typing import NamedTuple

import numpy as np

from mcrel.base.checks import Floats
from mcrel.base.jit import hot_kernel
from mcrel.tilted.bands import Band
from mcrel.tilted.chain.proposal.laws import NO_LEVEL, class_law
from mcrel.tilted.nodes import Nodes
from mcrel.tilted.weights import Weights, log_weight

# Speed: 1/p is tabulated for so many counts, if the class has enough states to repay that.
_TABULATED_COUNTS, _LEAST_STATES_TABULATED = 2**16, 3
# Correctness: it keeps a sum of 1/p finite. No table that can be proposed comes near it.
_LARGEST_SURPRISE = 600.0
_LEAST_SPLIT_VARIANCE = 1.0  # speed: a narrower split is no better than one state


class Absorber(NamedTuple):
    group: int
    level: int  # the class's states split between this count and the next; NO_LEVEL for one state
    log_odds: float  # of the upper count against the lower
    log_norm: float
    inverse_chance: Floats  # 1/p(q) of one state, for small q


def broadest_absorber(weights: Weights, fluid: Band, law: Nodes) -> tuple[Absorber, float]:
    """The absorber, and the standard deviation of what it can take up."""
    group, level, variance = _find_absorber(weights, fluid.theta, fluid.high, law)
    tabulated, log_odds = 0, 0.0
    if level != NO_LEVEL:
        log_odds = log_weight(weights, group, level + 1) - log_weight(weights, group, level) + fluid.theta
    elif weights.sizes[group] >= _LEAST_STATES_TABULATED:
        tabulated = min(fluid.high + 1, _TABULATED_COUNTS)
    absorber = Absorber(group, level, log_odds, float(fluid.log_norms[group]), np.empty(tabulated))
    _tabulate_inverse_chance(weights, absorber, fluid.theta)
    return absorber, math.sqrt(variance)


@hot_kernel
def inverse_chance(weights: Weights, absorber: Absorber, theta: float, count: int) -> float:
    surprise = absorber.log_norm - log_weight(weights, absorber.group, count) - theta * count
    return math.exp(min(surprise, _LARGEST_SURPRISE))


@hot_kernel
def _tabulate_inverse_chance(weights: Weights, absorber: Absorber, theta: float) -> None:
    for count in range(len(absorber.inverse_chance)):
        absorber.inverse_chance[count] = inverse_chance(weights, absorber, theta, count)


@hot_kernel
def _find_absorber(weights: Weights, theta: float, cap: int, law: Nodes) -> tuple[int, int, float]:
    """Its class, its level, and the variance of what it can take up."""
    best_group, best_level, widest = 0, NO_LEVEL, -1.0
    for group in range(len(weights.sizes)):
        size, states = class_law(weights, group, theta, cap, law), weights.sizes[group]
        counts, chances, widths = law.counts, law.heights, law.widths
        collision = 0.0  # the chance that two states of the class hold the same count
        for i in range(size):
            collision += chances[i] ** 2 / widths[i]
            # A split between the likeliest count and a neighbour is binomial.
            variance = states * chances[0] * chances[i] / (chances[0] + chances[i])
            if abs(counts[i] - counts[0]) == widths[i] == 1 and variance > max(widest, _LEAST_SPLIT_VARIANCE):
                best_group, best_level, widest = group, int(min(counts[i], counts[0])), variance
        # One state takes any count in the range that its class reaches. This Gaussian is as easy to hit.
        reach = 0.0
        for i in range(size):
            reach += widths[i] * (states * chances[i] > collision * widths[i])
        reach = max(reach, 1 / collision, _reach_of_tail(law, size, states))
        variance = (reach**2 - 1) / (4 * math.pi)
        if variance > widest:
            best_group, best_level, widest = group, NO_LEVEL, variance
    return best_group, best_level, widest


@hot_kernel
def _reach_of_tail(law: Nodes, size: int, states: int) -> float:
    """Where most states are empty, the few others set the reach: as far as half of the variance above the mode."""
    variance = passed = above = 0.0
    for i in range(size):
        above += law.heights[i] * (law.counts[i] > law.counts[0])
        variance += law.heights[i] * max(law.counts[i] - law.counts[0], 0) ** 2
    for i in range(size):
        passed += law.heights[i] * max(law.counts[i] - law.counts[0], 0) ** 2
        if passed > variance / 2:
            # It counts only as often as some state is there.
            return min(law.counts[i] - law.counts[0], math.sqrt(states * variance)) * min(states * above, 1.0)
    return 0.0
