"""The mixture from which the independence proposal draws whole tables. It depends on the ensemble and β alone.

The first component proposes the fluid. Each other one is condensed: it proposes a narrow band of the condensate's size.
One of those sits at the likeliest size and makes most of their proposals, and the rest guard the tails.
Any mixture gives the right distribution, so the constants here bear only on speed, unless they say otherwise.
"""

import math
from typing import NamedTuple

import numpy as np

from mcrel.core.checks import Floats, Integers
from mcrel.jit import hot_kernel
from mcrel.tilted.bands import Band, Landscape
from mcrel.tilted.mcmc.proposal.absorber import Absorber, broadest_absorber
from mcrel.tilted.mcmc.proposal.bundles import Bundles, cut_into_bundles, subsets_of_half
from mcrel.tilted.mcmc.proposal.conditional import NO_POOL, Conditionals, CountPool, conditionals_for
from mcrel.tilted.mcmc.proposal.distributions import (
    BINOMIAL_COST,
    Distributions,
    WantedDistributions,
    tabulate_distributions,
)
from mcrel.tilted.mcmc.proposal.pmfs import Pmfs, pmf_of, pmfs_at
from mcrel.tilted.weights import Weights, slope

FLUID = 0
NO_COLUMN = -1
# Bands this many nats below the best get no component. Transfers still reach them.
_COMPONENT_DEPTH = 22.0
# A condensed component is at most so many standard deviations of the other states' total wide, and sags by at most so
# many nats.
_COMPONENT_WIDTH, _COMPONENT_SAG = 3, 1
# Of the condensed proposals, made by the central component if it is as wide as the phase.
_CENTRAL_SHARE = 0.88
_NEWTON_STEPS = 2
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
    bundles: Bundles | None
    distributions: Distributions
    # Classes too small for a head or a pool are drawn in one go. This has the class of each of their states, in order.
    loners: Integers
    loner_columns: Integers  # by class, the place of its first state among those, or NO_COLUMN
    crowds: Integers  # the other classes
    capacity: int  # columns that a table needs
    has_rare_phase: bool


class _Closure(NamedTuple):
    """How the fluid comes to have n points."""

    absorber: Absorber
    pools: list[CountPool]
    bundles: Bundles | None
    acceptance: float  # a guess


class _Central(NamedTuple):
    band: Band
    share: float  # of the condensed proposals


def mixture_for(weights: Weights, *, may_bundle: bool = True) -> Mixture:
    landscape = Landscape(weights)
    fluid, condensed = landscape.fluid, _condensed_bands(landscape)
    log_masses = np.array([band.log_mass for band in condensed])
    log_condensed = np.logaddexp.reduce(log_masses)
    closure = _closure(
        landscape, fluid, may_bundle, is_common=fluid.log_mass > log_condensed - _COMPONENT_DEPTH
    )

    # Square roots of the masses guard against errors in their estimates, and fatten the tails.
    bands, log_parts = [fluid, *condensed], _normalised(log_masses / 2)
    if condensed and (central := _central_component(landscape, condensed[log_masses.argmax()])):
        bands.insert(1, central.band)
        log_parts = np.append(math.log(central.share), log_parts + math.log1p(-central.share))
    log_fluid = fluid.log_mass - math.log(closure.acceptance)
    log_shares = _normalised(np.append(log_fluid / 2, log_condensed / 2 + log_parts))
    has_rare_phase = bool(condensed and abs(fluid.log_mass - log_condensed) > -math.log(_RARE_PHASE))
    return _mixture(landscape, bands, log_shares, closure)._replace(has_rare_phase=has_rare_phase)


def mixture_within(landscape: Landscape, band: Band) -> Mixture:
    """With one component, which proposes this band. If that is condensed, the fluid is empty and is never picked."""
    fluid = band._replace(low=0, high=0, cap=0) if band.low else band
    bands, log_shares = ([fluid, band], [-math.inf, 0.0]) if band.low else ([fluid], [0.0])
    closure = _closure(landscape, fluid._replace(spread=0.0) if band.low else fluid)
    return _mixture(landscape, bands, np.array(log_shares), closure)


def _closure(landscape: Landscape, fluid: Band, may_bundle: bool = True, is_common: bool = True) -> _Closure:
    pmfs = pmfs_at(landscape, fluid.theta, fluid.high)
    absorber, pools, absorber_spread = broadest_absorber(landscape.weights, fluid, pmfs, is_common)
    acceptance = min(1.0, (absorber_spread + _SPREAD_OF_ROUNDING) / (fluid.spread + _SPREAD_OF_ROUNDING))
    bundles = (
        _bundles_if_cheaper(landscape.weights, fluid, acceptance, pmfs) if may_bundle and is_common else None
    )
    if bundles is None:
        return _Closure(absorber, pools, bundles, acceptance)
    return _Closure(absorber, [], bundles, _BUNDLE_ACCEPTANCE)


