"""The mixture of proposals from which the chain draws whole tables. It depends on the ensemble and β alone.

Component 0 proposes the fluid. Each other one is a rung: a narrow band of the condensate's size.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from mcrel.base.checks import Floats, Integers
from mcrel.base.jit import hot_kernel, kernel
from mcrel.tilted.bands import ROUNDING_DEPTH, Band, Landscape
from mcrel.tilted.weights import Weights, Window, fill_window, log_weight

# Bands this many nats below the best get no rung. Local moves still reach them.
_RUNG_DEPTH = 22.0
# A count expected this often in a class is drawn as one binomial. Rarer ones are drawn state by state.
_BINOMIAL_FROM = 10.0
_RARE_PHASE = 0.02
NO_LEVEL = -1


class Absorber(NamedTuple):
    """What takes up the points that a fluid proposal leaves over."""

    group: int
    level: int  # the class's states split between this count and the next; NO_LEVEL for one state
    log_odds: float  # of the upper count against the lower
    log_norm: float
    inverse_chance: Floats  # 1/p(q) of one state, for small q


class Laws(NamedTuple):
    """How to draw each class under each component: binomials for a head of counts, an alias table for the rest."""

    spans: Integers  # (component, class) -> where its head starts, its tail starts and its tail ends
    outcomes: NDArray[np.int32]  # a count, and its alias in a tail
    chances: Floats  # in a head, the chance given the counts before, or minus the complement if that is less


class Mixture(NamedTuple):
    cumulative: Floats  # over components
    leader_cumulative: Floats  # (component, class)
    theta: Floats
    caps: Integers
    offsets: Floats  # (class, component): the constant part of ln(proposal density / target weight)
    absorber: Absorber
    laws: Laws
    capacity: int  # columns that a table needs
    has_rare_phase: bool


def mixture_for(weights: Weights) -> Mixture:
    landscape = Landscape(weights)
    fluid, rungs, window = landscape.fluid, _rungs(landscape), landscape.window
    bands = [fluid, *rungs]
    absorber, absorber_spread = _broadest_absorber(weights, fluid, window)

    # Square roots of the masses guard against errors in their estimates, and fatten the tails.
    log_masses = np.array([band.log_mass for band in bands])
    log_condensed = logsumexp(log_masses[1:])
    acceptance = min(1.0, (absorber_spread + 0.3) / (fluid.spread + 0.3))
    log_shares = _normalised(
        np.append(
            (fluid.log_mass - math.log(acceptance)) / 2, log_condensed / 2 + _normalised(log_masses[1:] / 2)
        )
    )

    log_norms = np.array([band.log_norms for band in bands])
    log_leads = np.array(
        [np.zeros_like(fluid.log_norms), *(rung.log_inside - rung.log_norms for rung in rungs)]
    )
    log_leads = _normalised(log_leads + np.log(weights.sizes))
    theta = np.array([band.theta for band in bands])
    log_scales = log_shares - (log_norms @ weights.sizes - theta * weights.n)
    offsets = log_scales[:, None] + log_leads - np.log(weights.sizes) + log_norms
    offsets[0] = log_scales[0]

    caps = np.array([band.high for band in bands])
    laws, capacity = _laws(weights, theta, caps, absorber, window)
    return Mixture(
        cumulative=np.cumsum(np.exp(log_shares)),
        leader_cumulative=np.cumsum(np.exp(log_leads), axis=1),
        theta=theta,
        caps=caps,
        offsets=np.ascontiguousarray(offsets.T),
        absorber=absorber,
        laws=laws,
        capacity=capacity,
        has_rare_phase=bool(rungs and abs(fluid.log_mass - log_condensed) > -math.log(_RARE_PHASE)),
    )


def _normalised(logs: Floats) -> Floats:
    return logs - logsumexp(logs, axis=-1, keepdims=True)


def _rungs(landscape: Landscape) -> list[Band]:
    def split_after(band: Band) -> int | None:
        too_wide = band.high - band.low >= max(1, 2 * band.rest_spread) or landscape.sag(band) > 1
        return (band.low + band.high) // 2 if band.low > 0 and too_wide else None

    rungs: list[Band] = []
    best = -math.inf
    for band in landscape.descending(split_after):
        if band.log_bound < best - _RUNG_DEPTH:
            break
        best = max(best, band.log_mass)
        if band.low > 0:
            rungs.append(band)
    n = landscape.weights.n
    if landscape.fluid.high < n and all(rung.low < n for rung in rungs):
        # A chain can only jump away from a table that some component could have proposed.
        rungs.append(landscape.band(n, n, landscape.fluid.theta))
    return rungs


def _broadest_absorber(weights: Weights, fluid: Band, window: Window) -> tuple[Absorber, float]:
    group, level, variance = _find_absorber(weights, fluid.theta, fluid.high, window)
    log_norm = float(fluid.log_norms[group])
    if level == NO_LEVEL:
        tabulated = min(fluid.high + 1, 2**16) if weights.sizes[group] > 2 else 0
        log_odds = 0.0
    else:
        tabulated = 0
        log_odds = log_weight(weights, group, level + 1) - log_weight(weights, group, level) + fluid.theta
    absorber = Absorber(group, level, log_odds, log_norm, np.empty(tabulated))
    _tabulate_inverse_chance(weights, absorber, fluid.theta)
    return absorber, math.sqrt(variance)


@hot_kernel
def inverse_chance(weights: Weights, absorber: Absorber, theta: float, count: int) -> float:
    surprise = absorber.log_norm - log_weight(weights, absorber.group, count) - theta * count
    return math.exp(min(surprise, 600.0))


@hot_kernel
def _tabulate_inverse_chance(weights: Weights, absorber: Absorber, theta: float) -> None:
    for count in range(len(absorber.inverse_chance)):
        absorber.inverse_chance[count] = inverse_chance(weights, absorber, theta, count)


@hot_kernel
def _class_law(weights: Weights, group: int, theta: float, cap: int, window: Window) -> int:
    """Fill the window with one state's probabilities."""
    depth = ROUNDING_DEPTH + math.log(weights.sizes[group])
    size, _ = fill_window(weights, group, theta, (0 * cap, cap), depth, window)
    total = 0.0
    for i in range(size):
        total += window.weights[i]
    for i in range(size):
        window.weights[i] /= total
    return size


