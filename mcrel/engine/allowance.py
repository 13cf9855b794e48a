"""How much of a job fits in memory at once. It bears on the order of the work, and never on a result."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from mcrel.core.errors import InputError
from mcrel.engine.resources import machine_memory
from mcrel.engine.tasks import Task, by_point

RESERVED_BYTES = 400_000_000  # for Python, the libraries and the compiler


class Allowance(NamedTuple):
    workers: int  # at least 1
    room: float  # bytes that the workers leave for the `kept_memory` of the tasks under way
    least_need: int  # bytes, with one worker and one point at a time


def allowance(tasks: Iterable[Task[Any]], workers: int, held: int = 0) -> Allowance:
    """All workers may have the largest task at once. `held` bytes are taken in any case."""
    of_task = of_step = of_point = least_need = 0
    for point in by_point(tasks).values():
        task = point[0]  # the tasks of a point are alike
        memory, kept = task.memory, task.kept_memory
        of_task, of_step = max(of_task, memory), max(of_step, memory - kept)
        of_point = max(of_point, len(point) * kept)
        least_need = max(least_need, memory + (len(point) - 1) * kept)
    room = machine_memory() - RESERVED_BYTES - held
    workers = min(_fitting(of_task, room, workers), _fitting(of_step, room - of_point, workers))
    room -= workers * of_step
    return Allowance(workers, room, least_need + held)


def checked_allowance(tasks: Iterable[Task[Any]], workers: int, held: int = 0) -> Allowance:
    allowed = allowance(tasks, workers, held)
    check_fits("even on one worker, this", allowed.least_need, machine_memory())
    return allowed


def check_fits(subject: str, need: int, limit: float) -> None:
    if need + RESERVED_BYTES > limit:
        raise InputError(
            f"{subject} needs about {(need + RESERVED_BYTES) / 1e9:.3g} GB of memory, past the limit of "
            f"{limit / 1e9:.3g} GB; give it more memory, or make the problem smaller"
        )


def _fitting(size: int, room: float, most: int) -> int:
    return max(int(min(room / size, most)), 1) if size else most
