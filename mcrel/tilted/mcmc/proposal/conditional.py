"""Sequential conditional sampling of the commonest counts, so that the table has exactly n points.

Free states would be allotted by one binomial for each count. Here each is drawn about the value that it would have if
it knew how many points are still missing, and the last one is forced. docs/derivations/jump.md has the formulas. The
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
from mcrel.tilted.mcmc.proposal.pmfs import Pmfs
from mcrel.tilted.mcmc.table import COUNT, GROUP, STATES, append

NO_POOL = -1
MOST_POOLED = 512  # counts, over all pools
# A pool is a run of common counts of one class. Its states that no step takes hold its mode.
POOL = np.dtype(
    [
        *((name, "i8") for name in ("group", "low", "high", "mode")),
        ("mean", "f8"),  # count of its states
        ("slot", "i8"),  # plus a count, the place of that count in `Allotment.held`
        *((name, "u8") for name in ("first_step", "stop_step")),
        ("least", "i8"),  # number of the class's states that are outside the pool
        *((name, "u8") for name in ("first", "width")),  # the alias table of that number
    ]
)
# A step allots states to one count.
STEP = np.dtype(
    [
        ("count", "i8"),
        # Given the earlier steps.
        *((name, "f8") for name in ("probability", "log_probability", "log_complement")),
        ("gain", "f8"),  # the points that one more state here adds, over one that is left to the later counts
        ("feedback", "f8"),  # the states that are added here for each point that is missing
        ("usual", "f8"),  # number of states here
        ("least", "i8"),  # outcome of its alias table
        *((name, "u8") for name in ("first", "width")),  # of that table; the forced step has none
    ]
)

# A count is pooled if so many states hold it on average. Each then costs some acceptance, as its centre is rounded;
# that goes as 1 / its states, and the sum of those is bounded.
LEAST_STATES, MOST_ROUNDING = 8.0, 1.0
_MOST_ENTRIES = 2**20
# Correctness: a table reaches so many standard deviations and states further. It leaves out less than rounding.
_REACH, _FURTHER_REACH = 12, 30
# A step's table has this floor, which falls by e in a standard deviation. So no allotment is far too seldom proposed.
_FLOOR = 1e-3


class Conditionals(NamedTuple):
    pool_of: Integers  # by class, or NO_POOL
    pools: NDArray[Any]
    steps: NDArray[Any]
    tables: Aliases
    log_probabilities: Floats  # of each index of those
    usual_log_ratio: float  # what `allot` gives for a typical table


class Allotment(NamedTuple):
    """Working memory of one chain."""

    pooled: Integers  # states, by pool
    held: Integers  # states, by slot


def empty_allotment() -> Allotment:
    return Allotment(np.zeros(MOST_POOLED, np.int64), np.zeros(MOST_POOLED, np.int64))


@inline
def next_outside(
    words: Words, conditionals: Conditionals, index: int, states: int, allotment: Allotment
) -> tuple[Words, int]:
    """How many of a class's free states are outside its pool."""
    pool = conditionals.pools[index]
    words, outside = next_index(words, conditionals.tables, pool.first, pool.width)
    outside += pool.least
    allotment.pooled[index] = states - outside
    return words, outside


@inline
def append_allotment(conditionals: Conditionals, allotment: Allotment, table: Integers, size: int) -> int:
    for pool in conditionals.pools:
        for count in range(pool.low, pool.high + 1):
            size = append(table, size, pool.group, count, allotment.held[np.uint64(pool.slot + count)])
    return size


@inline
def note_allotment(conditionals: Conditionals, table: Integers, size: int, allotment: Allotment) -> int:
    """Fill `allotment` from a table. Gives the points in the pools."""
    allotment.pooled[:], allotment.held[:], points = 0, 0, 0
    for column in range(size):
        index = conditionals.pool_of[table[GROUP, column]]
        count = table[COUNT, column]
        states = table[STATES, column]
        if index != NO_POOL and conditionals.pools[index].low <= count <= conditionals.pools[index].high:
            allotment.pooled[index] += states
            allotment.held[conditionals.pools[index].slot + count] += states
            points += states * count
    return points


