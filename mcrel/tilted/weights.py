"""The weight w(q) of one state that holds q points. A sample's probability is the product over its states.

Predictive: w(q) = Γ(α + q) / (Γ(α) q!) · q^(-β q), with the pseudo-count α.  NML: w(q) = q^((1 - β) q) / q!.
"""

import math
from typing import NamedTuple

import numpy as np

from mcrel.base.checks import Floats, Integers
from mcrel.base.entropy import log_rising, x_log_x, x_log_x_step
from mcrel.base.jit import hot_kernel, inline, kernel
from mcrel.tilted.ensembles import NML, Ensemble

_TABULATED_COUNTS = 2**16
_LARGEST_TABULATED_TILT = 10.0


class Weights(NamedTuple):
    n: int
    alpha: Floats  # by class, largest first
    sizes: Integers  # states in each class
    tilt: float  # the coefficient of q ln q in ln w
    growth: Floats  # exp(tilt · Δ(q ln q)), for the counts where that cannot overflow
    concave: Integers  # by class, the first and last count of the one range where ln w is concave


class Window(NamedTuple):
    """Room for the counts at which a state's weight matters, and those weights."""

    counts: Integers
    weights: Floats


def weights_of(ensemble: Ensemble, beta: float) -> Weights:
    alpha, sizes = ensemble.classes()
    tilt = float(isinstance(ensemble, NML) - beta)
    tabulated = min(ensemble.n + 1, _TABULATED_COUNTS) if abs(tilt) < _LARGEST_TABULATED_TILT else 0
    return Weights(ensemble.n, alpha, sizes, tilt, *_tables(ensemble.n, alpha, tilt, tabulated))


def empty_window(weights: Weights) -> Window:
    return Window(np.empty(weights.n + 1, np.int64), np.empty(weights.n + 1))


@hot_kernel
def log_weight(weights: Weights, group: int, count: int) -> float:
    alpha = weights.alpha[group]
    from_prior = log_rising(alpha, count) if alpha else 0.0
    return from_prior - math.lgamma(count + 1.0) + weights.tilt * x_log_x(count)


@inline
def _pull(alpha: float, count: int) -> float:
    return alpha + count if alpha else 1.0


@hot_kernel
def slope(weights: Weights, group: int, count: int) -> float:
    """ln w(count + 1) - ln w(count)."""
    return math.log(_pull(weights.alpha[group], count) / (count + 1)) + weights.tilt * x_log_x_step(count)


@inline
def transfer_ratio(weights: Weights, donor: int, donor_count: int, taker: int, taker_count: int) -> float:
    """How much likelier a sequence becomes when one point moves between states of these classes."""
    left = donor_count - 1
    pulls = _pull(weights.alpha[taker], taker_count) / _pull(weights.alpha[donor], left)
    if max(left, taker_count) < len(weights.growth):
        return pulls * weights.growth[taker_count] / weights.growth[left]
    return pulls * math.exp(weights.tilt * (x_log_x_step(taker_count) - x_log_x_step(left)))


@hot_kernel
def _is_concave(alpha: float, tilt: float, count: int) -> bool:
    x = count + 1.0
    bend = x_log_x_step(count + 1) - x_log_x_step(count) if count < 1000 else 1 / x + 1 / (6 * x**3)
    return (math.log1p(1 / (alpha + count)) if alpha else 0.0) - math.log1p(1 / x) + tilt * bend < 0


@hot_kernel
def _last_concave(alpha: float, tilt: float, inside: int, outside: int) -> int:
    while abs(outside - inside) > 1:
        middle = (inside + outside) // 2
        if _is_concave(alpha, tilt, middle):
            inside = middle
        else:
            outside = middle
    return inside


@kernel
def _tables(n: int, alpha: Floats, tilt: float, tabulated: int) -> tuple[Floats, Integers]:
    growth = np.empty(tabulated)
    for count in range(tabulated):
        growth[count] = math.exp(tilt * x_log_x_step(count))
    concave = np.zeros((len(alpha), 2), np.int64)
    for group in range(len(alpha)):
        count = 0
        while count < n and not _is_concave(alpha[group], tilt, count):
            count = min(count + 1 + count // 4, max(n - 1, count + 1))
        if count < n:
            concave[group, 0] = _last_concave(alpha[group], tilt, count, -1)
            concave[group, 1] = _last_concave(alpha[group], tilt, count, n) + 1
    return growth, concave


@hot_kernel
def _mode(weights: Weights, group: int, theta: float, low: int, high: int) -> int:
    """The peak of w(q) e^(θq) within the concave range, which is the only place for an inner one."""
    first = min(max(low, weights.concave[group, 0]), high)
    last = min(high, weights.concave[group, 1])
    while first < last:
        middle = (first + last) // 2
        if slope(weights, group, middle) + theta > 0:
            first = middle + 1
        else:
            last = middle
    return first


@hot_kernel
def fill_window(
    weights: Weights, group: int, theta: float, bounds: tuple[int, int], depth: float, window: Window
) -> tuple[int, float]:
    """List the counts q in `bounds` at which w(q) e^(θq) is within e^-depth of its peak.

    Gives their number and the logarithm of the peak. Weights are relative to the peak, which comes first.
    """
    low, high = bounds
    seeds = (_mode(weights, group, theta, low, high), low, high)
    logs = (
        log_weight(weights, group, seeds[0]) + theta * seeds[0],
        log_weight(weights, group, low) + theta * low,
        log_weight(weights, group, high) + theta * high,
    )
    log_peak = max(logs)
    peak = 0 if logs[0] == log_peak else 1 if logs[1] == log_peak else 2
    alpha, fugacity, floor = weights.alpha[group], math.exp(theta), math.exp(-depth)
    size = 0
    covered = False, False, False
    for turn in range(3):
        which = (peak + turn) % 3
        if covered[which] or logs[which] < log_peak - depth:
            continue
        height = math.exp(logs[which] - log_peak)
        window.counts[size], window.weights[size] = seeds[which], height
        size += 1
        first = last = seeds[which]
        weight = height
        while last < high:
            if last < len(weights.growth):
                weight *= fugacity * weights.growth[last] * _pull(alpha, last) / (last + 1)
            else:
                weight *= math.exp(slope(weights, group, last) + theta)
            if weight < floor:
                break
            last += 1
            window.counts[size], window.weights[size] = last, weight
            size += 1
        weight = height
        while first > low:
            if first <= len(weights.growth):
                weight *= first / (fugacity * weights.growth[first - 1] * _pull(alpha, first - 1))
            else:
                weight *= math.exp(-slope(weights, group, first - 1) - theta)
            if weight < floor:
                break
            first -= 1
            window.counts[size], window.weights[size] = first, weight
            size += 1
        covered = (
            covered[0] or first <= seeds[0] <= last,
            covered[1] or first == low,
            covered[2] or last == high,
        )
    return size, log_peak


@hot_kernel
def window_moments(window: Window, size: int) -> tuple[float, float, float]:
    """ln of the total weight, and the mean and variance of the count."""
    centre = window.counts[0]
    others = first = second = 0.0
    for i in range(1, size):
        offset = float(window.counts[i] - centre)
        others += window.weights[i]
        first += window.weights[i] * offset
        second += window.weights[i] * offset * offset
    shift = first / (1 + others)
    return math.log1p(others), centre + shift, max(second / (1 + others) - shift * shift, 0.0)
