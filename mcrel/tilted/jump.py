"""The jump: propose a whole new table, in any phase. All states are drawn freely but for one absorber."""

import math

from mcrel.base import variates
from mcrel.base.checks import Floats, Integers
from mcrel.base.entropy import log_add
from mcrel.base.jit import hot_kernel, inline
from mcrel.base.streams import Stream
from mcrel.tilted.blocks import Room, propose_blocks
from mcrel.tilted.laws import NO_LEVEL, draw_states
from mcrel.tilted.proposals import Mixture, inverse_chance
from mcrel.tilted.table import COUNT, GROUP, STATES, append
from mcrel.tilted.weights import Weights, log_rising, log_weight


@inline
def _pick(cumulative: Floats, stream: Stream) -> int:
    threshold = variates.uniform(stream) * cumulative[-1]
    index = 0
    while cumulative[index] <= threshold:
        index += 1
    return index


@inline
def in_blocks(mixture: Mixture) -> bool:
    return len(mixture.blocks.starts) > 1


@hot_kernel
def propose(
    weights: Weights, mixture: Mixture, table: Integers, room: Room, stream: Stream
) -> tuple[int, float]:
    """Fill `table`. Gives its size, or 0 if it cannot have n points, and its `log_importance`."""
    component = _pick(mixture.cumulative, stream)
    if component == 0 and in_blocks(mixture):
        size, share = propose_blocks(weights.n, mixture.blocks, mixture.laws, table, room, stream)
        return size, math.log(share) - mixture.offsets[0, 0]
    size = _draw_and_absorb(weights, mixture, component, table, stream)
    if size == 0 or (in_blocks(mixture) and largest_count(table, size) <= mixture.caps[0]):
        return 0, 0.0
    return size, log_importance(weights, mixture, table, size)


@inline
def _draw_and_absorb(
    weights: Weights, mixture: Mixture, component: int, table: Integers, stream: Stream
) -> int:
    absorber = mixture.absorber
    holder = _pick(mixture.leader_cumulative[component], stream) if component else absorber.group
    splits = component == 0 and absorber.level != NO_LEVEL
    size, left, shared_column = 0, weights.n, 0
    for group in range(len(weights.sizes)):
        shared_column = size if group == holder else shared_column
        states = weights.sizes[group] - (group == holder and not splits)
        size, points = draw_states(mixture.laws, component, group, states, table, size, stream)
        if size < 0:
            return 0
        left -= points
    if splits:
        # The states of the two counts were drawn as one column, the first of their class, with the lower count.
        if table[COUNT, shared_column] != absorber.level:
            return size * (left == 0)
        if not 0 <= left <= table[STATES, shared_column]:
            return 0
        if left == table[STATES, shared_column]:
            table[COUNT, shared_column] += 1
            return size
        table[STATES, shared_column] -= left
        return append(table, size, holder, absorber.level + 1, left)
    if left < 0 or (left < largest_count(table, size) if component else left > mixture.caps[0]):
        return 0
    return append(table, size, holder, left, 1)


@hot_kernel
def largest_count(table: Integers, size: int) -> int:
    largest = 0
    for column in range(size):
        largest = max(largest, table[COUNT, column])
    return largest


@hot_kernel
def log_importance(weights: Weights, mixture: Mixture, table: Integers, size: int) -> float:
    """ln(target weight / proposal density). A jump is accepted by the ratio of these.

    The density counts every component and absorber that could have proposed the table.
    """
    if len(mixture.caps) == 1:
        return -_log_fluid_density(weights, mixture, table, size)
    largest = largest_count(table, size)
    runner_up = leaders = 0
    for column in range(size):
        leads = table[COUNT, column] == largest
        leaders += table[STATES, column] * leads
        runner_up = max(runner_up, table[COUNT, column] * (not leads))
    runner_up = largest if leaders > 1 else runner_up
    log_density = (
        _log_fluid_density(weights, mixture, table, size) if largest <= mixture.caps[0] else -math.inf
    )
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
    offsets, peak, total = mixture.offsets[group], -math.inf, 0.0
    for rung in range(1, len(mixture.caps)):
        if runner_up <= mixture.caps[rung]:
            peak = max(peak, offsets[rung] - mixture.theta[rung] * largest)
    for rung in range(1, len(mixture.caps)):
        if runner_up <= mixture.caps[rung] and peak > -math.inf:
            total += math.exp(offsets[rung] - mixture.theta[rung] * largest - peak)
    return peak + math.log(total)


@hot_kernel
def _log_fluid_density(weights: Weights, mixture: Mixture, table: Integers, size: int) -> float:
    absorber = mixture.absorber
    if in_blocks(mixture):  # only a chain's first table comes here, and any value is valid for that
        return mixture.offsets[0, 0] + len(mixture.blocks.starts) * math.log(2)
    if absorber.level == NO_LEVEL:
        total = 0.0
        for column in range(size):
            if table[GROUP, column] == absorber.group:
                count = table[COUNT, column]
                if count < len(absorber.inverse_chance):
                    total += table[STATES, column] * absorber.inverse_chance[count]
                else:
                    total += table[STATES, column] * inverse_chance(
                        weights, absorber, mixture.theta[0], count
                    )
        return mixture.offsets[0, 0] + math.log(total / weights.sizes[absorber.group])
    lower = upper = 0
    for column in range(size):
        states = table[STATES, column] * (table[GROUP, column] == absorber.group)
        lower += states * (table[COUNT, column] == absorber.level)
        upper += states * (table[COUNT, column] == absorber.level + 1)
    fewer = min(lower, upper)
    log_ways = log_rising(max(lower, upper) + 1.0, fewer) - math.lgamma(fewer + 1.0)
    log_split = log_ways - upper * log_add(0.0, -absorber.log_odds) - lower * log_add(0.0, absorber.log_odds)
    return mixture.offsets[0, 0] - log_split