def _mixture(landscape: Landscape, bands: list[Band], log_shares: Floats, closure: _Closure) -> Mixture:
    weights, (fluid, *condensed) = landscape.weights, bands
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
    distributions, capacity = _distributions(landscape, theta, caps, closure)
    conditionals, classes = conditionals_for(closure.pools, len(weights.sizes)), np.arange(len(weights.sizes))
    is_crowd = (weights.sizes >= BINOMIAL_COST) | (conditionals.pool_of != NO_POOL)
    loners = np.repeat(classes[~is_crowd], weights.sizes[~is_crowd])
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
        loners=loners,
        loner_columns=np.where(is_crowd, NO_COLUMN, np.searchsorted(loners, classes)),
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


def _central_component(landscape: Landscape, heaviest: Band) -> _Central | None:
    """At the likeliest size q of the condensate, if that is a smooth peak within this band or beside it.

    The other states hold n - q points, with a variance σ², at a fugacity θ. So ln P(q) has the slope (ln w)' + θ and
    the curvature (ln w)'' - 1/σ². One component gives q the variance σ², which falls short of the phase's by the
    factor 1 - σ² (ln w)''.
    """
    weights, band, width = landscape.weights, heaviest, heaviest.high - heaviest.low
    for _ in range(_NEWTON_STEPS):
        size, variance = (band.low + band.high) // 2, band.rest_spread**2
        rise = slope(weights, 0, size)
        coverage = 1 - variance * (rise - slope(weights, 0, size - 1))
        if not 0 < coverage <= 1:
            return None
        peak = size + round((rise + band.theta) * variance / coverage)
        reach = min(round(band.rest_spread), weights.n - peak)
        if abs(peak - size) > width or not landscape.fluid.high < peak - reach < peak:
            return None
        band = landscape.band(peak - reach, peak + reach, band.theta)
    return _Central(band, _CENTRAL_SHARE * coverage)


def _bundles_if_cheaper(weights: Weights, fluid: Band, acceptance: float, pmfs: Pmfs) -> Bundles | None:
    """`acceptance` is that of proposals with the absorber."""
    if 2 * acceptance >= _BUNDLE_ACCEPTANCE:  # bundles are drawn twice
        return None
    variances, classes = np.empty(len(weights.sizes)), np.arange(len(weights.sizes))
    plain = _cost(pmfs, classes, weights.sizes, variances)
    bundles = cut_into_bundles(weights.sizes, variances)
    cut = _cost(pmfs, bundles.groups, bundles.states, variances)
    cheaper = (2 * cut + _SUBSET_COST * subsets_of_half(bundles)) / _BUNDLE_ACCEPTANCE < plain / acceptance
    # If a few states carry the variance, there are too few bundles to reach n.
    return (
        bundles
        if cheaper and 2 ** (len(bundles.starts) - 1) > _LEAST_SUBSETS_A_SPREAD * fluid.spread
        else None
    )


@hot_kernel
def _cost(pmfs: Pmfs, groups: Integers, states: Integers, variances: Floats) -> float:
    """Of drawing so many states of each of these classes. It also notes the variance of each class."""
    cost = 0.0
    for piece in range(len(groups)):
        pmf = pmf_of(pmfs, groups[piece])
        cost += _CLASS_COST
        first = second = 0.0
        for i in range(len(pmf.counts)):
            expected, offset = states[piece] * pmf.probabilities[i], pmf.counts[i] - pmf.counts[0]
            cost += min(expected, BINOMIAL_COST) if pmf.widths[i] == 1 else expected
            first, second = first + pmf.probabilities[i] * offset, second + pmf.probabilities[i] * offset**2
        variances[groups[piece]] = max(second - first**2, 0.0)
    return cost


def _distributions(
    landscape: Landscape, theta: Floats, caps: Integers, closure: _Closure
) -> tuple[Distributions, int]:
    """The distributions, and the columns that a table needs."""
    weights = landscape.weights
    bundles, pooled = closure.bundles, np.tile([0, -1], (len(weights.sizes), 1))
    for pool in closure.pools:
        pooled[pool.group] = min(pool.counts), max(pool.counts)
    at_once = np.tile(weights.sizes, (len(theta), 1))
    if bundles is not None:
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
        landscape, WantedDistributions(theta, caps, at_once, pooled)
    )
    columns[FLUID] += pooled[:, 1] + 1 - pooled[:, 0]
    needed = columns.sum(axis=1).max()
    if bundles is not None:
        needed = max(needed, 2 * columns[bundles.distributions, bundles.groups].sum())
    longest_head = (distributions.places["head_end"] - distributions.places["head"]).max()
    return distributions, int(needed) + int(longest_head) + 2 * len(weights.sizes) + _EXTRA_COLUMNS
