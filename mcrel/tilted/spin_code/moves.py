"""The two moves on the counts k of the states, whose weight is n!/Πk! · exp(-n · least cost + β n H).

A *gift* moves points between two states. A *leap* draws couplings that suit the sample, lets them wander, and draws a
whole new sample from them. Every constant here bears only on speed.
"""

import math
from typing import NamedTuple

import numpy as np

from mcrel.core.checks import Floats, Integers
from mcrel.core.streams import Stream
from mcrel.jit import hot_kernel, inline, variates
from mcrel.jit.entropy import x_log_x
from mcrel.jit.walsh import walsh_transform
from mcrel.tilted.spin_code.likelihood import (
    ExponentialFamily,
    cost_of,
    evaluate,
    factorise,
    fit,
    solve_upper,
)

_WIDEST_GIFT = 2.0  # times the root of the two states' points
_STRIDE, _STIFFNESS = 3.0, 4.0  # a coupling's step is at most the first over √(the second + β n)


class SpinCounts(NamedTuple):
    counts: Integers  # by state
    cost: Floats  # one number: the least cost, or NaN if it is not yet known
    best: Floats  # the θ that gave it, where the fit of a gift starts
    centre: Floats  # the θ that fitted the smoothed counts at the last leap


class Code(NamedTuple):
    """The target, and working memory."""

    n: int
    n_spins: int
    beta: float
    smoothing: float  # points that are spread over all states, so that a fit has finite couplings
    dilation: float  # of those couplings, as the tilt draws the model's entropy away from the sample's
    model: ExponentialFamily
    offer: SpinCounts
    means: Floats
    theta: Floats
    spare_theta: Floats


@inline
def _copy(values: Floats | Integers, into: Floats | Integers) -> None:
    for i in range(len(values)):
        into[i] = values[i]


@hot_kernel
def _set_means(code: Code, counts: Integers, smoothing: float) -> None:
    for state in range(len(counts)):
        code.means[state] = (counts[state] + smoothing / len(counts)) / (code.n + smoothing)
    walsh_transform(code.means)


@hot_kernel
def least_cost(code: Code, counts: Integers, guess: Floats) -> float:
    _set_means(code, counts, 0.0)
    _copy(guess, code.spare_theta)
    return fit(code.model, code.means, code.n, code.spare_theta)


@hot_kernel
def _entropy(code: Code, counts: Integers) -> float:
    total = x_log_x(code.n)
    for count in counts:
        total -= x_log_x(count)
    return total / code.n


@inline
def _occupied(counts: Integers) -> int:
    total = 0
    for count in counts:
        total += count > 0
    return total


@inline
def _any_occupied(counts: Integers, stream: Stream) -> int:
    state, skipped = -1, variates.below(stream, _occupied(counts))
    while skipped >= 0:
        state += 1
        skipped -= counts[state] > 0
    return state


@inline
def _taker_for(code: Code, counts: Integers, donor: int, stream: Stream) -> int:
    """With equal probabilities: any state, an occupied one, or one that differs from the donor in one spin."""
    way = variates.below(stream, 3)
    if way == 0:
        return variates.below(stream, len(counts))
    return _any_occupied(counts, stream) if way == 1 else donor ^ 1 << variates.below(stream, code.n_spins)


@inline
def _probability_of_pair(code: Code, counts: Integers, donor: int, taker: int) -> float:
    occupied, flipped = _occupied(counts), donor ^ taker
    is_neighbour = flipped & flipped - 1 == 0
    return (1 / len(counts) + (counts[taker] > 0) / occupied + is_neighbour / code.n_spins) / (3 * occupied)


@hot_kernel
def gift(code: Code, sample: SpinCounts, stream: Stream) -> tuple[bool, float]:
    """Whether it was taken, and at most ln of its ratio of weights. If that is finite, `code.offer` has its counts."""
    counts, offered = sample.counts, code.offer.counts
    donor = _any_occupied(counts, stream)
    taker = _taker_for(code, counts, donor, stream)
    # The sum of the two counts does not change, so this size is as likely on the way back.
    points = int((1 + _WIDEST_GIFT * math.sqrt(counts[donor] + counts[taker])) ** variates.uniform(stream))
    if donor == taker or not 0 < points <= counts[donor]:
        return False, -math.inf
    _copy(counts, offered)
    offered[donor] -= points
    offered[taker] += points
    log_ratio = math.log(
        _probability_of_pair(code, offered, taker, donor) / _probability_of_pair(code, counts, donor, taker)
    )
    for state in (donor, taker):
        log_ratio += math.lgamma(counts[state] + 1.0) - math.lgamma(offered[state] + 1.0)
        log_ratio += code.beta * (x_log_x(counts[state]) - x_log_x(offered[state]))
    needed = math.log(1 - variates.uniform(stream))
    cost = _entropy(code, offered)  # no model costs less, which settles many rejections without a fit
    if log_ratio + code.n * (sample.cost[0] - cost) > needed:
        cost = least_cost(code, offered, sample.best)
    log_ratio += code.n * (sample.cost[0] - cost)
    if log_ratio > needed:
        _copy(offered, counts)
        _copy(code.spare_theta, sample.best)
        sample.cost[0] = cost
    return log_ratio > needed, log_ratio


