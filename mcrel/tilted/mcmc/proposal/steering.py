"""Dealing the states of the pools to their counts, so that the table has exactly n points.

Free states would be dealt by one binomial for each count. Here each is drawn about the value that it would have if it
knew how many points are still missing, and the last one is forced. docs/derivations/jump.md has the formulas, and
`pools.py` chooses the pools and makes their tables.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcrel.core.checks import Floats, Integers
from mcrel.jit import hot_kernel, inline
from mcrel.jit.alias import Aliases, next_index
from mcrel.jit.bits import signed
from mcrel.jit.entropy import log_ways
from mcrel.jit.variates import Words
from mcrel.tilted.mcmc.table import COUNT, GROUP, STATES, append

NO_POOL = -1
MOST_POOLED = 512  # counts, over all pools
# A pool is a run of common counts of one class. Its states that no step takes hold its mode.
POOL = np.dtype(
    [
        *((name, "i8") for name in ("group", "low", "high", "mode")),
        ("mean", "f8"),  # count of its states
        ("slot", "i8"),  # plus a count, the place of that count in `Dealt.held`
        *((name, "u8") for name in ("first_step", "stop_step")),
        ("least", "i8"),  # number of the class's states that are outside the pool
        *((name, "u8") for name in ("first", "width")),  # the alias table of that number
    ]
)
# A step deals states to one count.
STEP = np.dtype(
    [
        ("count", "i8"),
        *((name, "f8") for name in ("chance", "log_chance", "log_complement")),  # given the earlier steps
        ("gain", "f8"),  # the points that one more state here adds, over one that is left to the later counts
        ("pull", "f8"),  # the states that are added here for each point that is missing
        ("usual", "f8"),  # number of states here
        ("least", "i8"),  # outcome of its alias table
        *((name, "u8") for name in ("first", "width")),  # of that table; the forced step has none
    ]
)


class Steering(NamedTuple):
    pool_of: Integers  # by class, or NO_POOL
    pools: NDArray[Any]
    steps: NDArray[Any]
    tables: Aliases
    log_chances: Floats  # of each index of those
    usual_log_ratio: float  # what `steer` gives for a typical table


class Dealt(NamedTuple):
    """Working memory of one chain."""

    pooled: Integers  # states, by pool
    held: Integers  # states, by slot


def empty_dealt() -> Dealt:
    return Dealt(np.zeros(MOST_POOLED, np.int64), np.zeros(MOST_POOLED, np.int64))


@inline
def next_outside(
    words: Words, steering: Steering, index: int, states: int, dealt: Dealt
) -> tuple[Words, int]:
    """How many of a class's free states are outside its pool."""
    pool = steering.pools[index]
    words, outside = next_index(words, steering.tables, pool.first, pool.width)
    outside += pool.least
    dealt.pooled[index] = states - outside
    return words, outside


@inline
def append_dealt(steering: Steering, dealt: Dealt, table: Integers, size: int) -> int:
    for pool in steering.pools:
        for count in range(pool.low, pool.high + 1):
            size = append(table, size, pool.group, count, dealt.held[np.uint64(pool.slot + count)])
    return size


@inline
def note_dealt(steering: Steering, table: Integers, size: int, dealt: Dealt) -> int:
    """Fill `dealt` from a table. Gives the points in the pools."""
    dealt.pooled[:], dealt.held[:], points = 0, 0, 0
    for column in range(size):
        index, count, states = (
            steering.pool_of[table[GROUP, column]],
            table[COUNT, column],
            table[STATES, column],
        )
        if index != NO_POOL and steering.pools[index].low <= count <= steering.pools[index].high:
            dealt.pooled[index] += states
            dealt.held[steering.pools[index].slot + count] += states
            points += states * count
    return points


@hot_kernel
def steer(
    words: Words, steering: Steering, dealt: Dealt, points: int, is_drawing: bool
) -> tuple[Words, float]:
    """Deal the pooled states so that they hold `points`, or else follow how `dealt` has them.

    Gives ln of the chance that free states are dealt in that way, over the chance that this does it. That is -inf if
    the dealing fails, and inf if it could not be made.
    """
    missing = float(points)  # points that are missing if the states still to be dealt are average
    log_ratio = 0.0
    for index, pool in enumerate(steering.pools):
        missing -= dealt.pooled[index] * pool.mean
    for index, pool in enumerate(steering.pools):
        states = dealt.pooled[index]
        for step in steering.steps[pool.first_step : pool.stop_step]:
            slot, expected = np.uint64(pool.slot + step.count), states * step.chance
            if step.width:
                least = step.least + int(np.rint(expected - step.usual + step.pull * missing))
                if is_drawing:
                    words, entry = next_index(words, steering.tables, step.first, step.width)
                    dealt.held[slot] = least + entry
                else:
                    entry = dealt.held[slot] - least
                    if not 0 <= entry < signed(step.width):
                        return words, math.inf
                log_ratio -= steering.log_chances[step.first + np.uint64(entry)]
            else:  # this count and the mode are neighbours, and the last two of all
                dealt.held[slot] = (points - states * pool.mode) * (step.count - pool.mode)
            taken = dealt.held[slot]
            if not 0 <= taken <= states:
                return words, -math.inf
            states, points = states - taken, points - taken * step.count
            missing -= (taken - expected) * step.gain
            log_ratio += log_ways(taken, states) + taken * step.log_chance + states * step.log_complement
        dealt.held[np.uint64(pool.slot + pool.mode)] = states
        points -= states * pool.mode
    return words, log_ratio
