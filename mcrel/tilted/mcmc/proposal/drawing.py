"""Drawing a table from the mixture, and its importance weight.

All states are drawn freely, but for what absorbs the points left over. Free states are drawn in proportion to their own
weights, so nearly all of the product of the weights cancels against the proposal density.
"""

import math
from typing import NamedTuple

import numpy as np

from mcrel.core.checks import Floats, Integers
from mcrel.core.streams import Stream
from mcrel.jit import inline, variates
from mcrel.jit.entropy import log_add
from mcrel.tilted.bands import ROUNDING_DEPTH
from mcrel.tilted.mcmc.proposal.absorber import inverse_probability
from mcrel.tilted.mcmc.proposal.bundles import (
    Bundles,
    Subsets,
    empty_subsets,
    log_least_share,
    propose_bundles,
)
from mcrel.tilted.mcmc.proposal.conditional import (
    NO_POOL,
    Allotment,
    allot,
    append_allotment,
    empty_allotment,
    next_outside,
    note_allotment,
)
from mcrel.tilted.mcmc.proposal.distributions import NO_ROOM, draw_loners, draw_states
from mcrel.tilted.mcmc.proposal.mixture import FLUID, NO_COLUMN, Mixture
from mcrel.tilted.mcmc.table import COUNT, GROUP, STATES, append, largest_count
from mcrel.tilted.weights import Weights, log_weight

_NO_WORDS = (np.uint64(0),) * 4


class ProposalMemory(NamedTuple):
    """Working memory of one chain."""

    allotment: Allotment
    subsets: Subsets | None


def room_for(bundles: Bundles | None) -> ProposalMemory:
    return ProposalMemory(empty_allotment(), empty_subsets(bundles) if bundles else None)


@inline
def propose(
    weights: Weights, mixture: Mixture, table: Integers, room: ProposalMemory, stream: Stream
) -> tuple[int, float]:
    """Fill `table`. Gives its size, or 0 if it cannot have n points, and its `log_importance_weight`."""
    component = _pick(mixture.cumulative, stream)
    if component == FLUID and mixture.bundles is not None:
        size, share = propose_bundles(
            weights, mixture.bundles, mixture.distributions, table, room.subsets, stream
        )
        return size, math.log(share) - mixture.fluid_offset
    size, log_ratio = _draw_and_absorb(weights, mixture, component, table, room.allotment, stream)
    # Bundles give no density for a table that they did not make, so a condensed component must then keep out of the
    # fluid.
    if size == 0 or (mixture.bundles is not None and largest_count(table, size) <= mixture.caps[FLUID]):
        return 0, 0.0
    if len(mixture.caps) == 1 and not math.isnan(log_ratio):  # a short cut
        return size, log_ratio - mixture.fluid_offset
    return size, log_importance_weight(weights, mixture, table, size, room.allotment, log_ratio)


@inline
def _pick(cumulative: Floats, stream: Stream) -> int:
    threshold = variates.uniform(stream) * cumulative[-1]
    index = 0
    while cumulative[index] <= threshold:
        index += 1
    return index


@inline
def _draw_and_absorb(
    weights: Weights, mixture: Mixture, component: int, table: Integers, allotment: Allotment, stream: Stream
) -> tuple[int, float]:
    """The condensate absorbs, or in the fluid one state or the pools. Gives the size, and what `allot` gave."""
    conditionals, is_fluid = mixture.conditionals, component == FLUID
    holder = mixture.absorber.group if is_fluid else _pick(mixture.condensate_cumulative[component], stream)
    has_pools = is_fluid and len(conditionals.pools) > 0
    words, points = draw_loners(
        weights, mixture.distributions, component, mixture.loners, table, variates.load(stream)
    )
    size, left, log_ratio = len(mixture.loners), weights.n - points, math.nan
    column = mixture.loner_columns[holder]
    if column != NO_COLUMN and not has_pools:
        # The absorber was drawn with the others, as that is quicker than to look out for it. The last takes its place.
        size, left = size - 1, left + table[COUNT, column]
        append(table, column, table[GROUP, size], table[COUNT, size], 1)
    for group in mixture.crowds:
        states = weights.sizes[group] - (group == holder and not has_pools)
        if has_pools and conditionals.pool_of[group] != NO_POOL:
            words, states = next_outside(words, conditionals, conditionals.pool_of[group], states, allotment)
        words, size, points = draw_states(
            weights, mixture.distributions, component, group, states, table, size, words, stream
        )
        if size == NO_ROOM:
            break
        left -= points
    if has_pools and size != NO_ROOM:
        words, log_ratio = allot(words, conditionals, allotment, left, has_pools)
    variates.store(stream, words)
    if size == NO_ROOM or log_ratio == -math.inf:
        return 0, log_ratio
    if has_pools:
        fits = size + conditionals.pools[-1].slot + conditionals.pools[-1].high + 1 < table.shape[1]
        return append_allotment(conditionals, allotment, table, size) if fits else 0, log_ratio
    fits = 0 <= left <= mixture.caps[FLUID] if is_fluid else left >= largest_count(table, size)
    return append(table, size, holder, left, 1) if fits else 0, log_ratio


