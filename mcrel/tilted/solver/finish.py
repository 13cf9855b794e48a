"""The exact curves and transitions that several kinds of run hold."""

import math
from typing import Any

import numpy as np
import xarray as xr

from mcrel.core.status import as_summary
from mcrel.engine.work import Work
from mcrel.tilted.collapse import TRANSITION_COLUMNS
from mcrel.tilted.solver.curve import COLUMNS, curve_of
from mcrel.tilted.solver.search import transitions_of


def transition_table(searches: Work, *dimensions: str) -> xr.Dataset:
    """Over the parameters of which the searches are a sweep."""
    rows = np.reshape(transitions_of(searches), (-1, len(TRANSITION_COLUMNS)))
    columns = dict(zip(TRANSITION_COLUMNS, rows.T, strict=True))
    solved = np.array([record.is_finished for record in searches.records.values()], bool)
    columns |= {"first_order": columns["first_order"] == 1, "solved": solved}
    return searches.grid(columns, *dimensions)


def exact_groups(work: Work, sizes: dict[str, int], tilts: slice) -> dict[str, xr.Dataset]:
    """`/exact` over this range of β, and `/transition`, for the ensembles whose n is in `sizes`."""
    transitions = transition_table(work.where(role="transition"), "ensemble")
    transitions = transitions.reindex(
        ensemble=list(sizes), fill_value={"first_order": False, "solved": False}
    )
    exact, n = _curves(work, list(sizes), tilts), xr.Variable("ensemble", list(sizes.values()))
    exact = with_rate(exact, exact.tilt, n, transitions)
    return {"exact": exact, "transition": transitions}


def with_rate(curve: xr.Dataset, beta: xr.DataArray, n: Any, transition: Any) -> xr.Dataset:
    """The Legendre transform of ln Z / n. Between two coexisting phases it is only the convex `envelope`."""
    rate = (curve.resolution * beta - curve.log_z / n).clip(0)
    is_between = (curve.resolution > transition.resolution_low) & (
        curve.resolution < transition.resolution_high
    )
    envelope = is_between & transition.first_order
    return curve.assign(rate=rate.drop_attrs(deep=False), envelope=envelope.drop_attrs(deep=False))


def _curves(work: Work, names: list[str], tilts: slice) -> xr.Dataset:
    """The search for a transition adds nodes where the curve is steep."""
    solving = work.where(role="exact").records | work.where(role="transition").records
    curves = {
        name: curve_of(part).sel(beta=tilts)
        for name, part in work.with_records(solving).split("ensemble").items()
    }
    nodes = max([1, *(len(curve.beta) for curve in curves.values())])
    table = np.full((1 + len(COLUMNS), len(names), nodes), math.nan)
    for index, name in enumerate(names):
        if name in curves:
            table[:, index, : len(curves[name].beta)] = [
                curves[name][column] for column in ("beta", *COLUMNS)
            ]
    columns = zip(("tilt", *COLUMNS), table, strict=True)
    return xr.Dataset({name: (("ensemble", "node"), values) for name, values in columns}, {"ensemble": names})


def finish_transitions(work: Work, workers: int | None) -> dict[str, xr.Dataset]:
    table = transition_table(work.where(role="transition"), "family", "n")
    return {"summary": as_summary(table.rename(family="ensemble"), "finite_size")}
