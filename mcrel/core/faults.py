"""Errors of the file system: which file they are about, and which of them pass.

An error is never an absence. `Path.exists`, `Path.glob` and their like take it for one, so this package asks here.
"""

import errno
import os
import stat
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


def status_of(path: Path, *, follow_links: bool = True) -> os.stat_result | None:
    """None only if the system says that nothing is there."""
    try:
        return retrying_stale(lambda: path.stat(follow_symlinks=follow_links))
    except (FileNotFoundError, NotADirectoryError):
        return None


def exists(path: Path) -> bool:
    return status_of(path) is not None


def is_file(path: Path) -> bool:
    return (status := status_of(path)) is not None and stat.S_ISREG(status.st_mode)


def is_folder(path: Path) -> bool:
    return (status := status_of(path)) is not None and stat.S_ISDIR(status.st_mode)


def is_link(path: Path) -> bool:
    return (status := status_of(path, follow_links=False)) is not None and stat.S_ISLNK(status.st_mode)


def listing(folder: Path, pattern: str) -> list[Path]:
    """What matches in a folder, sorted. It is empty if there is no such folder."""
    try:
        return retrying_stale(lambda: sorted(path for path in folder.iterdir() if path.match(pattern)))
    except FileNotFoundError:
        return []
