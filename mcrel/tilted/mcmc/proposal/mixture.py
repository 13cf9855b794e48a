"""The mixture from which the independence proposal draws whole tables. It depends on the ensemble and β alone.

The first component proposes the fluid. Each other one is condensed: it proposes a narrow band of the condensate's size.
Any mixture gives the right distribution, so the constants here bear only on speed, unless they say otherwise.
"""

import math
from typing import NamedTuple

import numpy as np

from mcrel.core.checks import Floats, Integers
from mcrel.jit import hot_kernel, inline
from mcrel.tilted.bands import Band, Landscape
from mcrel.tilted.mcmc.proposal.absorber import Absorber, broadest_absorber
from mcrel.tilted.mcmc.proposal.bundles import NO_BUNDLES, Bundles, cut_into_bundles, subsets_of_half
from mcrel.tilted.mcmc.proposal.conditional import NO_POOL, Conditionals, CountPool, conditionals_for
from mcrel.tilted.mcmc.proposal.distributions import (
    BINOMIAL_COST,
    Distributions,
    WantedDistributions,
    class_pmf,
    tabulate_distributions,
)
from mcrel.tilted.nodes import Nodes
from mcrel.tilted.weights import Weights

FLUID = 0
# Bands this many nats below the best get no component. Transfers still reach them.
_COMPONENT_DEPTH = 22.0
# A condensed component is at most so many standard deviations of the other states' total wide, and sags by at most so
# many nats.
_COMPONENT_WIDTH, _COMPONENT_SAG = 2, 1
# It bears on the errors: where a phase has less than this share, rejected proposals into it are measured.
_RARE_PHASE = 0.02
# Whole numbers are hit as easily as a continuous range of this standard deviation.
_SPREAD_OF_ROUNDING = 0.3
# How often a proposal made of bundles is accepted, and what a class and a subset cost in states drawn one by one.
_BUNDLE_ACCEPTANCE, _CLASS_COST, _SUBSET_COST = 0.5, 4.0, 4.0
_LEAST_SUBSETS_A_SPREAD = 4
_PIECE_RATIO = 4  # pieces whose sizes are within this factor share a row of distributions
_EXTRA_COLUMNS = 64


class Mixture(NamedTuple):
    cumulative: Floats  # over components
    condensate_cumulative: Floats  # (component, class)
    theta: Floats
    caps: Integers
    fluid_offset: float  # the constant part of ln(proposal density / product of the weights)
    condensate_offsets: Floats  # the same by (class of the condensate, component)
    # The fluid is proposed in bundles, or else by conditional sampling, or if there are no pools either with the
    # absorber.
    absorber: Absorber
    conditionals: Conditionals
    bundles: Bundles
    distributions: Distributions
    # Classes too small for a head or a pool are drawn in one go. This has the class of each of their states, in order.
    loners: Integers
    crowds: Integers  # the other classes
    capacity: int  # columns that a table needs
    has_rare_phase: bool


class _Closure(NamedTuple):
    """How the fluid comes to have n points."""

    absorber: Absorber
    pools: list[CountPool]
    bundles: Bundles
    acceptance: float  # a guess


@inline
def in_bundles(mixture: Mixture) -> bool:
    return len(mixture.bundles.starts) > 1


def mixture_for(weights: Weights, *, may_bundle: bool = True) -> Mixture:
    landscape = Landscape(weights)
    fluid, condensed = landscape.fluid, _condensed_bands(landscape)
    bands = [fluid, *condensed]
    log_masses = np.array([band.log_mass for band in bands])
    closure = _closure(
        landscape, fluid, may_bundle, is_common=fluid.log_mass > log_masses.max() - _COMPONENT_DEPTH
    )

    # Square roots of the masses guard against errors in their estimates, and fatten the tails.
    log_condensed = np.logaddexp.reduce(log_masses[1:])
    log_shares = _normalised(
        np.append(
            (fluid.log_mass - math.log(closure.acceptance)) / 2,
            log_condensed / 2 + _normalised(log_masses[1:] / 2),
        )
    )
    has_rare_phase = bool(condensed and abs(fluid.log_mass - log_condensed) > -math.log(_RARE_PHASE))
    return _mixture(landscape, bands, log_shares, closure)._replace(has_rare_phase=has_rare_phase)


