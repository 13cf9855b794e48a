"""The local move: one point goes to another state. It keeps every table within the chain's reach."""

from mcrel.base import variates
from mcrel.base.checks import Integers
from mcrel.base.jit import hot_kernel, inline
from mcrel.base.streams import Stream
from mcrel.tilted.table import COUNT, GROUP, STATES, append
from mcrel.tilted.weights import Weights, transfer_ratio


@inline
def _shift_one_state(table: Integers, size: int, column: int, change: int) -> int:
    group, count = table[GROUP, column], table[COUNT, column] + change
    table[STATES, column] -= 1
    for other in range(size):
        if table[GROUP, other] == group and table[COUNT, other] == count:
            table[STATES, other] += 1
            return size
    return append(table, size, group, count, 1)


@hot_kernel
def transfer(weights: Weights, table: Integers, size: int, stream: Stream) -> int:
    """Offer a uniform point to a uniform state. Gives the table's new size, or 0 if nothing moved."""
    point, donor = variates.below(stream, weights.n), 0
    while point >= table[COUNT, donor] * table[STATES, donor]:
        point -= table[COUNT, donor] * table[STATES, donor]
        donor += 1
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
    size = _shift_one_state(table, _shift_one_state(table, size, donor, -1), taker, 1)
    kept = 0
    for column in range(size):
        kept = append(table, kept, table[GROUP, column], table[COUNT, column], table[STATES, column])
    return kept
