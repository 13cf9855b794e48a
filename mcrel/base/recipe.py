"""What a subject gives to both a Python call and a run card: its tasks, and how to finish."""

from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from typing import Any, Generic, NamedTuple

import numpy as np

from mcrel.base import progress
from mcrel.base.allowance import checked_allowance
from mcrel.base.states import Arrays, arrays_of
from mcrel.base.tasks import SLICE_SECONDS, Plan, Sampling, Task, advance, by_point, goal_of
from mcrel.base.threads import Pool, Result, parallel_map, stop_if_abandoned, worker_count
from mcrel.base.work import Work


class Recipe(NamedTuple, Generic[Result]):
    """A card hands `tasks` to the runner, and `finish` the work that the runner stored."""

    tasks: Sequence[Task[Any]]
    finish: Callable[[Work], Result]
    result_memory: int = 0  # bytes that `run` gathers, where a card writes them to disk

    def run(self, workers: int | None) -> Result:
        """In memory, on threads. A few points are under way at a time, and one pool does the work of all."""
        allowed = checked_allowance(self.tasks, worker_count(workers), self.result_memory)
        work = Work()
        _enter(self.tasks, work)
        with progress.following(lambda: work.fraction_done), closing(Pool(allowed.workers)) as pool:
            parallel_map(partial(_finish_point, work, pool), by_point(self.tasks).values(), allowed.points)
        return self.finish(work)


class _UnderWay:
    """A task whose state and rows are in memory."""

    def __init__(self, task: Task[Any], work: Work) -> None:
        self.task, self.record, self.state = task, work.records[task.key], None
        self._work, self._budget, self._rows = work, task.first_budget, Arrays()

    def advance_to(self, goal: int) -> None:
        key, record, work = self.task.key, self.record, self._work
        while record.done < goal:
            stop_if_abandoned()
            stretch = advance(self.task, self.state, goal - record.done, self._budget, SLICE_SECONDS)
            self.state, self._budget = stretch.state, stretch.budget
            self._append(stretch.rows)
            stretch.add_to(record)
        work.note(key, record, arrays_of(self.state).copy)
        work.hold_rows(key, self._rows)

    def _append(self, rows: Arrays) -> None:
        """Columns grow where they are, so that there is never a second copy. Nobody has a view of them meanwhile."""
        for name, new in rows.items():
            column = self._rows.get(name, np.empty(0, new.dtype))
            column = self._rows[name] = column.astype(np.result_type(column, new), copy=False)
            column.resize(self.record.rows + len(new), refcheck=False)
            column[self.record.rows :] = new


def _enter(tasks: Sequence[Task[Any]], work: Work) -> None:
    for task in tasks:
        work.note(task.key, task.record(), dict)


def _finish_point(work: Work, pool: Pool, tasks: Sequence[Task[Any]]) -> None:
    under_way = [_UnderWay(task, work) for task in tasks]
    for one in under_way:
        if isinstance(one.task, Plan):
            one.state = _after_rounds(one.task, one.record.decisions, pool)
    records = [one.record for one in under_way]
    while not all(record.is_finished for record in records):
        pool.map(lambda one: one.advance_to(goal_of(one.task, records)), under_way)
        if isinstance(tasks[0], Sampling) and not records[0].is_finished:
            point = work.with_records({one.task.key: one.record for one in under_way})
            [shortfall] = pool.map(tasks[0].shortfall, [point])
            for record in records:
                record.note_look(shortfall)


def _after_rounds(plan: Plan[Any], decisions: list[Any], pool: Pool) -> Any:
    found = Work()
    while (decision := plan.decide(found)) is not None:
        decisions.append(decision)
        _enter(needed := plan.round(decision), found)
        pool.map(lambda task: _UnderWay(task, found).advance_to(task.length), needed)
    return plan.start_from(found)
