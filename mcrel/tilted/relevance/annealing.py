"""Annealed importance sampling (Neal 2001), from a reference distribution at λ = 0 to the target.

At the reference, whole tables can be proposed. A forward run goes from there to the target, and a reverse run back.
The mean of the importance weight times exp(work) over forward runs is the target's Z, at any pace.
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
from mcrel.tilted.mcmc.proposal.drawing import ProposalMemory, log_importance_weight, propose, room_for
from mcrel.tilted.mcmc.proposal.mixture import Mixture
from mcrel.tilted.mcmc.table import COUNT, ROWS
from mcrel.tilted.relevance.cells import HashedTable, empty_cells, fill, most_columns, table_of
from mcrel.tilted.relevance.table_weight import Tilts, Untilted, entropies_of, log_table_weight, sums_of
from mcrel.tilted.relevance.worm import Wall, Worm, wander
from mcrel.tilted.weights import Weights

CONCENTRATION, CROWDING, THETA, WIDTH, OCTAVES, VISITS, STEPS = range(7)
_MOST_DRAWS = 200  # for one that is behind a wall
_STEPS_AT_ONCE = 10**6  # it bears only on how soon a forward run can be given up


class Reference(NamedTuple):
    weights: Weights
    mixture: Mixture  # without bundles, so that any table has a density
    tries: int  # proposals, of which one is kept by its importance weight

    @property
    def beta(self) -> float:
        return self.weights.power - self.weights.tilt


class AnnealingSchedule(NamedTuple):
    reference: Reference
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
    """One table, and the memory to carry it along schedules."""

    def __init__(self, untilted: Untilted, references: list[Reference]) -> None:
        self.untilted, self.n, self.cells = untilted, untilted.weights.n, empty_cells(untilted.weights)
        columns = max(
            [most_columns(untilted.weights), *(reference.mixture.capacity for reference in references)]
        )
        self.scratch, self._room = np.empty((ROWS, columns), np.int64), room_for(None)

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

    def draw_at(self, reference: Reference, stream: Stream) -> float:
        """Take a new table, and give its log importance weight. That is -inf if no try had n points."""
        return self._try(reference, reference.tries, -math.inf, stream)

    def draw_surely(self, reference: Reference, stream: Stream) -> float:
        while (log_importance := self.draw_at(reference, stream)) == -math.inf:
            stop_if_abandoned()
        return log_importance

    def draw_behind(self, schedule: AnnealingSchedule, stream: Stream) -> float:
        """Draw at its reference until the table is on the right side of its wall. Gives -inf if none is."""
        for draws in range(1, _MOST_DRAWS):
            log_importance = self.draw_surely(schedule.reference, stream)
            if (self.largest > schedule.wall.largest) == schedule.wall.is_floor:
                return log_importance - math.log(draws)
        return -math.inf

    def proposals(self, reference: Reference, tries: int, stream: Stream) -> Floats:
        """A row for each try that had n points: its log importance weight, S and C."""
        rows = np.empty((tries, 3))
        _propose_rows(
            reference.weights, reference.mixture, rows, self.cells, (self.scratch, self._room), stream
        )
        return rows[rows[:, 0] > -math.inf]

    def run_in_reverse(self, schedule: AnnealingSchedule, stream: Stream) -> float:
        """The log weight of a forward run that could have made the table, which is lost."""
        work, reference = self.anneal_fully(schedule, stream, in_reverse=True), schedule.reference
        table = self.table
        own = log_importance_weight(
            reference.weights, reference.mixture, table, table.shape[1], self._room.allotment, math.nan
        )
        return work + (own if own == math.inf else self._try(reference, reference.tries - 1, own, stream))

    def anneal(self, schedule: AnnealingSchedule, first: int, last: int, stream: Stream) -> float:
        """Carry the table from one stage to another. Gives the work of the forward run between them."""
        return _anneal(
            self.untilted,
            schedule.knots,
            schedule.pace,
            schedule.wall,
            (first, last),
            self.cells,
            self.scratch,
            stream,
        )

    def anneal_fully(self, schedule: AnnealingSchedule, stream: Stream, *, in_reverse: bool = False) -> float:
        """`anneal` along the whole schedule."""
        work = 0.0
        stops = [*range(0, schedule.stages, schedule.stages_at_once), schedule.stages]
        for first, last in pairwise(stops[::-1] if in_reverse else stops):
            stop_if_abandoned()
            work += self.anneal(schedule, first, last, stream)
        return work

    def _try(self, reference: Reference, tries: int, log_total: float, stream: Stream) -> float:
        scratch = self.scratch, self._room
        return _pick(
            reference.weights, reference.mixture, tries, log_total, self.cells, scratch, stream
        ) - math.log(reference.tries)


@hot_kernel
def _pick(
    weights: Weights,
    mixture: Mixture,
    tries: int,
    log_total: float,
    cells: HashedTable,
    scratch: tuple[Integers, ProposalMemory],
    stream: Stream,
) -> float:
    """Add the importance weight of each try to the total. It replaces the table in the cells by its share of that."""
    table, room = scratch
    for _ in range(tries):
        size, log_importance = propose(weights, mixture, table, room, stream)
        if size:
            log_total = log_add(log_total, log_importance)
            if variates.uniform(stream) < math.exp(log_importance - log_total):
                fill(cells, weights.n, table, size)
    return log_total


@hot_kernel
def _propose_rows(
    weights: Weights,
    mixture: Mixture,
    rows: Floats,
    cells: HashedTable,
    scratch: tuple[Integers, ProposalMemory],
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
def _work(below: Tilts, above: Tilts, cells: HashedTable) -> float:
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
    cells: HashedTable,
    scratch: Integers,
    stream: Stream,
) -> float:
    """A forward run reweights the table and then moves it. A reverse run does the same in the reverse order."""
    (first, last), work = stages, 0.0
    is_forward = first < last
    for turn in range(abs(last - first)):
        upper = first + 1 + turn if is_forward else first - turn
        worm, below = worm_at(knots, pace, upper, wall), worm_at(knots, pace, upper - 1, wall).tilts
        if is_forward:
            work += _work(below, worm.tilts, cells)
        wander(untilted, worm, cells, int(_at_stage(knots, pace, upper, STEPS)), scratch, stream)
        if not is_forward:
            work += _work(below, worm.tilts, cells)
    return work
