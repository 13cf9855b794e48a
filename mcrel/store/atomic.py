"""Writing a file so that a crash at any moment leaves either the old one or the new one."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mcrel.base.errors import InputError


def check_exists(path: Path) -> Path:
    if not path.exists():
        raise InputError(f"{path} does not exist")
    return path


def link_target(path: Path) -> Path:
    """Results are often links to scratch space, and it is the file there that must change."""
    return path.resolve() if path.is_symlink() else path


def check_writable(path: Path, *, overwrite: bool = True) -> None:
    """Refuse, before any work is done, an output that could not or should not be written."""
    path = link_target(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file")
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: the folder {path.parent} does not exist")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"cannot write {path}: the folder {path.parent} is read-only")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists; choose another name, or replace it with --overwrite")


class _FailingAtClose(io.FileIO):
    """Keeps a write error until it is closed. HDF5 also writes from destructors, where errors get lost."""

    def __init__(self, path: Path) -> None:
        self._error: OSError | None = None
        super().__init__(path, "w+")

    def write(self, data: Any) -> int:
        whole = left = memoryview(data).cast("B")
        try:
            while left and not self._error:
                left = left[super().write(left) :]
        except OSError as error:
            self._error = error
        return len(whole)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self._error = self._error or error
            return 0

    def __exit__(self, *_: object) -> None:
        self.close()
        if self._error:
            raise self._error


@contextmanager
def replacing(path: Path, scratch: Path | None = None) -> Iterator[io.FileIO]:
    """A file that takes the place of `path` if the block ends well. Until then it is in `scratch`."""
    path = link_target(path)
    temporary = (scratch or path.parent) / f".{path.name}.{os.getpid()}.tmp"
    try:
        with _FailingAtClose(temporary) as file:
            yield file
            os.fsync(file.fileno())
        temporary.replace(path)
        sync_folder(path.parent)
    except OSError as error:
        raise OSError(error.errno, f"cannot write {path}: {error.strerror or error}") from None
    finally:
        temporary.unlink(missing_ok=True)


def sync_folder(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
