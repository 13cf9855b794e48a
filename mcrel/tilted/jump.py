"""The jump: propose a whole new table, in any phase. All states are drawn freely but for one absorber."""

import math

import numpy as np

from mcrel.base import variates
from mcrel.base.checks import Floats, Integers
from mcrel.base.entropy import log_add
from mcrel.base.jit import hot_kernel, inline
from mcrel.base.streams import Stream
from mcrel.tilted.proposals import NO_LEVEL, Laws, Mixture, inverse_chance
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
def _draw_one_by_one(
    laws: Laws, span: tuple[int, int], group: int, states: int, table: Integers, size: int, stream: Stream
) -> int:
    """Give each of `states` states a column of its own. Gives their total count."""
    first, width = span[0], float(span[1] - span[0])
    words, total = variates.load(stream), 0
    for column in range(size, size + states):
        words, uniform = variates.next_uniform(words)
        slot = int(uniform * width)
        entry = np.uint64(first + slot)
        count = laws.outcomes[entry, np.uint64(uniform * width - slot >= laws.chances[entry])]
        append(table, column, group, count, 1)
        total += count
    variates.store(stream, words)
    return total


@hot_kernel
def propose(weights: Weights, mixture: Mixture, table: Integers, stream: Stream) -> int:
    """Fill `table` and give its size, or 0 if the absorber cannot take what is left."""
    laws, absorber = mixture.laws, mixture.absorber
    component = _pick(mixture.cumulative, stream)
    holder = _pick(mixture.leader_cumulative[component], stream) if component else absorber.group
    splits = component == 0 and absorber.level != NO_LEVEL
    size, left, sharing = 0, weights.n, 0
    for group in range(len(weights.sizes)):
        states = weights.sizes[group] - (group == holder and not splits)
        head, tail = laws.spans[component, group, 0], laws.spans[component, group, 1]
        for entry in range(head, tail):
            chance, count = laws.chances[entry], laws.outcomes[entry, 0]
            drawn = variates.binomial(stream, states, abs(chance))
            drawn = drawn if chance > 0 else states - drawn
            states -= drawn
            left -= drawn * count
            if splits and group == holder and entry == head:
                sharing = drawn
            elif size + 3 < table.shape[1]:
                size = append(table, size, group, count, drawn)
        if size + states + 3 >= table.shape[1]:
            return 0
        left -= _draw_one_by_one(
            laws, (tail, laws.spans[component, group, 2]), group, states, table, size, stream
        )
        size += states
    if splits:
        if not 0 <= left <= sharing:
            return 0
        size = append(table, size, holder, absorber.level, sharing - left)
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
