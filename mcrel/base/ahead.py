"""Compiling large kernels in a second process, while this one compiles those that it needs sooner.

Numba compiles on one thread at a time, so on first use all workers but one would stand idle. The code comes back
through the cache. If anything goes wrong with the second process, each kernel is compiled here when it is called.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from mcrel.base import clock
from mcrel.base.threads import worker_count


class Rehearsal(NamedTuple):
    kernel: Any
    call: Callable[[], Any]  # it must pickle, and calls the kernel with arguments of the usual types


_starting = threading.Lock()
_helpers: dict[Any, subprocess.Popen[bytes]] = {}  # by kernel


def compile_ahead(rehearsals: Iterable[Rehearsal], workers: int) -> None:
    """Start on those that nobody has compiled yet, if a second worker has a CPU to lend."""
    from mcrel.base.kernel_cache import awaits_compilation  # reading a result must not wait for Numba

    if min(workers, worker_count(None)) < 2:
        return
    with _starting, suppress(OSError):
        due = [one for one in rehearsals if one.kernel not in _helpers and awaits_compilation(one.kernel)]
        if due:
            _helpers.update(dict.fromkeys((one.kernel for one in due), _start([one.call for one in due])))


def wait_for(rehearsal: Rehearsal) -> None:
    """Until its kernel is in the cache, if it is being compiled ahead."""
    if helper := _helpers.get(rehearsal.kernel):
        with clock.as_compilation():
            helper.wait()


def _start(calls: list[Callable[[], Any]]) -> subprocess.Popen[bytes]:
    helper = subprocess.Popen(
        [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
        env=os.environ
        | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},  # so that it finds the same mcrel
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    atexit.register(_end, helper)
    assert helper.stdin
    pickle.dump(calls, helper.stdin)
    return helper


def _end(helper: subprocess.Popen[bytes]) -> None:
    with helper:
        helper.kill()


def serve() -> None:
    """The second process. Its input is closed when the first one ends in any way, and then it ends too."""

    def end_with_input() -> None:
        os.read(sys.stdin.fileno(), 1)
        os._exit(1)

    calls = pickle.load(sys.stdin.buffer)
    threading.Thread(target=end_with_input, daemon=True).start()
    for call in calls:
        call()
    os._exit(0)
