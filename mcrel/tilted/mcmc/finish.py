"""From the work of a tilted run to its groups."""

import math

import xarray as xr

from mcrel.core.quantities import ACCEPTANCE, FLOOR
from mcrel.engine.states import Arrays, arrays_of
from mcrel.engine.threads import worker_count
from mcrel.engine.work import Work
from mcrel.tilted.mcmc.measurements import measurements_of, observed_in, point_of
from mcrel.tilted.mcmc.summary import judged, over_points, summarize_chains
from mcrel.tilted.mcmc.task import meets
from mcrel.tilted.relevance.evidence import Verdict
from mcrel.tilted.solver.curve import plane_of
from mcrel.tilted.solver.finish import exact_groups, transition_table
from mcrel.tilted.spin_samples import Means

_MOST_SUMMARY_THREADS = 4  # each holds a chain's draws in memory
_DRAWS_FOR_THREADS = 10**4  # speed: with shorter chains, threads would only wait for Python's lock


def finish(work: Work, workers: int | None) -> dict[str, xr.Dataset]:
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
    solved = _solved(groups["exact"], work.where(role="plane"), measured[list(point_of(chains))])
    # Beside the draws goes what `summarize` needs. As coordinates it follows a selection, and ArviZ skips it.
    names = [*(name + FLOOR for name in observed_in(chains)), *Verdict._fields]
    needed = {name: measured[name].variable for name in names if name in measured}
    needed |= {str(name): values.variable for name, values in solved.items()}
    groups |= {
        "summary": judged(_summary(chains, measured, workers).assign(solved)),
        "occupancy": measured[["m_k", "m_k_error"]],
        "progress": _progress(chains),
        "posterior": xr.Dataset(
            coords=chains.axes(*point_of(chains), "chain")
            | needed
            | {"n_drawn": ("ensemble", [*sizes.values()])}
        ),
    }
    return groups


def _summary(chains: Work, measured: xr.Dataset, workers: int | None) -> xr.Dataset:
    over = point_of(chains)
    points = list(chains.split(*over).values())
    most = _MOST_SUMMARY_THREADS if max(chains.row_counts()) >= _DRAWS_FOR_THREADS else 1
    found = over_points(_summary_of, points, min(worker_count(workers), most))
    kept = [name for name in measured if str(name).endswith(ACCEPTANCE) or name in Verdict._fields]
    summary = chains.grid(found, *over).assign(measured[kept])
    return summary.assign(reached_target=meets(summary, chains.target)) if chains.target else summary


def _summary_of(point: Work) -> Arrays:
    return point.remembered("summary", lambda: arrays_of(summarize_chains(point)))


def _solved(exact: xr.Dataset, plane: Work, points: xr.Dataset) -> xr.Dataset:
    """The exact means at these points, or NaN."""
    curves = [
        dict(zip(*curve, strict=True))
        for curve in zip(exact.tilt.values, exact.resolution.values, strict=True)
    ]
    means = [[curve.get(beta, math.nan) for beta in points.beta.values] for curve in curves]
    resolution = xr.DataArray(means, dims=("ensemble", "beta"))
    if "relevance_tilt" in points.dims:
        resolution = resolution.where(points.relevance_tilt == 0)
    if not plane.records:
        return points.assign(resolution_exact=resolution)
    found = plane_of(plane, "ensemble").reindex_like(points)
    return points.assign(
        resolution_exact=resolution.fillna(found.resolution),
        relevance_exact=found.relevance,
        log_z_exact=found.log_z,
    )


def _line(searches: Work, untilted: xr.Dataset, tilts: list[float]) -> xr.Dataset:
    """The transition at each λ of the card, for the ensembles that are solved there."""
    line = transition_table(searches, "ensemble", "relevance_tilt")
    at_zero = untilted.sel(ensemble=line.ensemble).expand_dims(relevance_tilt=[0.0], axis=1)
    return xr.concat([at_zero, line], "relevance_tilt").sel(relevance_tilt=tilts)


def _progress(chains: Work) -> xr.Dataset:
    joins = [record.joins[-1] if record.joins else -1 for record in chains.records.values()]
    return chains.grid({"draws_done": chains.row_counts(), "joined_at": joins}, *point_of(chains), "chain")
