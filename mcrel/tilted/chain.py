"""What the two samplers have in common: a chain's identity, its schedule and its draws."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mcrel.base.checks import Floats
from mcrel.base.jit import inline
from mcrel.base.streams import stream
from mcrel.base.tasks import Arrays, Task, copy_state
from mcrel.tilted.ensembles import Ensemble
from mcrel.tilted.table import OBSERVABLES, bin_edges


class Schedule(NamedTuple):
    """The iterations of one step, counted from the start of warm-up."""

    first: int
    stop: int
    warmup: int
    thin: int


@inline
def is_kept(schedule: Schedule, iteration: int) -> bool:
    return iteration >= schedule.warmup and (iteration - schedule.warmup + 1) % schedule.thin == 0


@dataclass(frozen=True)
class Chain(Task):
    ensemble: Ensemble
    name: str
    beta: float
    index: int
    seed: int
    draws: int
    thin: int
    warmup: int

    version = 2

    @property
    def point(self) -> str:
        return f"{self.name}/{self.beta!r}"

    @property
    def key(self) -> str:
        return f"chain/{self.point}/{self.index}"

    @property
    def length(self) -> int:
        return self.warmup + self.draws * self.thin

    @abstractmethod
    def _first_sample(self) -> Arrays: ...

    @abstractmethod
    def _advance(self, state: Arrays, schedule: Schedule, draws: Floats) -> None: ...

    def start(self) -> Arrays:
        return self._first_sample() | {
            "stream": stream(self.seed, self.key),
            "iteration": np.array(0),
            "occupancy": np.zeros(len(bin_edges(self.ensemble.n)) - 1, np.int64),
            "crossings": np.zeros(1 + len(OBSERVABLES)),
        }

    def step(self, state: Arrays, budget: int) -> tuple[Arrays, Arrays]:
        state, first = copy_state(state), int(state["iteration"])
        before, after = (max(at - self.warmup, 0) // self.thin for at in (first, first + budget))
        draws = np.empty((len(OBSERVABLES), after - before))
        self._advance(state, Schedule(first, first + budget, self.warmup, self.thin), draws)
        state["iteration"] += budget
        return state, {name: draws[i].astype(dtype) for i, (name, dtype) in enumerate(OBSERVABLES.items())}

    def rejoin(self, state: Arrays, rows: int) -> tuple[Arrays, int]:
        kept = {"occupancy": state["occupancy"], "stream": stream(self.seed, f"{self.key}/from {rows}")}
        return self.start() | kept, rows * self.thin
