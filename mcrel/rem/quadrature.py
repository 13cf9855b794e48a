"""The integrals behind the model's averages.

Write t = z^γ, which is a standard exponential, and s = Δ z - y. With y = ln Z - ln(an independent exponential),
P(y' < y) = φ(y)^M, where φ is the mean of exp(-e^s) over one level. Averages over the disorder are integrals
over y of moments of one level under the weight exp(s - e^s).
"""

import math
from typing import NamedTuple

import numpy as np

from mcrel.jit import hot_kernel, inline, kernel
from mcrel.jit.entropy import TINY

# All of these bear on correctness, unless they say otherwise.
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(12)
_NODES, _WEIGHTS = (_NODES + 1) / 2, _WEIGHTS / 2
_OPAQUE = 3.7  # exp(-e^s) is below rounding above this s
_CLEAR = 40.0  # and is 1 below minus this
_SCREENING_FROM = -5  # above this s, exp(-e^s) shapes the integrand
_NEGLIGIBLE = 50.0  # nats below the peak
# Over one panel in t, u may rise by this much, or by this share of its distance below y. The logarithm of the
# integrand may change, and bend, by so many nats.
_LARGEST_RISE, _SHARE_OF_DISTANCE, _LARGEST_CHANGE = 1.2, 0.6, 8
# Towards t = 0 a panel covers at most this share of what is left, until that rest holds this little.
_SHARE_OF_REST, _NEGLIGIBLE_REST = 0.66, 1e-12
_ROUNDING, _LINEAR_BELOW, _ALMOST_ONE, _LARGEST_EXPONENT = 1e-15, 1e-17, 1 - 1e-16, 600
# A panel in y is dropped below this mass. It is accepted if its mass is right to this share, or if it is this narrow.
_NEGLIGIBLE_MASS, _MASS_PRECISION, _NARROW = 1e-19, 1e-11, 2
_MOST_PANELS = 3000
# Speed: a panel in t that is too wide shrinks by this factor, and one in y with this mass is halved untried.
_SHRINKING, _HEAVY = 0.7, 0.8
_LOG_Z, _RESOLUTION, _SPECIFIC_HEAT, _SURPRISE, _MASS = range(_SUMS := 5)


class Level(NamedTuple):
    """Moments of one level under the weight exp(s - e^s)."""

    log_weight: float
    mean: float  # of u = Δ z
    variance: float
    surprise: float  # the mean of -ln f(z)
    log_screened: float  # ln(1 - φ)


@inline
def _energy(t: float, delta: float, gamma: float) -> float:
    return delta * (t if gamma == 1 else math.sqrt(t) if gamma == 2 else t ** (1 / gamma))


@inline
def _log_bound(t: float, y: float, delta: float, gamma: float) -> float:
    return min(_energy(t, delta, gamma) - y, 0.0) - t


@hot_kernel
def _log_peak(y: float, top: float, delta: float, gamma: float) -> float:
    """The bound is largest at an end, at s = 0, or where it is stationary."""
    stationary = (delta / gamma) ** (gamma / (gamma - 1)) if gamma > 1 else 0.0
    edge = (y / delta) ** gamma if y > 0 else 0.0
    peak = -math.inf
    for t in (0.0, top, min(stationary, top), min(edge, top)):
        peak = max(peak, _log_bound(t, y, delta, gamma))
    return peak


@hot_kernel
def _is_smooth(low: float, high: float, y: float, delta: float, gamma: float) -> bool:
    """Whether twelve nodes integrate [low, high] to rounding."""
    width, u_low, u_high = high - low, _energy(low, delta, gamma), _energy(high, delta, gamma)
    slope_high = u_high / (gamma * high)
    slope_low = u_low / (gamma * low) if low > 0 else slope_high
    screened_slope = 1.0 if u_high - y > _SCREENING_FROM else 0.0
    return (
        u_high - u_low <= max(_LARGEST_RISE, (y - u_high) * _SHARE_OF_DISTANCE)
        and width * max(abs(slope_low - 1), abs(slope_high - 1), screened_slope) <= _LARGEST_CHANGE
        and width * abs(slope_high - slope_low) <= _LARGEST_CHANGE
    )


