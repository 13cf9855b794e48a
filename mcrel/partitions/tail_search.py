"""The search for the tail that a power law fits best, and its bootstrap (Clauset, Shalizi and Newman 2009).

The power law is P(k) ∝ k^(-α) on low..n, with α = 1 + μ. A fit's *distance* is that of Kolmogorov and Smirnov.
"""

import math
from typing import NamedTuple

import numpy as np

from mcrel.core.checks import Floats, Integers
from mcrel.core.streams import Stream
from mcrel.jit import hot_kernel, inline, kernel, variates

# These bear on correctness. A tail that is tried has at least so many states.
FEWEST_STATES = 10
# From the count _SMOOTH_FROM + _SMOOTH_A_POWER · α on, a sum is an integral with two corrections, to about 10^-7.
_SMOOTH_FROM, _SMOOTH_A_POWER, _NEGLIGIBLE = 4, 3, 1e-14
_NEWTON_STEPS = 60
_NUDGE, _SETTLED = 1e-3, 1e-2  # shares of α; a step leaves about its square
_CONTINUOUS_A_POWER = 30  # from so many times α on, a count is drawn as a rounded real number
_FIRST_PROBES = 2  # at levels in the middle of a tail, where a bad fit shows soonest; it bears only on speed
# The bootstrap stops once so many samples have fitted as badly as the data (Besag and Clifford 1991).
_ENOUGH_WORSE, _MOST_SAMPLES = 20, 999


class TailFit(NamedTuple):
    first: int  # level of the profile
    low: int  # count
    alpha: float
    distance: float


@hot_kernel
def _mass_from(start: float, n: float, low: float, alpha: float) -> float:
    """Σ (k / low)^(-α) over start..n, by Euler and Maclaurin."""
    total, k = 0.0, start
    while k <= n and k < _SMOOTH_FROM + _SMOOTH_A_POWER * alpha:
        term = (k / low) ** -alpha
        total, k = total + term, k + 1
        if term <= _NEGLIGIBLE * total:
            return total
    if k > n:
        return total
    span, third = math.log(n / k), alpha * (alpha + 1) * (alpha + 2) / 720
    integral = k * (math.expm1((1 - alpha) * span) / (1 - alpha) if alpha != 1 else span)
    at_start = 0.5 + alpha / (12 * k) - third / k**3
    at_end = (0.5 - alpha / (12 * n) + third / n**3) * math.exp(-alpha * span)
    return total + (k / low) ** -alpha * (integral + at_start + at_end)


@inline
def _fitted_alpha(low: float, n: float, mean_log: float) -> float:
    """`mean_log` is that of k / low. The derivatives of the log likelihood are taken by differences."""
    alpha = 1 + 1 / (mean_log + math.log(low / (low - 0.5)))
    for _ in range(_NEWTON_STEPS):
        nudge = _NUDGE * max(alpha, 1)
        below = math.log(_mass_from(low, n, low, alpha - nudge))
        here = math.log(_mass_from(low, n, low, alpha))
        above = math.log(_mass_from(low, n, low, alpha + nudge))
        step = ((below - above) / (2 * nudge) - mean_log) * nudge**2 / (below - 2 * here + above)
        if not math.isfinite(step):
            break
        alpha = min(max(alpha + step, alpha / 2), 2 * alpha + 1)
        if abs(step) < _SETTLED * max(alpha, 1):
            break
    return alpha


@inline
def _distance(k: Floats, at_least: Floats, low: float, n: float, alpha: float, enough: float) -> float:
    """`at_least` has the states from each level on, and then 0. It gives up once the distance is `enough`."""
    whole, distance = _mass_from(low, n, low, alpha), 0.0
    for turn in range(-_FIRST_PROBES, len(k)):
        level = turn if turn >= 0 else len(k) >> -turn
        beyond = _mass_from(k[level] + 1, n, low, alpha) / whole
        distance = max(distance, abs(beyond - at_least[level + 1] / at_least[0]))
        if distance < enough:
            distance = max(
                distance, abs(beyond + (k[level] / low) ** -alpha / whole - at_least[level] / at_least[0])
            )
        if distance >= enough:
            break
    return distance


@kernel
def best_tail(k: Floats, m: Floats, n: float, low: int, to_beat: float) -> TailFit:
    """Of the rising counts `k`, from `low` on, or if that is 0 from the count with the least distance.

    With a finite `to_beat` it gives the first tail that beats it. `first` is -1 if there is none.
    """
    best, at_least, logs = TailFit(-1, 0, math.nan, to_beat), np.zeros(len(k) + 1), np.zeros(len(k) + 1)
    for level in range(len(k) - 1, -1, -1):
        at_least[level] = at_least[level + 1] + m[level]
        logs[level] = logs[level + 1] + m[level] * math.log(k[level])
    for first in range(len(k) - 1):
        states = at_least[first]
        start = float(low) if low else k[first]
        if not low and first and (states < FEWEST_STATES or 2 * states * best.distance <= 1):
            break  # its last step alone would be too high
        if k[first] >= low:
            alpha = _fitted_alpha(start, n, logs[first] / states - math.log(start))
            distance = _distance(k[first:], at_least[first:], start, n, alpha, best.distance)
            if distance < best.distance:
                best = TailFit(first, int(start), alpha, distance)
            if low or (best.first >= 0 and to_beat < math.inf):
                break
    return best


@kernel
def synthetic(k: Floats, m: Integers, n: float, tail: TailFit, stream: Stream) -> tuple[Floats, Floats]:
    """As many states again. Each takes a count that was seen below the tail, or else one from the fitted power law."""
    counts, states = [0.0][:0], [0.0][:0]
    left = unplaced = m.sum()
    for level in range(tail.first):
        drawn = variates.any_binomial(stream, left, m[level] / unplaced)
        left, unplaced = left - drawn, unplaced - m[level]
        if drawn:
            counts.append(k[level])
            states.append(float(drawn))
    count, alpha = float(tail.low), tail.alpha
    while left:  # count by count, while that is quicker than state by state
        probability = 1 / _mass_from(count, n, count, alpha)
        if left * probability < 1 and count > _CONTINUOUS_A_POWER * max(alpha, 1):
            break
        drawn = variates.any_binomial(stream, left, probability)
        if drawn:
            counts.append(count)
            states.append(float(drawn))
        left, count = left - drawn, count + 1
    span, singles = math.log((n + 0.5) / (count - 0.5)), np.empty(left)
    for i in range(left):
        share = variates.uniform(stream)
        rise = (
            math.log1p(share * math.expm1((1 - alpha) * span)) / (1 - alpha) if alpha != 1 else share * span
        )
        singles[i] = math.floor((count - 0.5) * math.exp(rise) + 0.5)
    for single in np.sort(singles):
        if len(counts) and counts[-1] == single:
            states[-1] += 1
        else:
            counts.append(single)
            states.append(1.0)
    return np.array(counts), np.array(states)


@kernel
def bootstrap_p_value(k: Floats, m: Integers, n: float, tail: TailFit, low: int, stream: Stream) -> float:
    """The probability that a sample of the fit, fitted in the same way, has at least the data's distance."""
    worse = 0
    for samples in range(1, _MOST_SAMPLES + 1):
        counts, states = synthetic(k, m, n, tail, stream)
        worse += best_tail(counts, states, n, low, tail.distance).first < 0
        if worse == _ENOUGH_WORSE:
            return worse / samples
    return (worse + 1) / (_MOST_SAMPLES + 1)
