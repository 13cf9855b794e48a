"""Drawing a table from the mixture. All states are drawn freely, but for what absorbs the points left over."""

import math

from mcrel.core.checks import Floats, Integers
from mcrel.core.streams import Stream
from mcrel.jit import inline, variates
from mcrel.tilted.mcmc.proposal.bundles import Room, propose_bundles
from mcrel.tilted.mcmc.proposal.density import log_importance
from mcrel.tilted.mcmc.proposal.laws import NO_ROOM, draw_states, next_from_tail
from mcrel.tilted.mcmc.proposal.mixture import FLUID, Mixture, in_bundles
from mcrel.tilted.mcmc.proposal.steering import NO_POOL, Dealt, append_dealt, next_outside, steer
from mcrel.tilted.mcmc.table import append, largest_count
from mcrel.tilted.weights import Weights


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
