"""Work that can be cut anywhere and give the same bits, and the thread pool that Python calls run it on."""

import os
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from mcrel.base import checks

Arrays = dict[str, NDArray[Any]]
Item = TypeVar("Item")
Result = TypeVar("Result")

# A kernel cannot be interrupted, so it runs in slices short enough to answer a signal between them.
SLICE_SECONDS = 0.05


class Task(ABC):
    """A computation that advances by pure steps. Steps of a and then b iterations equal one of a + b."""

    version = 1
    """Raised whenever the layout of the state, or the bits that a step gives, change."""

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
    def length(self) -> int:
        """The number of iterations in all."""

    @property
    def point(self) -> str:
        """Tasks of one point advance together and go to the same shard."""
        return self.key

    @abstractmethod
    def start(self) -> Arrays:
        """The state before the first iteration."""

    @abstractmethod
    def step(self, state: Arrays, budget: int) -> tuple[Arrays, Arrays]:
        """The state after `budget` more iterations, and the rows they put out. `state` is not changed."""

    def rejoin(self, state: Arrays, rows: int) -> tuple[Arrays, int] | None:
        """Go on from the checkpoint of an older `version`, keeping the rows put out so far.

        Gives a new state and the iterations that count as done, or None to start again.
        """
        return None


class Calculation(Task):
    """Work that is done in one step. `function` must pickle, and what it returns is the final state."""

    def __init__(
        self, key: str, function: Callable[..., Arrays], *arguments: Any, weight: float = 1.0
    ) -> None:
        self._key, self._function, self._arguments, self.weight = key, function, arguments, weight

    @property
    def key(self) -> str:
        return self._key

    @property
    def length(self) -> int:
        return 1

    def start(self) -> Arrays:
        return {}

    def step(self, state: Arrays, budget: int) -> tuple[Arrays, Arrays]:
        return {name: np.asarray(value) for name, value in self._function(*self._arguments).items()}, {}


def worker_count(workers: int | None) -> int:
    if workers is not None:
        return checks.integer("workers", workers, high=4096)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Stretch(NamedTuple):
    """What a task did in one go."""

    state: Arrays
    rows: Arrays
    iterations: int
    budget: int  # iterations that should fill a slice
    seconds: float


def advance(task: Task, state: Arrays | None, left: int, budget: int, seconds: float) -> Stretch:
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
        budget = max(1, int(count * min(8.0, SLICE_SECONDS / max(now - before, 1e-9))))
    return Stretch(state, join_rows(outputs), done, budget, now - began)


def parallel_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    workers: int | None,
    abandoned: threading.Event | None = None,
) -> list[Result]:
    """`map` on threads. `abandoned` is set when an error or Ctrl-C ends the wait."""
    with ThreadPoolExecutor(worker_count(workers)) as pool:
        try:
            return list(pool.map(function, items))
        finally:
            if abandoned:
                abandoned.set()


def run_tasks(tasks: Iterable[Task], workers: int | None) -> list[tuple[Arrays, Arrays]]:
    """Each task's final state and all its rows, in task order."""
    abandoned = threading.Event()

    def finish(task: Task) -> tuple[Arrays, Arrays]:
        state, outputs = task.start(), []
        left, budget = task.length, task.first_budget
        while left and not abandoned.is_set():
            state, rows, done, budget, _ = advance(task, state, left, budget, SLICE_SECONDS)
            outputs.append(rows)
            left -= done
        return state, join_rows(outputs)

    return parallel_map(finish, tasks, workers, abandoned)


def join_rows(outputs: list[Arrays]) -> Arrays:
    return {
        name: np.concatenate([rows[name] for rows in outputs]) for name in (outputs[0] if outputs else ())
    }


def copy_state(state: Arrays) -> Arrays:
    return {name: array.copy() for name, array in state.items()}
