"""What runs on a worker of a Dask cluster."""

import pickle
import threading
from typing import Any, NamedTuple

import mcrel
from mcrel.base.clock import working_seconds
from mcrel.base.errors import InputError
from mcrel.base.tasks import Stretch, Task, advance
from mcrel.store.hdf5 import library_versions

_TASKS_A_THREAD = 6  # bears on memory and speed

# A task may remember what is costly to make, such as the inputs of a network's layer. So the last few are kept.
_recent: dict[str, Task[Any]] = {}
_lookup = threading.Lock()


class Order(NamedTuple):
    """A stretch to make."""

    name: str  # of the run and the task
    version: int
    pickled_task: bytes
    state: Any
    left: int
    budget: int


class Reply(NamedTuple):
    stretches: list[Stretch]  # of the first orders, as far as the time went
    worker: str
    versions: dict[str, str]


def serve(request: bytes, seconds: float) -> bytes:
    from distributed import get_worker

    orders, worker = pickle.loads(request), get_worker()
    stretches, began = list[Stretch](), working_seconds()
    for order in orders:
        task = _task_of(order, _TASKS_A_THREAD * worker.state.nthreads)
        if task.version != order.version:
            raise InputError(f"a Dask worker has other kernels than this mcrel {mcrel.__version__}")
        stretches.append(advance(task, order.state, order.left, order.budget, seconds))
        if working_seconds() - began > seconds:
            break
    return pickle.dumps(Reply(stretches, worker.address, library_versions()))


def _task_of(order: Order, most_kept: int) -> Task[Any]:
    with _lookup:
        task = _recent.pop(order.name) if order.name in _recent else pickle.loads(order.pickled_task)
        _recent[order.name] = task
        while len(_recent) > most_kept:
            del _recent[next(iter(_recent))]
    return task
