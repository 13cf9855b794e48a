"""Writing the main file of a run anew, from itself and its parts."""

from pathlib import Path
from typing import Any

import xarray as xr

from mcrel.cards.job import Job
from mcrel.engine.work import Work
from mcrel.store import commits, hdf5
from mcrel.store.manifest import Manifest, Slot, pack
from mcrel.store.stored import parts_folder


def compact(
    path: Path,
    job: Job[Any],
    work: Work,
    groups: dict[str, xr.Dataset],
    sequence: int,
    at_last: commits.LockCheck,
) -> None:
    """Replace the main file by one with all of the job's `work` and `groups`, then delete the parts up to `sequence`.

    `at_last` must close the files that `work` is read from, as Windows replaces none that is open.
    """
    manifest = Manifest(
        job.settings.identity,
        sequence,
        job.layout.group if job.layout else "",
        work.records,
        {key: Slot() for key in work.records} | job.slots,
        job.card_text,
        job.about,
        job.shard,
        job.assigned_shards,
    )
    attributes = {"kind": job.card.kind, "card": job.card_text} | commits.progress_of(work)
    if job.shard:
        attributes["shard"] = f"{job.shard[0]}/{job.shard[1]}"
    with hdf5.creating(path, attributes | hdf5.provenance(), parts_folder(path), at_last) as file:
        hdf5.write_groups(file, {"inputs": job.inputs, **groups, **job.groups})
        manifest.write(file, (pack(work.state(key)) for key in work.records))
        if job.layout:
            job.layout.holding(work).create(file)
            commits.copy_rows(work, manifest.slots, file[manifest.rows_group])
    commits.discard_parts(path)