@hot_kernel
def _log_guide(code: Code, theta: Floats) -> float:
    """ln of Jeffreys' density times the tilt of the model's entropy: about the distribution of the fit at large n."""
    entropy = cost_of(code.model, theta, evaluate(code.model, theta), code.model.means)
    return factorise(code.model) + code.beta * code.n * entropy


@hot_kernel
def _centre_on(code: Code, sample: SpinCounts) -> float:
    """Fit the smoothed counts. The model's factor is then that of the Gaussian q(θ|k); gives ln of its peak."""
    _set_means(code, sample.counts, code.smoothing)
    fit(code.model, code.means, code.n, sample.centre)
    return factorise(code.model)


@hot_kernel
def _log_importance_weight(code: Code, sample: SpinCounts, log_peak: float) -> float:
    """ln of weight(k) q(θ|k) / (guide(θ) p(k|θ)) without the term -n · least cost, right after `_centre_on`."""
    theta, factor, squares = code.theta, code.model.factor, 0.0
    for b in range(len(theta)):
        deviation = 0.0
        for a in range(b, len(theta)):
            deviation += factor[a, b] * (theta[a] - code.dilation * sample.centre[a])
        squares += (code.n + code.smoothing) * deviation**2
    _set_means(code, sample.counts, 0.0)
    cost = cost_of(code.model, theta, evaluate(code.model, theta), code.means)
    tilted_cost = code.n * (cost + code.beta * _entropy(code, sample.counts))
    return tilted_cost + log_peak - squares / 2 - _log_guide(code, theta)


@hot_kernel
def _wander(code: Code, steps: int, stream: Stream) -> None:
    """Metropolis steps on θ, each of which is reversible for the guide."""
    theta, here = code.theta, _log_guide(code, code.theta)
    stride = _STRIDE / math.sqrt(_STIFFNESS + max(code.beta, 0.0) * code.n)
    for _ in range(steps):
        term = variates.below(stream, len(theta))
        before = theta[term]
        theta[term] += stride * (2 * variates.uniform(stream) - 1)
        there = _log_guide(code, theta)
        if variates.uniform(stream) < math.exp(there - here):
            here = there
        else:
            theta[term] = before


@hot_kernel
def _draw_counts(code: Code, stream: Stream) -> None:
    """From the model at θ, into the offer."""
    evaluate(code.model, code.theta)
    probabilities, totals, left = code.model.probabilities, code.means, code.n
    for state in range(len(probabilities)):
        totals[state] = probabilities[state] + (totals[state - 1] if state else 0.0)
    for state in range(len(probabilities) - 1, -1, -1):
        probability = probabilities[state] / totals[state] if left else 0.0
        code.offer.counts[state] = variates.any_binomial(stream, left, probability)
        left -= code.offer.counts[state]


@hot_kernel
def leap(code: Code, sample: SpinCounts, steps: int, stream: Stream) -> bool:
    theta, offer, log_peak = code.theta, code.offer, _centre_on(code, sample)
    for term in range(len(theta)):  # normal numbers, by Box and Muller
        radius = math.sqrt(-2 * math.log(1 - variates.uniform(stream)) / (code.n + code.smoothing))
        theta[term] = radius * math.cos(math.tau * variates.uniform(stream))
    solve_upper(code.model.factor, theta)
    for term in range(len(theta)):
        theta[term] += code.dilation * sample.centre[term]
    old = _log_importance_weight(code, sample, log_peak) - code.n * sample.cost[0]
    _wander(code, steps, stream)
    _draw_counts(code, stream)
    _copy(sample.centre, offer.centre)
    new = _log_importance_weight(code, offer, _centre_on(code, offer))
    cost = least_cost(code, offer.counts, offer.centre)
    if not variates.uniform(stream) < math.exp(new - code.n * cost - old):
        return False
    _copy(offer.counts, sample.counts)
    _copy(offer.centre, sample.centre)
    _copy(code.spare_theta, sample.best)
    sample.cost[0] = cost
    return True


def blank_sample(states: int, terms: int) -> SpinCounts:
    return SpinCounts(np.zeros(states, np.int64), np.array([math.nan]), np.zeros(terms), np.zeros(terms))
