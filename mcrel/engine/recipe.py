"""What a subject gives to both a Python call and a run card: its tasks, and how to finish."""

from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any, Generic, NamedTuple

from mcrel.engine import progress
from mcrel.engine.executors import Threads
from mcrel.engine.scheduler import Scheduler
from mcrel.engine.states import Arrays
from mcrel.engine.tasks import SLICE_SECONDS, Task
from mcrel.engine.threads import Result, stop_if_abandoned
from mcrel.engine.work import Record, Work


class Recipe(NamedTuple, Generic[Result]):
    """A card hands `tasks` to the runner, and `finish` the work that the runner stored."""

    tasks: Sequence[Task[Any]]
    finish: Callable[[Work], Result]
    result_memory: int = 0  # bytes that `run` gathers, where a card writes them to disk

    def run(self, workers: int | None) -> Result:
        """In memory, on threads."""
        log, keys = _InMemory(), [task.key for task in self.tasks]
        log.work.records = {task.key: task.record() for task in self.tasks}
        with closing(Threads(workers, self.result_memory)) as threads:
            threads.check_memory(self.tasks)
            scheduler = Scheduler(self.tasks, log.work, threads, log, keeps_order=True)
            with closing(scheduler), progress.following(lambda: scheduler.fraction_done):
                while not scheduler.finished:
                    stop_if_abandoned()
                    scheduler.turn()
        return self.finish(log.work.only(keys))


class _InMemory:
    interval = SLICE_SECONDS

    def __init__(self) -> None:
        self.work = Work()

    def commit(
        self, records: dict[str, Record], states: dict[str, Arrays], rows: dict[str, list[Arrays]]
    ) -> None:
        for key, record in records.items():
            self.work.note(key, record, states[key].copy)
            self.work.append_rows(key, rows[key])

    def examine(self, function: Callable[[Work], float], keys: list[str]) -> float:
        return function(self.work.only(keys))
