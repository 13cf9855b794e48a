"""The groups of a tilted run."""

import math

import numpy as np
import xarray as xr

from mcrel.assembly.exact import exact_groups, transition_table
from mcrel.base.datasets import described
from mcrel.base.findings import ACCEPTANCE
from mcrel.base.states import Arrays, arrays_of
from mcrel.base.threads import worker_count
from mcrel.base.work import Work
from mcrel.tilted.chain.evidence import Verdict
from mcrel.tilted.chain.measurements import FLOOR, measurements_of, observed_in, point_of
from mcrel.tilted.chain.stopping import meets
from mcrel.tilted.chain.summary import over_points, summarize_chains, unless_unverified
from mcrel.tilted.solver.curve import plane_of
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
    if (line := work.where(role="line")).records:
        groups["line"] = _line(line, groups["transition"], chains.axes("relevance_tilt")["relevance_tilt"])
    if (spins := work.where(role="spins")).records:
        means = {name: ("spin_sample", spins.gather(name)) for name in Means._fields}
        groups["spins"] = xr.Dataset(means, spins.axes("spin_sample"))
    # Beside the draws goes what `summarize` needs. As coordinates it follows a selection, and ArviZ skips it.
    names = [*(name + FLOOR for name in observed_in(chains)), *Verdict._fields]
    needed = {name: measured[name].variable for name in names if name in measured}
    groups |= {
        "summary": _compared(_summary(chains, measured, workers), groups["exact"], work.where(role="plane")),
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
    shape = [measured.sizes[name] for name in over]
    summary = xr.Dataset({name: (over, values.reshape(shape)) for name, values in found.items()})
    kept = [name for name in measured if str(name).endswith(ACCEPTANCE) or name in Verdict._fields]
    summary = unless_unverified(summary.assign(measured[kept]))
    return summary.assign(reached_target=meets(summary, chains.target)) if chains.target else summary


def _summary_of(point: Work) -> Arrays:
    return point.remembered("summary", lambda: arrays_of(summarize_chains(point)))


def _compared(summary: xr.Dataset, exact: xr.Dataset, plane: Work) -> xr.Dataset:
    """Add each point's exact mean, and its distance from that in standard errors."""
    curves = [
        dict(zip(*curve, strict=True))
        for curve in zip(exact.tilt.values, exact.resolution.values, strict=True)
    ]
    means = [[curve.get(beta, math.nan) for beta in summary.beta.values] for curve in curves]
    solved = xr.DataArray(means, dims=("ensemble", "beta"))
    if "relevance_tilt" in summary.dims:
        solved = solved.where(summary.relevance_tilt == 0)
    summary = summary.assign(resolution_exact=solved)
    if plane.records:
        found = plane_of(plane, "ensemble").reindex_like(summary)
        summary = summary.assign(
            resolution_exact=summary.resolution_exact.fillna(found.resolution),
            relevance_exact=found.relevance,
            log_z_exact=found.log_z,
        )
        summary["relevance_deviation"] = _deviation(summary, "relevance")
    return summary.assign(deviation=_deviation(summary, "resolution"))


def _deviation(summary: xr.Dataset, name: str) -> xr.DataArray:
    error = np.hypot(summary[f"{name}_error"], _SOLVER_ROUNDING)
    return ((summary[name] - summary[f"{name}_exact"]) / error).drop_attrs()


def _line(searches: Work, untilted: xr.Dataset, tilts: list[float]) -> xr.Dataset:
    """The transition at each λ of the card, for the ensembles that are solved there."""
    line = transition_table(searches, "ensemble", "relevance_tilt")
    at_zero = untilted.sel(ensemble=line.ensemble).expand_dims(relevance_tilt=[0.0], axis=1)
    return xr.concat([at_zero, line], "relevance_tilt").sel(relevance_tilt=tilts)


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
