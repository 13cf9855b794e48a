"""What takes up the points that the free states of a fluid leave over. Its choice bears only on speed."""

import math
from typing import NamedTuple

import numpy as np

from mcrel.core.checks import Floats, Integers
from mcrel.jit import hot_kernel
from mcrel.tilted.bands import Band
from mcrel.tilted.mcmc.proposal.conditional import CountPool, choose_pools
from mcrel.tilted.mcmc.proposal.pmfs import Pmf, Pmfs, pmf_of
from mcrel.tilted.weights import Weights, log_weight

# Speed: 1/p is tabulated for so many counts, if the class has enough states to repay that.
_TABULATED_COUNTS, _LEAST_STATES_TABULATED = 2**16, 3
# Correctness: it keeps a sum of 1/p finite. No table that can be proposed comes near it.
_LARGEST_SURPRISE = 600.0
_LEAST_SPLIT_VARIANCE = 1.0  # speed: a narrower split is no better than one state
_MOST_CLASSES = 64  # speed: that have pools
_NO_SPLIT = -1


class Absorber(NamedTuple):
    """One state of a class. It is used if there are no pools."""

    group: int
    log_norm: float
    inverse_probability: Floats  # 1/p(q), for small q


def broadest_absorber(
    weights: Weights, fluid: Band, pmfs: Pmfs, is_common: bool
) -> tuple[Absorber, list[CountPool], float]:
    """One state, or pools if those are better; and the standard deviation of what they can take up.

    A fluid that is not common would never repay the tables of more than a split.
    """
    group, variance, split = _find_absorber(weights.sizes, pmfs)
    pools = choose_pools(
        weights.sizes, pmfs, None if split[1] == _NO_SPLIT else split, _MOST_CLASSES * is_common
    )
    pooled_variance = sum(pool.variance for pool in pools)
    pools = pools if pooled_variance > variance else []
    is_tabulated = not pools and weights.sizes[group] >= _LEAST_STATES_TABULATED
    tabulated = np.empty(min(fluid.high + 1, _TABULATED_COUNTS) * is_tabulated)
    absorber = Absorber(group, float(fluid.log_norms[group]), tabulated)
    if is_tabulated:
        _tabulate_inverse_probability(weights, absorber, fluid.theta)
    return absorber, pools, math.sqrt(max(variance, pooled_variance))


@hot_kernel
def inverse_probability(weights: Weights, absorber: Absorber, theta: float, count: int) -> float:
    surprise = absorber.log_norm - log_weight(weights, absorber.group, count) - theta * count
    return math.exp(min(surprise, _LARGEST_SURPRISE))


@hot_kernel
def _tabulate_inverse_probability(weights: Weights, absorber: Absorber, theta: float) -> None:
    for count in range(len(absorber.inverse_probability)):
        absorber.inverse_probability[count] = inverse_probability(weights, absorber, theta, count)


@hot_kernel
def _find_absorber(sizes: Integers, pmfs: Pmfs) -> tuple[int, float, tuple[int, int]]:
    """The best class for one state, with the variance of what that can take up. Also the best class to split between
    its mode and a neighbour, with that count."""
    best_group, widest, split, widest_split = 0, -1.0, (0, _NO_SPLIT), _LEAST_SPLIT_VARIANCE
    for group, states in enumerate(sizes):
        counts, widths, probabilities = pmf = pmf_of(pmfs, group)
        collision = 0.0  # the probability that two states of the class hold the same count
        for i in range(len(pmf.counts)):
            collision += probabilities[i] ** 2 / widths[i]
            # A split between the likeliest count and a neighbour is binomial.
            variance = states * probabilities[0] * probabilities[i] / (probabilities[0] + probabilities[i])
            if abs(counts[i] - counts[0]) == widths[i] == 1 and variance > widest_split:
                split, widest_split = (group, int(counts[i])), variance
        # One state takes any count in the range that its class reaches. This Gaussian is as easy to hit.
        reach = 0.0
        for i in range(len(pmf.counts)):
            reach += widths[i] * (states * probabilities[i] > collision * widths[i])
        reach = max(reach, 1 / collision, _reach_of_tail(pmf, states))
        variance = (reach**2 - 1) / (4 * math.pi)
        if variance > widest:
            best_group, widest = group, variance
    return best_group, widest, split


@hot_kernel
def _reach_of_tail(pmf: Pmf, states: int) -> float:
    """Where most states are empty, the few others set the reach: as far as half of the variance above the mode."""
    variance = passed = above = 0.0
    for i in range(len(pmf.counts)):
        above += pmf.probabilities[i] * (pmf.counts[i] > pmf.counts[0])
        variance += pmf.probabilities[i] * max(pmf.counts[i] - pmf.counts[0], 0) ** 2
    for i in range(len(pmf.counts)):
        passed += pmf.probabilities[i] * max(pmf.counts[i] - pmf.counts[0], 0) ** 2
        if passed > variance / 2:
            # It counts only as often as some state is there.
            return min(pmf.counts[i] - pmf.counts[0], math.sqrt(states * variance)) * min(states * above, 1.0)
    return 0.0