@hot_kernel
def level_moments(y: float, top: float, delta: float, gamma: float) -> Level:
    """Over t in [0, top], on panels laid from the top down. All above `top` counts as screened."""
    peak = _log_peak(y, top, delta, gamma)
    # t^(1/γ) is singular at 0, so panels shrink towards it until the rest is too small to matter.
    last = top if gamma == 1 else min(top, 1.0) * _NEGLIGIBLE_REST ** (gamma / (gamma + 1))
    weight = mean = squares = surprise = 0.0
    screened, high, width = 0.0, top, top
    while high > 0:
        width = min(2 * width, high if high <= last else high * min(_SHARE_OF_REST, gamma))
        ceiling = min(_energy(high, delta, gamma) - y, 0.0) - peak + _NEGLIGIBLE
        while ceiling > high - width and width > _ROUNDING * high:
            if _is_smooth(high - width, high, y, delta, gamma):
                break
            width *= _SHRINKING
        high -= width
        if ceiling <= high:
            if ceiling <= 0:
                break
            continue
        for node in range(len(_NODES)):
            t = high + width * _NODES[node]
            u = _energy(t, delta, gamma)
            hazard = math.exp(min(u - y, _CLEAR))
            clear = width * _WEIGHTS[node] * math.exp(u - y - t - peak)
            lost = -math.expm1(-hazard) if hazard > _LINEAR_BELOW else hazard
            screened += clear * lost / hazard if hazard > _LINEAR_BELOW else clear
            share = clear * (1 - lost)
            if share > 0:
                weight += share
                offset = u - mean
                mean += offset * share / weight
                squares += share * offset * (u - mean)
                surprise += share * (t - (1 - 1 / gamma) * math.log(t))
    log_screened = np.logaddexp(np.log(screened) + peak, -top)
    if weight == 0:
        return Level(-math.inf, 0.0, 0.0, 0.0, log_screened)
    surprise = surprise / weight - math.log(gamma)
    return Level(math.log(weight) + peak, mean, squares / weight, surprise, log_screened)


@hot_kernel
def bulk(top: float, delta: float, gamma: float) -> Level:
    """The same under the weight e^u, with nothing screened."""
    y = _energy(top, delta, gamma) + _CLEAR
    level = level_moments(y, top, delta, gamma)
    return Level(level.log_weight + y, level.mean, level.variance, level.surprise, -math.inf)


@hot_kernel
def _level_at(y: float, log_states: float, delta: float, gamma: float) -> tuple[Level, float]:
    """A level's moments, and M ln φ."""
    top = min(((y + _OPAQUE) / delta) ** gamma, log_states + 2 * _NEGLIGIBLE)
    level = level_moments(y, top, delta, gamma)
    screened = min(max(math.exp(level.log_screened), TINY), _ALMOST_ONE)
    return level, math.exp(min(log_states + level.log_screened, _LARGEST_EXPONENT)) * math.log1p(
        -screened
    ) / screened


@kernel
def disorder_average(
    log_states: float, delta: float, gamma: float
) -> tuple[float, float, float, float, float]:
    """E ln Z, E H, E C, E ⟨-ln f(z)⟩, and the integral of the density of y, which should be 1.

    The distribution of y is known at the ends of each panel, so a panel is halved until its nodes give the right mass.
    """
    top = log_states + _energy(log_states + 1, delta, gamma)
    while _level_at(top, log_states, delta, gamma)[1] < -_NEGLIGIBLE_MASS:
        top *= 2
    one_state = math.exp(-log_states)
    totals, panels = np.zeros(_SUMS), 0
    waiting = [(-_OPAQUE, top, -math.inf, 0.0)]
    while waiting:
        low, high, log_below_low, log_below_high = waiting.pop()
        mass = -math.exp(log_below_high) * math.expm1(log_below_low - log_below_high)
        if mass < _NEGLIGIBLE_MASS:
            continue
        if mass < _HEAVY or high - low < _NARROW:
            sums, panels = np.zeros(_SUMS), panels + 1
            for node in range(len(_NODES)):
                y = low + (high - low) * _NODES[node]
                level, log_below = _level_at(y, log_states, delta, gamma)
                log_weight = log_states + level.log_weight
                density = (high - low) * _WEIGHTS[node] * math.exp(log_weight + log_below * (1 - one_state))
                pair = (
                    (high - low) * _WEIGHTS[node] * math.exp(2 * log_weight + log_below * (1 - 2 * one_state))
                )
                sums[_LOG_Z] += density * y
                sums[_RESOLUTION] += density * (y - level.mean)
                sums[_SPECIFIC_HEAT] += pair * level.variance * (1 - one_state)
                sums[_SURPRISE] += density * level.surprise
                sums[_MASS] += density
            tolerance = _ROUNDING + mass * (_MASS_PRECISION + _ROUNDING * high)
            if abs(sums[_MASS] - mass) <= tolerance or high - low < _NARROW or panels > _MOST_PANELS:
                totals += sums
                continue
        middle = (low + high) / 2
        log_below_middle = _level_at(middle, log_states, delta, gamma)[1]
        waiting.append((middle, high, log_below_middle, log_below_high))
        waiting.append((low, middle, log_below_low, log_below_middle))
    means = totals / totals[_MASS]
    return (
        means[_LOG_Z] - np.euler_gamma,
        means[_RESOLUTION] - np.euler_gamma,
        means[_SPECIFIC_HEAT],
        means[_SURPRISE],
        totals[_MASS],
    )
