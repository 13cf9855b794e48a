"""What a subject gives to both a Python call and a run card: its tasks, and how to finish."""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Generic, NamedTuple

from numpy.typing import NDArray

from mcrel.base.states import Arrays, arrays_of, join_rows
from mcrel.base.tasks import SLICE_SECONDS, Plan, Task, advance
from mcrel.base.threads import Result, parallel_map
from mcrel.base.work import Work


class Recipe(NamedTuple, Generic[Result]):
    """A card hands `tasks` to the runner, and `finish` the work that the runner stored."""

    tasks: Sequence[Task[Any]]
    finish: Callable[[Work], Result]

    def run(self, workers: int | None) -> Result:
        """In memory, on threads."""
        work = Work()
        _carry_out(self.tasks, work, workers)
        return self.finish(work)


def _carry_out(tasks: Sequence[Task[Any]], work: Work, workers: int | None) -> None:
    starts = {task.key: _after_rounds(task, workers) for task in tasks if isinstance(task, Plan)}
    abandoned = threading.Event()

    def to_the_end(task: Task[Any]) -> tuple[Arrays, Arrays]:
        state, outputs = starts.get(task.key), []
        left, budget = task.length, task.first_budget
        while left and not abandoned.is_set():
            state, rows, done, budget, _ = advance(task, state, left, budget, SLICE_SECONDS)
            outputs.append(rows)
            left -= done
        return arrays_of(state), join_rows(outputs)

    for task, (state, rows) in zip(tasks, parallel_map(to_the_end, tasks, workers, abandoned), strict=True):
        record = task.record()
        record.done, record.rows = task.length, len(next(iter(rows.values()), ()))
        work.note(task.key, record, state.copy)
        work.note_rows(task.key, range(record.rows), partial(_read_rows, rows))
        work.columns = work.columns or list(rows)


def _after_rounds(plan: Plan[Any], workers: int | None) -> Any:
    found = Work()
    while (decision := plan.decide(found)) is not None:
        _carry_out(plan.round(decision), found, workers)
    return plan.start_from(found)


def _read_rows(rows: Arrays, column: str, start: int, stop: int) -> NDArray[Any]:
    return rows[column][start:stop]
