"""How likely the mixture is to propose a table, relative to the product of that table's weights.

The free states are drawn in proportion to their own weights, so nearly all of the product cancels.
"""

import math

import numpy as np

from mcrel.core.checks import Integers
from mcrel.jit import inline
from mcrel.jit.entropy import log_add
from mcrel.tilted.bands import ROUNDING_DEPTH
from mcrel.tilted.mcmc.proposal.absorber import inverse_chance
from mcrel.tilted.mcmc.proposal.mixture import FLUID, Mixture, in_bundles
from mcrel.tilted.mcmc.proposal.steering import Dealt, note_dealt, steer
from mcrel.tilted.mcmc.table import COUNT, GROUP, STATES, largest_count
from mcrel.tilted.weights import Weights, log_weight

_NO_WORDS = (np.uint64(0),) * 4


@inline
def log_importance(
    weights: Weights, mixture: Mixture, table: Integers, size: int, dealt: Dealt, steered: float
) -> float:
    """ln(product of the weights / proposal density). A jump is accepted by the ratio of these.

    The density counts every component and absorber that could have proposed the table. `steered` is what `steer` gave
    if it made the table, and else NaN.
    """
    has_rungs = len(mixture.caps) > 1
    largest, log_density = largest_count(table, size) if has_rungs else 0, -math.inf
    if largest <= mixture.caps[FLUID]:
        log_density = _log_fluid_density(weights, mixture, table, size, dealt, steered)
    if not has_rungs:
        return -log_density
    runner_up = leaders = 0
    for column in range(size):
        leads = table[COUNT, column] == largest
        leaders += table[STATES, column] * leads
        runner_up = max(runner_up, table[COUNT, column] * (not leads))
    runner_up = largest if leaders > 1 else runner_up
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
        below_peak = offsets[rung] - mixture.theta[rung] * largest - peak
        if runner_up <= mixture.caps[rung] and below_peak > -ROUNDING_DEPTH:
            total += math.exp(below_peak)
    return peak + math.log(total)


@inline
def _log_fluid_density(
    weights: Weights, mixture: Mixture, table: Integers, size: int, dealt: Dealt, steered: float
) -> float:
    if in_bundles(mixture):  # only a chain's first table comes here, and any value is valid for that
        return mixture.fluid_offset + len(mixture.bundles.starts) * math.log(2)
    if not len(mixture.steering.pools):
        return mixture.fluid_offset + math.log(_mean_inverse_chance(weights, mixture, table, size))
    if math.isnan(steered):
        points = note_dealt(mixture.steering, table, size, dealt)
        _, steered = steer(_NO_WORDS, mixture.steering, dealt, points, False)
    return mixture.fluid_offset - steered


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
