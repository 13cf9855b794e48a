"""One tail of the relevance as a task: annealing runs to the tilt λ that makes its threshold typical, and a stay there.

An annealing run's weight estimates Z(λ). The stay averages exp(-λ n H[k]) over the draws in the event, which takes the
tilt off again.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from mcrel.core.checks import Floats, Integers
from mcrel.core.errors import InputError
from mcrel.core.streams import Stream, stream
from mcrel.core.sweep import without_numbers
from mcrel.engine.states import Arrays, copied
from mcrel.engine.tasks import Check, Task
from mcrel.engine.threads import worker_count
from mcrel.jit import hot_kernel
from mcrel.jit.entropy import log_add, x_log_x
from mcrel.partitions.knapsack import MAX_SOLVED, most_relevant, relaxed_optimum
from mcrel.tilted.ensembles import MAX_BETA, Ensemble, check_size_for_relevance, set_up_memory, table_memory
from mcrel.tilted.mcmc.table import ROWS
from mcrel.tilted.relevance.adaptation import SHARES_OF_WORMS, Adaptation
from mcrel.tilted.relevance.annealing import STEPS, Annealer, AnnealingSchedule, worm_at
from mcrel.tilted.relevance.cells import HashedTable
from mcrel.tilted.relevance.plane import AFFORDABLE, is_within
from mcrel.tilted.relevance.reweighting import reweighted
from mcrel.tilted.relevance.table_weight import Untilted, entropies_of, sums_of
from mcrel.tilted.relevance.worm import Worm, wander
from mcrel.tilted.solver.curve import plane_recipe
from mcrel.tilted.solver.moments import log_untilted
from mcrel.tilted.tails.task import Effort, shortfall_of

_ROUNDING = 1e-12  # correctness: a relevance that misses the threshold by so many nats is at the threshold
# Correctness: no error is given from fewer annealing runs, and it allows for one more as heavy as the heaviest.
_LEAST_RUNS = 64
# The pace is slowed, at most so many times at once, until the log weights of so many annealing runs have this variance.
_MOST_SLOWING, _TRIAL_RUNS, _LARGEST_VARIANCE = 8, 16, 1.0
# Correctness: at λ < 0 the true means are within so many standard deviations of a trial's, and their
# spread is at most so many times its.
_ALIKE, _WIDER = 0.5, 1.3
_PLAIN_DRAWS, _LEAST_PLAIN_EVENTS = 2**16, 8  # at λ = 0, by which an event counts as not very rare
# The rest bears only on speed. These are the worm's steps in an iteration, and in what counts as a draw.
_STEPS_AN_ITERATION, _STEPS_A_DRAW = 2 * 10**5, 100
# A schedule has so many knots times √(n λ). It ends where this share of so many checks is in the event.
_KNOTS_A_ROOT, _TYPICAL_SHARE, _CHECKS, _STAGES_A_CHECK = 3, 0.35, 32, 8
_STEPS_OF_CALLS = 4000  # what starting an annealing run from Python costs


class _Tilting(NamedTuple):
    untilted: Untilted
    schedule: AnnealingSchedule
    last_worm: Worm
    is_sound: bool  # it reaches the event, and no other phase competes at its end


class AnnealingRun(NamedTuple):
    """The one under way."""

    table: Integers
    stage: Integers  # one number; the stay has as many stages again as the schedule
    log_weight: Floats  # one number
    log_stay: Floats  # one number: ln of the sum over the stay


class RelevanceTailState(NamedTuple):
    run: AnnealingRun
    pace: Integers  # one number
    trial: Floats  # the log weights that test the pace. Annealing runs count once there are enough of these
    ascents: Integers  # one number: the annealing runs that count
    log_sums: Floats  # ln of Σ x, Σ x² and the largest x, over their estimates x of the probability
    draws: Integers  # one number
    stream: Stream
    worked: Integers  # one number: the iterations so far


def check_relevance(ensemble: Ensemble, threshold: float) -> None:
    check_size_for_relevance(ensemble)
    n = ensemble.n
    frontier = most_relevant(n, 0).relevance if n <= MAX_SOLVED else relaxed_optimum(n, 0)[1]
    highest = min(frontier, math.log(ensemble.n_states))
    if not -_ROUNDING <= threshold <= highest + _ROUNDING:
        raise InputError(f"relevance = {threshold!r} is outside the possible range, 0 to {highest:.15g} nats")


@dataclass(frozen=True)
class RelevanceTail(Task[RelevanceTailState]):
    ensemble: Ensemble
    side: str
    threshold: float
    name: str
    seed: int
    effort: Effort

    version = 4

    @property
    def key(self) -> str:
        return f"relevance_tail/{self.name}/{self.side}/{self.threshold!r}"

    @property
    def about(self) -> dict[str, Any]:
        place = {"ensemble": self.name, "side": self.side, "threshold": self.threshold, "of": "relevance"}
        return {"role": "tail", **place, "n": self.ensemble.n}

    @property
    def target(self) -> float:
        return self.effort.target_error

    @property
    def length(self) -> int:
        return -(-self.effort.most_draws * _STEPS_A_DRAW // _STEPS_AN_ITERATION)

    @property
    def _sign(self) -> int:
        return -1 if self.side == "below" else 1

    @property
    def kept_memory(self) -> int:
        return table_memory(self.ensemble)

    @property
    def memory(self) -> int:
        return super().memory + set_up_memory(self.ensemble, with_relevance=True)

    def prepare(self) -> None:
        _tilting_for(self.ensemble, self._sign, self.threshold)

    def start(self) -> RelevanceTailState:
        run = AnnealingRun(np.zeros((ROWS, 0), np.int64), np.array(0), np.array(0.0), np.array(0.0))
        words = stream(self.seed, f"{without_numbers(self.key)}/{self.ensemble.fingerprint()}")
        return RelevanceTailState(
            run,
            np.array(1),
            np.zeros(0),
            np.array(0),
            np.full(3, -math.inf),
            np.array(0),
            words,
            np.array(0),
        )

    def check(self, state: RelevanceTailState) -> Check:
        """A tail whose error could not be trusted stops at once."""
        is_sound = _tilting_for(self.ensemble, self._sign, self.threshold).is_sound
        error = _estimate(state.ascents, state.log_sums)[1]
        return Check(int(state.worked), shortfall_of(error, self.target) if is_sound else 1.0)

    def step(self, state: RelevanceTailState, budget: int) -> tuple[RelevanceTailState, Arrays]:
        tilting, state = _tilting_for(self.ensemble, self._sign, self.threshold), copied(state)
        annealer = Annealer(tilting.untilted, [tilting.schedule.reference])
        for _ in range(min(budget, self.length - int(state.worked))):
            if self.check(state).shortfall <= 1:
                break
            state.worked[...] += 1
            steps = 0.0
            while steps < _STEPS_AN_ITERATION:
                state, taken = self._go_on(state, tilting, annealer)
                steps += taken
            state.draws[...] += round(steps / _STEPS_A_DRAW)
        return state, {}

    def _go_on(
        self, state: RelevanceTailState, tilting: _Tilting, annealer: Annealer
    ) -> tuple[RelevanceTailState, float]:
        """Through one more part of an annealing run or its stay. Also gives about the steps that this took."""
        schedule = tilting.schedule._replace(pace=int(state.pace))
        table, stage, log_weight, log_stay = state.run
        first, stage_steps = int(stage), schedule.steps / schedule.stages
        last = min(
            first + math.ceil(_STEPS_AN_ITERATION / stage_steps),
            (first // schedule.stages + 1) * schedule.stages,
        )
        if first:
            annealer.put(table)
        else:
            log_weight[...], log_stay[...] = annealer.draw_at(schedule.reference, state.stream), -math.inf
        if log_weight == -math.inf:
            last = 2 * schedule.stages
        elif first < schedule.stages:
            log_weight += annealer.anneal(schedule, first, last, state.stream)
        else:
            edge = x_log_x(annealer.n) - annealer.n * (self.threshold - self._sign * _ROUNDING)
            event, effort = (self._sign, edge), (last - first, int(schedule.knots[-1, STEPS]))
            found = _stay(
                tilting.untilted,
                tilting.last_worm,
                event,
                effort,
                annealer.cells,
                annealer.scratch,
                state.stream,
            )
            log_stay[...] = np.logaddexp(log_stay, found)
        stage[...] = last % (2 * schedule.stages)
        state = state._replace(run=state.run._replace(table=annealer.table))
        state = state if stage else self._concluded(state, schedule.stages)
        return state, _STEPS_OF_CALLS + (last - first) * stage_steps

    def _concluded(self, state: RelevanceTailState, stages: int) -> RelevanceTailState:
        log_weight = float(state.run.log_weight)
        if len(state.trial) >= _TRIAL_RUNS:
            estimate = log_weight + state.run.log_stay - math.log(stages) - log_untilted(self.ensemble)
            total, squares, heaviest = state.log_sums
            state.log_sums[:] = (
                np.logaddexp(total, estimate),
                np.logaddexp(squares, 2 * estimate),
                max(heaviest, estimate),
            )
            state.ascents[...] += 1
            return state
        trial = np.append(state.trial, [log_weight] * math.isfinite(log_weight))
        if len(trial) < _TRIAL_RUNS or trial.var() <= _LARGEST_VARIANCE:
            return state._replace(trial=trial)
        slowing = min(math.ceil(trial.var() / _LARGEST_VARIANCE), _MOST_SLOWING)
        return state._replace(trial=trial[:0], pace=np.array(slowing * state.pace))


def log_probability(state: Arrays) -> tuple[float, float]:
    """And its error, from a stored state. Until they are known, they are NaN and infinite."""
    return _estimate(state["ascents"], state["log_sums"])


def _estimate(runs: Integers, log_sums: Floats) -> tuple[float, float]:
    total, squares, heaviest = log_sums.tolist()
    if runs < _LEAST_RUNS or total == -math.inf:
        return math.nan, math.inf
    scatter = max(math.exp(squares - 2 * total) - 1 / int(runs), 0.0)
    return min(total - math.log(runs), 0.0), math.hypot(math.sqrt(scatter), math.exp(heaviest - total))


@lru_cache(maxsize=4 * worker_count(None))
def _tilting_for(ensemble: Ensemble, sign: int, threshold: float) -> _Tilting:
    adaptation = Adaptation(ensemble, [0.0], stream(0, "route"))
    per_tilt = _KNOTS_A_ROOT**2 * ensemble.n
    tilts = sign * np.arange(math.isqrt(int(per_tilt * MAX_BETA)) + 1) ** 2 / per_tilt
    knots, in_event = [], 0.0
    for knot in adaptation.knots(
        adaptation.references[0], np.column_stack([tilts, tilts]), adaptation.no_wall
    ):
        adaptation.close()
        knots.append(knot)
        if len(knots) > 1 and sign * (adaptation.entropies[1] - threshold) >= -_ROUNDING:
            trial = adaptation.trial(
                (adaptation.worm,) * len(SHARES_OF_WORMS), _STAGES_A_CHECK * int(knot[STEPS]), _CHECKS
            )
            if (in_event := float(np.mean(sign * (trial[:, 1] - threshold) >= -_ROUNDING))) >= _TYPICAL_SHARE:
                break
    schedule = AnnealingSchedule(adaptation.references[0], np.array(knots), 1, adaptation.no_wall)
    worm = adaptation.worm
    if in_event and _is_only_phase(ensemble, adaptation):
        return _Tilting(adaptation.untilted, schedule, worm, True)
    # An event that is not very rare needs no tilt: a schedule of one stage stays at λ = 0.
    rows = adaptation.proposals(schedule.reference, _PLAIN_DRAWS, adaptation.stream)
    is_in_event = sign * (entropies_of(ensemble.n, rows[:, 1:])[:, 1] - threshold) >= -_ROUNDING
    schedule = schedule._replace(knots=schedule.knots[[0, 0]])
    return _Tilting(
        adaptation.untilted,
        schedule,
        worm_at(schedule.knots, 1, 0, schedule.wall),
        is_in_event.sum() >= _LEAST_PLAIN_EVENTS,
    )


def _is_only_phase(ensemble: Ensemble, adaptation: Adaptation) -> bool:
    """Whether all the weight at the adaptation's tilts lies in the phase that it is in."""
    tilts = adaptation.worm.tilts
    if tilts.crowding >= 0:  # no weight is convex at large counts, so there is no other
        return True
    trial = adaptation.tune(adaptation.worms(), has_barriers=True).trial
    if is_within(ensemble, AFFORDABLE):
        solved = plane_recipe(ensemble, [0.0], [tilts.crowding]).run(1)
        spreads = np.sqrt([solved.resolution_var.item(), solved.relevance_var.item()])
        means = np.array([solved.resolution.item(), solved.relevance.item()])
        if (spreads > _WIDER * trial.std(axis=0) + _ROUNDING).any():
            return False
    else:
        _, means, errors = reweighted(adaptation, tilts)
        if np.isinf(errors).any():
            return False
    return bool((abs(trial.mean(axis=0) - means) <= _ALIKE * trial.std(axis=0) + _ROUNDING).all())


@hot_kernel
def _stay(
    untilted: Untilted,
    worm: Worm,
    event: tuple[int, float],
    effort: tuple[int, int],
    cells: HashedTable,
    scratch: Integers,
    stream: Stream,
) -> float:
    """ln Σ exp(λ (S + C)) over those draws that are in the event. Its edge is a value of S + C."""
    (sign, edge), (draws, steps), log_total = event, effort, -math.inf
    for _ in range(draws):
        wander(untilted, worm, cells, steps, scratch, stream)
        concentration, crowding = sums_of(cells)
        if sign * (edge - concentration - crowding) >= 0:
            log_total = log_add(log_total, worm.tilts.crowding * (concentration + crowding))
    return log_total
