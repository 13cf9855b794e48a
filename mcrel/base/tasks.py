"""Computations that can be cut anywhere and give the same bits."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple

from mcrel.base.states import Arrays, State, filled, join_rows
from mcrel.base.work import Record, Work

# A kernel cannot be interrupted, so it runs in slices short enough to answer a signal between them.
SLICE_SECONDS = 0.05
_FASTEST_GROWTH = 8.0  # of the budget from one slice to the next, in case the first was cheap by chance
_CLOCK_TICK = 1e-9


class Task(ABC, Generic[State]):
    """A computation that advances by pure steps. Steps of a and then b iterations equal one of a + b."""

    version = 1
    """Raised whenever the meaning of the state, or the bits that a step gives, change."""

    first_budget = 1
    """Iterations to try before anything is known about their cost."""

    weight = 1.0
    """The task's share of a progress bar, relative to the other tasks of its job."""

    @property
    @abstractmethod
    def key(self) -> str:
        """What the task is, whatever its place in a list. It keys the random stream and the checkpoint."""

    @property
    @abstractmethod
    def about(self) -> dict[str, Any]:
        """Its `role` and parameters, as numbers, text and lists: all that a result needs beside its work."""

    @property
    @abstractmethod
    def length(self) -> int:
        """The number of iterations in all."""

    @property
    def point(self) -> str:
        """Tasks of one point advance together and go to the same shard."""
        return self.key

    @abstractmethod
    def start(self) -> State:
        """The state before the first iteration."""

    @abstractmethod
    def step(self, state: State, budget: int) -> tuple[State, Arrays]:
        """The state after `budget` more iterations, and the rows they put out. `state` is not changed."""

    def restore(self, stored: Arrays) -> State:
        """The state in a checkpoint of this `version`."""
        return filled(self.start(), stored)

    def rejoin(self, stored: Arrays, rows: int) -> tuple[State, int] | None:
        """Go on from the checkpoint of an older `version`, keeping the rows put out so far.

        Gives a new state and the iterations that count as done, or None to start again.
        """
        return None

    def record(self) -> Record:
        """Before the first iteration."""
        return Record(self.version, self.about, self.length, self.weight)


class Calculation(Task[Any]):
    """A task of one step. `function` must pickle, and what it returns is the final state."""

    def __init__(
        self,
        key: str,
        about: dict[str, Any],
        function: Callable[..., Any],
        *arguments: Any,
        weight: float = 1.0,
    ) -> None:
        self._key, self._about, self.weight = key, about, weight
        self._function, self._arguments = function, arguments

    @property
    def key(self) -> str:
        return self._key

    @property
    def about(self) -> dict[str, Any]:
        return self._about

    @property
    def length(self) -> int:
        return 1

    def start(self) -> Arrays:
        return {}

    def step(self, state: Any, budget: int) -> tuple[Any, Arrays]:
        return self._function(*self._arguments), {}


class Plan(Task[State]):
    """A task that first needs rounds of other tasks, each round chosen by what the earlier ones found.

    The runner asks `decide` whenever a round has ended, and keeps the answer in the ledger. After the last round
    the plan starts from what all of them found, and goes on like any task.
    """

    @abstractmethod
    def decide(self, found: Work) -> Any | None:
        """What the next round is to do, as numbers, text and lists, or None if there is none. It must be pure."""

    @abstractmethod
    def round(self, decision: Any) -> Sequence[Task[Any]]:
        """The tasks that carry out a decision. Their keys are new, and their progress counts as the plan's."""

    @abstractmethod
    def start_from(self, found: Work) -> State: ...

    def start(self) -> State:
        return self.start_from(Work())


class Stretch(NamedTuple):
    """What a task did in one go."""

    state: Any
    rows: Arrays
    iterations: int
    budget: int  # iterations that should fill a slice
    seconds: float


def advance(task: Task[State], state: State | None, left: int, budget: int, seconds: float) -> Stretch:
    """Step for about `seconds`, or until the `left` iterations are done. The clock only chooses the cuts."""
    began = now = time.perf_counter()
    state = task.start() if state is None else state
    outputs, done = [], 0
    while done < left and (not done or now - began < seconds - SLICE_SECONDS / 2):
        count = min(budget, left - done)
        state, output = task.step(state, count)
        outputs.append(output)
        done += count
        before, now = now, time.perf_counter()
        budget = max(1, int(count * min(_FASTEST_GROWTH, SLICE_SECONDS / max(now - before, _CLOCK_TICK))))
    return Stretch(state, join_rows(outputs), done, budget, now - began)