def mixture_within(landscape: Landscape, band: Band) -> Mixture:
    """With one component, which proposes this band. If that is condensed, the fluid is empty and is never picked."""
    fluid = band._replace(low=0, high=0, cap=0) if band.low else band
    bands, log_shares = ([fluid, band], [-math.inf, 0.0]) if band.low else ([fluid], [0.0])
    closure = _closure(landscape, fluid._replace(spread=0.0) if band.low else fluid)
    return _mixture(landscape, bands, np.array(log_shares), closure)


def _closure(landscape: Landscape, fluid: Band, may_bundle: bool = True, is_common: bool = True) -> _Closure:
    absorber, pools, absorber_spread = broadest_absorber(landscape.weights, fluid, landscape.nodes, is_common)
    acceptance = min(1.0, (absorber_spread + _SPREAD_OF_ROUNDING) / (fluid.spread + _SPREAD_OF_ROUNDING))
    bundles = (
        _bundles_if_cheaper(landscape.weights, fluid, acceptance, landscape.nodes)
        if may_bundle
        else NO_BUNDLES
    )
    if bundles is NO_BUNDLES:
        return _Closure(absorber, pools, bundles, acceptance)
    return _Closure(absorber, [], bundles, _BUNDLE_ACCEPTANCE)


def _mixture(landscape: Landscape, bands: list[Band], log_shares: Floats, closure: _Closure) -> Mixture:
    weights, pmf, (fluid, *condensed) = landscape.weights, landscape.nodes, bands
    log_norms = np.array([band.log_norms for band in bands])
    log_class_shares = np.array(
        [
            np.zeros_like(fluid.log_norms),
            *(component.log_inside - component.log_norms for component in condensed),
        ]
    )
    log_class_shares = _normalised(log_class_shares + np.log(weights.sizes))
    theta = np.array([band.theta for band in bands])
    log_scales = log_shares - (log_norms @ weights.sizes - theta * weights.n)
    offsets = log_scales[:, None] + log_class_shares - np.log(weights.sizes) + log_norms

    caps = np.array([band.cap for band in bands])
    distributions, capacity = _distributions(weights, theta, caps, closure, pmf)
    conditionals, classes = conditionals_for(closure.pools, len(weights.sizes)), np.arange(len(weights.sizes))
    is_crowd = (weights.sizes >= BINOMIAL_COST) | (conditionals.pool_of != NO_POOL)
    return Mixture(
        cumulative=np.cumsum(np.exp(log_shares)),
        condensate_cumulative=np.cumsum(np.exp(log_class_shares), axis=1),
        theta=theta,
        caps=caps,
        fluid_offset=float(log_scales[FLUID]),
        condensate_offsets=np.ascontiguousarray(offsets.T),
        absorber=closure.absorber,
        conditionals=conditionals,
        bundles=closure.bundles,
        distributions=distributions,
        loners=np.repeat(classes[~is_crowd], weights.sizes[~is_crowd]),
        crowds=classes[is_crowd],
        capacity=capacity,
        has_rare_phase=False,
    )


def _normalised(logs: Floats) -> Floats:
    return logs - np.logaddexp.reduce(logs, axis=-1, keepdims=True)


def _condensed_bands(landscape: Landscape) -> list[Band]:
    def split_after(band: Band) -> int | None:
        too_wide = (
            band.high - band.low >= max(1, _COMPONENT_WIDTH * band.rest_spread)
            or landscape.sag(band) > _COMPONENT_SAG
        )
        return (band.low + band.high) // 2 if band.low > 0 and too_wide else None

    condensed: list[Band] = []
    best = -math.inf
    for band in landscape.descending(split_after):
        if band.log_bound < best - _COMPONENT_DEPTH:
            break
        best = max(best, band.log_mass)
        if band.low > 0:
            condensed.append(band)
    n = landscape.weights.n
    if landscape.least_largest < n and all(component.low < n for component in condensed):
        # A chain can only move away from a table that some component could have proposed. The fluid can propose
        # all points in one state, if it reaches that far, but may do so far too seldom.
        in_one_state = landscape.band(n, n, landscape.fluid.theta)
        if landscape.fluid.high < n or in_one_state.log_bound > best - _COMPONENT_DEPTH:
            condensed.append(in_one_state)
    return condensed


