"""Hands stretches of tasks to an executor, and commits what comes back."""

import heapq
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass

from msgspec.structs import replace

from mcrel.base.tasks import Arrays, Stretch, Task
from mcrel.jobs.executors import Executor
from mcrel.jobs.ledger import Record
from mcrel.jobs.work import Work

Commit = Callable[[dict[str, Record], dict[str, list[Arrays]]], None]
_MOST_UNCOMMITTED_BYTES = 48 * 2**20
_POLL_SECONDS = 0.05


@dataclass
class _Progress:
    task: Task
    record: Record
    state: Arrays | None
    budget: int

    @classmethod
    def resumed(cls, task: Task, record: Record | None) -> "_Progress":
        state = None
        if record is None:
            record = Record(task.version)
        elif record.version == task.version:
            state = record.state
        elif rejoined := task.rejoin(record.state, record.rows):
            state = rejoined[0]
            record = replace(
                record, version=task.version, done=rejoined[1], joins=[*record.joins, record.rows]
            )
        else:
            record = Record(task.version, seconds=record.seconds)
        return cls(task, replace(record, first_row=record.rows, packed={}), state, task.first_budget)


class Coordinator:
    """Points are taken in order. Within one, the task that lags goes first, so that all have draws to show."""

    def __init__(
        self, tasks: Sequence[Task], work: Work, executor: Executor, commit: Commit, interval: float
    ) -> None:
        self._executor, self._commit, self._interval = executor, commit, interval
        self._ranks = {point: rank for rank, point in enumerate(dict.fromkeys(task.point for task in tasks))}
        self._total_weight = sum(task.weight for task in tasks)
        self._progress = {
            task.key: _Progress.resumed(task, work.records.get(task.key))
            for task in tasks
            if work.done(task) < task.length
        }
        self._weight_left = sum(
            p.task.weight * (1 - p.record.done / p.task.length) for p in self._progress.values()
        )
        self._waiting: list[tuple[int, int, str]] = []
        for progress in self._progress.values():
            self._queue(progress)
        self._running: dict[Future[Stretch], _Progress] = {}
        self._uncommitted: dict[str, list[Arrays]] = defaultdict(list)
        self._uncommitted_bytes = 0
        self._committed_at = time.monotonic()
        # Workers would stand idle if the thread that feeds them also waited for the disk.
        self._writer = ThreadPoolExecutor(1)
        self._writing: Future[None] = self._writer.submit(lambda: None)
        self.rows = sum(record.rows for record in work.records.values())
        self.has_advanced = False

    @property
    def finished(self) -> bool:
        return not self._waiting and not self._running

    @property
    def fraction_done(self) -> float:
        return 1.0 if self.finished else 1 - self._weight_left / self._total_weight

    def turn(self) -> None:
        """Keep the executor fed, wait a moment for results, and commit if it is time."""
        while self._waiting and len(self._running) < 2 * self._executor.slots():
            progress = self._progress[heapq.heappop(self._waiting)[2]]
            left = progress.task.length - progress.record.done
            self._running[self._executor.submit(progress.task, progress.state, left, progress.budget)] = (
                progress
            )
        for future in wait(self._running, _POLL_SECONDS, FIRST_COMPLETED).done:
            try:
                self._collect(self._running.pop(future), future.result())
            except CancelledError:
                raise ConnectionError("the scheduler has gone away") from None
        if self._writing.done():
            self._writing.result()
        overdue = time.monotonic() - self._committed_at >= self._interval and self._writing.done()
        if overdue or self._uncommitted_bytes > _MOST_UNCOMMITTED_BYTES:
            self._start_commit()

    def flush(self) -> None:
        """Commit all that has come back, and wait until it is on disk."""
        self._start_commit()
        self._writing.result()

    def _queue(self, progress: _Progress) -> None:
        if progress.record.done < progress.task.length:
            heapq.heappush(
                self._waiting, (self._ranks[progress.task.point], progress.record.done, progress.task.key)
            )

    def _collect(self, progress: _Progress, stretch: Stretch) -> None:
        task, record = progress.task, progress.record
        rows = len(next(iter(stretch.rows.values()), ()))
        progress.state, progress.budget = stretch.state, stretch.budget
        record.done += stretch.iterations
        record.rows += rows
        record.seconds += stretch.seconds
        self._uncommitted[task.key] += [stretch.rows] if rows else []
        self._uncommitted_bytes += sum(values.nbytes for values in stretch.rows.values())
        self._weight_left -= task.weight * stretch.iterations / task.length
        self.rows += rows
        self.has_advanced = True
        self._queue(progress)

    def _start_commit(self) -> None:
        self._writing.result()
        if not self._uncommitted:
            return
        records = {}
        for key in self._uncommitted:
            progress = self._progress[key]
            records[key] = progress.record.with_state(progress.state or {})
            progress.record.first_row = progress.record.rows
            if progress.record.done >= progress.task.length:
                del self._progress[key]
        self._writing = self._writer.submit(self._commit, records, self._uncommitted)
        self._uncommitted, self._uncommitted_bytes = defaultdict(list), 0
        self._committed_at = time.monotonic()
