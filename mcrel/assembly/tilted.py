"""The groups of a tilted run."""

import math

import numpy as np
import xarray as xr

from mcrel.assembly.exact import exact_groups
from mcrel.base.datasets import described
from mcrel.base.findings import ACCEPTANCE
from mcrel.base.states import Arrays, arrays_of
from mcrel.base.threads import worker_count
from mcrel.base.work import Work
from mcrel.tilted.chain.measurements import FLOOR, measurements_of, observed_in, point_of
from mcrel.tilted.chain.stopping import meets
from mcrel.tilted.chain.summary import over_points, summarize_chains
from mcrel.tilted.spin_samples import Means

_MOST_SUMMARY_THREADS = 4  # each holds a chain's draws in memory
_DRAWS_FOR_THREADS = 10**4  # speed: with shorter chains, threads would only wait for Python's lock
_SOLVER_ROUNDING = 1e-10  # it keeps an error of zero from making a deviation infinite


def assemble(work: Work, workers: int | None) -> dict[str, xr.Dataset]:
    chains = work.where(role="chain")
    measured = measurements_of(chains)
    sizes = {name: part.shared("n") for name, part in chains.split("ensemble").items()}
    tilts = chains.axes("beta")["beta"]
    groups = exact_groups(work, sizes, slice(min(tilts), max(tilts)))
    if (spins := work.where(role="spins")).records:
        means = {name: ("spin_sample", spins.gather(name)) for name in Means._fields}
        groups["spins"] = xr.Dataset(means, spins.axes("spin_sample"))
    # Beside the draws goes what `summarize` needs. As coordinates it follows a selection, and ArviZ skips it.
    needed = {name + FLOOR: measured[name + FLOOR].variable for name in observed_in(chains)}
    groups |= {
        "summary": _compared(_summary(chains, measured, workers), groups["exact"]),
        "occupancy": measured[["m_k", "m_k_error"]],
        "progress": _progress(chains),
        "posterior": xr.Dataset(
            coords=chains.axes(*point_of(chains), "chain")
            | needed
            | {"n_drawn": ("ensemble", [*sizes.values()])}
        ),
    }
    return {name: described(group) for name, group in groups.items()}


def _summary(chains: Work, measured: xr.Dataset, workers: int | None) -> xr.Dataset:
    over = point_of(chains)
    points = list(chains.split(*over).values())
    most = _MOST_SUMMARY_THREADS if max(chains.row_counts()) >= _DRAWS_FOR_THREADS else 1
    found = over_points(_summary_of, points, min(worker_count(workers), most))
    if chains.target:
        found["reached_target"] = meets(found, chains.target)
    shape = [measured.sizes[name] for name in over]
    summary = xr.Dataset({name: (over, values.reshape(shape)) for name, values in found.items()})
    return summary.assign(measured[[name for name in measured if str(name).endswith(ACCEPTANCE)]])


def _summary_of(point: Work) -> Arrays:
    return point.remembered("summary", lambda: arrays_of(summarize_chains(point)))


def _compared(summary: xr.Dataset, exact: xr.Dataset) -> xr.Dataset:
    """Add each point's exact mean, and its distance from that in standard errors."""
    curves = [
        dict(zip(*curve, strict=True))
        for curve in zip(exact.tilt.values, exact.resolution.values, strict=True)
    ]
    means = [[curve.get(beta, math.nan) for beta in summary.beta.values] for curve in curves]
    solved = xr.DataArray(means, dims=("ensemble", "beta"))
    if "relevance_tilt" in summary.dims:  # the solver knows no tilt of the relevance
        solved = solved.where(summary.relevance_tilt == 0)
    summary = summary.assign(resolution_exact=solved)
    error = np.hypot(summary.resolution_error, _SOLVER_ROUNDING)
    return summary.assign(deviation=(summary.resolution - summary.resolution_exact) / error)


def _progress(chains: Work) -> xr.Dataset:
    axes = chains.axes(*point_of(chains), "chain")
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
