"""The sampler for a tilt of the relevance, under which a jump alone is almost never accepted."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np

from mcrel.core.checks import Integers
from mcrel.core.streams import Stream
from mcrel.engine.tasks import FLOAT_BYTES
from mcrel.jit import hot_kernel
from mcrel.tilted.mcmc.evidence import blank_evidence
from mcrel.tilted.mcmc.moves import Toolbox, excursion, iterating
from mcrel.tilted.mcmc.moves.crawl import Crawl
from mcrel.tilted.mcmc.moves.move import Move, Position, Walk
from mcrel.tilted.mcmc.moves.transfer import Transfer
from mcrel.tilted.mcmc.observables import observe
from mcrel.tilted.mcmc.recorder import Iterations, Recorder, kept_as, record
from mcrel.tilted.mcmc.table import ROWS
from mcrel.tilted.mcmc.table_chain import SetUp, TableChain, TableSample
from mcrel.tilted.mcmc.task import ChainState
from mcrel.tilted.relevance.annealing import Annealer
from mcrel.tilted.relevance.cells import most_columns
from mcrel.tilted.relevance.exact_draws import MOST_CELLS, Stages, draw_table, stages_of
from mcrel.tilted.relevance.law import tilts_of
from mcrel.tilted.relevance.phases import Phases, phases_at, pilot_for
from mcrel.tilted.relevance.reweighting import reweighted
from mcrel.tilted.solver.plane import AFFORDABLE, is_within, log_z_offset

RELEVANCE_MOVES: tuple[type[Move], ...] = (Crawl, Transfer)
_LUMPY = 0.75  # correctness: the errors are widened if at most this share of a trial's draws differ
_DIGITS = 10  # to which two draws are compared
_CELLS_A_SQUARE = 4  # over all counts, and for each n², at the dearest points
_STEPS_OF_START = 50  # speed: of a chain's first ascent, in iterations' worth
_iterate_with_relevance_moves = iterating(RELEVANCE_MOVES)


@hot_kernel
def _iterate(toolbox: Toolbox, walk: Walk, at: Position, iterations: Iterations) -> Position:
    return _iterate_with_relevance_moves(toolbox, walk, at, iterations)


@hot_kernel
def _draw_exactly(stages: Stages, walk: Walk, iterations: Iterations) -> None:
    table, spare, recorder = walk.tables[0], walk.tables[1], walk.recorder
    for iteration in range(iterations.first, iterations.stop):
        number = kept_as(iterations, iteration)
        if number:
            size = draw_table(stages, table, walk.stream)
            observe(table, size, recorder.gauge, recorder.here)
            record(walk.target, table, size, spare, walk.stream, recorder, number)


class RelevanceSetUp(SetUp):
    """It has the `stages` of exact draws if it can, and otherwise the `phases` for the worm."""

    iterate = staticmethod(_iterate)
    stages: Stages | None = None

    def _make_moves(self) -> list[Move]:
        transfer = Transfer(self.target.weights)
        self.evidence: dict[str, Any]
        if solved := stages_of(self.ensemble, self.beta, self.relevance_tilt):
            self.stages, sums = solved
            _, log_z, _, variance = sums["curve"][0]
            self.evidence = {"exact_log_z": log_z, "least_variance": (variance, sums["relevance"][1])}
            return [transfer]
        tilts = tilts_of(self.beta, self.relevance_tilt)
        pilot = pilot_for(self.ensemble, tilts)
        self.untilted, self.anchors, self.phases = pilot.untilted, pilot.anchors, phases_at(pilot, tilts)
        second, trial = reweighted(pilot, tilts), self.phases.tuning.trial[:, 0]
        self.evidence = {
            "log_z_offset": log_z_offset(self.ensemble, tilts.concentration),
            "least_log_z": second.least_log_z,
            "are_weighed": self.phases.are_weighed,
            "reweighted": (second.means, second.errors),
            "least_error": np.nan_to_num(second.errors, posinf=0) * (self.relevance_tilt < 0)
            + self.phases.left_out * math.log(self.ensemble.n),
            "is_lumpy": len(np.unique(trial.round(_DIGITS))) <= _LUMPY * len(trial),
        }
        return [Crawl(pilot.untilted, self.phases.tuning), transfer]


@dataclass(frozen=True)
class RelevanceChain(TableChain):
    version = 5
    first_budget = 1
    set_up_type = RelevanceSetUp
    moves: ClassVar[list[str]] = [*(move.name for move in RELEVANCE_MOVES), excursion.NAME]

    @property
    def sort(self) -> str:
        return "chain with λ"

    @property
    def memory(self) -> int:
        """The cells of exact draws have two numbers each, and are copied once."""
        cells = min(MOST_CELLS, _CELLS_A_SQUARE * self.ensemble.n**2) * is_within(self.ensemble, AFFORDABLE)
        return super().memory + 4 * FLOAT_BYTES * cells

    def _first_sample(self) -> TableSample:
        return super()._first_sample()._replace(memory=blank_evidence())

    def _advance(self, state: ChainState, iterations: Iterations, recorder: Recorder) -> TableSample:
        self.prepare()
        point, sample = self._set_up(), state.sample
        assert isinstance(point, RelevanceSetUp)
        # This is not done in `start`, which every restored checkpoint calls.
        for name, value in point.evidence.items() if iterations.first == 0 else ():
            sample.memory[name][...] = value
        if point.stages:
            tables = np.empty((2, ROWS, most_columns(point.target.weights)), np.int64)
            walk = Walk(point.target, tables, state.stream, recorder, iterations.warmup)
            _draw_exactly(point.stages, walk, iterations)
            return sample
        annealer, every = Annealer(point.untilted, point.anchors), point.phases.excursion_every
        if iterations.first == 0:
            sample = sample._replace(table=self._first_table(annealer, point.phases, state.stream))
        due = range(iterations.first + (iterations.warmup - iterations.first) % every, iterations.stop, every)
        for first, stop in pairwise(sorted({iterations.first, *due, iterations.stop})):
            if first in due:
                is_kept = first >= iterations.warmup
                kept = (recorder, sample.memory) if is_kept else None
                table = excursion.excursion(annealer, point.phases, sample.table, state.stream, kept)
                sample = sample if table is None else sample._replace(table=table)
                state.offers.offered[-1] += is_kept
                state.offers.accepted[-1] += is_kept and table is not None
            part = iterations._replace(first=first, stop=stop)
            sample = super()._advance(state._replace(sample=sample), part, recorder)
        return sample

    def _first_table(self, annealer: Annealer, phases: Phases, words: Stream) -> Integers:
        """The chains start in the phases in turn, each from an ascent of its own."""
        path = phases.paths[self.index % len(phases.paths)]
        pace = max(math.ceil(_STEPS_OF_START * phases.tuning.steps * path.pace / path.steps), path.pace)
        annealer.draw_behind(path, words)
        annealer.climb(path._replace(pace=pace), words)
        return annealer.table
