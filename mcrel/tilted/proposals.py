"""The mixture of proposals from which the chain draws whole tables. It depends on the ensemble and β alone.

Component 0 proposes the fluid. Each other one is a rung: a narrow band of the condensate's size.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from mcrel.base.checks import Floats, Integers
from mcrel.base.jit import hot_kernel
from mcrel.tilted.bands import Band, Landscape
from mcrel.tilted.blocks import NO_BLOCKS, Blocks, cut_into_blocks, subsets_of_half
from mcrel.tilted.laws import BINOMIAL_COST, NO_LEVEL, Laws, class_law, tabulate_laws
from mcrel.tilted.weights import Weights, Window, log_weight, window_moments

# Bands this many nats below the best get no rung. Local moves still reach them.
_RUNG_DEPTH = 22.0
_RARE_PHASE = 0.02
_PIECE_RATIO = 4
# How often a proposal made of blocks is accepted, and what a class and a subset cost in states drawn one by one.
_BLOCK_ACCEPTANCE, _CLASS_COST, _SUBSET_COST = 0.5, 4.0, 4.0


class Absorber(NamedTuple):
    """What takes up the points that a fluid proposal leaves over."""

    group: int
    level: int  # the class's states split between this count and the next; NO_LEVEL for one state
    log_odds: float  # of the upper count against the lower
    log_norm: float
    inverse_chance: Floats  # 1/p(q) of one state, for small q


class Mixture(NamedTuple):
    cumulative: Floats  # over components
    leader_cumulative: Floats  # (component, class)
    theta: Floats
    caps: Integers
    offsets: Floats  # (class, component): the constant part of ln(proposal density / target weight)
    absorber: Absorber
    blocks: Blocks  # NO_BLOCKS if the fluid is proposed with the absorber
    laws: Laws
    capacity: int  # columns that a table needs
    has_rare_phase: bool


def mixture_for(weights: Weights) -> Mixture:
    landscape = Landscape(weights)
    fluid, rungs, window = landscape.fluid, _rungs(landscape), landscape.window
    bands = [fluid, *rungs]
    absorber, absorber_spread = _broadest_absorber(weights, fluid, window)
    acceptance = min(1.0, (absorber_spread + 0.3) / (fluid.spread + 0.3))
    blocks = _blocks_if_cheaper(weights, fluid, acceptance, window)
    if blocks is not NO_BLOCKS:
        absorber, acceptance = absorber._replace(level=NO_LEVEL), _BLOCK_ACCEPTANCE

    # Square roots of the masses guard against errors in their estimates, and fatten the tails.
    log_masses = np.array([band.log_mass for band in bands])
    log_condensed = logsumexp(log_masses[1:])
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

    caps = np.array([band.cap for band in bands])
    laws, capacity = _laws(weights, theta, caps, absorber, blocks, window)
    return Mixture(
        cumulative=np.cumsum(np.exp(log_shares)),
        leader_cumulative=np.cumsum(np.exp(log_leads), axis=1),
        theta=theta,
        caps=caps,
        offsets=np.ascontiguousarray(offsets.T),
        absorber=absorber,
        blocks=blocks,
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
def _find_absorber(weights: Weights, theta: float, cap: int, window: Window) -> tuple[int, int, float]:
    best = (0, NO_LEVEL, -1.0)
    for group in range(len(weights.sizes)):
        size = class_law(weights, group, theta, cap, window)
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


def _blocks_if_cheaper(weights: Weights, fluid: Band, acceptance: float, window: Window) -> Blocks:
    """`acceptance` is that of proposals with the absorber."""
    if 2 * acceptance >= _BLOCK_ACCEPTANCE:
        return NO_BLOCKS
    variances, classes = np.empty(len(weights.sizes)), np.arange(len(weights.sizes))
    plain = _cost(weights, fluid.theta, fluid.cap, classes, weights.sizes, window, variances)
    blocks = cut_into_blocks(weights.sizes, variances)
    cut = _cost(weights, fluid.theta, fluid.cap, blocks.groups, blocks.states, window, variances)
    cheaper = (2 * cut + _SUBSET_COST * subsets_of_half(blocks)) / _BLOCK_ACCEPTANCE < plain / acceptance
    # If a few states carry the variance, there are too few blocks to reach n.
    return blocks if cheaper and 2 ** (len(blocks.starts) - 1) > 4 * fluid.spread else NO_BLOCKS


@hot_kernel
def _cost(
    weights: Weights,
    theta: float,
    cap: int,
    groups: Integers,
    states: Integers,
    window: Window,
    variances: Floats,
) -> float:
    """Of drawing so many states of each of these classes. It also notes the variance of each class."""
    cost = 0.0
    for piece in range(len(groups)):
        size = class_law(weights, groups[piece], theta, cap, window)
        cost += _CLASS_COST
        peak = window.weights[0]
        for i in range(size):
            cost += min(states[piece] * window.weights[i], BINOMIAL_COST)
            window.weights[i] /= peak
        variances[groups[piece]] = window_moments(window, size)[2]
    return cost


def _laws(
    weights: Weights, theta: Floats, caps: Integers, absorber: Absorber, blocks: Blocks, window: Window
) -> tuple[Laws, int]:
    """The laws, and the columns that a table needs."""
    at_once = np.tile(weights.sizes, (len(theta), 1))
    if blocks is not NO_BLOCKS:
        # Pieces differ in size, so the fluid gets further rows, each for pieces of one order of magnitude.
        scales, rows = np.unique(
            (np.log(blocks.states) // math.log(_PIECE_RATIO)).astype(int), return_inverse=True
        )
        blocks.laws[:] = len(theta) + rows
        at_once = np.vstack([at_once, np.zeros((len(scales), len(weights.sizes)), np.int64)])
        at_once[0] = 0
        np.maximum.at(at_once, (blocks.laws, blocks.groups), blocks.states)
        theta, caps = (np.append(values, [values[0]] * len(scales)) for values in (theta, caps))
    laws, columns = tabulate_laws(weights, theta, caps, at_once, (absorber.group, absorber.level), window)
    needed = max(columns.sum(axis=1).max(), 2 * columns[blocks.laws, blocks.groups].sum())
    return laws, int(needed + (laws.tails - laws.heads).max()) + 2 * len(weights.sizes) + 64