@inline
def log_importance_weight(
    weights: Weights, mixture: Mixture, table: Integers, size: int, allotment: Allotment, log_ratio: float
) -> float:
    """ln(product of the weights / proposal density). A proposal is accepted by the ratio of these.

    The density counts every component and absorber that could have proposed the table. `log_ratio` is what `allot` gave
    if it made the table, and else NaN.
    """
    has_condensates = len(mixture.caps) > 1
    largest, log_density = largest_count(table, size) if has_condensates else 0, -math.inf
    if largest <= mixture.caps[FLUID]:
        log_density = _log_fluid_density(weights, mixture, table, size, allotment, log_ratio)
    if not has_condensates:
        return -log_density
    runner_up = tied = 0
    for column in range(size):
        is_largest = table[COUNT, column] == largest
        tied += table[STATES, column] * is_largest
        runner_up = max(runner_up, table[COUNT, column] * (not is_largest))
    runner_up = largest if tied > 1 else runner_up
    column = size
    while tied:  # from the back, where a proposal puts its condensate
        column -= 1
        if table[COUNT, column] == largest:
            group, states = table[GROUP, column], table[STATES, column]
            log_condensed = _log_condensed_density(mixture, group, largest, runner_up)
            log_density = log_add(
                log_density, log_condensed + math.log(states) - log_weight(weights, group, largest)
            )
            tied -= states
    return -log_density


@inline
def _log_condensed_density(mixture: Mixture, group: int, largest: int, runner_up: int) -> float:
    """Summed over the components that allow the runner-up, for one condensate of this class, times its weight."""
    offsets, peak, total = mixture.condensate_offsets[group], -math.inf, 0.0
    for component in range(FLUID + 1, len(mixture.caps)):
        if runner_up <= mixture.caps[component]:
            peak = max(peak, offsets[component] - mixture.theta[component] * largest)
    for component in range(FLUID + 1, len(mixture.caps)):
        below_peak = offsets[component] - mixture.theta[component] * largest - peak
        if runner_up <= mixture.caps[component] and below_peak > -ROUNDING_DEPTH:
            total += math.exp(below_peak)
    return peak + math.log(total)


@inline
def _log_fluid_density(
    weights: Weights, mixture: Mixture, table: Integers, size: int, allotment: Allotment, log_ratio: float
) -> float:
    if mixture.bundles is not None:  # only a chain's first table comes here, and any value is valid for that
        return mixture.fluid_offset - log_least_share(mixture.bundles)
    if not len(mixture.conditionals.pools):
        return mixture.fluid_offset + math.log(_mean_inverse_probability(weights, mixture, table, size))
    if math.isnan(log_ratio):
        points = note_allotment(mixture.conditionals, table, size, allotment)
        _, log_ratio = allot(_NO_WORDS, mixture.conditionals, allotment, points, False)
    return mixture.fluid_offset - log_ratio


@inline
def _mean_inverse_probability(weights: Weights, mixture: Mixture, table: Integers, size: int) -> float:
    """Any state of the absorber's class could have been the one that was not drawn."""
    absorber, total = mixture.absorber, 0.0
    for column in range(size):
        if table[GROUP, column] == absorber.group:
            count, states = table[COUNT, column], table[STATES, column]
            if count < len(absorber.inverse_probability):
                total += states * absorber.inverse_probability[count]
            else:
                total += states * inverse_probability(weights, absorber, mixture.theta[FLUID], count)
    return total / weights.sizes[absorber.group]
