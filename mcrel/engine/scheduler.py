"""Hands work units of tasks to an executor, has rounds and convergence checks decided, and commits what comes back."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any, Protocol

from msgspec.structs import replace

from mcrel.engine.allowance import allowance
from mcrel.engine.executors import Executor
from mcrel.engine.forecast import Forecast, seconds_spent
from mcrel.engine.queue import Queue, QueuedPoint, UnderWay, spread_rank
from mcrel.engine.states import Arrays, arrays_of
from mcrel.engine.tasks import Plan, Sampling, Task, WorkUnit, by_point, goal_of
from mcrel.engine.threads import Pool
from mcrel.engine.work import Record, Work

_MOST_UNCOMMITTED_BYTES = 48 * 2**20
_POLL_SECONDS = 0.05


class Log(Protocol):
    """Where the work goes: a run's checkpoints, or memory."""

    interval: float  # seconds between commits

    def commit(
        self, records: dict[str, Record], states: dict[str, Arrays], rows: dict[str, list[Arrays]]
    ) -> None:
        """Take the record, the state and the new rows of each task that has advanced."""

    def examine(self, function: Callable[[Work], float], keys: list[str]) -> float:
        """Apply a function to the committed work of the tasks with these keys."""


class Scheduler:
    def __init__(
        self, tasks: Sequence[Task[Any]], work: Work, executor: Executor, log: Log, keeps_order: bool
    ) -> None:
        """`work` lists the tasks, and is read only here. If it `keeps_order`, points are finished one by one."""
        self._executor, self._log = executor, log
        self._queue, self._forecast = Queue(allowance(tasks, executor.slots()).room, keeps_order), Forecast()
        self._under_way: dict[str, UnderWay] = {}
        self._running: dict[Future[WorkUnit], UnderWay] = {}
        self._due_checks: list[QueuedPoint] = []  # they need their draws committed first
        self._checks: dict[Future[float], QueuedPoint] = {}
        self._uncommitted: dict[str, list[Arrays]] = defaultdict(list)
        self._uncommitted_bytes = 0
        self._committed_at = time.monotonic()
        # Workers would stand idle if the thread that feeds them also waited for the disk, or for a check.
        self._writer, self._judge = ThreadPoolExecutor(1), Pool(1)
        self._writing: Future[None] = self._writer.submit(lambda: None)
        self._records = Work()  # of the job's own tasks
        self.rows = sum(work.row_counts())
        self.points_with_rows = {task.point for task in tasks if work.records[task.key].rows}
        self.has_advanced = False
        points = []
        for position, members in enumerate(by_point(tasks).values()):
            points.append(QueuedPoint(members[0].sort, position if keeps_order else spread_rank(position)))
            self._take_up_point(points[-1], members, work)
        for point in sorted(points, key=lambda point: point.rank):
            has_begun = any(one.record.done or seconds_spent(one) for one in point.members)
            if has_begun or not any(one.task.kept_memory for one in point.members):
                self._queue.admit(point)
            else:
                self._queue.held_back.append(point)
        self._queue.admit_what_fits()

    @property
    def finished(self) -> bool:
        return not (self._queue or self._queue.held_back or self._running or self._due_checks or self._checks)

    @property
    def fraction_done(self) -> float:
        """By the weights of the tasks."""
        return self._records.fraction_done

    @property
    def uncommitted_bytes(self) -> int:
        states = (arrays_of(self._under_way[key].state) for key in self._uncommitted)
        return self._uncommitted_bytes + sum(array.nbytes for state in states for array in state.values())

    def forecast(self) -> tuple[float, float] | None:
        """The seconds spent, and those left."""
        unfinished = (one for one in self._under_way.values() if not one.plan and not one.record.is_finished)
        return self._forecast.seconds(unfinished, self._executor.slots())

    def turn(self) -> None:
        """Keep the executor fed, wait a moment for results, and commit if it is time."""
        while self._queue and self._executor.has_room(len(self._running)):
            one = self._queue.take()
            left = self._goal(one) - one.record.done
            self._running[self._executor.submit(one.task, one.state, left, one.budget)] = one
        check = list(self._checks)[:1]
        wait([*(self._executor.awaited() or self._running), *check], _POLL_SECONDS, FIRST_COMPLETED)
        try:
            self._executor.collect()
        finally:  # what has come back is kept, even if the cluster is then lost
            for future in [future for future in self._running if future.done()]:
                self._collect(self._running.pop(future), future.result())
        while check and check[0].done():
            self._decide(self._checks.pop(check[0]), check[0].result())
            check = list(self._checks)[:1]
        if self._writing.done():
            self._writing.result()
        overdue = time.monotonic() - self._committed_at >= self._log.interval and self._writing.done()
        is_idle = not self._queue and len(self._running) < self._executor.slots()
        if (
            overdue
            or (is_idle and self._commit_gives_work())
            or self._uncommitted_bytes > _MOST_UNCOMMITTED_BYTES
        ):
            self._start_commit()
            self._start_checks()

    def flush(self) -> None:
        """Commit all that has come back, and wait until it is on disk."""
        self._start_commit()
        self._writing.result()

    def close(self) -> None:
        self._judge.close()
        with self._writer:
            self.flush()

    def _commit_gives_work(self) -> bool:
        """It lets checks begin, and frees the memory of finished tasks for the points that are held back."""
        if self._due_checks and not self._checks:
            return True
        advanced = (self._under_way[key] for key in self._uncommitted)
        return bool(self._queue.held_back) and any(
            one.record.is_finished and not one.plan for one in advanced
        )

    def _take_up_point(self, point: QueuedPoint, tasks: Sequence[Task[Any]], work: Work) -> None:
        for task in tasks:
            record = work.records[task.key]
            if not record.is_finished:
                point.members.append(self._take_up(task, record, point, work))
            elif record.seconds and not isinstance(task, Plan):
                self._forecast.note_finished(point.sort, record, record.seconds)
            self._records.records[task.key] = record if record.is_finished else point.members[-1].record
        for one in point.members:
            if isinstance(one.task, Plan) and not one.record.done:
                for decision in one.record.decisions:
                    self._take_up_round(one, one.task.round(decision), work)
                self._consult(one)
            else:
                self._go_on(one)

    def _take_up_round(self, plan: UnderWay, tasks: Sequence[Task[Any]], work: Work) -> None:
        for task in tasks:
            record = work.records.get(task.key) or replace(task.record(), weight=0.0)
            plan.found.note(task.key, record, work.state(task.key).copy if record.is_finished else dict)
            if not record.is_finished:
                one = self._take_up(task, record, plan.point, work)
                one.plan = plan
                self._queue.put(one)

    def _take_up(self, task: Task[Any], record: Record, point: QueuedPoint, work: Work) -> UnderWay:
        """Where `work` left it."""
        record, state = _resumed(task, record, work.state(task.key) if record.done else {})
        self._under_way[task.key] = UnderWay(task, record, point, task.first_budget, state)
        return self._under_way[task.key]

    def _consult(self, one: UnderWay) -> None:
        """If a plan's round has ended, begin its next one, or else the plan itself."""
        plan = one.task
        assert isinstance(plan, Plan)
        while one.found.is_finished:
            if (decision := plan.decide(one.found)) is None:
                one.state = plan.start_from(one.found)
                self._queue.put(one)
                return
            one.record.decisions = [*one.record.decisions, decision]
            self._uncommitted[plan.key] += []
            self._take_up_round(one, plan.round(decision), Work())

    def _goal(self, one: UnderWay) -> int:
        return goal_of(one.task, [member.record for member in one.point.members] if one.record.target else [])

    def _go_on(self, one: UnderWay) -> None:
        if one.record.done < self._goal(one):
            self._queue.put(one)
            return
        one.point.paused += 1
        if one.point.paused == len(one.point.members):
            self._due_checks.append(one.point)

    def _collect(self, one: UnderWay, unit: WorkUnit) -> None:
        key, record, rows_before = one.task.key, one.record, one.record.rows
        one.state, one.budget = unit.state, unit.budget
        one.pace = (unit.seconds - unit.set_up_seconds) / unit.iterations
        unit.add_to(record)
        self._queue.note(one.point, unit)
        self._uncommitted[key] += []
        if record.rows > rows_before:
            self._uncommitted[key].append(unit.rows)
            self._uncommitted_bytes += sum(values.nbytes for values in unit.rows.values())
            self.rows += record.rows - rows_before
            self.points_with_rows.add(one.task.point)
        self.has_advanced = True
        if not record.is_finished:
            self._go_on(one)
        elif one.plan:
            one.plan.found.note(key, record, arrays_of(unit.state).copy)
            self._consult(one.plan)
        else:
            self._forecast.note_finished(one.point.sort, record, seconds_spent(one))

    def _start_checks(self) -> None:
        writing, examine = self._writing, self._log.examine

        def check(task: Sampling[Any], keys: list[str]) -> float:
            writing.result()
            return examine(task.shortfall, keys)

        for point in self._due_checks:
            keys = [one.task.key for one in point.members]
            self._checks[self._judge.submit(check, point.members[0].task, keys)] = point
        self._due_checks = []

    def _decide(self, point: QueuedPoint, shortfall: float) -> None:
        point.paused = 0
        for one in point.members:
            one.record.note_check(shortfall)
            self._uncommitted[one.task.key] += []
        for one in point.members:
            if one.record.is_finished:
                self._forecast.note_finished(point.sort, one.record, one.record.seconds)
            else:
                self._go_on(one)

    def _start_commit(self) -> None:
        self._writing.result()
        if not self._uncommitted:
            return
        records, states = {}, {}
        for key in self._uncommitted:
            one = self._under_way[key]
            records[key] = replace(one.record)
            states[key] = arrays_of(one.state) if one.record.done else {}
            if one.record.is_finished:
                del self._under_way[key]
                one.state, one.found = None, Work()
                if not one.plan:
                    self._queue.release(one)
        self._queue.admit_what_fits()
        self._writing = self._writer.submit(self._log.commit, records, states, self._uncommitted)
        self._uncommitted, self._uncommitted_bytes = defaultdict(list), 0
        self._committed_at = time.monotonic()


def _resumed(task: Task[Any], record: Record, stored: Arrays) -> tuple[Record, Any]:
    """The record and the state to go on from. The state is None at the start."""
    if record.version == task.version:
        return replace(record), task.restore(stored) if record.done else None
    if record.done and (rejoined := task.rejoin(stored, record.rows)):
        state, done = rejoined
        return replace(
            record, version=task.version, done=done, joins=[*record.joins, record.rows], checked_at=0
        ), state
    return replace(task.record(), about=record.about, weight=record.weight, seconds=record.seconds), None