@hot_kernel
def allot(
    words: Words, conditionals: Conditionals, allotment: Allotment, points: int, is_drawing: bool
) -> tuple[Words, float]:
    """Allot the pooled states so that they hold `points`, or else follow how `allotment` has them.

    Gives ln of the probability that free states are allotted in that way, over the probability that this does it. That
    is -inf if the allotment fails, and inf if it could not be made.
    """
    missing = float(points)  # points that are missing if the states still to be allotted are average
    log_ratio = 0.0
    for index, pool in enumerate(conditionals.pools):
        missing -= allotment.pooled[index] * pool.mean
    for index, pool in enumerate(conditionals.pools):
        # Each step waits for the one before. Whole numbers stay floats, as converting them would lengthen that wait.
        states = float(allotment.pooled[index])
        for step in conditionals.steps[pool.first_step : pool.stop_step]:
            slot, expected = np.uint64(pool.slot + step.count), states * step.probability
            if step.width:
                shift = np.rint((expected - step.usual) + step.feedback * missing)
                if is_drawing:
                    words, entry = next_index(words, conditionals.tables, step.first, step.width)
                else:
                    entry = allotment.held[slot] - step.least - int(shift)
                    if not 0 <= entry < signed(step.width):
                        return words, math.inf
                taken = shift + (step.least + entry)
                log_ratio -= conditionals.log_probabilities[step.first + np.uint64(entry)]
            else:  # this count and the mode are neighbours, and the last two of all
                taken = (points - states * pool.mode) * (step.count - pool.mode)
            if not 0 <= taken <= states:
                return words, -math.inf
            allotment.held[slot] = int(taken)
            states -= taken
            points -= int(taken) * step.count
            missing -= (taken - expected) * step.gain
            log_ratio += log_ways(int(taken), int(states)) + (
                taken * step.log_probability + states * step.log_complement
            )
        allotment.held[np.uint64(pool.slot + pool.mode)] = int(states)
        points -= int(states) * pool.mode
    return words, log_ratio


class CountPool(NamedTuple):
    group: int
    states: int  # of the class
    counts: list[int]  # a run, in the order of sampling: from its ends to the mode
    probabilities: Floats  # of those, for a free state
    outside: float  # the probability of any other count

    @property
    def variance(self) -> float:
        """Of the points that its states hold."""
        offsets = np.subtract(self.counts, self.counts[-1])
        return float(
            self.states
            * (
                self.probabilities @ offsets**2
                - (self.probabilities @ offsets) ** 2 / self.probabilities.sum()
            )
        )


class _NearMode(NamedTuple):
    states: int
    mode: int
    near: dict[int, float]  # the probabilities of the single counts near the mode
    far: float  # the probability of any other


class _Outcomes(NamedTuple):
    least: int
    probabilities: Floats


def choose_pools(sizes: Integers, pmfs: Pmfs, split: tuple[int, int] | None, classes: int) -> list[CountPool]:
    """The commonest counts of at most so many `classes`, with the widest pool last.

    `split` is a class and a count beside its mode. That pair is taken instead if it is wider than all of those.
    """
    largest = np.argsort(-sizes, kind="stable")[:classes]
    groups = [*largest[sizes[largest] >= 2 * LEAST_STATES].tolist(), *(split or ())[:1]]
    listed = {group: _near_mode(pmfs, group, int(sizes[group])) for group in groups}
    least = _least_states(
        np.concatenate([[], *(pmf.states * np.array([*pmf.near.values()]) for pmf in listed.values())])
    )
    runs = {group: _run_of(pmf, least) for group, pmf in listed.items()}
    pools = [_pool(group, run, listed[group]) for group, run in runs.items() if len(run) > 1]
    if split:
        alone = _pool(split[0], [split[1], listed[split[0]].mode], listed[split[0]])
        if alone.variance > sum(pool.variance for pool in pools):
            return [alone]
    return sorted(pools, key=lambda pool: pool.variance)


def _near_mode(pmfs: Pmfs, group: int, states: int) -> _NearMode:
    firsts, widths, probabilities = pmfs.entries[:, pmfs.starts[group] : pmfs.starts[group + 1]]
    counts = firsts.astype(np.int64)
    is_near = (widths == 1) & (np.abs(counts - counts[0]) < MOST_POOLED)
    near = dict(zip(counts[is_near].tolist(), probabilities[is_near].tolist(), strict=True))
    return _NearMode(states, int(counts[0]), near, float(probabilities[~is_near].sum()))


