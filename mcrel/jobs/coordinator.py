"""Hands stretches of tasks to an executor, asks plans for their rounds, and commits what comes back."""

import heapq
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from mcrel.base.states import Arrays, arrays_of
from mcrel.base.tasks import Plan, Stretch, Task
from mcrel.base.work import Record, Work
from mcrel.jobs.executors import Executor

Commit = Callable[[dict[str, Record], dict[str, Arrays], dict[str, list[Arrays]]], None]
"""Takes the record, the state and the new rows of each task that has advanced."""

_MOST_UNCOMMITTED_BYTES = 48 * 2**20
_POLL_SECONDS = 0.05
_STRETCHES_A_SLOT = 2  # one runs while the next waits, so that no worker stands idle


@dataclass
class _Progress:
    """An unfinished task."""

    task: Task[Any]
    record: Record
    rank: int  # of its point
    budget: int
    state: Any = None
    plan: "_Progress | None" = None  # whose round it belongs to
    found: Work = field(default_factory=Work)  # if it is a plan, the work of its rounds


class Coordinator:
    """Points are taken in order. Within one, the task that lags goes first, so that all have draws to show."""

    def __init__(
        self, tasks: Sequence[Task[Any]], work: Work, executor: Executor, commit: Commit, interval: float
    ) -> None:
        """`work` lists the tasks, and is read only here."""
        self._executor, self._commit, self._interval = executor, commit, interval
        self._progress: dict[str, _Progress] = {}
        self._waiting: list[tuple[int, int, str]] = []
        self._running: dict[Future[Stretch], _Progress] = {}
        self._uncommitted: dict[str, list[Arrays]] = defaultdict(list)
        self._uncommitted_bytes = 0
        self._committed_at = time.monotonic()
        # Workers would stand idle if the thread that feeds them also waited for the disk.
        self._writer = ThreadPoolExecutor(1)
        self._writing: Future[None] = self._writer.submit(lambda: None)
        self.rows = sum(work.row_counts())
        self.has_advanced = False
        self._total_weight, self._weight_left = sum(task.weight for task in tasks), 0.0
        ranks = {point: rank for rank, point in enumerate(dict.fromkeys(task.point for task in tasks))}
        for task in tasks:
            self._admit(task, ranks[task.point], work)

    @property
    def finished(self) -> bool:
        return not self._waiting and not self._running

    @property
    def fraction_done(self) -> float:
        return 1.0 if self.finished else 1 - self._weight_left / self._total_weight

    def turn(self) -> None:
        """Keep the executor fed, wait a moment for results, and commit if it is time."""
        while self._waiting and len(self._running) < _STRETCHES_A_SLOT * self._executor.slots():
            progress = self._progress[heapq.heappop(self._waiting)[2]]
            left = progress.task.length - progress.record.done
            future = self._executor.submit(progress.task, progress.state, left, progress.budget)
            self._running[future] = progress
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

    def _admit(self, task: Task[Any], rank: int, work: Work, plan: _Progress | None = None) -> None:
        """Take up a task where `work` left it."""
        record = work.records.get(task.key) or replace(task.record(), weight=0.0)
        if plan:
            plan.found.note(task.key, record, work.state(task.key).copy if record.is_finished else dict)
        if record.is_finished:
            return
        record, state = _resumed(task, record, work.state(task.key) if record.done else {})
        progress = self._progress[task.key] = _Progress(task, record, rank, task.first_budget, state, plan)
        self._weight_left += _weight_left(record)
        if isinstance(task, Plan) and not record.done:
            for decision in record.decisions:
                for needed in task.round(decision):
                    self._admit(needed, rank, work, progress)
            self._consult(progress)
        else:
            self._queue(progress)

    def _consult(self, progress: _Progress) -> None:
        """If a plan's round has ended, begin its next one, or else the plan itself."""
        plan, found = progress.task, progress.found
        assert isinstance(plan, Plan)
        while found.is_finished:
            if (decision := plan.decide(found)) is None:
                progress.state = plan.start_from(found)
                self._queue(progress)
                return
            before = _weight_left(progress.record)
            progress.record.decisions = [*progress.record.decisions, decision]
            self._weight_left -= before - _weight_left(progress.record)
            self._uncommitted[plan.key] += []
            for needed in plan.round(decision):
                self._admit(needed, progress.rank, Work(), progress)

    def _queue(self, progress: _Progress) -> None:
        heapq.heappush(self._waiting, (progress.rank, progress.record.done, progress.task.key))

    def _collect(self, progress: _Progress, stretch: Stretch) -> None:
        key, record = progress.task.key, progress.record
        rows = len(next(iter(stretch.rows.values()), ()))
        progress.state, progress.budget = stretch.state, stretch.budget
        before = _weight_left(record)
        record.done += stretch.iterations
        record.rows += rows
        record.seconds += stretch.seconds
        self._uncommitted[key] += [stretch.rows] if rows else []
        self._uncommitted_bytes += sum(values.nbytes for values in stretch.rows.values())
        self._weight_left -= before - _weight_left(record)
        self.rows += rows
        self.has_advanced = True
        if not record.is_finished:
            self._queue(progress)
        elif progress.plan:
            progress.plan.found.note(key, record, arrays_of(stretch.state).copy)
            self._consult(progress.plan)

    def _start_commit(self) -> None:
        self._writing.result()
        if not self._uncommitted:
            return
        records, states = {}, {}
        for key in self._uncommitted:
            progress = self._progress[key]
            records[key] = replace(progress.record)
            states[key] = arrays_of(progress.state) if progress.record.done else {}
            if progress.record.is_finished:
                del self._progress[key]
        self._writing = self._writer.submit(self._commit, records, states, self._uncommitted)
        self._uncommitted, self._uncommitted_bytes = defaultdict(list), 0
        self._committed_at = time.monotonic()


def _weight_left(record: Record) -> float:
    return record.weight * (1 - record.fraction_done)


def _resumed(task: Task[Any], record: Record, stored: Arrays) -> tuple[Record, Any]:
    """The record and the state to go on from. The state is None at the start."""
    if record.version == task.version:
        return replace(record), task.restore(stored) if record.done else None
    if record.done and (rejoined := task.rejoin(stored, record.rows)):
        state, done = rejoined
        return replace(record, version=task.version, done=done, joins=[*record.joins, record.rows]), state
    return replace(task.record(), weight=record.weight, seconds=record.seconds), None
