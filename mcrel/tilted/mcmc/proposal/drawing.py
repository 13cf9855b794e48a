"""Drawing a table from the mixture, and its importance weight.

All states are drawn freely, but for what absorbs the points left over. Free states are drawn in proportion to their own
weights, so nearly all of the product of the weights cancels against the proposal density.
"""

import math

import numpy as np

from mcrel.core.checks import Floats, Integers
from mcrel.core.streams import Stream
from mcrel.jit import inline, variates
from mcrel.jit.entropy import log_add
from mcrel.tilted.bands import ROUNDING_DEPTH
from mcrel.tilted.mcmc.proposal.absorber import inverse_chance
from mcrel.tilted.mcmc.proposal.bundles import Room, propose_bundles
from mcrel.tilted.mcmc.proposal.conditional import (
    NO_POOL,
    Dealt,
    append_dealt,
    next_outside,
    note_dealt,
    steer,
)
from mcrel.tilted.mcmc.proposal.distributions import NO_ROOM, draw_states, next_from_tail
from mcrel.tilted.mcmc.proposal.mixture import FLUID, Mixture, in_bundles
from mcrel.tilted.mcmc.table import COUNT, GROUP, STATES, append, largest_count
from mcrel.tilted.weights import Weights, log_weight

_NO_WORDS = (np.uint64(0),) * 4


@inline
def propose(
    weights: Weights, mixture: Mixture, table: Integers, room: Room, stream: Stream
) -> tuple[int, float]:
    """Fill `table`. Gives its size, or 0 if it cannot have n points, and its `log_importance`."""
    component = _pick(mixture.cumulative, stream)
    if component == FLUID and in_bundles(mixture):
        size, share = propose_bundles(weights, mixture.bundles, mixture.laws, table, room, stream)
        return size, math.log(share) - mixture.fluid_offset
    size, steered = _draw_and_absorb(weights, mixture, component, table, room.dealt, stream)
    # Bundles give no density for a table that they did not make, so a rung must then keep out of the fluid.
    if size == 0 or (in_bundles(mixture) and largest_count(table, size) <= mixture.caps[FLUID]):
        return 0, 0.0
    if len(mixture.caps) == 1 and not math.isnan(steered):  # a short cut
        return size, steered - mixture.fluid_offset
    return size, log_importance(weights, mixture, table, size, room.dealt, steered)


@inline
def _pick(cumulative: Floats, stream: Stream) -> int:
    threshold = variates.uniform(stream) * cumulative[-1]
    index = 0
    while cumulative[index] <= threshold:
        index += 1
    return index


@inline
def _draw_and_absorb(
    weights: Weights, mixture: Mixture, component: int, table: Integers, dealt: Dealt, stream: Stream
) -> tuple[int, float]:
    """On a rung the leader absorbs, and in the fluid one state or the pools. Gives the size, and what `steer` gave."""
    steering, is_fluid = mixture.steering, component == FLUID
    holder = mixture.absorber.group if is_fluid else _pick(mixture.leader_cumulative[component], stream)
    steers = is_fluid and len(steering.pools) > 0
    size, left, steered, words = 0, weights.n, math.nan, variates.load(stream)
    undrawn = -1 if steers else holder
    for group in mixture.loners:
        if group == undrawn:
            undrawn = -1
            continue
        words, count = next_from_tail(words, weights, mixture.laws, component, group)
        size, left = append(table, size, group, count, 1), left - count
    for group in mixture.crowds:
        states = weights.sizes[group] - (group == holder and not steers)
        if steers and steering.pool_of[group] != NO_POOL:
            words, states = next_outside(words, steering, steering.pool_of[group], states, dealt)
        words, size, points = draw_states(
            weights, mixture.laws, component, group, states, table, size, words, stream
        )
        if size == NO_ROOM:
            break
        left -= points
    if steers and size != NO_ROOM:
        words, steered = steer(words, steering, dealt, left, steers)
    variates.store(stream, words)
    if size == NO_ROOM or steered == -math.inf:
        return 0, steered
    if steers:
        fits = size + steering.pools[-1].slot + steering.pools[-1].high + 1 < table.shape[1]
        return append_dealt(steering, dealt, table, size) if fits else 0, steered
    fits = 0 <= left <= mixture.caps[FLUID] if is_fluid else left >= largest_count(table, size)
    return append(table, size, holder, left, 1) if fits else 0, steered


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
