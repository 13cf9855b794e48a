"""The local move under a tilt of the relevance: the worms that the survey tuned, one after another.

Every chain makes those of every phase, since a move may not depend on where the chain is. A worm that was tuned for
another phase seldom comes back, and then changes nothing.
"""

import math
from typing import NamedTuple

import numpy as np

from mcrel.base.checks import Floats
from mcrel.base.jit import inline
from mcrel.base.states import Arrays
from mcrel.tilted.chain.moves.move import Move, Position, Walk
from mcrel.tilted.relevance.cells import Cells, copy_out, empty_cells, fill, most_columns
from mcrel.tilted.relevance.law import Tilts, Untilted
from mcrel.tilted.relevance.phases import Survey
from mcrel.tilted.relevance.pilot import SHARES_OF_WORMS
from mcrel.tilted.relevance.worm import Worm, wander


class _Tools(NamedTuple):
    untilted: Untilted
    cells: Cells
    tilts: Tilts
    worms: Floats  # a row for each: its fields after the tilts, and its usual steps


@inline
def _attempt(tools: _Tools, walk: Walk, at: Position, iteration: int) -> tuple[Position, int, int]:
    untilted, cells, table, spare = (
        tools.untilted,
        tools.cells,
        walk.tables[at.current],
        walk.tables[1 - at.current],
    )
    fill(cells, untilted.weights.n, table, at.size)
    offered = accepted = 0
    for theta, width, octaves, visits_a_step, usual_steps in tools.worms:
        worm = Worm(tools.tilts, theta, width, int(octaves), visits_a_step)
        steps, taken = wander(untilted, worm, cells, int(usual_steps), spare, walk.stream)
        offered, accepted = offered + steps, accepted + taken
    return Position(at.current, copy_out(cells, table), False, math.nan), offered, accepted


class Crawl(Move):
    name = "worm"
    attempt = staticmethod(_attempt)

    def __init__(self, survey: Survey) -> None:
        self._untilted, self.columns = survey.untilted, most_columns(survey.untilted.weights)
        self._tilts = survey.phases[0].worms[0].tilts
        self._worms = np.array(
            [
                (*worm[1:], share * phase.steps)
                for phase in survey.phases
                for worm, share in zip(phase.worms, SHARES_OF_WORMS, strict=True)
            ]
        )

    def tools(self, memory: Arrays) -> _Tools:
        return _Tools(self._untilted, empty_cells(self._untilted.weights), self._tilts, self._worms)
