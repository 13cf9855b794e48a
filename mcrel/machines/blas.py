"""Holding BLAS to a number of threads, which decides how its float32 sums round."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_changed = threading.Condition()
_holders: list[int] = []
_limit = ExitStack()
_controller = cache(ThreadpoolController)


@contextmanager
def blas_threads(count: int) -> Iterator[None]:
    """The setting is the whole process's, so callers that want the same number share it, and others wait."""
    with _changed:
        _changed.wait_for(lambda: not _holders or _holders[0] == count)
        if not _holders:
            _limit.enter_context(_controller().limit(limits=count, user_api="blas"))
        _holders.append(count)
    try:
        yield
    finally:
        with _changed:
            _holders.pop()
            if not _holders:
                _limit.close()
                _changed.notify_all()
