"""Writing a run: immutable parts while it goes on, and one compacted file when it pauses."""

import errno
import shutil
import stat
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from mcrel.core.errors import InputError
from mcrel.core.faults import exists, listing, status_of
from mcrel.engine.states import Arrays, join_rows
from mcrel.engine.work import Record, Work
from mcrel.store import hdf5, migrations
from mcrel.store.atomic import check_place, sync_folder
from mcrel.store.lock import InUseError, Lock
from mcrel.store.manifest import Manifest, Slot, pack
from mcrel.store.rows import storage_for
from mcrel.store.stored import list_parts, part_path, parts_folder

_COPIED_AT_ONCE, _STAGED_AT_MOST = 2**23, 2**27  # bytes
_ACCESS_BY_READ_BIT = {stat.S_IRGRP: stat.S_IRWXG, stat.S_IROTH: stat.S_IRWXO}


LockCheck = Callable[[], None]


@contextmanager
def exclusive(path: Path) -> Iterator[LockCheck]:
    """Be the only writer of a run. Gives a check that this still holds, to call before each replacement."""
    check_place(path)
    try:
        lock = Lock.on(parts_folder(path))
    except InUseError as error:
        raise InputError(f"{path} is in use: another mcrel process{error} is already writing it") from None

    def check() -> None:
        if not lock.is_held():
            raise InputError(
                f"{path} is in use: another mcrel process took it over while this one stood still"
            )

    try:
        sync_folder(path.parent)
        _keep_parts_as_private(path)
        for leftover in listing(parts_folder(path), ".*.tmp"):
            leftover.unlink(missing_ok=True)
        yield check
    finally:
        lock.release()


def _keep_parts_as_private(path: Path) -> None:
    """Whoever may not read the result may not read its parts."""
    if status := status_of(path):
        folder = parts_folder(path)
        barred = sum(bits for read, bits in _ACCESS_BY_READ_BIT.items() if not status.st_mode & read)
        with suppress(PermissionError):  # the folder is another user's
            folder.chmod(stat.S_IMODE(folder.stat().st_mode) & ~barred)


def check_no_orphans(path: Path) -> None:
    """Parts with no main file are the latest work of a result that was moved away without them."""
    if not exists(path) and list_parts(path):
        raise InputError(
            f"{parts_folder(path)} holds work of a result that is no longer at {path}. Move the result back, or "
            "the folder after it under the result's new name; or delete the work with --overwrite"
        )


def discard_parts(path: Path) -> None:
    """The newest goes first, so that what is left is always a whole run."""
    for part in (*reversed(list_parts(path)), parts_folder(path) / migrations.LEFT_AMONG_PARTS):
        part.unlink(missing_ok=True)


def check_room(path: Path, result_bytes: int) -> None:
    """The parts and the compacted file exist side by side for a moment."""
    used = sum(status.st_size for status in map(status_of, (path, *list_parts(path))) if status)
    needed, free = 2 * result_bytes - used, shutil.disk_usage(path.parent).free
    if needed > free:
        raise OSError(
            errno.ENOSPC,
            f"not enough disk space for {path}: the run needs {needed / 1e6:,.0f} MB more "
            f"(twice the size of its result), and {free / 1e6:,.0f} MB are free",
        )


def write_part(
    path: Path,
    identity: str,
    sequence: int,
    records: dict[str, Record],
    states: Mapping[str, Arrays],
    rows: Mapping[str, list[Arrays]],
    check: LockCheck,
) -> None:
    """Commit checkpoints together with the rows put out since the last ones."""
    packed, slots, offset = {key: pack(states[key]) for key in records}, {}, 0
    for key, record in records.items():
        new_rows = sum(len(next(iter(block.values()))) for block in rows[key])
        record.state_bytes = len(packed[key])
        slots[key] = Slot(offset=offset, first_row=record.rows - new_rows)
        offset += new_rows
    with hdf5.creating(part_path(path, sequence), {}, at_last=check) as file:
        Manifest(identity, sequence, "rows", records, slots).write(file, packed.values())
        for name, values in join_rows([block for key in records for block in rows[key]]).items():
            file.create_dataset(f"rows/{name}", data=values, **storage_for(values.dtype, len(values)))


def progress_of(work: Work) -> dict[str, Any]:
    """The root attributes that say how far a run is."""
    foreign = sorted({versions for record in work.records.values() for versions in record.foreign_versions})
    return {
        "complete": int(work.is_finished),
        "fraction_done": work.fraction_done,
        "compute_seconds": round(sum(record.seconds for record in work.records.values()), 3),
    } | ({"worker_versions": "\n".join(foreign)} if foreign else {})


def copy_rows(work: Work, slots: Mapping[str, Slot], target: h5py.Group | Mapping[str, Any]) -> None:
    """Put every task's rows in its slot."""
    for column in work.columns:
        variable = whole = target[column]
        # One call of HDF5 for each of many short tasks would take far longer.
        is_small = isinstance(whole, h5py.Dataset) and whole.nbytes <= _STAGED_AT_MOST
        is_staged = is_small and 2 * sum(work.row_counts()) >= whole.size
        if is_staged:
            variable = np.full(whole.shape, whole.fillvalue, whole.dtype)
        at_once = max(_COPIED_AT_ONCE // variable.dtype.itemsize, 1)
        for key, record in work.records.items():
            for start in range(0, record.rows, at_once):
                stop = min(start + at_once, record.rows)
                variable[slots[key].rows(start, stop)] = work.rows(key, column, start, stop)
        if is_staged:
            whole[()] = variable
