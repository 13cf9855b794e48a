"""The transitions of a finite_size run."""

import numpy as np
import xarray as xr

from mcrel.base.datasets import described
from mcrel.base.work import Work
from mcrel.tilted.solver.transitions import Transition, transitions_of

TRANSITION_COLUMNS = ("beta_c", *Transition._fields[1:])


def assemble(work: Work, workers: int | None) -> dict[str, xr.Dataset]:
    table = transition_table(work.where(role="transition"), "family", "n")
    return {"summary": described(table.rename(family="ensemble"))}


def transition_table(searches: Work, *dimensions: str) -> xr.Dataset:
    """Over the parameters of which the searches are a sweep."""
    rows = np.reshape(transitions_of(searches), (-1, len(TRANSITION_COLUMNS)))
    columns = dict(zip(TRANSITION_COLUMNS, rows.T, strict=True))
    solved = np.array([record.is_finished for record in searches.records.values()], bool)
    columns |= {"first_order": columns["first_order"] == 1, "solved": solved}
    axes = searches.axes(*dimensions)
    shape = tuple(map(len, axes.values()))
    return xr.Dataset({name: (dimensions, values.reshape(shape)) for name, values in columns.items()}, axes)
