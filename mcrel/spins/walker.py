"""One flat-histogram walker: Wang-Landau with a 1/t schedule, counting every flip that it could make.

Energies are in steps: a level is d in E = E_up + 2d, less the lowest d conceivable.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcrel.base import variates
from mcrel.base.checks import Floats, Integers
from mcrel.base.jit import hot_kernel, inline
from mcrel.base.streams import Stream, stream
from mcrel.base.tasks import Arrays, Task, copy_state

TRIALS_AN_ITERATION = 2**14
# Places in a walker's `marks`.
LEVEL, LOWEST, HIGHEST, CROSSINGS, _LAST_END, _ITERATION, _HALVINGS, _SETTLED = range(8)


class Graph(NamedTuple):
    """Whole couplings, row by row. `reach` is the largest step of one flip."""

    starts: NDArray[np.uint32]
    neighbours: NDArray[np.uint32]
    couplings: NDArray[np.int32]
    fields: Integers
    levels: int
    level_up: int
    reach: int


class _State(NamedTuple):
    spins: NDArray[np.int32]
    steps: NDArray[np.int32]  # what flipping each spin would add to the level
    tally: Integers  # spins by their step, from -reach
    log_weights: Floats
    flips: Integers  # (level, step): Σ over time of the tally
    seen: Integers  # the number of halvings when each level was last visited, plus one
    marks: Integers
    stream: Stream


@dataclass(frozen=True, eq=False)
class Walker(Task):
    graph: Graph
    name: str
    index: int
    seed: int
    iterations: int

    first_budget = 16

    @property
    def point(self) -> str:
        return f"walkers/{self.name}"

    @property
    def key(self) -> str:
        return f"{self.point}/{self.index}"

    @property
    def length(self) -> int:
        return self.iterations

    def start(self) -> Arrays:
        graph, width = self.graph, 2 * self.graph.reach + 1
        steps = np.diff(np.append(0, np.cumsum(graph.couplings))[graph.starts]) + graph.fields
        state = _State(
            np.ones(len(steps), np.int32),
            steps.astype(np.int32),
            np.bincount(steps + graph.reach, minlength=width),
            np.zeros(graph.levels),
            np.zeros((graph.levels, width), np.int64),
            np.zeros(graph.levels, np.int64),
            np.zeros(8, np.int64),
            stream(self.seed, self.key),
        )
        _scramble(graph, state)
        return state._asdict()

    def step(self, state: Arrays, budget: int) -> tuple[Arrays, Arrays]:
        state = copy_state(state)
        _walk(self.graph, _State(**state), budget)
        return state, {}


@inline
def _flip(graph: Graph, state: _State, site: int) -> None:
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
def _scramble(graph: Graph, state: _State) -> None:
    level = graph.level_up
    for site in range(len(state.spins)):
        if variates.uniform(state.stream) < 0.5:
            level += state.steps[site]
            _flip(graph, state, site)
    state.marks[LEVEL] = state.marks[LOWEST] = state.marks[HIGHEST] = level


@inline
def _leave(state: _State, level: int, stay: int) -> None:
    for step in range(len(state.tally)):
        state.flips[np.uint64(level), step] += stay * state.tally[step]


@hot_kernel
def _log_ratio(state: _State, left: int, step: int) -> float:
    """A first guess at ln W of a new level less that of the one just left. Late increments could not build it up."""
    reach = len(state.tally) // 2
    forth = len(state.spins) * state.flips[left, reach + step] / state.flips[left].sum()
    return math.log(forth / state.tally[reach - step])


@inline
def _note_end(marks: Integers, level: int) -> None:
    """Count the crossings between the lowest and highest levels known. A new extreme starts them anew."""
    if level < marks[LOWEST] or level > marks[HIGHEST]:
        marks[LOWEST], marks[HIGHEST] = min(level, marks[LOWEST]), max(level, marks[HIGHEST])
        marks[CROSSINGS] = 0
    elif level != marks[_LAST_END]:
        marks[CROSSINGS] += 1
    marks[_LAST_END] = level


@hot_kernel
def _increment(state: _State) -> float:
    """It halves whenever every known level has been seen again, until it meets levels/t, which it then follows.

    Flips that were counted under a larger one are biased, and are dropped.
    """
    marks, known, again = state.marks, 0, 0
    for level in range(marks[LOWEST], marks[HIGHEST] + 1):
        known += state.seen[level] > 0
        again += state.seen[level] > marks[_HALVINGS]
    marks[_ITERATION] += 1
    floor = max(known, 1) / (marks[_ITERATION] * TRIALS_AN_ITERATION)
    # The first increment is kept until it could have filled the whole range of ln W many times.
    explored = marks[_HALVINGS] or floor * len(state.spins) < 1 / 30
    if not marks[_SETTLED] and explored and known and again == known:
        marks[_HALVINGS] += 1
        marks[_SETTLED], marks[CROSSINGS] = 0.5 ** marks[_HALVINGS] <= floor, 0
        state.flips[:] = 0
    return floor if marks[_SETTLED] else 0.5 ** marks[_HALVINGS]


@hot_kernel
def _walk(graph: Graph, state: _State, iterations: int) -> None:
    log_weights, marks, n = state.log_weights, state.marks, np.uint64(len(state.spins))
    words, level = variates.load(state.stream), marks[LEVEL]
    for _ in range(iterations):
        increment, here, stay = _increment(state), log_weights[level], 0
        state.seen[level] = marks[_HALVINGS] + 1
        for _ in range(TRIALS_AN_ITERATION):
            here += increment
            stay += 1
            words, word = variates.next_word(words)
            site = np.int64((word >> np.uint64(32)) * n >> np.uint64(32))
            step = state.steps[np.uint64(site)]
            rise = log_weights[np.uint64(level + step)] - here if step else 0.0
            if rise > 0:
                chance = (np.int64(word & np.uint64(2**32 - 1)) + 0.5) * 2.0**-32
                if chance * (1 + rise * (1 + rise / 2)) > 1 or chance > math.exp(-rise):
                    continue
            _leave(state, level, stay)
            _flip(graph, state, int(site))
            log_weights[np.uint64(level)] = here
            level, stay = level + step, 0
            if state.seen[np.uint64(level)]:
                here = log_weights[np.uint64(level)]
            else:
                here += _log_ratio(state, level - step, step)
            state.seen[np.uint64(level)] = marks[_HALVINGS] + 1
            if level <= marks[LOWEST] or level >= marks[HIGHEST]:
                _note_end(marks, level)
        _leave(state, level, stay)
        log_weights[level] = here
    marks[LEVEL] = level
    variates.store(state.stream, words)


def has_crossed(state: Arrays, times: int) -> bool:
    """Whether the walker has crossed its whole range that often with its final schedule."""
    marks = state["marks"]
    return bool(marks[_SETTLED] and (marks[CROSSINGS] >= times or marks[LOWEST] == marks[HIGHEST]))
