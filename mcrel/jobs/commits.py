"""Writing a run: immutable parts while it goes on, and one compacted file when it pauses."""

import errno
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock
import h5py
import xarray as xr
from msgspec.structs import replace

from mcrel.base.errors import InputError
from mcrel.base.tasks import Arrays, Task, join_rows
from mcrel.jobs.job import Job
from mcrel.jobs.ledger import Ledger, Record, Slot
from mcrel.jobs.work import Work, list_parts, part_path, parts_folder
from mcrel.store import hdf5
from mcrel.store.atomic import check_writable, sync_folder
from mcrel.store.rows import CHUNK_ROWS

Shard = tuple[int, int]
_COPIED_AT_ONCE = 2**20


@contextmanager
def exclusive(path: Path) -> Iterator[None]:
    """Be the only writer of a run. The lock is the operating system's, so it dies with the process."""
    check_writable(path)
    folder = parts_folder(path)
    lock = filelock.FileLock(folder / "lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"{path} is in use: another mcrel process is already writing it") from None
    try:
        sync_folder(path.parent)
        for leftover in folder.glob(".*.tmp"):
            leftover.unlink()
        yield
    finally:
        if not list_parts(path):
            shutil.rmtree(folder, ignore_errors=True)
        lock.release()


def discard_parts(path: Path) -> None:
    """The newest goes first, so that what is left is always a whole run."""
    for part in reversed(list_parts(path)):
        part.unlink()


def check_room(path: Path, result_bytes: int) -> None:
    """The parts and the compacted file exist side by side for a moment."""
    used = 0
    for file in (path, *list_parts(path)):
        with suppress(FileNotFoundError):
            used += file.stat().st_size
    needed, free = 2 * result_bytes - used, shutil.disk_usage(path.parent).free
    if needed > free:
        raise OSError(
            errno.ENOSPC,
            f"not enough disk space for {path}: the run needs {needed / 1e6:,.0f} MB more "
            f"(twice the size of its result), and {free / 1e6:,.0f} MB are free",
        )


def write_part(
    path: Path, identity: str, sequence: int, records: Mapping[str, Record], rows: Mapping[str, list[Arrays]]
) -> None:
    """Commit checkpoints together with the rows put out since the last ones."""
    placed, offset = {}, 0
    for key, record in records.items():
        placed[key] = replace(record, slot=Slot(offset=offset))
        offset += record.rows - record.first_row
    with hdf5.creating(part_path(path, sequence), {}) as file:
        Ledger(identity, sequence, "rows", placed).write(file)
        for name, values in join_rows([block for key in records for block in rows[key]]).items():
            chunks = (min(len(values), CHUNK_ROWS),)
            file.create_dataset(f"rows/{name}", data=values, chunks=chunks, fletcher32=True)


def tasks_of_shard(job: Job, shard: Shard | None) -> Sequence[Task]:
    """Points are dealt to the shards in turn."""
    if shard is None:
        return job.tasks
    points = list(dict.fromkeys(task.point for task in job.tasks))
    mine = set(points[shard[0] - 1 :: shard[1]])
    return [task for task in job.tasks if task.point in mine]


def fraction_done(tasks: Sequence[Task], work: Work) -> float:
    total = sum(task.weight for task in tasks)
    return sum(task.weight * (work.done(task) / task.length) for task in tasks) / total if tasks else 1.0


def attributes_of(job: Job, work: Work, shard: Shard | None) -> dict[str, Any]:
    return {
        "kind": job.kind,
        "card": job.card_text,
        "complete": int(all(work.done(task) >= task.length for task in job.tasks)),
        "fraction_done": fraction_done(tasks_of_shard(job, shard), work),
        "compute_seconds": round(sum(record.seconds for record in work.records.values()), 3),
        **({"shard": f"{shard[0]}/{shard[1]}"} if shard else {}),
    }


def groups_of(job: Job, work: Work) -> dict[str, xr.Dataset]:
    return {"inputs": job.inputs, **job.results(work)}


def copy_rows(job: Job, work: Work, target: h5py.Group | Mapping[str, Any]) -> None:
    """Put every task's rows in their place in the job's layout."""
    assert job.layout
    for name in job.layout.dtypes:
        variable = target[name]
        for task in job.tasks:
            for start in range(0, work.row_count(task), _COPIED_AT_ONCE):
                stop = min(start + _COPIED_AT_ONCE, work.row_count(task))
                variable[job.slot(task).rows(start, stop)] = work.rows(task, name, start, stop)


def compact(path: Path, job: Job, work: Work, sequence: int, shard: Shard | None) -> None:
    """Replace the main file by one that holds all of `work`, then delete the parts up to `sequence`."""
    records = {
        task.key: replace(work.records[task.key], first_row=0, slot=job.slot(task))
        for task in job.tasks
        if task.key in work.records
    }
    groups, settings = groups_of(job, work), job.settings
    attributes = attributes_of(job, work, shard) | hdf5.provenance()
    with hdf5.creating(path, attributes, scratch=parts_folder(path)) as file:
        hdf5.write_groups(file, groups)
        rows_group = job.layout.group if job.layout else ""
        Ledger(settings.identity, sequence, rows_group, records, job.card_text, settings, shard).write(file)
        if job.layout:
            job.layout.create(file)
            copy_rows(job, work, file[rows_group])
    discard_parts(path)
