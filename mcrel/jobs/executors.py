"""Where steps run: on this machine's threads, or on a Dask cluster."""

import logging
import time
from concurrent.futures import Future
from functools import partial
from typing import Any

import mcrel
from mcrel.base.errors import InputError
from mcrel.base.tasks import SLICE_SECONDS, Stretch, Task, advance
from mcrel.base.threads import Pool


class Threads:
    def __init__(self, workers: int | None) -> None:
        self._pool = Pool(workers)

    def slots(self) -> int:
        """How many stretches can run at once."""
        return self._pool.workers

    def submit(self, task: Task[Any], state: Any, left: int, budget: int) -> Future[Stretch]:
        return self._pool.submit(advance, task, state, left, budget, SLICE_SECONDS)

    def close(self) -> None:
        """Give up whatever is still running, without waiting for it."""
        self._pool.close()


class Cluster:
    """A dask.distributed scheduler. It reruns the steps of a worker that dies, and they give the same bits."""

    _CONNECT_SECONDS = 10
    _RECOUNT_SECONDS = 2.0
    # A round trip costs tens of milliseconds, so a stretch is longer than on threads.
    _STRETCH_SECONDS = 2.0
    _CLOSE_SECONDS = 0.5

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

    def submit(self, task: Task[Any], state: Any, left: int, budget: int) -> Future[Stretch]:
        # No arguments: Dask would look inside dicts and tuples for references to other tasks.
        versions = mcrel.__version__, task.version
        return self._pool.submit(
            partial(_advance_remotely, versions, task, state, left, budget, self._seconds)
        )

    def close(self) -> None:
        self._client.close(timeout=self._CLOSE_SECONDS)


Executor = Threads | Cluster


def _advance_remotely(versions: tuple[str, int], task: Task[Any], *arguments: Any) -> Stretch:
    if versions != (mcrel.__version__, task.version):
        raise InputError(f"a worker has mcrel {mcrel.__version__}, not this run's {versions[0]}")
    return advance(task, *arguments)
