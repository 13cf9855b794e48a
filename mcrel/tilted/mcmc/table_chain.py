"""The default sampler: the `MOVES`, made in turn on the occupancy table."""

import math
import threading
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any, ClassVar, NamedTuple

import numpy as np

from mcrel.core.checks import Floats, Integers
from mcrel.engine.states import Arrays
from mcrel.engine.threads import worker_count
from mcrel.jit import hot_kernel
from mcrel.tilted.ensembles import Ensemble
from mcrel.tilted.mcmc.moves import MOVES, NEVER, Toolbox, iterating
from mcrel.tilted.mcmc.moves.move import Move, Position, Walk
from mcrel.tilted.mcmc.observables import target_for
from mcrel.tilted.mcmc.recorder import Iterations, Recorder
from mcrel.tilted.mcmc.table import ROWS, starting_table
from mcrel.tilted.mcmc.task import Chain, ChainState

# Speed: iterations of the first step, times √n, to which their cost is roughly proportional.
_FIRST_WORK = 3 * 10**5
_iterate_with_moves = iterating(MOVES)


class TableSample(NamedTuple):
    table: Integers
    importance: Floats  # one number: the log importance weight, as in `Position`
    memory: Arrays  # of all the moves


@hot_kernel
def _iterate(toolbox: Toolbox, walk: Walk, at: Position, iterations: Iterations) -> Position:
    return _iterate_with_moves(toolbox, walk, at, iterations)


class SetUp:
    """The target and the moves of one point. They are made once, by whichever of its chains gets there first."""

    move_types: ClassVar[tuple[type[Move], ...]] = MOVES
    iterate = staticmethod(_iterate)

    def __init__(self, ensemble: Ensemble, beta: float, relevance_tilt: float) -> None:
        self.ensemble, self.beta, self.relevance_tilt = ensemble, beta, relevance_tilt
        self.target = target_for(ensemble, beta, relevance_tilt)
        self._lock = threading.Lock()
        self._moves: list[Move] | None = None

    def _make_moves(self) -> list[Move]:
        return [move(self) for move in self.move_types]

    def moves(self) -> list[Move]:
        with self._lock:
            if self._moves is None:
                self._moves = self._make_moves()
            return self._moves


@lru_cache(maxsize=worker_count(None) + 1)
def set_up(kind: type[SetUp], ensemble: Ensemble, beta: float, relevance_tilt: float) -> SetUp:
    return kind(ensemble, beta, relevance_tilt)


_set_up_lookup = threading.Lock()


@dataclass(frozen=True)
class TableChain(Chain):
    version = 5
    default_warmup = 200
    set_up_type: ClassVar[Any] = SetUp
    moves: ClassVar[list[str]] = [move.name for move in MOVES]

    @property
    def first_budget(self) -> int:  # type: ignore[override]
        return max(int(_FIRST_WORK / math.sqrt(self.ensemble.n)), 1)

    def _first_sample(self) -> TableSample:
        moves = self.set_up_type.move_types
        memory = {name: array for move in moves for name, array in move.blank_memory().items()}
        return TableSample(starting_table(self.ensemble, self.index), np.full(1, np.nan), memory)

    def prepare(self) -> None:
        self._set_up().moves()

    def _set_up(self) -> SetUp:
        with _set_up_lookup:
            return set_up(self.set_up_type, self.ensemble, self.beta, self.relevance_tilt or 0.0)

    def _advance(self, state: ChainState, iterations: Iterations, recorder: Recorder) -> TableSample:
        point = self._set_up()
        moves = point.moves()
        alone = [move for move in moves if move.runs_alone]
        every = [move.every if move in (alone or moves) else NEVER for move in moves]
        return advance_table(point, every, state, iterations, recorder)


def advance_table(
    point: SetUp,
    every: list[int],
    state: ChainState,
    iterations: Iterations,
    recorder: Recorder,
) -> TableSample:
    """Make each move of the point once in `every` so many iterations."""
    table, log_importance, memory = state.sample
    size, moves = table.shape[1], point.moves()
    tables = np.empty((2, ROWS, max(size, *(move.columns for move in moves))), np.int64)
    tables[0, :, :size] = table
    tools = [move.tools(memory) for move in moves]
    compiled = tuple(own if move.is_compiled else () for move, own in zip(moves, tools, strict=True))
    toolbox = Toolbox(compiled, np.array(every), *state.offers)
    walk = Walk(point.target, tables, state.stream, recorder, iterations.warmup)
    at = Position(0, size, False, log_importance.item())

    # The compiled loop pauses wherever a move in Python is due. The end of warm-up is such a time for each.
    due = {
        place: range(
            iterations.first + (iterations.warmup - iterations.first) % period, iterations.stop, period
        )
        for place, period in enumerate(every)
        if period != NEVER and not moves[place].is_compiled
    }
    for first, stop in pairwise(sorted({iterations.first, iterations.stop}.union(*due.values()))):
        for place in (place for place, times in due.items() if first in times):
            at, offered, accepted = type(moves[place]).attempt(tools[place], walk, at, first)
            if first >= iterations.warmup:
                toolbox.offered[place] += offered
                toolbox.accepted[place] += accepted
        at = point.iterate(toolbox, walk, at, iterations._replace(first=first, stop=stop))
    return TableSample(tables[at.current, :, : at.size].copy(), np.array([at.log_importance]), memory)
