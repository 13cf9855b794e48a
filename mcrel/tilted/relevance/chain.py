"""The sampler for a tilt of the relevance, under which an independence proposal alone is almost never accepted."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from mcrel.core.checks import Integers
from mcrel.core.streams import Stream
from mcrel.engine.tasks import FLOAT_BYTES
from mcrel.jit import hot_kernel
from mcrel.partitions.knapsack import most_relevant
from mcrel.tilted.mcmc.moves import Toolbox, iterating
from mcrel.tilted.mcmc.moves.move import Move, Position, Walk
from mcrel.tilted.mcmc.moves.transfer import Transfer
from mcrel.tilted.mcmc.observables import observe
from mcrel.tilted.mcmc.recorder import Iterations, Recorder, record
from mcrel.tilted.mcmc.table import ROWS, table_of_profile
from mcrel.tilted.mcmc.table_chain import SetUp, TableChain, TableSample
from mcrel.tilted.mcmc.task import ChainState
from mcrel.tilted.relevance.annealing import Annealer
from mcrel.tilted.relevance.cells import most_columns
from mcrel.tilted.relevance.exact_draws import MOST_CELLS, Stages, draw_table, stages_of
from mcrel.tilted.relevance.phases import adaptation_for, phases_at
from mcrel.tilted.relevance.plane import AFFORDABLE, is_within, log_z_offset
from mcrel.tilted.relevance.reweighting import reweighted
from mcrel.tilted.relevance.table_weight import tilts_of
from mcrel.tilted.relevance.tempered_transition import TemperedTransition, tempered_transition
from mcrel.tilted.relevance.worm_update import WormUpdate

# Checkpoints count their offers in this order, so a new one goes last.
RELEVANCE_MOVES: tuple[type[Move], ...] = (WormUpdate, Transfer, TemperedTransition)
_LUMPY = 0.75  # correctness: the errors are widened if at most this share of a trial's draws differ
_DIGITS = 10  # to which two draws are compared
_CELLS_A_SQUARE = 4  # over all counts, and for each n², at the dearest points
_STEPS_OF_START = 50  # speed: of a chain's first forward run, in iterations' worth
_iterate_with_relevance_moves = iterating(RELEVANCE_MOVES)


@hot_kernel
def _iterate(toolbox: Toolbox, walk: Walk, at: Position, iterations: Iterations) -> Position:
    return _iterate_with_relevance_moves(toolbox, walk, at, iterations)


@hot_kernel
def _draw_exactly(stages: Stages, walk: Walk) -> None:
    """Independent draws need neither warm-up nor thinning, so only those that are kept are made."""
    table, spare, recorder = walk.tables[0], walk.tables[1], walk.recorder
    for draw in range(recorder.draws.shape[1]):
        size = draw_table(stages, table, walk.stream)
        observe(table, size, recorder.gauge, recorder.here)
        record(walk.target, table, size, spare, walk.stream, recorder, recorder.draws_before + draw + 1)


class RelevanceSetUp(SetUp):
    """It has the `stages` of exact draws if it can, and otherwise the `phases` for the worm."""

    move_types = RELEVANCE_MOVES
    iterate = staticmethod(_iterate)
    stages: Stages | None = None

    def _make_moves(self) -> list[Move]:
        self.evidence: dict[str, Any]
        if solved := stages_of(self.ensemble, self.beta, self.relevance_tilt):
            self.stages, sums = solved
            _, log_z, _, variance = sums["curve"][0]
            self.evidence = {"exact_log_z": log_z, "least_variance": (variance, sums["relevance"][1])}
            return []
        tilts = tilts_of(self.beta, self.relevance_tilt)
        adaptation = adaptation_for(self.ensemble, tilts)
        self.untilted = adaptation.untilted
        self.references = adaptation.references
        self.phases = phases_at(adaptation, tilts)
        second, trial = reweighted(adaptation, tilts), self.phases.tuning.trial[:, 0]
        self.evidence = {
            "log_z_offset": log_z_offset(self.ensemble, tilts.concentration),
            "least_log_z": second.least_log_z,
            "are_weighed": self.phases.are_weighed,
            "reweighted": (second.means, second.errors),
            "least_error": np.nan_to_num(second.errors, posinf=0) * (self.relevance_tilt < 0)
            + self.phases.left_out * math.log(self.ensemble.n),
            "is_lumpy": len(np.unique(trial.round(_DIGITS))) <= _LUMPY * len(trial),
        }
        return super()._make_moves()


@dataclass(frozen=True)
class RelevanceChain(TableChain):
    version = 6
    first_budget = 1
    set_up_type = RelevanceSetUp
    moves: ClassVar[list[str]] = [move.name for move in RELEVANCE_MOVES]

    @property
    def sort(self) -> str:
        return "chain with λ"

    @property
    def memory(self) -> int:
        """The cells of exact draws have two numbers each, and are copied once."""
        cells = min(MOST_CELLS, _CELLS_A_SQUARE * self.ensemble.n**2) * is_within(self.ensemble, AFFORDABLE)
        return super().memory + 4 * FLOAT_BYTES * cells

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
            _draw_exactly(point.stages, walk)
            return sample
        if iterations.first == 0:
            state = state._replace(sample=sample._replace(table=self._first_table(point, state.stream)))
        return super()._advance(state, iterations, recorder)

    def _first_table(self, point: RelevanceSetUp, words: Stream) -> Integers:
        """The chains start in the phases in turn, each from a forward run of its own.

        Among few heavy profiles, all forward runs can freeze in the same wrong one. So the turn then includes a start
        from the other side, where the tilts are infinite.
        """
        phases, annealer = point.phases, Annealer(point.untilted, point.references)
        ground = _ground_state(point) if point.evidence["is_lumpy"] else None
        turn = self.index % (len(phases.schedules) + (ground is not None))
        if ground is not None and turn == len(phases.schedules):
            # If it has no weight to speak of, this leaves it at once, where the worm could take long.
            moved = tempered_transition(annealer, phases, ground, words, None)
            return ground if moved is None else moved
        schedule = phases.schedules[turn]
        pace = max(
            math.ceil(_STEPS_OF_START * phases.tuning.steps * schedule.pace / schedule.steps), schedule.pace
        )
        annealer.draw_behind(schedule, words)
        annealer.anneal_fully(schedule._replace(pace=pace), words)
        return annealer.table


def _ground_state(point: SetUp) -> Integers | None:
    """The table with the largest β H[s] + λ H[k]. None if that is collapsed, or needs more states than there are."""
    ensemble, beta, relevance_tilt = point.ensemble, point.beta, point.relevance_tilt
    if relevance_tilt < 0 or beta + relevance_tilt <= 0:
        return None
    profile = most_relevant(ensemble.n, beta / relevance_tilt)
    return table_of_profile(ensemble, profile) if profile.n_observed <= ensemble.n_states else None