def _bundles_if_cheaper(weights: Weights, fluid: Band, acceptance: float, pmf: Nodes) -> Bundles:
    """`acceptance` is that of proposals with the absorber."""
    if 2 * acceptance >= _BUNDLE_ACCEPTANCE:  # bundles are drawn twice
        return NO_BUNDLES
    variances, classes = np.empty(len(weights.sizes)), np.arange(len(weights.sizes))
    plain = _cost(weights, fluid.theta, fluid.cap, classes, weights.sizes, pmf, variances)
    bundles = cut_into_bundles(weights.sizes, variances)
    cut = _cost(weights, fluid.theta, fluid.cap, bundles.groups, bundles.states, pmf, variances)
    cheaper = (2 * cut + _SUBSET_COST * subsets_of_half(bundles)) / _BUNDLE_ACCEPTANCE < plain / acceptance
    # If a few states carry the variance, there are too few bundles to reach n.
    return (
        bundles
        if cheaper and 2 ** (len(bundles.starts) - 1) > _LEAST_SUBSETS_A_SPREAD * fluid.spread
        else NO_BUNDLES
    )


@hot_kernel
def _cost(
    weights: Weights,
    theta: float,
    cap: int,
    groups: Integers,
    states: Integers,
    pmf: Nodes,
    variances: Floats,
) -> float:
    """Of drawing so many states of each of these classes. It also notes the variance of each class."""
    cost = 0.0
    for piece in range(len(groups)):
        size = class_pmf(weights, groups[piece], theta, cap, pmf)
        cost += _CLASS_COST
        first = second = 0.0
        for i in range(size):
            expected, offset = states[piece] * pmf.heights[i], pmf.counts[i] - pmf.counts[0]
            cost += min(expected, BINOMIAL_COST) if pmf.widths[i] == 1 else expected
            first, second = first + pmf.heights[i] * offset, second + pmf.heights[i] * offset**2
        variances[groups[piece]] = max(second - first**2, 0.0)
    return cost


def _distributions(
    weights: Weights, theta: Floats, caps: Integers, closure: _Closure, pmf: Nodes
) -> tuple[Distributions, int]:
    """The distributions, and the columns that a table needs."""
    bundles, pooled = closure.bundles, np.tile([0, -1], (len(weights.sizes), 1))
    for pool in closure.pools:
        pooled[pool.group] = min(pool.counts), max(pool.counts)
    at_once = np.tile(weights.sizes, (len(theta), 1))
    if bundles is not NO_BUNDLES:
        # Pieces differ in size, so the fluid gets further rows, each for pieces of one order of magnitude.
        scales, rows = np.unique(
            (np.log(bundles.states) // math.log(_PIECE_RATIO)).astype(int), return_inverse=True
        )
        bundles.distributions[:] = len(theta) + rows
        at_once = np.vstack([at_once, np.zeros((len(scales), len(weights.sizes)), np.int64)])
        at_once[FLUID] = 0
        np.maximum.at(at_once, (bundles.distributions, bundles.groups), bundles.states)
        theta, caps = (np.append(values, [values[FLUID]] * len(scales)) for values in (theta, caps))
    distributions, columns = tabulate_distributions(
        weights, WantedDistributions(theta, caps, at_once, pooled), pmf
    )
    columns[FLUID] += pooled[:, 1] + 1 - pooled[:, 0]
    needed = max(columns.sum(axis=1).max(), 2 * columns[bundles.distributions, bundles.groups].sum())
    longest_head = (distributions.places["head_end"] - distributions.places["head"]).max()
    return distributions, int(needed) + int(longest_head) + 2 * len(weights.sizes) + _EXTRA_COLUMNS
