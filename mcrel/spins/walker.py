"""One flat-histogram walker: Wang-Landau with a 1/t schedule, counting every flip that it could make.

Energies are in steps: a level is d in E = E_up + 2d, less the lowest d conceivable.
docs/derivations/walker.md derives the method.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcrel.core.checks import Floats, Integers
from mcrel.core.streams import Stream, stream
from mcrel.core.sweep import without_numbers
from mcrel.engine.states import Arrays, copied
from mcrel.engine.tasks import FLOAT_BYTES, Sampling
from mcrel.jit import hot_kernel, inline, variates
from mcrel.spins.terms import Ladder

MAX_CELLS = 2**23  # of the counted flips
TRIALS_AN_ITERATION = 2**14  # between two checks of the increment; it bears only on speed
# The first increment is kept until it could have filled the whole range of ln W so many times. With less, a walker may
# settle before it has found the rarest levels.
_FILLINGS = 30
_FIRST_CHECK = 32  # iterations
# One random word gives both the site, from its upper half, and a uniform number, from its lower half.
_HALF_WORD = 32
_LOWER_HALF = 2**_HALF_WORD - 1

MARKS = np.dtype(
    [
        ("level", "i8"),
        ("lowest", "i8"),  # level that it has seen
        ("highest", "i8"),
        ("crossings", "i8"),  # between those two
        ("last_end", "i8"),  # whichever of them it saw last
        ("iteration", "i8"),
        ("halvings", "i8"),  # of the increment
        ("settled", "i8"),  # 1 once the increment follows 1/t
    ]
)


class Graph(NamedTuple):
    """Whole couplings, row by row. `reach` is the largest step of one flip."""

    starts: NDArray[np.uint32]
    neighbours: NDArray[np.uint32]
    couplings: NDArray[np.int32]
    fields: Integers
    levels: int
    level_up: int
    reach: int


class WalkerState(NamedTuple):
    spins: NDArray[np.int32]
    steps: NDArray[np.int32]  # what flipping each spin would add to the level
    tally: Integers  # spins by their step, from -reach
    log_weights: Floats
    flips: Integers  # (level, step): Σ over time of the tally
    seen: Integers  # the number of halvings when each level was last visited, plus one
    marks: Integers  # one record of MARKS, as `marks_of` reads it
    stream: Stream


@dataclass(frozen=True, eq=False)
class Walker(Sampling[WalkerState]):
    graph: Graph
    ladder: Ladder
    known_range: list[int]  # levels that some state is known to have
    name: str
    index: int
    seed: int
    iterations: int
    target_error: float | None

    first_budget = 16

    @property
    def point(self) -> str:
        return f"walkers/{self.name}"

    @property
    def key(self) -> str:
        return f"{self.point}/{self.index}"

    @property
    def about(self) -> dict[str, Any]:
        return {
            "role": "walker",
            "model": self.name,
            "ladder": list(self.ladder),
            "known_range": self.known_range,
        }

    @property
    def length(self) -> int:
        return self.iterations

    @property
    def kept_memory(self) -> int:
        """A level has its flips, its weight and its last visit."""
        flips = 2 * self.graph.reach + 1
        return FLOAT_BYTES * (self.graph.levels * (flips + 2) + len(self.graph.starts))

    def check_at(self, number: int) -> int:
        return _FIRST_CHECK * 2**number

    def start(self) -> WalkerState:
        graph, width = self.graph, 2 * self.graph.reach + 1
        steps = np.diff(np.append(0, np.cumsum(graph.couplings))[graph.starts]) + graph.fields
        state = WalkerState(
            np.ones(len(steps), np.int32),
            steps.astype(np.int32),
            np.bincount(steps + graph.reach, minlength=width),
            np.zeros(graph.levels),
            np.zeros((graph.levels, width), np.int64),
            np.zeros(graph.levels, np.int64),
            np.zeros(1, MARKS).view(np.int64),
            stream(self.seed, without_numbers(self.key)),
        )
        _scramble(graph, state, marks_of(state.marks))
        return state

    def step(self, state: WalkerState, budget: int) -> tuple[WalkerState, Arrays]:
        state = copied(state)
        _walk(self.graph, state, marks_of(state.marks), budget)
        return state, {}


def marks_of(numbers: Integers) -> Any:
    """The same memory as an array of one record, whose fields have names."""
    return numbers.view((np.record, MARKS))


@inline
def _flip(graph: Graph, state: WalkerState, site: int) -> None:
    spins, steps, tally = state.spins, state.steps, state.tally
    spin = spins[site] = -spins[site]
    tally[np.uint64(graph.reach + steps[site])] -= 1
    tally[np.uint64(graph.reach - steps[site])] += 1
    steps[site] = -steps[site]
    for edge in range(graph.starts[site], graph.starts[site + 1]):
        other = graph.neighbours[edge]
        tally[np.uint64(graph.reach + steps[other])] -= 1
        steps[other] += 2 * graph.couplings[edge] * spin * spins[other]
        tally[np.uint64(graph.reach + steps[other])] += 1


@hot_kernel
def _scramble(graph: Graph, state: WalkerState, records: Any) -> None:
    marks, level = records[0], graph.level_up
    for site in range(len(state.spins)):
        if variates.uniform(state.stream) < 0.5:
            level += state.steps[site]
            _flip(graph, state, site)
    marks.level = marks.lowest = marks.highest = level


@inline
def _leave(state: WalkerState, level: int, stay: int) -> None:
    for step in range(len(state.tally)):
        state.flips[np.uint64(level), step] += stay * state.tally[step]


@hot_kernel
def _log_ratio(state: WalkerState, left: int, step: int) -> float:
    """A first guess at ln W of a new level less that of the one just left. Late increments could not build it up."""
    reach = len(state.tally) // 2
    forth = len(state.spins) * state.flips[left, reach + step] / state.flips[left].sum()
    return math.log(forth / state.tally[reach - step])


@inline
def note_end(marks: Any, level: int) -> None:
    """Count the crossings between the lowest and highest levels known. A new extreme starts them anew."""
    if level < marks.lowest or level > marks.highest:
        marks.lowest, marks.highest = min(level, marks.lowest), max(level, marks.highest)
        marks.crossings = 0
    elif level != marks.last_end:
        marks.crossings += 1
    marks.last_end = level


@hot_kernel
def next_increment(state: Any, marks: Any) -> float:
    """It halves whenever every known level has been seen again, until it meets levels/t, which it then follows.

    Flips that were counted under a larger one are biased, and are dropped.
    """
    known = again = 0
    for level in range(marks.lowest, marks.highest + 1):
        known += state.seen[level] > 0
        again += state.seen[level] > marks.halvings
    marks.iteration += 1
    floor = max(known, 1) / (marks.iteration * TRIALS_AN_ITERATION)
    explored = marks.halvings or floor * len(state.spins) < 1 / _FILLINGS
    if not marks.settled and explored and known and again == known:
        marks.halvings += 1
        marks.settled, marks.crossings = 0.5**marks.halvings <= floor, 0
        state.flips[:] = 0
    return floor if marks.settled else 0.5**marks.halvings


@hot_kernel
def _walk(graph: Graph, state: WalkerState, records: Any, iterations: int) -> None:
    log_weights, marks, n = state.log_weights, records[0], np.uint64(len(state.spins))
    words, level = variates.load(state.stream), marks.level
    for _ in range(iterations):
        increment, here, stay = next_increment(state, marks), log_weights[level], 0
        state.seen[level] = marks.halvings + 1
        for _ in range(TRIALS_AN_ITERATION):
            here += increment
            stay += 1
            words, word = variates.next_word(words)
            site = np.int64((word >> np.uint64(_HALF_WORD)) * n >> np.uint64(_HALF_WORD))
            step = state.steps[np.uint64(site)]
            rise = log_weights[np.uint64(level + step)] - here if step else 0.0
            if rise > 0:
                uniform = (np.int64(word & np.uint64(_LOWER_HALF)) + 0.5) * 2.0**-_HALF_WORD
                # e^rise is more than the start of its series, which settles most rejections without an exponential.
                if uniform * (1 + rise * (1 + rise / 2)) > 1 or uniform > math.exp(-rise):
                    continue
            _leave(state, level, stay)
            _flip(graph, state, int(site))
            log_weights[np.uint64(level)] = here
            level, stay = level + step, 0
            if state.seen[np.uint64(level)]:
                here = log_weights[np.uint64(level)]
            else:
                here += _log_ratio(state, level - step, step)
            state.seen[np.uint64(level)] = marks.halvings + 1
            if level <= marks.lowest or level >= marks.highest:
                note_end(marks, level)
        _leave(state, level, stay)
        log_weights[level] = here
    marks.level = level
    variates.store(state.stream, words)


def has_crossed(marks: Any, times: int) -> bool:
    """Whether the walker has crossed its whole range that often with its final schedule."""
    return bool(marks.settled and (marks.crossings >= times or marks.lowest == marks.highest))
