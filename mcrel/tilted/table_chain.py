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
from mcrel.tilted.chain import Chain, Schedule, is_kept
from mcrel.tilted.ensembles import Ensemble
from mcrel.tilted.jump import largest_count, log_importance, propose
from mcrel.tilted.proposals import Mixture, mixture_for
from mcrel.tilted.table import Gauge, gauge_for, observe, record, starting_table
from mcrel.tilted.transfer import transfer
from mcrel.tilted.weights import Weights, weights_of

_MOST_JUMPS = 4096
_TRANSFER_EVERY = 16
_TARGET_CORRELATION_TIME = 2.5


class _Walker(NamedTuple):
    tables: Integers  # the current table and the proposed one, in either order
    stream: Stream
    waits: Integers  # Σ t and Σ t² over the numbers t of jumps that warm-up needed for one acceptance
    occupancy: Integers
    crossings: Floats  # jumps tried, and Σ chance · change² of each observable over jumps between phases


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
        return {"table": starting_table(self.ensemble, self.index), "waits": np.zeros(2, np.int64)}

    def _advance(self, state: Arrays, schedule: Schedule, draws: Floats) -> None:
        with _plan_lookup:
            plan = plan_for(self.ensemble, self.beta)
        mixture, size = plan.mixture(), state["table"].shape[1]
        tables = np.empty((2, 3, max(mixture.capacity, size)), np.int64)
        tables[0, :, :size] = state["table"]
        walker = _Walker(tables, state["stream"], state["waits"], state["occupancy"], state["crossings"])
        current, size = _walk(
            plan.weights, mixture, walker, size, schedule, gauge_for(self.ensemble.n), draws
        )
        state["table"] = tables[current, :, :size].copy()


@hot_kernel
def _jumps_per_iteration(waits: Integers) -> int:
    """Enough that draws are nearly independent. Σ t² / Σ t is the correlation time of single jumps."""
    if waits[0] == 0:
        return 1
    return max(1, round(waits[1] / waits[0] / _TARGET_CORRELATION_TIME))


@hot_kernel
def _note_crossing(
    mixture: Mixture, walker: _Walker, current: int, sizes: tuple[int, int], chance: float, gauge: Gauge
) -> bool:
    """Rejected jumps tell how much variance a phase adds, even if it is too rare to be visited."""
    here, there = walker.tables[current], walker.tables[1 - current]
    cap = mixture.caps[0]
    if (largest_count(here, sizes[0]) > cap) == (largest_count(there, sizes[1]) > cap):
        return False
    before, after = observe(here, sizes[0], gauge), observe(there, sizes[1], gauge)
    walker.crossings[1] += chance * (after[0] - before[0]) ** 2
    walker.crossings[2] += chance * (after[1] - before[1]) ** 2
    walker.crossings[3] += chance * (after[2] - before[2]) ** 2
    walker.crossings[4] += chance * (after[3] - before[3]) ** 2
    return True


@hot_kernel
def _walk(
    weights: Weights,
    mixture: Mixture,
    walker: _Walker,
    size: int,
    schedule: Schedule,
    gauge: Gauge,
    draws: Floats,
) -> tuple[int, int]:
    tables, stream = walker.tables, walker.stream
    current = row = 0
    importance = log_importance(weights, mixture, tables[current], size)
    seen, stale = (0.0, 0.0, 0, 0, 0), True
    for iteration in range(schedule.first, schedule.stop):
        warming = iteration < schedule.warmup
        tried = 0
        for _ in range(_MOST_JUMPS if warming else _jumps_per_iteration(walker.waits)):
            tried += 1
            offered_size = propose(weights, mixture, tables[1 - current], stream)
            if offered_size == 0:
                continue
            offered = log_importance(weights, mixture, tables[1 - current], offered_size)
            chance = math.exp(min(offered - importance, 0.0))
            if mixture.has_rare_phase and not warming:
                stale |= _note_crossing(mixture, walker, current, (size, offered_size), chance, gauge)
            if variates.uniform(stream) < chance:
                current, size, importance, stale = 1 - current, offered_size, offered, True
                if warming:
                    break
        if not warming:
            walker.crossings[0] += tried
        elif (
            iteration >= schedule.warmup // 10
        ):  # the starting table can take far longer to leave than any other
            walker.waits[0] += tried
            walker.waits[1] += tried * tried
        if iteration % _TRANSFER_EVERY == _TRANSFER_EVERY - 1:
            moved_size = transfer(weights, tables[current], size, stream)
            if moved_size:
                size, stale = moved_size, True
                importance = log_importance(weights, mixture, tables[current], size)
        if is_kept(schedule, iteration):
            if stale:
                seen, stale = observe(tables[current], size, gauge), False
            record(seen, gauge, draws, row, walker.occupancy)
            row += 1
    return current, size
