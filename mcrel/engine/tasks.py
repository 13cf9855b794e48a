"""Computations that can be cut anywhere and give the same bits."""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, NamedTuple

import numpy as np

from mcrel.core import checks
from mcrel.engine.clock import working_seconds
from mcrel.engine.states import Arrays, State, copied, filled, join_rows
from mcrel.engine.work import Record, Work

# A kernel cannot be interrupted, so it runs in slices short enough to answer a signal between them.
SLICE_SECONDS = 0.05
_FASTEST_GROWTH = 8.0  # of the budget from one slice to the next, in case the first was cheap by chance
_CLOCK_TICK = 1e-9
# Of a running task: the last that was committed, the first of the work unit, and those before and after a step.
STATES_AT_ONCE = 4
FLOAT_BYTES = 8  # and those of a whole number
SMALL_MEMORY = 2**22  # bytes for what a step needs beside its large arrays


class Check(NamedTuple):
    """A convergence check that a task makes on its own state."""

    iterations: int  # that the state has had, in all
    shortfall: float  # see `Record.note_check`


class Task(ABC, Generic[State]):
    """A computation that advances by pure steps. Steps of a and then b iterations equal one of a + b.

    A subclass gives `start` and `step`. It passes `key`, `about` and `length` to this class, or has them as properties.
    """

    version = 1
    """Raised whenever the meaning of the state, or the bits that a step gives, change."""

    first_budget = 1
    """Iterations to try before anything is known about their cost."""

    weight = 1.0
    """The task's share of a progress bar, relative to the other tasks of its job."""

    kept_if_widened = 0
    """Iterations that still count if what it `covers`, by its `about`, has changed, as when a card's axis grows."""

    def __init__(self, key: str, about: dict[str, Any], length: int, weight: float = 1.0) -> None:
        self._key, self._about, self._length, self.weight = key, about, length, weight

    @property
    def key(self) -> str:
        """What the task is, whatever its place in a list. It keys the random stream and the checkpoint."""
        return self._key

    @property
    def about(self) -> dict[str, Any]:
        """Its `role` and parameters, as numbers, text and lists: all that a result needs beside its work."""
        return self._about

    @property
    def length(self) -> int:
        """The number of iterations in all."""
        return self._length

    @property
    def target(self) -> float:
        """The error at which its point stops before its `length`, or 0."""
        return 0.0

    @property
    def point(self) -> str:
        """Tasks of one point advance together and go to the same shard."""
        return self.key

    @property
    def kept_memory(self) -> int:
        """A forecast of the bytes that it holds between steps: its state, and all that it remembers."""
        return 0

    @property
    def memory(self) -> int:
        """A forecast of the bytes at the peak of a step, with those that are kept. A plan answers for its rounds."""
        return SMALL_MEMORY + STATES_AT_ONCE * self.kept_memory

    @property
    def sort(self) -> str:
        """Tasks of one sort have like costs. The sorts get equal shares of the time, and are forecast apart."""
        return self.about["role"]

    @abstractmethod
    def start(self) -> State:
        """The state before the first iteration."""

    def prepare(self) -> None:
        """Make what the steps need and can remember. It is timed apart, as the runner must let it pay off."""

    def iterations_left(self, state: State) -> int | None:
        """A guess, if its `length` is only a bound."""
        return None

    def check(self, state: State) -> Check | None:
        """For a task that can judge its `target` alone. Its steps must leave a state as it is once that is met."""
        return None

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
        return Record(self.version, self.about, self.length, self.weight, target=self.target)


class Calculation(Task[Any]):
    """A task of one short step. `function` must pickle, and what it returns is the final state.

    `memory` is that of its large arrays, in bytes.
    """

    def __init__(
        self,
        key: str,
        about: dict[str, Any],
        function: Callable[..., Any],
        *arguments: Any,
        weight: float = 1.0,
        memory: int = 0,
    ) -> None:
        super().__init__(key, about, 1, weight)
        self._function, self._arguments, self._memory = function, arguments, memory

    @property
    def memory(self) -> int:
        return super().memory + self._memory

    def start(self) -> Arrays:
        return {}

    def step(self, state: Any, budget: int) -> tuple[Any, Arrays]:
        return self._function(*self._arguments), {}


class Loop(Task[Arrays]):
    """A calculation that can be cut between its turns. After the last, the state is just the result."""

    @abstractmethod
    def take_turns(self, state: Arrays, turns: range) -> None:
        """Change the state in place."""

    @abstractmethod
    def result(self, state: Arrays) -> Any: ...

    def step(self, state: Arrays, budget: int) -> tuple[Arrays, Arrays]:
        state = copied(state)
        first = int(state.get("turn", 0))
        self.take_turns(state, range(first, first + budget))
        state["turn"] = np.array(first + budget)
        return self.result(state) if first + budget == self.length else state, {}

    def restore(self, stored: Arrays) -> Arrays:
        return stored


