"""The default sampler: the `MOVES`, made in turn on the occupancy table."""

import threading
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar, NamedTuple

import numpy as np

from mcrel.base.checks import Floats, Integers
from mcrel.base.jit import hot_kernel
from mcrel.base.states import Arrays
from mcrel.base.threads import worker_count
from mcrel.tilted.chain.moves import MOVES, NEVER, Toolbox, make_moves
from mcrel.tilted.chain.moves.move import Move, Position, Walk, observed
from mcrel.tilted.chain.recorder import Iterations, Recorder, kept_as, record
from mcrel.tilted.chain.table import ROWS, starting_table
from mcrel.tilted.chain.target import Target, target_for
from mcrel.tilted.chain.task import Chain, ChainState
from mcrel.tilted.ensembles import Ensemble
from mcrel.tilted.weights import weights_of


class TableSample(NamedTuple):
    table: Integers
    importance: Floats  # one number, as in `Position`
    memory: Arrays  # of all the moves


class _SetUp:
    """The target and the moves of one point. They are made once, by whichever of its chains gets there first."""

    def __init__(self, ensemble: Ensemble, beta: float) -> None:
        self.target = target_for(weights_of(ensemble, beta), {})
        self._lock = threading.Lock()
        self._moves: list[Move] = []

    def moves(self) -> list[Move]:
        with self._lock:
            self._moves = self._moves or [move(self.target.weights) for move in MOVES]
            return self._moves


set_up = lru_cache(maxsize=worker_count(None) + 1)(_SetUp)
_set_up_lookup = threading.Lock()


@dataclass(frozen=True)
class TableChain(Chain):
    first_budget = 16
    default_warmup = 200
    moves: ClassVar[list[str]] = [move.name for move in MOVES]

    def _first_sample(self) -> TableSample:
        memory = {name: array for move in MOVES for name, array in move.blank_memory().items()}
        return TableSample(starting_table(self.ensemble, self.index), np.full(1, np.nan), memory)

    def prepare(self) -> None:
        self._set_up().moves()

    def _set_up(self) -> _SetUp:
        with _set_up_lookup:
            return set_up(self.ensemble, self.beta)

    def _advance(self, state: ChainState, iterations: Iterations, recorder: Recorder) -> TableSample:
        point = self._set_up()
        moves = point.moves()
        alone = [move for move in moves if move.runs_alone]
        every = [move.every if move in (alone or moves) else NEVER for move in moves]
        return advance_table(point.target, moves, every, state, iterations, recorder)


def advance_table(
    target: Target,
    moves: list[Move],
    every: list[int],
    state: ChainState,
    iterations: Iterations,
    recorder: Recorder,
) -> TableSample:
    table, importance, memory = state.sample
    size = table.shape[1]
    tables = np.empty((2, ROWS, max(size, *(move.columns for move in moves))), np.int64)
    tables[0, :, :size] = table
    toolbox = Toolbox(tuple(move.tools(memory) for move in moves), np.array(every), *state.offers)
    walk = Walk(target, tables, state.stream, recorder, iterations.warmup)
    at = _iterate(toolbox, walk, Position(0, size, False, importance.item()), iterations)
    return TableSample(tables[at.current, :, : at.size].copy(), np.array([at.importance]), memory)


@hot_kernel
def _iterate(toolbox: Toolbox, walk: Walk, at: Position, iterations: Iterations) -> Position:
    for iteration in range(iterations.first, iterations.stop):
        at = make_moves((toolbox, walk, iteration), at)
        number = kept_as(iterations, iteration)
        if number:
            at = observed(walk, at)
            table, spare = walk.tables[at.current], walk.tables[1 - at.current]
            record(walk.target.weights, table, at.size, spare, walk.stream, walk.recorder, number)
    return at
