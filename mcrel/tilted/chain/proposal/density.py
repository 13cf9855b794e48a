"""How likely the mixture is to propose a table, relative to the product of that table's weights.

The free states are drawn in proportion to their own weights, so nearly all of the product cancels.
"""

import math

from mcrel.base.checks import Integers
from mcrel.base.entropy import log_add, log_rising
from mcrel.base.jit import hot_kernel, inline
from mcrel.tilted.chain.proposal.absorber import inverse_chance
from mcrel.tilted.chain.proposal.laws import NO_LEVEL
from mcrel.tilted.chain.proposal.mixture import FLUID, Mixture, in_bundles
from mcrel.tilted.chain.table import COUNT, GROUP, STATES, largest_count
from mcrel.tilted.weights import Weights, log_weight


@hot_kernel
def log_importance(weights: Weights, mixture: Mixture, table: Integers, size: int) -> float:
    """ln(product of the weights / proposal density). A jump is accepted by the ratio of these.

    The density counts every component and absorber that could have proposed the table.
    """
    if len(mixture.caps) == 1:  # there is no rung
        return -_log_fluid_density(weights, mixture, table, size)
    largest = largest_count(table, size)
    runner_up = leaders = 0
    for column in range(size):
        leads = table[COUNT, column] == largest
        leaders += table[STATES, column] * leads
        runner_up = max(runner_up, table[COUNT, column] * (not leads))
    runner_up = largest if leaders > 1 else runner_up
    log_density = -math.inf
    if largest <= mixture.caps[FLUID]:
        log_density = _log_fluid_density(weights, mixture, table, size)
    for column in range(size):
        if table[COUNT, column] == largest:
            group = table[GROUP, column]
            log_rungs = _log_rung_density(mixture, group, largest, runner_up)
            log_density = log_add(
                log_density, log_rungs + math.log(table[STATES, column]) - log_weight(weights, group, largest)
            )
    return -log_density


@inline
def _log_rung_density(mixture: Mixture, group: int, largest: int, runner_up: int) -> float:
    """Summed over the rungs that allow the runner-up, for one leader of this class, and times the leader's weight."""
    offsets, peak, total = mixture.rung_offsets[group], -math.inf, 0.0
    for rung in range(FLUID + 1, len(mixture.caps)):
        if runner_up <= mixture.caps[rung]:
            peak = max(peak, offsets[rung] - mixture.theta[rung] * largest)
    for rung in range(FLUID + 1, len(mixture.caps)):
        if runner_up <= mixture.caps[rung] and peak > -math.inf:
            total += math.exp(offsets[rung] - mixture.theta[rung] * largest - peak)
    return peak + math.log(total)


@hot_kernel
def _log_fluid_density(weights: Weights, mixture: Mixture, table: Integers, size: int) -> float:
    if in_bundles(mixture):  # only a chain's first table comes here, and any value is valid for that
        return mixture.fluid_offset + len(mixture.bundles.starts) * math.log(2)
    if mixture.absorber.level == NO_LEVEL:
        return mixture.fluid_offset + math.log(_mean_inverse_chance(weights, mixture, table, size))
    return mixture.fluid_offset - _log_split_chance(mixture, table, size)


@inline
def _mean_inverse_chance(weights: Weights, mixture: Mixture, table: Integers, size: int) -> float:
    """Any state of the absorber's class could have been the one that was not drawn."""
    absorber, total = mixture.absorber, 0.0
    for column in range(size):
        if table[GROUP, column] == absorber.group:
            count, states = table[COUNT, column], table[STATES, column]
            if count < len(absorber.inverse_chance):
                total += states * absorber.inverse_chance[count]
            else:
                total += states * inverse_chance(weights, absorber, mixture.theta[FLUID], count)
    return total / weights.sizes[absorber.group]


@inline
def _log_split_chance(mixture: Mixture, table: Integers, size: int) -> float:
    """The binomial chance that free states would have split between the absorber's two counts as these do."""
    absorber, lower, upper = mixture.absorber, 0, 0
    for column in range(size):
        states = table[STATES, column] * (table[GROUP, column] == absorber.group)
        lower += states * (table[COUNT, column] == absorber.level)
        upper += states * (table[COUNT, column] == absorber.level + 1)
    fewer = min(lower, upper)
    log_ways = log_rising(max(lower, upper) + 1.0, fewer) - math.lgamma(fewer + 1.0)
    return log_ways - upper * log_add(0.0, -absorber.log_odds) - lower * log_add(0.0, absorber.log_odds)
