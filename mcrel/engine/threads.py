"""The threads that work runs on. They can be given up at any moment, so that Ctrl-C never waits for a kernel."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, Future, wait
from contextlib import closing
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

from mcrel.core import checks
from mcrel.engine import progress
from mcrel.engine.resources import usable_cpus

MAX_WORKERS = 4096
_POLL_SECONDS = 0.1

Item = TypeVar("Item")
Result = TypeVar("Result")

_this_thread = threading.local()


def worker_count(workers: int | None) -> int:
    if workers is not None:
        return checks.integer("workers", workers, high=MAX_WORKERS)
    return usable_cpus()


def stop_if_abandoned() -> None:
    """A long loop calls this, so that it ends once nobody waits for its result."""
    if (pool := getattr(_this_thread, "pool", None)) and pool.is_closed:
        raise CancelledError


class Pool:
    """Unlike those of `ThreadPoolExecutor`, its threads hold up neither `close` nor Python's exit."""

    def __init__(self, workers: int | None) -> None:
        self.workers, self.is_closed = worker_count(workers), False
        self._calls: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()
        self._unstarted = iter(range(self.workers))

    def submit(self, function: Callable[..., Result], *arguments: Any) -> Future[Result]:
        future: Future[Result] = Future()
        self._calls.put((future, partial(function, *arguments)))
        if next(self._unstarted, None) is not None:
            threading.Thread(target=self._serve, daemon=True).start()
        return future

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        return [_result_of(future) for future in [self.submit(function, item) for item in items]]

    def close(self) -> None:
        """Give up whatever is still running or waiting."""
        self.is_closed = True
        self._calls.put(None)

    def _serve(self) -> None:
        _this_thread.pool = self
        while (waiting := self._calls.get()) and not self.is_closed:
            future, call = waiting
            try:
                future.set_result(call())
            except BaseException as error:
                future.set_exception(error)
        self._calls.put(None)  # for the next thread


def parallel_map(
    function: Callable[[Item], Result], items: Iterable[Item], workers: int | None
) -> list[Result]:
    """`map` on threads. If it takes long, it shows its progress."""
    with closing(Pool(workers)) as pool:
        futures = [pool.submit(function, item) for item in items]
        with progress.following(lambda: sum(future.done() for future in futures) / len(futures)):
            return list(map(_result_of, futures))


def _result_of(future: Future[Result]) -> Result:
    while not future.done():
        stop_if_abandoned()
        wait([future], _POLL_SECONDS)
    return future.result()
