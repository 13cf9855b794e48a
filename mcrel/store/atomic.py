"""Writing a file so that a crash at any moment leaves either the old one or the new one."""

import errno
import io
import os
import shutil
import stat
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from mcrel.core.errors import InputError
from mcrel.core.faults import exists, is_file, is_folder, is_link, naming_path, status_of

# With these, a file system says that it cannot sync a folder, or has no need to.
_CANNOT_SYNC = {errno.EINVAL, errno.EBADF, errno.EACCES, errno.ENOSYS, errno.EOPNOTSUPP}
_WRITE_BITS = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


def check_exists(path: Path) -> Path:
    if not exists(path):
        raise InputError(f"{path} does not exist")
    return path


def link_target(path: Path) -> Path:
    """Results are often links to scratch space, and it is the file there that must change."""
    status_of(path)  # a loop of links is an error
    while is_link(path):
        path = path.parent / path.readlink()
    return path


def check_place(path: Path) -> None:
    """Refuse a path at which no file can be put."""
    path = link_target(path)
    if is_folder(path):
        raise InputError(f"{path} is a folder; name a file")
    if exists(path) and not is_file(path):
        raise InputError(f"{path} is a pipe, a device or a socket; name an ordinary file")
    if not is_folder(path.parent):
        raise InputError(f"cannot write {path}: the folder {path.parent} does not exist")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"cannot write {path}: the folder {path.parent} is read-only")


def is_protected(path: Path) -> bool:
    """Renaming could replace a read-only file, and root could write it. Both would be against its owner's wish."""
    status = status_of(path)
    return status is not None and not (status.st_mode & _WRITE_BITS and os.access(path, os.W_OK))


def check_writable(path: Path, *, overwrite: bool = True) -> None:
    """Refuse, before any work is done, an output that could not or should not be written."""
    check_place(path)
    if exists(path) and not overwrite:
        raise InputError(f"{path} exists; choose another name, or replace it with --overwrite")
    if is_protected(path):
        raise InputError(f"{path} is read-only; choose another name, or allow the change with chmod u+w")


def _take_after(earlier: Path, new: Path) -> None:
    """Give a file the owner, the permissions and the extended attributes of the one that it will replace."""
    if (status := status_of(earlier)) is None:
        return
    if os.name == "posix":
        for owner in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):  # only a member may give it to a group, and only root to a user
                os.chown(new, *owner)
    try:
        shutil.copystat(earlier, new)
    except OSError:
        if new.stat().st_mode != status.st_mode:  # some mounts fix the mode of all their files
            raise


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
    check_writable(path)
    path = link_target(path)
    temporary = (scratch or path.parent) / f".{path.name}.{uuid.uuid4().hex[:8]}.tmp"
    try:
        with _FailingAtClose(temporary) as file:
            _take_after(path, temporary)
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
