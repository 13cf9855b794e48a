"""Sequential conditional sampling of the commonest counts, so that the table has exactly n points.

Free states would be allotted by one binomial for each count. Here each is drawn about the value that it would have if it
knew how many points are still missing, and the last one is forced. docs/derivations/jump.md has the formulas. The
constants bear only on speed, unless they say otherwise.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcrel.core.binomials import log_binomial_run
from mcrel.core.checks import Floats, Integers
from mcrel.jit import hot_kernel, inline
from mcrel.jit.alias import Aliases, empty_aliases, fill_alias, next_index
from mcrel.jit.bits import signed
from mcrel.jit.entropy import log_ways
from mcrel.jit.variates import Words
from mcrel.tilted.bands import Band
from mcrel.tilted.mcmc.proposal.distributions import class_law
from mcrel.tilted.mcmc.table import COUNT, GROUP, STATES, append
from mcrel.tilted.nodes import Nodes
from mcrel.tilted.weights import Weights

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

# A count is steered if so many states hold it on average. Each then costs some acceptance, as its centre is rounded;
# that goes as 1 / its states, and the sum of those is bounded.
LEAST_STATES, MOST_ROUNDING = 6.0, 1.0
_MOST_ENTRIES = 2**20
# Correctness: a table reaches so many standard deviations and states further. It leaves out less than rounding.
_REACH, _FURTHER_REACH = 12, 30
# A step's table has this floor, which falls by e in a standard deviation. So no way to deal is far too seldom proposed.
_FLOOR = 1e-3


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


class Pool(NamedTuple):
    group: int
    states: int  # of the class
    counts: list[int]  # a run, in the order of dealing: from its ends to the mode
    chances: Floats  # of those, for a free state
    outside: float  # the chance of any other count

    @property
    def variance(self) -> float:
        """Of the points that its states hold."""
        offsets = np.subtract(self.counts, self.counts[-1])
        return float(
            self.states * (self.chances @ offsets**2 - (self.chances @ offsets) ** 2 / self.chances.sum())
        )


class _Law(NamedTuple):
    states: int
    mode: int
    near: dict[int, float]  # the chances of the single counts near the mode
    far: float  # the chance of any other


class _Table(NamedTuple):
    least: int
    chances: Floats


def choose_pools(
    weights: Weights, fluid: Band, law: Nodes, split: tuple[int, int] | None, classes: int
) -> list[Pool]:
    """The commonest counts of at most so many `classes`, with the widest pool last.

    `split` is a class and a count beside its mode. That pair is taken instead if it is wider than all of those.
    """
    largest = np.argsort(-weights.sizes, kind="stable")[:classes]
    groups = [*largest[weights.sizes[largest] >= 2 * LEAST_STATES].tolist(), *(split or ())[:1]]
    laws = {group: _listed(weights, fluid, group, law) for group in groups}
    least = _least_states(
        np.concatenate([[], *(law.states * np.array([*law.near.values()]) for law in laws.values())])
    )
    runs = {group: _run_of(law, least) for group, law in laws.items()}
    pools = [_pool(group, run, laws[group]) for group, run in runs.items() if len(run) > 1]
    if split:
        alone = _pool(split[0], [split[1], laws[split[0]].mode], laws[split[0]])
        if alone.variance > sum(pool.variance for pool in pools):
            return [alone]
    return sorted(pools, key=lambda pool: pool.variance)


def _listed(weights: Weights, fluid: Band, group: int, law: Nodes) -> _Law:
    size = class_law(weights, group, fluid.theta, fluid.high, law)
    counts, chances = law.counts[:size].astype(np.int64), law.heights[:size]
    is_near = (law.widths[:size] == 1) & (np.abs(counts - counts[0]) < MOST_POOLED)
    near = dict(zip(counts[is_near].tolist(), chances[is_near].tolist(), strict=True))
    return _Law(int(weights.sizes[group]), int(counts[0]), near, float(chances[~is_near].sum()))


def _least_states(expected: Floats) -> float:
    """That a steered count must exceed, given those of all candidates."""
    falling = np.sort(expected[expected > LEAST_STATES])[::-1]
    is_too_many = (
        (np.cumsum(1 / falling) > MOST_ROUNDING)
        | (np.cumsum(2 * _REACH * np.sqrt(falling)) > _MOST_ENTRIES)
        | (np.arange(len(falling)) >= MOST_POOLED // 2)
    )
    return float(falling[is_too_many].max(initial=LEAST_STATES))


def _run_of(law: _Law, least: float) -> list[int]:
    """It grows from the mode to whichever side is likelier, and is dealt in the opposite order."""
    run = [law.mode]
    while True:
        count = max(min(run) - 1, max(run) + 1, key=lambda beside: law.near.get(beside, 0.0))
        if law.states * law.near.get(count, 0.0) <= least:
            return run[::-1]
        run.append(count)


def _pool(group: int, counts: list[int], law: _Law) -> Pool:
    outside = law.far + sum(chance for count, chance in law.near.items() if count not in counts)
    return Pool(group, law.states, counts, np.array([law.near[count] for count in counts]), outside)


def steering_for(pools: list[Pool], classes: int) -> Steering:
    pool_of, rows, steps = np.full(classes, NO_POOL), [], list[tuple[float, ...]]()
    tables, entries, slots = list[_Table](), 0, 0

    def place(table: _Table | None) -> tuple[int, int]:
        nonlocal entries
        tables.extend(filter(None, [table]))
        width = len(table.chances) if table else 0
        entries += width
        return entries - width, width

    for index, pool in enumerate(pools):
        pool_of[pool.group], first_step = index, len(steps)
        later_pools = sum(later.variance for later in pools[index + 1 :])
        for at, count in enumerate(pool.counts[:-1]):
            rest = pool._replace(counts=pool.counts[at + 1 :], chances=pool.chances[at + 1 :])
            own, others = pool.chances[at], rest.chances.sum()
            gain = count - rest.chances @ rest.counts / others
            chance, usual, later = own / (own + others), pool.states * own, later_pools + rest.variance
            variance, is_forced = usual * (1 - chance), index == len(pools) - 1 and len(rest.counts) == 1
            table = None if is_forced else _step_table(usual, chance, gain**2 / later)
            logs, pull = (
                (math.log(chance), math.log1p(-chance)),
                variance * gain / (later + variance * gain**2),
            )
            steps.append(
                (count, chance, *logs, gain, pull, usual, table.least if table else 0, *place(table))
            )
        low, high, inside = min(pool.counts), max(pool.counts), pool.chances.sum()
        outside = _outside_table(pool.states, pool.outside, inside)
        mean = pool.chances @ pool.counts / inside
        rows.append(
            (
                pool.group,
                low,
                high,
                pool.counts[-1],
                mean,
                slots - low,
                first_step,
                len(steps),
                outside.least,
                *place(outside),
            )
        )
        slots += len(pool.counts)
    usual_log_ratio = -math.log1p(2 * math.pi * sum(pool.variance for pool in pools)) / 2
    return Steering(
        pool_of, np.array(rows, POOL), np.array(steps, STEP), *_alias_tables(tables), usual_log_ratio
    )


def _step_table(usual: float, chance: float, stiffness: float) -> _Table:
    """The binomial of the usual number of trials, times the chance that the later counts make up for its deviation."""
    spread = 1 / math.sqrt(1 / (usual * (1 - chance)) + stiffness)
    outcomes = _around(usual, spread)
    logs = (
        log_binomial_run(outcomes, usual / chance, chance / (1 - chance))
        - stiffness * (outcomes - usual) ** 2 / 2
    )
    return _Table(
        outcomes[0], np.exp(logs - logs.max()) + _FLOOR * np.exp(-np.abs(outcomes - usual) / (spread + 1))
    )


def _outside_table(states: int, outside: float, inside: float) -> _Table:
    if not outside:
        return _Table(0, np.ones(1))
    outcomes = _around(states * outside, math.sqrt(states * outside * inside))
    outcomes = outcomes[(outcomes >= 0) & (outcomes <= states)]
    logs = log_binomial_run(outcomes, states, outside / inside)
    return _Table(outcomes[0], np.exp(logs - logs.max()))


def _around(mean: float, spread: float) -> np.ndarray:
    reach = int(_REACH * spread) + _FURTHER_REACH
    return np.arange(int(mean) - reach, int(mean) + reach + 1)


def _alias_tables(tables: list[_Table]) -> tuple[Aliases, Floats]:
    """One after another, and ln of the chance of each index."""
    chances = np.concatenate([[], *(table.chances / table.chances.sum() for table in tables)])
    aliases, first = empty_aliases(len(chances)), 0
    for _, own in tables:
        fill_alias(aliases, first, len(own), own.copy(), np.empty(len(own), np.int64))
        first += len(own)
    with np.errstate(divide="ignore"):
        return aliases, np.log(chances)
