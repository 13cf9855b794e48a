"""The map of a partitions run, and how far its table is."""

import xarray as xr

from mcrel.core.status import as_summary
from mcrel.engine.work import Work
from mcrel.partitions.density_map import summed_map
from mcrel.partitions.estimated_map import pooled_map


def finish(work: Work, workers: int | None) -> dict[str, xr.Dataset]:
    blocks, table = work.where(role="map"), work.where(role="table")
    groups = {
        "summary": summed_map(blocks)
        if blocks.records
        else as_summary(xr.Dataset(), "partitions", unfinished=not work.is_finished)
    }
    if (replicas := work.where(role="replica")).records:
        groups["summary"] = pooled_map(replicas)
    if table.records:
        progress = {
            "first_row": ("block", table.axes("first")["first"]),
            "rows_done": ("block", table.row_counts()),
        }
        groups |= {"table": xr.Dataset(), "progress": xr.Dataset(progress)}
    return groups
