"""The integrals behind the model's averages.

Write t = z^γ, which is a standard exponential, and s = Δ z - y. With y = ln Z - ln(an independent exponential),
P(y' < y) = φ(y)^M, where φ is the mean of exp(-e^s) over one level. Averages over the disorder are integrals
over y of moments of one level under the weight exp(s - e^s).
"""

import math
from typing import NamedTuple

import numpy as np

from mcrel.base.jit import hot_kernel, inline, kernel

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(12)
_NODES, _WEIGHTS = (_NODES + 1) / 2, _WEIGHTS / 2
_OPAQUE = 3.7  # exp(-e^s) is below rounding above this s
_CLEAR = 40.0  # and is 1 below minus this
_NEGLIGIBLE = 50.0
_MOST_PANELS = 3000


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
    screened_slope = 1.0 if u_high - y > -5 else 0.0
    return (
        u_high - u_low <= max(1.2, (y - u_high) * 0.6)
        and width * max(abs(slope_low - 1), abs(slope_high - 1), screened_slope) <= 8
        and width * abs(slope_high - slope_low) <= 8
    )


@hot_kernel
def level_moments(y: float, top: float, delta: float, gamma: float) -> Level:
    """Over t in [0, top], on panels laid from the top down. All above `top` counts as screened."""
    peak = _log_peak(y, top, delta, gamma)
    # t^(1/γ) is singular at 0, so panels shrink towards it until the rest is too small to matter.
    last = top if gamma == 1 else min(top, 1.0) * 1e-12 ** (gamma / (gamma + 1))
    weight = mean = squares = surprise = 0.0
    screened, high, width = 0.0, top, top
    while high > 0:
        width = min(2 * width, high if high <= last else high * min(0.66, gamma))
        ceiling = min(_energy(high, delta, gamma) - y, 0.0) - peak + _NEGLIGIBLE
        while ceiling > high - width and width > 1e-15 * high:
            if _is_smooth(high - width, high, y, delta, gamma):
                break
            width *= 0.7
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
            lost = -math.expm1(-hazard) if hazard > 1e-17 else hazard
            screened += clear * lost / hazard if hazard > 1e-17 else clear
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
    screened = min(max(math.exp(level.log_screened), 1e-300), 1 - 1e-16)
    return level, math.exp(min(log_states + level.log_screened, 600)) * math.log1p(-screened) / screened


@kernel
def disorder_average(log_states: float, delta: float, gamma: float) -> tuple[float, float, float, float]:
    """E ln Z, E H, E C, and the integral of the density of y, which should be 1.

    The law of y is known at the ends of each panel, so a panel is halved until its nodes give the right mass.
    """
    top = log_states + _energy(log_states + 1, delta, gamma)
    while _level_at(top, log_states, delta, gamma)[1] < -1e-19:
        top *= 2
    one_state = math.exp(-log_states)
    totals, panels = np.zeros(4), 0
    waiting = [(-_OPAQUE, top, -math.inf, 0.0)]
    while waiting:
        low, high, log_below_low, log_below_high = waiting.pop()
        mass = -math.exp(log_below_high) * math.expm1(log_below_low - log_below_high)
        if mass < 1e-19:
            continue
        if mass < 0.8 or high - low < 2:
            sums, panels = np.zeros(4), panels + 1
            for node in range(len(_NODES)):
                y = low + (high - low) * _NODES[node]
                level, log_below = _level_at(y, log_states, delta, gamma)
                log_weight = log_states + level.log_weight
                density = (high - low) * _WEIGHTS[node] * math.exp(log_weight + log_below * (1 - one_state))
                pair = (
                    (high - low) * _WEIGHTS[node] * math.exp(2 * log_weight + log_below * (1 - 2 * one_state))
                )
                sums[0] += density * y
                sums[1] += density * (y - level.mean)
                sums[2] += pair * level.variance * (1 - one_state)
                sums[3] += density
            tolerance = 1e-15 + mass * (1e-11 + 1e-15 * high)
            if abs(sums[3] - mass) <= tolerance or high - low < 2 or panels > _MOST_PANELS:
                totals += sums
                continue
        middle = (low + high) / 2
        log_below_middle = _level_at(middle, log_states, delta, gamma)[1]
        waiting.append((middle, high, log_below_middle, log_below_high))
        waiting.append((low, middle, log_below_low, log_below_middle))
    norm = totals[3]
    return totals[0] / norm - np.euler_gamma, totals[1] / norm - np.euler_gamma, totals[2] / norm, norm
