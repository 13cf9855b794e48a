"""The transitions of a finite_size run."""

import xarray as xr

from mcrel.assembly.exact import transition_table
from mcrel.base.datasets import described
from mcrel.base.work import Work


def assemble(work: Work, workers: int | None) -> dict[str, xr.Dataset]:
    table = transition_table(work.where(role="transition"), "family", "n")
    return {"summary": described(table.rename(family="ensemble"))}
