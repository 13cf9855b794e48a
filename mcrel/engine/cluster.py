"""Running work units on a dask.distributed cluster. Dask reruns those of a worker that dies, with the same bits."""

import asyncio
import logging
import pickle
import sys
import time
import uuid
import warnings
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future
from functools import partial
from typing import Any, NamedTuple

import mcrel
from mcrel.core.errors import InputError, warn
from mcrel.engine.resources import library_versions
from mcrel.engine.tasks import Task, WorkUnit
from mcrel.engine.worker import Order, Reply

CONNECT_SECONDS = 10
_ANSWER_SECONDS, _CLOSE_SECONDS = 30, 0.5
_RECOUNT_SECONDS, _SILENT_WAIT_SECONDS = 1.0, 3.0
# The rest bears only on speed. A round trip costs tens of milliseconds, so short work units travel in batches.
_BATCH_SECONDS, _LEAST_UNIT_SECONDS = 4.0, 0.002
# An adaptive cluster grows only while it sees more than five seconds of work for each thread.
_SECONDS_AHEAD = 10.0
_PACE_MEMORY = 0.8
_SECONDS_A_BYTE = 2e-7  # of work, so that sending a large state there and back takes under a tenth as long

# What a worker runs. It travels as text, since Dask would send a function either by name, which needs this mcrel there,
# or as bytecode, which crashes any other minor version of Python. The answer is a reply, or why the worker is unfit.
_ON_A_WORKER = """
def answer():
    import sys

    if sys.version_info[:2] != python:
        return "has Python %d.%d, not this run's %d.%d" % (sys.version_info[:2] + python)
    try:
        import mcrel

        if mcrel.__version__ != version:
            return "has mcrel %s, not this run's %s" % (mcrel.__version__, version)
        from mcrel.engine.worker import serve
    except Exception as error:
        return "cannot import mcrel (%s)" % " ".join(str(error).split())
    return serve(request, seconds)
"""


class _Call(NamedTuple):
    future: Future[WorkUnit]
    key: str
    sort: str
    order: Order
    seconds: float  # that it is expected to take


def _portable_call(request: bytes, seconds: float) -> Callable[[], bytes | str]:
    """A call made of builtins and plain data, which any Python can unpickle."""
    names = {
        "python": sys.version_info[:2],
        "version": mcrel.__version__,
        "request": request,
        "seconds": seconds,
    }
    return partial(eval, "exec(source) or answer()", {"source": _ON_A_WORKER, **names})


def _fetch(sent: Future[Any], remote: Any) -> None:
    """Dask's own executor would leave the future of a cancelled step open for ever."""
    try:
        sent.set_result(remote.result())
    except BaseException as error:
        sent.set_exception(error)


