"""The groups of a tilted run."""

import math
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from mcrel.assembly.finite_size import transition_table
from mcrel.base.datasets import described
from mcrel.base.threads import worker_count
from mcrel.base.work import Work
from mcrel.tilted.chain.measurements import ACCEPTANCE, FLOOR, POINT, measurements_of
from mcrel.tilted.chain.summary import over_points, summarize_point
from mcrel.tilted.solver.curve import COLUMNS, curve_of
from mcrel.tilted.spin_samples import Means

_MOST_SUMMARY_THREADS = 4  # each holds a chain's draws in memory
_SOLVER_ROUNDING = 1e-10  # it keeps an error of zero from making a deviation infinite


def assemble(work: Work, workers: int | None) -> dict[str, xr.Dataset]:
    chains = work.where(role="chain")
    measured = measurements_of(chains)
    sizes = {name: part.shared("n") for name, part in chains.split("ensemble").items()}
    transitions = transition_table(work.where(role="transition"), "ensemble")
    transitions = transitions.reindex(
        ensemble=list(sizes), fill_value={"first_order": False, "solved": False}
    )
    groups = {"exact": _exact(work, sizes, transitions), "transition": transitions}
    if (spins := work.where(role="spins")).records:
        means = {name: ("spin_sample", spins.gather(name)) for name in Means._fields}
        groups["spins"] = xr.Dataset(means, spins.axes("spin_sample"))
    # Beside the draws goes what `summarize` needs. As coordinates it follows a selection, and ArviZ skips it.
    needed = {name + FLOOR: measured[name + FLOOR].variable for name in chains.columns}
    groups |= {
        "summary": _compared(_summary(chains, measured, workers), groups["exact"]),
        "occupancy": measured[["m_k", "m_k_error"]],
        "progress": _progress(chains),
        "posterior": xr.Dataset(
            coords=chains.axes(*POINT, "chain") | needed | {"n": ("ensemble", [*sizes.values()])}
        ),
    }
    return {name: described(group) for name, group in groups.items()}


def _summary(chains: Work, measured: xr.Dataset, workers: int | None) -> xr.Dataset:
    points = list(chains.split(*POINT).values())
    floors = {name: measured[name + FLOOR].values.ravel() for name in chains.columns}

    def summarize(index: int) -> dict[str, Any]:
        point = points[index]
        readers = {name: [partial(point.rows, key, name) for key in point.records] for name in point.columns}
        own_floors = {name: values[index] for name, values in floors.items()}
        return summarize_point(point.shared("n"), readers, min(point.row_counts()), own_floors)

    found = over_points(summarize, range(len(points)), min(worker_count(workers), _MOST_SUMMARY_THREADS))
    shape = [measured.sizes[name] for name in POINT]
    summary = xr.Dataset({name: (POINT, values.reshape(shape)) for name, values in found.items()})
    return summary.assign(measured[[move + ACCEPTANCE for move in chains.shared("moves")]])


def _compared(summary: xr.Dataset, exact: xr.Dataset) -> xr.Dataset:
    """Add each point's exact mean, and its distance from that in standard errors."""
    curves = [
        dict(zip(*curve, strict=True))
        for curve in zip(exact.tilt.values, exact.resolution.values, strict=True)
    ]
    means = [[curve.get(beta, math.nan) for beta in summary.beta.values] for curve in curves]
    summary = summary.assign(resolution_exact=(POINT, means))
    error = np.hypot(summary.resolution_error, _SOLVER_ROUNDING)
    return summary.assign(deviation=(summary.resolution - summary.resolution_exact) / error)


def _exact(work: Work, sizes: dict[str, int], transitions: xr.Dataset) -> xr.Dataset:
    """Over the range of the chains. The search for a transition adds nodes where the curve is steep."""
    tilts = work.where(role="chain").axes("beta")["beta"]
    solving = work.where(role="exact").records | work.where(role="transition").records
    curves = {
        name: curve_of(part).sel(beta=slice(min(tilts), max(tilts)))
        for name, part in work.with_records(solving).split("ensemble").items()
    }
    table = np.full(
        (1 + len(COLUMNS), len(sizes), max([1, *(len(c.beta) for c in curves.values())])), math.nan
    )
    for index, name in enumerate(sizes):
        if name in curves:
            table[:, index, : len(curves[name].beta)] = [
                curves[name][column] for column in ("beta", *COLUMNS)
            ]
    exact = xr.Dataset(
        {
            name: (("ensemble", "node"), values)
            for name, values in zip(("tilt", *COLUMNS), table, strict=True)
        },
        {"ensemble": list(sizes)},
    )
    n = xr.Variable("ensemble", list(sizes.values()))
    coexisting = (transitions.resolution_low < exact.resolution) & (
        transitions.resolution_high > exact.resolution
    )
    exact["rate"] = np.maximum(exact.tilt * exact.resolution - exact.log_z / n, 0)
    exact["envelope"] = coexisting & transitions.first_order
    exact.tilt.attrs["long_name"] = "β of each node; rows are padded with NaN"
    exact.envelope.attrs["long_name"] = "two phases coexist, so that rate is only the convex envelope"
    return exact


def _progress(chains: Work) -> xr.Dataset:
    axes = chains.axes(*POINT, "chain")
    shape = tuple(map(len, axes.values()))
    joins = [record.joins[-1] if record.joins else -1 for record in chains.records.values()]
    about = {"long_name": "draw at which a newer kernel last took over, or -1"}
    return xr.Dataset(
        {
            "draws_done": (tuple(axes), np.reshape(chains.row_counts(), shape)),
            "joined_at": (tuple(axes), np.reshape(joins, shape), about),
        },
        axes,
    )
