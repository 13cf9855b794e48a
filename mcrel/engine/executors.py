"""Where work units run. This has the threads of one machine, and `cluster` has Dask."""

from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any, Protocol

from mcrel.engine.allowance import checked_allowance
from mcrel.engine.tasks import SLICE_SECONDS, Task, WorkUnit, advance
from mcrel.engine.threads import Pool

_UNITS_A_THREAD = 2  # one runs while the next waits, so that no thread stands idle


class Executor(Protocol):
    def slots(self) -> int:
        """How many work units can run at once."""

    def check_memory(self, tasks: Sequence[Task[Any]]) -> None:
        """Refuse, before any work, tasks of which not even one at a time would fit. Use fewer slots if need be."""

    def has_room(self, running: int) -> bool:
        """Whether to submit another, when so many have not come back."""

    def submit(self, task: Task[Any], state: Any, left: int, budget: int) -> Future[WorkUnit]: ...

    def awaited(self) -> list[Future[Any]]:
        """Called after submitting. Gives futures of its own, at whose end `collect` has work."""

    def collect(self) -> None:
        """Called after waiting."""

    def close(self) -> None:
        """Give up whatever is still running, without waiting for it."""


class Threads:
    def __init__(self, workers: int | None, held: int = 0) -> None:
        """`held` bytes of memory are taken beside those of the tasks."""
        self._pool, self._held = Pool(workers), held

    def slots(self) -> int:
        return self._pool.workers

    def check_memory(self, tasks: Sequence[Task[Any]]) -> None:
        # The pool starts its threads only when it is given work.
        self._pool = Pool(checked_allowance(tasks, self.slots(), self._held).workers)

    def has_room(self, running: int) -> bool:
        return running < _UNITS_A_THREAD * self.slots()

    def submit(self, task: Task[Any], state: Any, left: int, budget: int) -> Future[WorkUnit]:
        return self._pool.submit(advance, task, state, left, budget, SLICE_SECONDS)

    def awaited(self) -> list[Future[Any]]:
        return []

    def collect(self) -> None:
        pass

    def close(self) -> None:
        self._pool.close()
