"""What the two samplers have in common: a chain's identity, its schedule and its draws."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mcrel.base.checks import Floats, Integers
from mcrel.base.jit import hot_kernel, inline
from mcrel.base.streams import Stream, stream
from mcrel.base.tasks import Arrays, Task, copy_state
from mcrel.tilted.ensembles import Ensemble
from mcrel.tilted.occupancy import Occupancy, add_draw, empty_occupancy
from mcrel.tilted.table import OBSERVABLES, Gauge, Observation, blank_observation, gauge_for
from mcrel.tilted.unseen import Unseen, empty_unseen, probe
from mcrel.tilted.weights import Weights

_PROBE_EVERY = 8  # draws


class Schedule(NamedTuple):
    """The iterations of one step, counted from the start of warm-up."""

    first: int
    stop: int
    warmup: int
    thin: int


@inline
def is_kept(schedule: Schedule, iteration: int) -> bool:
    return iteration >= schedule.warmup and (iteration - schedule.warmup + 1) % schedule.thin == 0


class Recorder(NamedTuple):
    draws: Floats  # (observable, draw) of this step
    occupancy: Occupancy
    unseen: Unseen
    gauge: Gauge
    here: Observation  # of the chain's sample
    there: Observation  # of one that was only proposed


@hot_kernel
def record(
    weights: Weights,
    table: Integers,
    size: int,
    spare: Integers,
    stream: Stream,
    recorder: Recorder,
    row: int,
    number: int,
) -> None:
    """Keep `recorder.here` as the draw of this `number`, counted from 1."""
    for i in range(len(recorder.here.values)):
        recorder.draws[i, row] = recorder.here.values[i]
    add_draw(recorder.occupancy, recorder.here.occupancy, number)
    if number % _PROBE_EVERY == 0:
        probe(
            weights,
            table,
            size,
            recorder.here,
            (spare, recorder.gauge, recorder.there),
            stream,
            recorder.unseen,
        )


@inline
def draw_number(schedule: Schedule, iteration: int) -> int:
    return (iteration - schedule.warmup + 1) // schedule.thin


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

    version = 3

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
    def _advance(self, state: Arrays, schedule: Schedule, recorder: Recorder) -> None: ...

    def start(self) -> Arrays:
        n = self.ensemble.n
        sums = empty_occupancy(n)._asdict() | empty_unseen(n)._asdict()
        return self._first_sample() | sums | {"stream": stream(self.seed, self.key), "iteration": np.array(0)}

    def step(self, state: Arrays, budget: int) -> tuple[Arrays, Arrays]:
        state, first = copy_state(state), int(state["iteration"])
        before, after = (max(at - self.warmup, 0) // self.thin for at in (first, first + budget))
        draws = np.empty((len(OBSERVABLES), after - before))
        n = self.ensemble.n
        sums = (kind(*(state[name] for name in kind._fields)) for kind in (Occupancy, Unseen))
        recorder = Recorder(draws, *sums, gauge_for(n), blank_observation(n), blank_observation(n))
        self._advance(state, Schedule(first, first + budget, self.warmup, self.thin), recorder)
        state["iteration"] += budget
        return state, {name: draws[i].astype(dtype) for i, (name, dtype) in enumerate(OBSERVABLES.items())}

    def rejoin(self, state: Arrays, rows: int) -> tuple[Arrays, int]:
        kept = {"occupancy": state["occupancy"], "before_batch": state["occupancy"].copy()}
        return self.start() | kept | {
            "stream": stream(self.seed, f"{self.key}/from {rows}")
        }, rows * self.thin
