"""Writing a file so that a crash at any moment leaves either the old one or the new one."""

import errno
import io
import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from mcrel.base.errors import InputError
from mcrel.base.faults import naming_path

# With these, a file system says that it cannot sync a folder, or has no need to.
_CANNOT_SYNC = {errno.EINVAL, errno.EBADF, errno.EACCES, errno.ENOSYS, errno.EOPNOTSUPP}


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
def replacing(
    path: Path, scratch: Path | None = None, at_last: Callable[[], object] = lambda: None
) -> Iterator[io.FileIO]:
    """A file that takes the place of `path` if the block and then `at_last` end well. Until then it is in `scratch`."""
    path = link_target(path)
    temporary = (scratch or path.parent) / f".{path.name}.{uuid.uuid4().hex[:8]}.tmp"
    try:
        with _FailingAtClose(temporary) as file:
            yield file
            os.fsync(file.fileno())
        at_last()
        temporary.replace(path)
        sync_folder(path.parent)
    except OSError as error:
        if error.filename and Path(error.filename) not in (temporary, path.parent):  # one that was being read
            raise
        raise OSError(error.errno, f"cannot write {path}: {error.strerror or error}") from None
    finally:
        with suppress(OSError):
            temporary.unlink()


def sync_folder(folder: Path) -> None:
    if os.name != "posix":
        return
    try:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            with naming_path(folder):
                os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        if error.errno not in _CANNOT_SYNC:
            raise