def _least_states(expected: Floats) -> float:
    """That a pooled count must exceed, given those of all candidates."""
    falling = np.sort(expected[expected > LEAST_STATES])[::-1]
    is_too_many = (
        (np.cumsum(1 / falling) > MOST_ROUNDING)
        | (np.cumsum(2 * _REACH * np.sqrt(falling)) > _MOST_ENTRIES)
        | (np.arange(len(falling)) >= MOST_POOLED // 2)
    )
    return float(falling[is_too_many].max(initial=LEAST_STATES))


def _run_of(pmf: _NearMode, least: float) -> list[int]:
    """It grows from the mode to whichever side is likelier, and is allotted in the opposite order."""
    run = [pmf.mode]
    while True:
        count = max(min(run) - 1, max(run) + 1, key=lambda beside: pmf.near.get(beside, 0.0))
        if pmf.states * pmf.near.get(count, 0.0) <= least:
            return run[::-1]
        run.append(count)


def _pool(group: int, counts: list[int], pmf: _NearMode) -> CountPool:
    outside = pmf.far + sum(probability for count, probability in pmf.near.items() if count not in counts)
    return CountPool(group, pmf.states, counts, np.array([pmf.near[count] for count in counts]), outside)


def conditionals_for(pools: list[CountPool], classes: int) -> Conditionals:
    pool_of, rows, steps = np.full(classes, NO_POOL), [], list[tuple[float, ...]]()
    tables, entries, slots = list[_Outcomes](), 0, 0

    def place(table: _Outcomes | None) -> tuple[int, int]:
        nonlocal entries
        tables.extend(filter(None, [table]))
        width = len(table.probabilities) if table else 0
        entries += width
        return entries - width, width

    for index, pool in enumerate(pools):
        pool_of[pool.group], first_step = index, len(steps)
        later_pools = sum(later.variance for later in pools[index + 1 :])
        for at, count in enumerate(pool.counts[:-1]):
            rest = pool._replace(counts=pool.counts[at + 1 :], probabilities=pool.probabilities[at + 1 :])
            own, others = pool.probabilities[at], rest.probabilities.sum()
            gain = count - rest.probabilities @ rest.counts / others
            probability, usual, later = own / (own + others), pool.states * own, later_pools + rest.variance
            variance, is_forced = usual * (1 - probability), index == len(pools) - 1 and len(rest.counts) == 1
            table = None if is_forced else _step_table(usual, probability, gain**2 / later)
            logs = (math.log(probability), math.log1p(-probability))
            feedback = variance * gain / (later + variance * gain**2)
            steps.append(
                (count, probability, *logs, gain, feedback, usual, table.least if table else 0, *place(table))
            )
        low, high, inside = min(pool.counts), max(pool.counts), pool.probabilities.sum()
        outside = _outside_table(pool.states, pool.outside, inside)
        mean = pool.probabilities @ pool.counts / inside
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
    return Conditionals(
        pool_of, np.array(rows, POOL), np.array(steps, STEP), *_alias_tables(tables), usual_log_ratio
    )


def _step_table(usual: float, probability: float, stiffness: float) -> _Outcomes:
    """The binomial of the usual number of trials, times the probability that later counts make up the deviation."""
    spread = 1 / math.sqrt(1 / (usual * (1 - probability)) + stiffness)
    outcomes = _around(usual, spread)
    logs = (
        log_binomial_run(outcomes, usual / probability, probability / (1 - probability))
        - stiffness * (outcomes - usual) ** 2 / 2
    )
    return _Outcomes(
        outcomes[0], np.exp(logs - logs.max()) + _FLOOR * np.exp(-np.abs(outcomes - usual) / (spread + 1))
    )


def _outside_table(states: int, outside: float, inside: float) -> _Outcomes:
    if not outside:
        return _Outcomes(0, np.ones(1))
    outcomes = _around(states * outside, math.sqrt(states * outside * inside))
    outcomes = outcomes[(outcomes >= 0) & (outcomes <= states)]
    logs = log_binomial_run(outcomes, states, outside / inside)
    return _Outcomes(outcomes[0], np.exp(logs - logs.max()))


def _around(mean: float, spread: float) -> np.ndarray:
    reach = int(_REACH * spread) + _FURTHER_REACH
    return np.arange(int(mean) - reach, int(mean) + reach + 1)


def _alias_tables(tables: list[_Outcomes]) -> tuple[Aliases, Floats]:
    """One after another, and ln of the probability of each index."""
    probabilities = np.concatenate(
        [[], *(table.probabilities / table.probabilities.sum() for table in tables)]
    )
    aliases, first = empty_aliases(len(probabilities)), 0
    for _, own in tables:
        fill_alias(aliases, first, len(own), own.copy(), np.empty(len(own), np.int64))
        first += len(own)
    with np.errstate(divide="ignore"):
        return aliases, np.log(probabilities)
