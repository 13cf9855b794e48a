"""Where steps run: on this machine's threads, or on a Dask cluster."""

import logging
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol

import mcrel
from mcrel.base.errors import InputError
from mcrel.base.tasks import SLICE_SECONDS, Arrays, Stretch, Task, advance, worker_count


class Executor(Protocol):
    def slots(self) -> int:
        """How many stretches can run at once."""

    def submit(self, task: Task, state: Arrays | None, left: int, budget: int) -> Future[Stretch]: ...

    def close(self) -> None:
        """Give up whatever is still running, without waiting for it."""


class Threads:
    def __init__(self, workers: int | None) -> None:
        self._workers = worker_count(workers)
        self._pool = ThreadPoolExecutor(self._workers)

    def slots(self) -> int:
        return self._workers

    def submit(self, task: Task, state: Arrays | None, left: int, budget: int) -> Future[Stretch]:
        return self._pool.submit(advance, task, state, left, budget, SLICE_SECONDS)

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)


class Cluster:
    """A dask.distributed scheduler. It reruns the steps of a worker that dies, and they give the same bits."""

    _CONNECT_SECONDS = 10
    _RECOUNT_SECONDS = 2.0
    # A round trip costs tens of milliseconds, so a stretch is longer than on threads.
    _STRETCH_SECONDS = 2.0

    def __init__(self, address: str, checkpoint_seconds: float) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError('--scheduler needs Dask: install mcrel with its extra, ".[cluster]"') from None
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        try:
            self._client = Client(address, timeout=self._CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, RuntimeError) as error:
            raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
        self._pool = self._client.get_executor(pure=False)
        self._seconds = min(self._STRETCH_SECONDS, checkpoint_seconds / 2)
        self._threads, self._counted_at = 1, -self._RECOUNT_SECONDS

    def slots(self) -> int:
        if time.monotonic() - self._counted_at > self._RECOUNT_SECONDS:
            self._threads, self._counted_at = sum(self._client.nthreads().values()), time.monotonic()
        return max(self._threads, 1)

    def submit(self, task: Task, state: Arrays | None, left: int, budget: int) -> Future[Stretch]:
        # One opaque argument: Dask would look inside dicts and tuples for references to other tasks.
        return self._pool.submit(_RemoteStretch(task, state, left, budget, self._seconds))

    def close(self) -> None:
        self._client.close(timeout=0.5)


class _RemoteStretch:
    def __init__(self, task: Task, state: Arrays | None, left: int, budget: int, seconds: float) -> None:
        self._arguments = (task, state, left, budget, seconds)
        self._versions = (mcrel.__version__, task.version)

    def __call__(self) -> Stretch:
        if self._versions != (mcrel.__version__, self._arguments[0].version):
            raise InputError(f"a worker has mcrel {mcrel.__version__}, not this run's {self._versions[0]}")
        return advance(*self._arguments)
