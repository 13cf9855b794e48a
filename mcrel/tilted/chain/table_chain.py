"""The default sampler: the `MOVES`, made in turn on the occupancy table."""

import math
import threading
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple

import numpy as np

from mcrel.base import ahead
from mcrel.base.checks import Floats, Integers
from mcrel.base.jit import hot_kernel
from mcrel.base.states import Arrays
from mcrel.base.streams import stream
from mcrel.base.threads import worker_count, workers_of_own_pool
from mcrel.tilted.chain.moves import MOVES, NEVER, Toolbox, iterating
from mcrel.tilted.chain.moves.move import Move, Position, Walk
from mcrel.tilted.chain.occupancy import empty_occupancy
from mcrel.tilted.chain.recorder import Iterations, Recorder, recorder_for
from mcrel.tilted.chain.table import ROWS, starting_table
from mcrel.tilted.chain.target import target_for
from mcrel.tilted.chain.task import Chain, ChainState
from mcrel.tilted.chain.unseen import empty_unseen
from mcrel.tilted.ensembles import NML, Ensemble

# Speed: iterations of the first step, times √n, to which their cost is roughly proportional.
_FIRST_WORK = 10**5
_iterate_with_moves = iterating(MOVES)


class TableSample(NamedTuple):
    table: Integers
    importance: Floats  # one number, as in `Position`
    memory: Arrays  # of all the moves


@hot_kernel
def _iterate(toolbox: Toolbox, walk: Walk, at: Position, iterations: Iterations) -> Position:
    return _iterate_with_moves(toolbox, walk, at, iterations)


def _rehearse() -> None:
    """Make no iteration of a chain with blank tools, which compiles its loop and nothing of its set-up."""
    ensemble, iterations = NML(2, 2), Iterations(first=0, stop=0, warmup=0, thin=1)
    target, by_move = target_for(ensemble, 0.0, 0.0), np.zeros(len(MOVES), np.int64)
    toolbox = Toolbox(tuple(move.blank_tools(target.weights) for move in MOVES), by_move, by_move, by_move)
    recorder = recorder_for(ensemble.n, iterations, empty_occupancy(ensemble.n), empty_unseen(ensemble.n))
    walk = Walk(target, np.zeros((2, ROWS, 0), np.int64), stream(0, "rehearsal"), recorder, iterations.warmup)
    _iterate(toolbox, walk, Position(0, 0, False, math.nan), iterations)


CHAIN_LOOP = ahead.Rehearsal(_iterate, _rehearse)


class SetUp:
    """The target and the moves of one point. They are made once, by whichever of its chains gets there first."""

    iterate = staticmethod(_iterate)

    def __init__(self, ensemble: Ensemble, beta: float, relevance_tilt: float) -> None:
        self.ensemble, self.beta, self.relevance_tilt = ensemble, beta, relevance_tilt
        self.target = target_for(ensemble, beta, relevance_tilt)
        self._lock = threading.Lock()
        self._moves: list[Move] = []

    def _make_moves(self) -> list[Move]:
        ahead.compile_ahead([CHAIN_LOOP], workers_of_own_pool())
        moves = [move(self.target.weights) for move in MOVES]
        ahead.wait_for(CHAIN_LOOP)
        return moves

    def moves(self) -> list[Move]:
        with self._lock:
            self._moves = self._moves or self._make_moves()
            return self._moves


@lru_cache(maxsize=worker_count(None) + 1)
def set_up(kind: type[SetUp], ensemble: Ensemble, beta: float, relevance_tilt: float) -> SetUp:
    return kind(ensemble, beta, relevance_tilt)


_set_up_lookup = threading.Lock()


@dataclass(frozen=True)
class TableChain(Chain):
    default_warmup = 200
    set_up_type: ClassVar[Any] = SetUp
    moves: ClassVar[list[str]] = [move.name for move in MOVES]

    @property
    def first_budget(self) -> int:  # type: ignore[override]
        return max(int(_FIRST_WORK / math.sqrt(self.ensemble.n)), 1)

    def _first_sample(self) -> TableSample:
        memory = {name: array for move in MOVES for name, array in move.blank_memory().items()}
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
    table, importance, memory = state.sample
    size, moves = table.shape[1], point.moves()
    tables = np.empty((2, ROWS, max(size, *(move.columns for move in moves))), np.int64)
    tables[0, :, :size] = table
    toolbox = Toolbox(tuple(move.tools(memory) for move in moves), np.array(every), *state.offers)
    walk = Walk(point.target, tables, state.stream, recorder, iterations.warmup)
    at = point.iterate(toolbox, walk, Position(0, size, False, importance.item()), iterations)
    return TableSample(tables[at.current, :, : at.size].copy(), np.array([at.importance]), memory)
