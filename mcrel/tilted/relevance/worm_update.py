"""The worm update, which is the local move at λ ≠ 0: the worms that the adaptation tuned, one after another.

Every chain makes those of every phase, since a move may not depend on where the chain is.
"""

import math
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np

from mcrel.core.checks import Floats
from mcrel.engine.states import Arrays
from mcrel.jit import inline
from mcrel.tilted.mcmc.moves.move import Move, Position, Walk
from mcrel.tilted.relevance.adaptation import SHARES_OF_WORMS, Tuning
from mcrel.tilted.relevance.cells import HashedTable, copy_out, empty_cells, fill, most_columns
from mcrel.tilted.relevance.table_weight import Tilts, Untilted
from mcrel.tilted.relevance.worm import Wall, Worm, wander


class _WormTools(NamedTuple):
    untilted: Untilted
    cells: HashedTable
    tilts: Tilts
    worms: Floats  # a row for each: its fields after the tilts, and its usual steps


@inline
def _attempt(tools: _WormTools, walk: Walk, at: Position, iteration: int) -> tuple[Position, int, int]:
    untilted, cells = tools.untilted, tools.cells
    table, spare = walk.tables[at.current], walk.tables[1 - at.current]
    fill(cells, untilted.weights.n, table, at.size)
    offered = accepted = 0
    for theta, width, octaves, visits_a_step, largest, is_floor, usual_steps in tools.worms:
        worm = Worm(tools.tilts, theta, width, int(octaves), visits_a_step, Wall(int(largest), is_floor > 0))
        steps, taken = wander(untilted, worm, cells, int(usual_steps), spare, walk.stream)
        offered, accepted = offered + steps, accepted + taken
    return Position(at.current, copy_out(cells, table), False, math.nan), offered, accepted


class WormUpdate(Move):
    name = "worm"
    attempt = staticmethod(_attempt)

    def __init__(self, point: Any) -> None:
        tuning: Tuning = point.phases.tuning
        self.columns = most_columns(point.target.weights)
        self._untilted = point.untilted
        self._tilts = tuning.worms[0].tilts
        shared = zip(tuning.worms, cycle(SHARES_OF_WORMS))
        self._worms = np.array([(*worm[1:-1], *worm.wall, share * tuning.steps) for worm, share in shared])

    def tools(self, memory: Arrays) -> _WormTools:
        return _WormTools(self._untilted, empty_cells(self._untilted.weights), self._tilts, self._worms)
