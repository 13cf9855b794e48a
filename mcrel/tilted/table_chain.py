"""The default sampler: jumps and local moves on the occupancy table."""

import math
import threading
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mcrel.base import variates
from mcrel.base.checks import Floats, Integers
from mcrel.base.jit import hot_kernel
from mcrel.base.streams import Stream
from mcrel.base.tasks import Arrays, worker_count
from mcrel.tilted.blocks import Room, room_for
from mcrel.tilted.chain import Chain, Recorder, Schedule, draw_number, is_kept, record
from mcrel.tilted.ensembles import Ensemble
from mcrel.tilted.jump import in_blocks, log_importance, propose
from mcrel.tilted.proposals import Mixture, mixture_for
from mcrel.tilted.table import observe, starting_table
from mcrel.tilted.transfer import transfer
from mcrel.tilted.unseen import RARE_JUMP, count_jumps, note_rare_jump
from mcrel.tilted.weights import Weights, weights_of

_MOST_JUMPS = 4096
_TRANSFER_EVERY = 16
_TARGET_CORRELATION_TIME = 2.5


class _Walker(NamedTuple):
    tables: Integers  # the current table and the proposed one, in either order
    importance: Floats  # one number: the `log_importance` of the current table, or NaN at the start
    room: Room
    stream: Stream
    waits: Integers  # Σ t and Σ t² over the numbers t of jumps that warm-up needed for one acceptance


class _Plan:
    """Built once for all chains of a point, by whichever gets there first."""

    def __init__(self, ensemble: Ensemble, beta: float) -> None:
        self.weights = weights_of(ensemble, beta)
        self._lock = threading.Lock()
        self._mixture: Mixture | None = None

    def mixture(self) -> Mixture:
        with self._lock:
            self._mixture = self._mixture or mixture_for(self.weights)
            return self._mixture


plan_for = lru_cache(maxsize=worker_count(None) + 1)(_Plan)
_plan_lookup = threading.Lock()


@dataclass(frozen=True)
class TableChain(Chain):
    first_budget = 16

    def _first_sample(self) -> Arrays:
        return {
            "table": starting_table(self.ensemble, self.index),
            "importance": np.full(1, np.nan),
            "waits": np.zeros(2, np.int64),
        }

    def _advance(self, state: Arrays, schedule: Schedule, recorder: Recorder) -> None:
        with _plan_lookup:
            plan = plan_for(self.ensemble, self.beta)
        mixture, size = plan.mixture(), state["table"].shape[1]
        tables = np.empty((2, 3, max(mixture.capacity, size)), np.int64)
        tables[0, :, :size] = state["table"]
        walker = _Walker(
            tables, state["importance"], room_for(mixture.blocks), state["stream"], state["waits"]
        )
        current, size = _walk(plan.weights, mixture, walker, size, schedule, recorder)
        state["table"] = tables[current, :, :size].copy()


@hot_kernel
def _jumps_per_iteration(waits: Integers) -> int:
    """Enough that draws are nearly independent. Σ t² / Σ t is the correlation time of single jumps."""
    if waits[0] == 0:
        return 1
    return max(1, round(waits[1] / waits[0] / _TARGET_CORRELATION_TIME))


@hot_kernel
def _walk(
    weights: Weights,
    mixture: Mixture,
    walker: _Walker,
    size: int,
    schedule: Schedule,
    recorder: Recorder,
) -> tuple[int, int]:
    tables, stream = walker.tables, walker.stream
    current = row = 0
    importance = walker.importance[0]
    if math.isnan(importance):
        importance = log_importance(weights, mixture, tables[current], size)
    stale = True
    for iteration in range(schedule.first, schedule.stop):
        warming = iteration < schedule.warmup
        tried = 0
        for _ in range(_MOST_JUMPS if warming else _jumps_per_iteration(walker.waits)):
            tried += 1
            offered_size, offered = propose(weights, mixture, tables[1 - current], walker.room, stream)
            if offered_size == 0:
                continue
            chance = math.exp(min(offered - importance, 0.0))
            if mixture.has_rare_phase and chance < RARE_JUMP and not warming:
                if stale:
                    observe(tables[current], size, recorder.gauge, recorder.here)
                    stale = False
                observe(tables[1 - current], offered_size, recorder.gauge, recorder.there)
                note_rare_jump(recorder.unseen, recorder.here, recorder.there, chance)
            if variates.uniform(stream) < chance:
                current, size, importance, stale = 1 - current, offered_size, offered, True
                if warming:
                    break
        if not warming:
            count_jumps(recorder.unseen, tried)
        elif (
            iteration >= schedule.warmup // 10
        ):  # the starting table can take far longer to leave than any other
            walker.waits[0] += tried
            walker.waits[1] += tried * tried
        # The importance of a table made of blocks belongs to the draw that made it, so only a jump may change it.
        if iteration % _TRANSFER_EVERY == _TRANSFER_EVERY - 1 and not in_blocks(mixture):
            moved_size = transfer(weights, tables[current], size, stream)
            if moved_size:
                size, stale = moved_size, True
                importance = log_importance(weights, mixture, tables[current], size)
        if is_kept(schedule, iteration):
            if stale:
                observe(tables[current], size, recorder.gauge, recorder.here)
                stale = False
            number = draw_number(schedule, iteration)
            record(weights, tables[current], size, tables[1 - current], stream, recorder, row, number)
            row += 1
    walker.importance[0] = importance
    return current, size