@hot_kernel
def _find_absorber(weights: Weights, theta: float, cap: int, window: Window) -> tuple[int, int, float]:
    best = (0, NO_LEVEL, -1.0)
    for group in range(len(weights.sizes)):
        size = _class_law(weights, group, theta, cap, window)
        counts, chances = window.counts, window.weights
        collision = 0.0
        for i in range(size):
            collision += chances[i] ** 2
            variance = weights.sizes[group] * chances[0] * chances[i] / (chances[0] + chances[i])
            if abs(counts[i] - counts[0]) == 1 and variance > max(best[2], 1.0):
                best = (group, min(counts[i], counts[0]), variance)
        # One state takes any count in the range that its class reaches. This Gaussian is as easy to hit.
        reach = 0
        for i in range(size):
            reach += weights.sizes[group] * chances[i] > collision
        variance = max(1 / collision**2 - 1, reach**2 - 1) / (4 * math.pi)
        if variance > best[2]:
            best = (group, NO_LEVEL, variance)
    return best


def _laws(
    weights: Weights, theta: Floats, caps: Integers, absorber: Absorber, window: Window
) -> tuple[Laws, int]:
    spans = np.empty((len(theta), len(weights.sizes), 3), np.int64)
    entries = _lay_out(weights, theta, caps, window, spans)
    laws = Laws(spans, np.empty((entries, 2), np.int32), np.empty(entries))
    return laws, _fill_laws(weights, theta, caps, absorber, window, laws)


@hot_kernel
def _lay_out(weights: Weights, theta: Floats, caps: Integers, window: Window, spans: Integers) -> int:
    entries = 0
    for component in range(len(theta)):
        for group in range(len(weights.sizes)):
            spans[component, group, 0] = entries
            entries += _class_law(weights, group, theta[component], caps[component], window)
    return entries


@kernel
def _fill_laws(
    weights: Weights, theta: Floats, caps: Integers, absorber: Absorber, window: Window, laws: Laws
) -> int:
    """Gives the number of columns that a proposal exceeds with a chance far below rounding."""
    capacity = 0
    for component in range(len(theta)):
        columns = 0
        for group in range(len(weights.sizes)):
            size = _class_law(weights, group, theta[component], caps[component], window)
            level = absorber.level if component == 0 and group == absorber.group else NO_LEVEL
            states, span = weights.sizes[group], laws.spans[component, group]
            tail_mass = _fill_head(window, size, states, level, laws, span)
            _fill_alias(
                laws.outcomes[span[1] : span[2]], laws.chances[span[1] : span[2]], tail_mass, window.counts
            )
            columns += min(states, span[1] - span[0] + int(2 * states * tail_mass) + 100)
        capacity = max(capacity, columns)
    return capacity + 2 * len(weights.sizes) + 64


@hot_kernel
def _fill_head(window: Window, size: int, states: int, level: int, laws: Laws, span: Integers) -> float:
    """Put the common counts first, and before them the absorber's two as one. Gives the mass of the others."""
    end = span[0]
    if level != NO_LEVEL:
        laws.outcomes[end, 0], laws.chances[end] = level, 0.0
        end += 1
    tail_mass = 0.0
    for in_head in (True, False):
        span[1] = end
        for i in range(size):
            count, chance = window.counts[i], window.weights[i]
            if level != NO_LEVEL and level <= count <= level + 1:
                laws.chances[span[0]] += chance * in_head
            elif (states * chance > _BINOMIAL_FROM) == in_head:
                laws.outcomes[end, 0], laws.chances[end] = count, chance
                tail_mass += chance * (not in_head)
                end += 1
    span[2] = end
    later = tail_mass
    for i in range(span[1] - 1, span[0] - 1, -1):
        chance = laws.chances[i]
        laws.chances[i] = (chance if chance < later else -later) / (chance + later)
        later += chance
    return tail_mass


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
