"""Annealed importance sampling (Neal 2001), from an anchor at λ = 0, where whole tables can be proposed, to the target.

The mean of exp(log importance + work) over such ascents is the target's Z, at any pace.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mcrel.core.checks import Floats, Integers
from mcrel.core.streams import Stream
from mcrel.engine.threads import stop_if_abandoned
from mcrel.jit import hot_kernel, inline, variates
from mcrel.jit.entropy import log_add
from mcrel.tilted.mcmc.proposal.bundles import NO_BUNDLES, Room, room_for
from mcrel.tilted.mcmc.proposal.drawing import log_importance, propose
from mcrel.tilted.mcmc.proposal.mixture import Mixture
from mcrel.tilted.mcmc.table import COUNT, ROWS
from mcrel.tilted.relevance.cells import Cells, empty_cells, fill, most_columns, table_of
from mcrel.tilted.relevance.table_weight import Tilts, Untilted, entropies_of, log_table_weight, sums_of
from mcrel.tilted.relevance.worm import Wall, Worm, wander
from mcrel.tilted.weights import Weights

CONCENTRATION, CROWDING, THETA, WIDTH, OCTAVES, VISITS, STEPS = range(7)
_MOST_DRAWS = 200  # for one that is behind a wall
_STEPS_AT_ONCE = 10**6  # it bears only on how soon an ascent can be given up


class Anchor(NamedTuple):
    weights: Weights
    mixture: Mixture  # without bundles, so that any table has a density
    tries: int  # proposals, of which one is kept by its importance

    @property
    def beta(self) -> float:
        return self.weights.power - self.weights.tilt


class Path(NamedTuple):
    anchor: Anchor
    knots: Floats  # a row for each: the fields of its worm, and the usual steps of a stage
    pace: int  # stages from one knot to the next
    wall: Wall

    @property
    def stages(self) -> int:
        return (len(self.knots) - 1) * self.pace

    @property
    def target(self) -> Tilts:
        return Tilts(*self.knots[-1, :THETA].tolist())

    @property
    def steps(self) -> float:
        return float(self.knots[1:, STEPS].sum()) * self.pace

    @property
    def stages_at_once(self) -> int:
        return math.ceil(_STEPS_AT_ONCE / self.knots[:, STEPS].max())


class Annealer:
    """One table, and the memory to carry it along paths."""

    def __init__(self, untilted: Untilted, anchors: list[Anchor]) -> None:
        self.untilted, self.n, self.cells = untilted, untilted.weights.n, empty_cells(untilted.weights)
        columns = max([most_columns(untilted.weights), *(anchor.mixture.capacity for anchor in anchors)])
        self.scratch, self._room = np.empty((ROWS, columns), np.int64), room_for(NO_BUNDLES)

    @property
    def table(self) -> Integers:
        return table_of(self.cells)

    @property
    def entropies(self) -> Floats:
        return entropies_of(self.n, sums_of(self.cells))

    @property
    def largest(self) -> int:
        return int(self.table[COUNT].max())

    def log_weight(self, tilts: Tilts) -> float:
        return log_table_weight(self.untilted, tilts, self.cells)

    def put(self, table: Integers) -> None:
        fill(self.cells, self.n, table, table.shape[1])

    def draw_at(self, anchor: Anchor, stream: Stream) -> float:
        """Take a new table, and give its log importance. That is -inf if no try had n points."""
        return self._try(anchor, anchor.tries, -math.inf, stream)

    def draw_surely(self, anchor: Anchor, stream: Stream) -> float:
        while (importance := self.draw_at(anchor, stream)) == -math.inf:
            stop_if_abandoned()
        return importance

    def draw_behind(self, path: Path, stream: Stream) -> float:
        """Draw at its anchor until the table is on the right side of its wall. Gives -inf if none is."""
        for draws in range(1, _MOST_DRAWS):
            importance = self.draw_surely(path.anchor, stream)
            if (self.largest > path.wall.largest) == path.wall.is_floor:
                return importance - math.log(draws)
        return -math.inf

    def proposals(self, anchor: Anchor, tries: int, stream: Stream) -> Floats:
        """A row for each try that had n points: its log importance, S and C."""
        rows = np.empty((tries, 3))
        _propose_rows(anchor.weights, anchor.mixture, rows, self.cells, (self.scratch, self._room), stream)
        return rows[rows[:, 0] > -math.inf]

    def descend(self, path: Path, stream: Stream) -> float:
        """The log weight of an ascent that could have made the table, which is lost."""
        work, anchor = self.climb(path, stream, downwards=True), path.anchor
        table = self.table
        own = log_importance(
            anchor.weights, anchor.mixture, table, table.shape[1], self._room.dealt, math.nan
        )
        return work + (own if own == math.inf else self._try(anchor, anchor.tries - 1, own, stream))

    def anneal(self, path: Path, first: int, last: int, stream: Stream) -> float:
        """Carry the table from one stage to another. Gives the work of the ascent between them."""
        return _anneal(
            self.untilted, path.knots, path.pace, path.wall, (first, last), self.cells, self.scratch, stream
        )

    def climb(self, path: Path, stream: Stream, *, downwards: bool = False) -> float:
        """`anneal` along the whole path."""
        work, stops = (
            0.0,
            [*range(0, path.stages, path.stages_at_once), path.stages][:: -1 if downwards else 1],
        )
        for first, last in pairwise(stops):
            stop_if_abandoned()
            work += self.anneal(path, first, last, stream)
        return work

    def _try(self, anchor: Anchor, tries: int, log_total: float, stream: Stream) -> float:
        scratch = self.scratch, self._room
        return _pick(
            anchor.weights, anchor.mixture, tries, log_total, self.cells, scratch, stream
        ) - math.log(anchor.tries)


@hot_kernel
def _pick(
    weights: Weights,
    mixture: Mixture,
    tries: int,
    log_total: float,
    cells: Cells,
    scratch: tuple[Integers, Room],
    stream: Stream,
) -> float:
    """Add the importance of each try to the total. It replaces the table in the cells by its share of that."""
    table, room = scratch
    for _ in range(tries):
        size, importance = propose(weights, mixture, table, room, stream)
        if size:
            log_total = log_add(log_total, importance)
            if variates.uniform(stream) < math.exp(importance - log_total):
                fill(cells, weights.n, table, size)
    return log_total


@hot_kernel
def _propose_rows(
    weights: Weights,
    mixture: Mixture,
    rows: Floats,
    cells: Cells,
    scratch: tuple[Integers, Room],
    stream: Stream,
) -> None:
    for row in rows:
        row[0] = _pick(weights, mixture, 1, -math.inf, cells, scratch, stream)
        row[1], row[2] = sums_of(cells)


@inline
def _at_stage(knots: Floats, pace: int, stage: int, field: int) -> float:
    knot = min(stage // pace, len(knots) - 2)
    share = stage / pace - knot
    return (1 - share) * knots[knot, field] + share * knots[knot + 1, field]


@inline
def worm_at(knots: Floats, pace: int, stage: int, wall: Wall) -> Worm:
    return Worm(
        Tilts(_at_stage(knots, pace, stage, CONCENTRATION), _at_stage(knots, pace, stage, CROWDING)),
        _at_stage(knots, pace, stage, THETA),
        _at_stage(knots, pace, stage, WIDTH),
        round(_at_stage(knots, pace, stage, OCTAVES)),
        _at_stage(knots, pace, stage, VISITS),
        wall,
    )


@inline
def _work(below: Tilts, above: Tilts, cells: Cells) -> float:
    """ln of the factor by which the table's weight grows from one stage to the next."""
    concentration, crowding = sums_of(cells)
    return (below.concentration - above.concentration) * concentration + (
        below.crowding - above.crowding
    ) * crowding


@hot_kernel
def _anneal(
    untilted: Untilted,
    knots: Floats,
    pace: int,
    wall: Wall,
    stages: tuple[int, int],
    cells: Cells,
    scratch: Integers,
    stream: Stream,
) -> float:
    """An ascent reweights the table and then moves it. A descent does the same in the reverse order."""
    (first, last), work = stages, 0.0
    ascends = first < last
    for turn in range(abs(last - first)):
        upper = first + 1 + turn if ascends else first - turn
        worm, below = worm_at(knots, pace, upper, wall), worm_at(knots, pace, upper - 1, wall).tilts
        if ascends:
            work += _work(below, worm.tilts, cells)
        wander(untilted, worm, cells, int(_at_stage(knots, pace, upper, STEPS)), scratch, stream)
        if not ascends:
            work += _work(below, worm.tilts, cells)
    return work
