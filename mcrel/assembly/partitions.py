"""The map of a partitions run, and how far its table is."""

import xarray as xr

from mcrel.base.work import Work
from mcrel.partitions.density_map import summed_map
from mcrel.partitions.estimated_map import pooled_map


def assemble(work: Work, workers: int | None) -> dict[str, xr.Dataset]:
    blocks, table = work.where(role="map"), work.where(role="table")
    groups = {"summary": summed_map(blocks) if blocks.records else xr.Dataset()}
    if (replicas := work.where(role="replica")).records:
        groups["summary"] = pooled_map(replicas)
    if table.records:
        progress = {
            "first_row": ("block", table.axes("first")["first"]),
            "rows_done": ("block", table.row_counts()),
        }
        groups |= {"table": xr.Dataset(), "progress": xr.Dataset(progress)}
    return groups
