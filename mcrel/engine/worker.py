"""What runs on a worker of a Dask cluster."""

import math
import pickle
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import mcrel
from mcrel.core.errors import InputError
from mcrel.engine.allowance import RESERVED_BYTES, check_fits
from mcrel.engine.clock import working_seconds
from mcrel.engine.resources import library_versions, machine_memory
from mcrel.engine.tasks import Task, WorkUnit, advance

_TASKS_A_THREAD = 6  # bears on memory and speed

# A task may remember what is costly to make, such as the inputs of a network's layer. So the last few are kept.
_recent: dict[str, Task[Any]] = {}
_lookup = threading.Lock()
_in_use: list[int] = []  # the memory of each task that is running
_freed = threading.Condition()


class Order(NamedTuple):
    """A work unit to make."""

    name: str  # of the run and the task
    version: int
    pickled_task: bytes
    state: Any
    left: int
    budget: int


class Reply(NamedTuple):
    units: list[WorkUnit]  # of the first orders, as far as the time went
    worker: str
    versions: dict[str, str]


def serve(request: bytes, seconds: float) -> bytes:
    from distributed import get_worker

    orders, worker = pickle.loads(request), get_worker()
    units, began = list[WorkUnit](), working_seconds()
    limit = min(machine_memory(), worker.memory_manager.memory_limit or math.inf)
    for order in orders:
        task = _task_of(order, _TASKS_A_THREAD * worker.state.nthreads)
        if task.version != order.version:
            raise InputError(f"a Dask worker has other kernels than this mcrel {mcrel.__version__}")
        with _memory_for(task, limit):
            units.append(advance(task, order.state, order.left, order.budget, seconds))
        if working_seconds() - began > seconds:
            break
    return pickle.dumps(Reply(units, worker.address, library_versions()))


@contextmanager
def _memory_for(task: Task[Any], limit: float) -> Iterator[None]:
    """Wait until the task fits beside those that other threads are running."""
    need, room = task.memory, limit - RESERVED_BYTES
    check_fits(f"on a Dask worker, {task.key}", need, limit)
    with _freed:
        _freed.wait_for(lambda: sum(_in_use) + need <= room)
        _in_use.append(need)
    try:
        _forget_others(task, room - sum(_in_use))
        yield
    finally:
        with _freed:
            _in_use.remove(need)
            _freed.notify_all()


def _forget_others(task: Task[Any], room: float) -> None:
    """Until what they may remember fits in the room."""
    with _lookup:
        for name, other in reversed(list(_recent.items())):
            if other is not task and (room := room - other.kept_memory) < 0:
                del _recent[name]


def _task_of(order: Order, most_kept: int) -> Task[Any]:
    with _lookup:
        task = _recent.pop(order.name) if order.name in _recent else pickle.loads(order.pickled_task)
        _recent[order.name] = task
        while len(_recent) > most_kept:
            del _recent[next(iter(_recent))]
    return task
