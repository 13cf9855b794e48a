"""The local move: one point goes to another state. It keeps every table within the chain's reach."""

from mcrel.base import variates
from mcrel.base.checks import Integers
from mcrel.base.jit import hot_kernel
from mcrel.base.streams import Stream
from mcrel.tilted.table import COUNT, GROUP, STATES, column_of_point, drop_empty_columns, shift_one_state
from mcrel.tilted.weights import Weights, transfer_ratio


@hot_kernel
def transfer(weights: Weights, table: Integers, size: int, stream: Stream) -> int:
    """Offer a uniform point to a uniform state. Gives the table's new size, or 0 if nothing moved."""
    donor = column_of_point(table, variates.below(stream, weights.n))
    state, taker = variates.below(stream, weights.sizes.sum()), 0
    while state >= table[STATES, taker]:
        state -= table[STATES, taker]
        taker += 1
    if (taker == donor and state == 0) or size + 2 > table.shape[1]:
        return 0
    ratio = transfer_ratio(
        weights, table[GROUP, donor], table[COUNT, donor], table[GROUP, taker], table[COUNT, taker]
    )
    if variates.uniform(stream) >= ratio:
        return 0
    size = shift_one_state(table, shift_one_state(table, size, donor, -1), taker, 1)
    return drop_empty_columns(table, size)
