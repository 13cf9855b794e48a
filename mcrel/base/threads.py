"""The thread pool that Python calls run on."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from mcrel.base import checks

MAX_WORKERS = 4096

Item = TypeVar("Item")
Result = TypeVar("Result")


def worker_count(workers: int | None) -> int:
    if workers is not None:
        return checks.integer("workers", workers, high=MAX_WORKERS)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def parallel_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    workers: int | None,
    abandoned: threading.Event | None = None,
) -> list[Result]:
    """`map` on threads. `abandoned` is set when an error or Ctrl-C ends the wait."""
    with ThreadPoolExecutor(worker_count(workers)) as pool:
        try:
            return list(pool.map(function, items))
        finally:
            if abandoned:
                abandoned.set()
