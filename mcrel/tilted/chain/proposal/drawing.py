"""Drawing a table from the mixture. All states are drawn freely, but for what absorbs the points left over."""

import math

from mcrel.base import variates
from mcrel.base.checks import Floats, Integers
from mcrel.base.jit import hot_kernel, inline
from mcrel.base.streams import Stream
from mcrel.tilted.chain.proposal.bundles import Room, propose_bundles
from mcrel.tilted.chain.proposal.density import log_importance
from mcrel.tilted.chain.proposal.laws import NO_LEVEL, NO_ROOM, draw_states
from mcrel.tilted.chain.proposal.mixture import FLUID, Mixture, in_bundles
from mcrel.tilted.chain.table import COUNT, STATES, append, largest_count
from mcrel.tilted.weights import Weights


@hot_kernel
def propose(
    weights: Weights, mixture: Mixture, table: Integers, room: Room, stream: Stream
) -> tuple[int, float]:
    """Fill `table`. Gives its size, or 0 if it cannot have n points, and its `log_importance`."""
    component = _pick(mixture.cumulative, stream)
    if component == FLUID and in_bundles(mixture):
        size, share = propose_bundles(weights, mixture.bundles, mixture.laws, table, room, stream)
        return size, math.log(share) - mixture.fluid_offset
    size = _draw_and_absorb(weights, mixture, component, table, stream)
    # Bundles give no density for a table that they did not make, so a rung must then keep out of the fluid.
    if size == 0 or (in_bundles(mixture) and largest_count(table, size) <= mixture.caps[FLUID]):
        return 0, 0.0
    return size, log_importance(weights, mixture, table, size)


@inline
def _pick(cumulative: Floats, stream: Stream) -> int:
    threshold = variates.uniform(stream) * cumulative[-1]
    index = 0
    while cumulative[index] <= threshold:
        index += 1
    return index


@inline
def _draw_and_absorb(
    weights: Weights, mixture: Mixture, component: int, table: Integers, stream: Stream
) -> int:
    """On a rung the leader absorbs. In the fluid one state does, or the split of a class between two counts."""
    absorber, is_fluid = mixture.absorber, component == FLUID
    holder = absorber.group if is_fluid else _pick(mixture.leader_cumulative[component], stream)
    splits = is_fluid and absorber.level != NO_LEVEL
    size, left, first_of_holder = 0, weights.n, 0
    for group in range(len(weights.sizes)):
        first_of_holder = size if group == holder else first_of_holder
        states = weights.sizes[group] - (group == holder and not splits)
        size, points = draw_states(weights, mixture.laws, component, group, states, table, size, stream)
        if size == NO_ROOM:
            return 0
        left -= points
    if splits:
        return _split(table, size, first_of_holder, holder, absorber.level, left)
    fits = 0 <= left <= mixture.caps[FLUID] if is_fluid else left >= largest_count(table, size)
    return append(table, size, holder, left, 1) if fits else 0


@inline
def _split(table: Integers, size: int, column: int, group: int, level: int, left: int) -> int:
    """The states at `level` and the next count were drawn as one column, at `level`. Raise `left` of them by one."""
    if table[COUNT, column] != level:  # there are no such states
        return size if left == 0 else 0
    if not 0 <= left <= table[STATES, column]:
        return 0
    if left == table[STATES, column]:
        table[COUNT, column] += 1
        return size
    table[STATES, column] -= left
    return append(table, size, group, level + 1, left)