class Tabulation(Loop):
    """Turn i fills in `row_of(i)` in a table of this shape, and `finish` makes the result of that."""

    def __init__(
        self,
        key: str,
        about: dict[str, Any],
        shape: tuple[int, int],
        row_of: Callable[[int], Any],
        finish: Callable[[Any], Any],
        weight: float = 1.0,
    ) -> None:
        super().__init__(key, about, shape[0], weight)
        self._shape, self._row_of, self._finish = shape, row_of, finish

    @property
    def kept_memory(self) -> int:
        return FLOAT_BYTES * math.prod(self._shape)

    def start(self) -> Arrays:
        return {"table": np.zeros(self._shape)}

    def take_turns(self, state: Arrays, turns: range) -> None:
        for turn in turns:
            state["table"][turn] = self._row_of(turn)

    def result(self, state: Arrays) -> Any:
        return self._finish(state["table"])


class Sampling(Task[State]):
    """One of the alike tasks of a point, whose estimate improves as they go on.

    With a `target_error`, they all wait at fixed counts for a convergence check, which decides whether to stop. It
    depends on their work up to there alone.
    """

    target_error: float | None

    @property
    def target(self) -> float:
        return self.target_error or 0.0

    @abstractmethod
    def check_at(self, number: int) -> int:
        """The iterations before the check of this number, counted from 0. They do not depend on the target."""

    @abstractmethod
    def shortfall(self, point: Work) -> float:
        """See `Record.note_check`."""


def check_target(target_error: float | None) -> float | None:
    return None if target_error is None else checks.real("target_error", target_error, positive=True)


def goal_of(task: Task[Any], point: Sequence[Record]) -> int:
    """The iterations that a task is to reach before anything is decided. `point` has the records of its point."""
    if not isinstance(task, Sampling) or not task.target_error:
        return task.length
    least = max(record.done + (record.checked_at == record.done) for record in point)
    return min(next(count for count in map(task.check_at, itertools.count()) if count >= least), task.length)


def by_point(tasks: Iterable[Task[Any]]) -> dict[str, list[Task[Any]]]:
    points: dict[str, list[Task[Any]]] = {}
    for task in tasks:
        points.setdefault(task.point, []).append(task)
    return points


class Plan(Task[State]):
    """A task that first needs rounds of other tasks, each round chosen by what the earlier ones found.

    The runner asks `decide` whenever a round has ended, and keeps the answer in the manifest. After the last round
    the plan starts from what all of them found, and goes on like any task.
    """

    usual_tasks = 1
    """In all its rounds. This and the next bear only on the forecast of the time left."""

    cost_of_end = 0.0
    """That of its own steps, in tasks of a round."""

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


class WorkUnit(NamedTuple):
    """What a task did in one go."""

    state: Any
    rows: Arrays
    iterations: int
    budget: int  # iterations that should fill a slice
    seconds: float  # without compilation
    set_up_seconds: float  # the part of them that does not follow the iterations
    iterations_left: int | None
    check: Check | None
    foreign_versions: str = ""  # see `Record`

    def add_to(self, record: Record) -> None:
        record.done += self.iterations
        record.rows += len(next(iter(self.rows.values()), ()))
        record.seconds += self.seconds
        if self.foreign_versions and self.foreign_versions not in record.foreign_versions:
            record.foreign_versions = [*record.foreign_versions, self.foreign_versions]
        if self.iterations_left is not None:
            record.needed = record.done + self.iterations_left
        if self.check:
            record.done = max(self.check.iterations, 1)
            record.note_check(self.check.shortfall)


def advance(task: Task[State], state: State | None, left: int, budget: int, seconds: float) -> WorkUnit:
    """Step for about `seconds`, or until the `left` iterations are done. The clock only chooses the cuts."""
    began = working_seconds()
    task.prepare()
    state = task.start() if state is None else state
    ready = now = working_seconds()
    outputs, done, check = [], 0, None
    while done < left and (not done or now - ready < seconds - SLICE_SECONDS / 2):
        count = min(budget, left - done)
        state, output = task.step(state, count)
        outputs.append(output)
        done += count
        before, now = now, working_seconds()
        budget = max(1, int(count * min(_FASTEST_GROWTH, SLICE_SECONDS / max(now - before, _CLOCK_TICK))))
        if (check := task.check(state)) and check.shortfall <= 1:
            break
    return WorkUnit(
        state,
        join_rows(outputs),
        done,
        budget,
        now - began,
        ready - began,
        task.iterations_left(state),
        check,
    )