class Cluster:
    def __init__(self, address: str, longest_unit: float, tell: Callable[[str], None]) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError('--scheduler needs Dask: install mcrel with its extra, ".[cluster]"') from None
        # They log, with tracebacks, what is raised here as one line.
        for name in ("distributed", "distributed.client"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        try:
            with warnings.catch_warnings(record=True, action="always") as remarks:
                self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, RuntimeError) as error:
            raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
        # Dask warns with a table of the versions that differ. Each reply tells those that bear on the result.
        if any("| distributed " in str(remark.message) for remark in remarks):
            warn("the cluster has another version of Dask than this process, which Dask does not support")
        self._address, self._tell, self._run = address, tell, uuid.uuid4().hex
        self._seconds, self._longest_unit = min(_BATCH_SECONDS, longest_unit), longest_unit
        self._threads, self._counted_at = 0, -_RECOUNT_SECONDS
        self._empty_since: float | None = time.monotonic()  # None once the user has been told
        self._waiting: deque[_Call] = deque()
        self._batches: dict[Future[Any], list[_Call]] = {}
        self._seconds_ahead = 0.0
        self._usual_seconds: dict[str, float] = {}  # of a work unit, by sort
        self._homes: dict[str, str] = {}  # the worker that last had a task, and still has its set-up
        self._foreign: set[str] = set()

    def slots(self) -> int:
        return max(self._threads, 1)

    def check_memory(self, tasks: Sequence[Task[Any]]) -> None:
        """Only a worker knows what it has, so each checks what it is sent."""

    def has_room(self, running: int) -> bool:
        return self._seconds_ahead < _SECONDS_AHEAD * self.slots()

    def submit(self, task: Task[Any], state: Any, left: int, budget: int) -> Future[WorkUnit]:
        order = Order(f"{self._run}/{task.key}", task.version, pickle.dumps(task), state, left, budget)
        sort = task.sort
        call = _Call(Future(), task.key, sort, order, self._usual_seconds.get(sort, self._seconds))
        self._waiting.append(call)
        self._seconds_ahead += call.seconds
        return call.future

    def awaited(self) -> list[Future[Any]]:
        """Send off what was submitted. Gives the futures at whose end `collect` has work."""
        self._count_threads()
        share = min(self._seconds, self._seconds_ahead / (2 * self.slots()))
        while self._waiting:
            batch = [self._waiting.popleft()]
            room = share - batch[0].seconds
            while self._waiting and (room := room - self._waiting[0].seconds) >= 0:
                batch.append(self._waiting.popleft())
            self._send(batch)
        return list(self._batches)

    def collect(self) -> None:
        """Give their results to the futures of `submit`."""
        for sent in [sent for sent in self._batches if sent.done()]:
            batch = self._batches.pop(sent)
            reply = self._reply(sent, batch)
            foreign = self._noted_versions(reply)
            for call, unit in zip(batch, reply.units, strict=False):
                usual = self._usual_seconds.get(call.sort, unit.seconds)
                usual += (1 - _PACE_MEMORY) * (unit.seconds - usual)
                self._usual_seconds[call.sort] = max(usual, _LEAST_UNIT_SECONDS)
                self._homes[call.key] = reply.worker
                self._seconds_ahead -= call.seconds
                call.future.set_result(unit._replace(foreign_versions=foreign))
            for call in batch[len(reply.units) :]:  # they took longer than expected, so now they go alone
                self._seconds_ahead += self._seconds - call.seconds
                self._waiting.append(call._replace(seconds=self._seconds))

    def close(self) -> None:
        self._client.close(timeout=_CLOSE_SECONDS)

    def _send(self, batch: list[_Call]) -> None:
        home = self._homes.get(batch[0].key) if len(batch) == 1 else None
        request = pickle.dumps([call.order for call in batch])
        seconds = min(max(self._seconds, _SECONDS_A_BYTE * len(request)), self._longest_unit)
        call, key = _portable_call(request, seconds), f"mcrel_work-{uuid.uuid4().hex}"
        try:
            remote = self._client.submit(call, key=key, workers=home, allow_other_workers=bool(home))
        except Exception:  # which one Dask raises depends on how far it has noticed the loss
            raise self._lost() from None
        sent: Future[Any] = Future()
        self._batches[sent] = batch
        remote.add_done_callback(partial(_fetch, sent))

    def _reply(self, sent: Future[Any], batch: list[_Call]) -> Reply:
        from distributed import KilledWorker

        try:
            answer = sent.result()
        except KilledWorker as error:
            raise ConnectionError(
                f"{error.allowed_failures + 1} Dask workers died while they had a step of {batch[0].key}, perhaps for "
                "lack of memory; the work so far is kept, and the same command carries on"
            ) from None
        except (CancelledError, asyncio.CancelledError, ConnectionError):
            raise self._lost() from None
        if isinstance(answer, str):
            raise InputError(f"a Dask worker {answer}; install the same Python and mcrel on every node")
        return pickle.loads(answer)

    def _noted_versions(self, reply: Reply) -> str:
        ours = library_versions()
        foreign = ", ".join(f"{name} {v}" for name, v in reply.versions.items() if v != ours.get(name))
        if foreign and foreign not in self._foreign:
            self._foreign.add(foreign)
            warn(
                f"a Dask worker has other versions than this process ({foreign}), so the bits may differ from those "
                "of a run here; the result lists them in its attribute worker_versions"
            )
        return foreign

    def _count_threads(self) -> None:
        if (now := time.monotonic()) - self._counted_at < _RECOUNT_SECONDS:
            return
        try:
            self._threads = sum(self._client.nthreads(callback_timeout=_ANSWER_SECONDS).values())
        except Exception:
            raise self._lost() from None
        self._counted_at = time.monotonic()
        if self._threads:
            self._empty_since = now
        elif self._empty_since is not None and now - self._empty_since > _SILENT_WAIT_SECONDS:
            self._tell(f"the Dask scheduler at {self._address} has no workers; waiting for some")
            self._empty_since = None

    def _lost(self) -> ConnectionError:
        return ConnectionError(
            f"the Dask scheduler at {self._address} was lost; the work so far is kept, and the same command carries on"
        )
