"""The local move: one point goes to another state. It keeps every table within the chain's reach."""

import math
from typing import Any

from mcrel.core.checks import Integers
from mcrel.core.streams import Stream
from mcrel.jit import hot_kernel, inline, variates
from mcrel.tilted.mcmc.moves.move import Move, Position, Walk, go_to_spare
from mcrel.tilted.mcmc.table import COUNT, GROUP, STATES, column_of_point, copy_with_gift, has_room_for_gift
from mcrel.tilted.weights import Weights, transfer_ratio


@hot_kernel
def _offer(weights: Weights, table: Integers, size: int, spare: Integers, stream: Stream) -> int:
    """Offer a uniform point to a uniform state. Gives the size of the spare table, or 0 if nothing moved."""
    donor = column_of_point(table, variates.below(stream, weights.n))
    state, taker = variates.below(stream, weights.n_states), 0
    while state >= table[STATES, taker]:
        state -= table[STATES, taker]
        taker += 1
    is_own_state = taker == donor and state == 0  # the first state of its column stands for the donor
    if is_own_state or not has_room_for_gift(spare, size):
        return 0
    ratio = transfer_ratio(
        weights, table[GROUP, donor], table[COUNT, donor], table[GROUP, taker], table[COUNT, taker]
    )
    if variates.uniform(stream) >= ratio:
        return 0
    return copy_with_gift(table, size, donor, taker, 1, spare)


@inline
def _attempt(tools: Any, walk: Walk, at: Position, iteration: int) -> tuple[Position, int, int]:
    table, spare = walk.tables[at.current], walk.tables[1 - at.current]
    size, moved = _offer(walk.target.weights, table, at.size, spare, walk.stream), False
    if size:
        at, moved = go_to_spare(walk, at, size, math.nan)
    return at, 1, int(moved)


class Transfer(Move):
    name = "transfer"
    every = 32  # it bears only on speed: independence proposals do nearly all of the mixing
    attempt = staticmethod(_attempt)
