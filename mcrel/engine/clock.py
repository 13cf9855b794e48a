"""A clock that stands still while its thread compiles, as that says nothing about the pace of a task."""

import threading
import time
from functools import cache
from typing import Any


class _Compiling(threading.local):
    depth = 0
    since = seconds = 0.0


has_compiled = threading.Event()  # in this process, as opposed to loading compiled code
_compiling = _Compiling()
_first_use = threading.Lock()


def working_seconds() -> float:
    """Only differences within one thread have a meaning."""
    with _first_use:
        _listen()
    return time.perf_counter() - _compiling.seconds


@cache
def _listen() -> None:
    """Numba announces each wait for its compiler's lock, under which it also loads compiled code."""
    import numba.core.event

    class Stopwatch(numba.core.event.Listener):
        def on_start(self, event: Any) -> None:
            if not _compiling.depth:
                _compiling.since = time.perf_counter()
            _compiling.depth += 1

        def on_end(self, event: Any) -> None:
            _compiling.depth -= 1
            if not _compiling.depth:
                _compiling.seconds += time.perf_counter() - _compiling.since

    class Witness(numba.core.event.Listener):
        def on_start(self, event: Any) -> None:
            if event.data["dispatcher"].__module__.startswith("mcrel"):
                has_compiled.set()

        def on_end(self, event: Any) -> None:
            pass

    numba.core.event.register("numba:compiler_lock", Stopwatch())
    numba.core.event.register("numba:compile", Witness())
