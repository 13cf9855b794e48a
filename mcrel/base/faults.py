"""Errors of the file system: which file they are about, and which of them pass."""

import errno
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

_ATTEMPTS, _PAUSE_SECONDS = 20, 0.1

Result = TypeVar("Result")


@contextmanager
def naming_path(path: Path) -> Iterator[None]:
    """The system names the file only if it could not be opened."""
    try:
        yield
    except OSError as error:
        if error.errno and not error.filename:
            error.filename = str(path)
        raise


def retrying_stale(attempt: Callable[[], Result]) -> Result:
    """On NFS, the handle of a file goes stale when another node replaces it. Opening it again is the cure."""
    for _ in range(_ATTEMPTS - 1):
        try:
            return attempt()
        except OSError as error:
            if error.errno != errno.ESTALE:
                raise
        time.sleep(_PAUSE_SECONDS)
    return attempt()
