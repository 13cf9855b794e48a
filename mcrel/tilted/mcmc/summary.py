"""From the chains of a point to its means, errors and verdict."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from mcrel.core.errors import InputError, warn
from mcrel.core.quantities import FLOOR
from mcrel.core.status import as_summary, warned
from mcrel.engine.threads import Item, parallel_map
from mcrel.engine.work import Work
from mcrel.tilted.mcmc.diagnostics import ChainReader, Estimate, estimate, estimate_variance
from mcrel.tilted.mcmc.measurements import floors_of, observed_in
from mcrel.tilted.mcmc.observables import OBSERVABLES

ENTROPIES = ("resolution", "relevance")
_DRAWN = ("chain", "draw")
_ALREADY_MEANS = ("m_k", "m_k_error")
_ENDINGS = ("_error", "_ess", "_rhat")
_ROUNDING = 1e-12  # correctness: that of an entropy
_VARIANCE = ("resolution_var", "resolution_var_error")
_VERDICT = ("ess", "rhat", "converged", "draws")
_SOLVER_ROUNDING = 1e-10  # it keeps an error of zero from making a deviation infinite
_OF_POINTS = ("log_z", "log_z_error", "unverified", "resolution_exact", "relevance_exact", "log_z_exact")


def summarize(draws: xr.Dataset | xr.DataTree, *, workers: int | None = None) -> xr.Dataset:
    """Means of draws, with their errors and a verdict on convergence.

    `draws` is what `sample` returns or the group `/posterior` of a result, or a selection from either. Variables
    that you add are summarised too, or passed on if they are not draws. `converged` is true where R-hat < 1.01
    and bulk ESS ≥ 400 for both resolution and relevance, and where `unverified`, which a tilt of the relevance
    adds, gives no reason against it. `resolution_var` is Var H, and has an `_error` too.

    Parameters
    ----------
    draws
        The draws.
    workers
        The number of threads, by default all usable CPUs.

    Returns
    -------
    xarray.Dataset
        The mean, `_error`, `_ess` and `_rhat` of every variable that has the dimensions `chain` and `draw`, and
        `converged`. `status` is "ok", or the reason not to trust the point, which a `ReliabilityWarning` gives too.
        The draws of a card that was solved exactly have a `resolution_exact` and a `deviation` from it; others NaN.

    Examples
    --------
    >>> from mcrel.tilted import summarize
    >>> from mcrel import tilted
    >>> draws = tilted.sample(tilted.NML(100, 10), 0, draws=1000, rng=1)
    >>> means = summarize(draws.assign(noise=draws.resolution - draws.relevance))
    >>> bool(means.converged.item() and means.noise_error.item() < 0.01)
    True
    """
    draws = _checked(draws)
    over = [str(name) for name in draws.resolution.dims if name not in _DRAWN]
    drawn = {str(name): v for name, v in draws.data_vars.items() if set(_DRAWN) & set(v.dims)}
    _check_names(draws, drawn)
    series = {name: _as_series(name, variable, draws.resolution) for name, variable in drawn.items()}
    # In an unfinished run the chains are padded with NaN, and the shortest one counts.
    lengths = _by_point(draws.resolution.notnull().sum("draw").min("chain"), draws, over)
    sizes = _by_point(_sample_size(draws), draws, over)
    tilts = _by_point(draws.coords.get("relevance_tilt", xr.DataArray(0.0)), draws, over)
    floors = {name: _by_point(_floor(name, draws), draws, over) for name in drawn}

    def row(point: tuple[int, ...]) -> dict[str, Any]:
        readers = {
            key: [
                lambda start, stop, chain=chain: chain[start:stop] for chain in values.values[point + entry]
            ]
            for name, values in series.items()
            for entry in np.ndindex(values.shape[len(over) : -2])
            for key in [_key(name, entry)]
        }
        known = {name: float(floor[point]) for name, floor in floors.items()}
        return summarize_point(int(sizes[point]), readers, int(lengths[point]), known, float(tilts[point]))

    found = over_points(row, list(np.ndindex(lengths.shape)), workers)
    columns: dict[str, Any] = {}
    for name, values in series.items():
        keys = [_key(name, entry) for entry in np.ndindex(values.shape[len(over) : -2])]
        for ending in ("", *_ENDINGS):
            table = np.stack([found[key + ending] for key in keys], axis=-1).reshape(values.shape[:-2])
            columns[name + ending] = values.dims[:-2], table
    variance = () if set(_VARIANCE) & set(draws.variables) else _VARIANCE  # a user's own names come first
    columns |= {name: (over, found[name].reshape(lengths.shape)) for name in (*variance, *_VERDICT)}
    used = [*_ALREADY_MEANS, *(name + FLOOR for name in drawn)]
    rest = draws.drop_dims(_DRAWN).drop_vars(used, errors="ignore")
    summary = rest.assign(columns)
    summary = summary.reset_coords([name for name in _OF_POINTS if name in summary.coords])
    in_use = {name for variable in summary.data_vars.values() for name in variable.dims}
    return warned(judged(summary.drop_dims(set(summary.dims) - in_use)))


def judged(means: xr.Dataset) -> xr.Dataset:
    """With each point's distance from its exact means in standard errors, where those are known, and its status."""
    if "unverified" in means:  # however well the chains agree
        means = means.assign(converged=means.converged & (means.unverified.variable == ""))
    if "reached_target" in means:
        means = means.assign(reached_target=means.reached_target & means.converged)
    if "resolution_exact" not in means:
        means = means.assign(resolution_exact=xr.full_like(means.resolution, math.nan).drop_attrs(deep=False))
    for name, deviation in (("relevance", "relevance_deviation"), ("resolution", "deviation")):
        if f"{name}_exact" in means:
            error = np.hypot(means[f"{name}_error"], _SOLVER_ROUNDING)
            means[deviation] = ((means[name] - means[f"{name}_exact"]) / error).drop_attrs(deep=False)
    return as_summary(means, "tilted", means.resolution.dims)


def over_points(
    summarize: Callable[[Item], dict[str, Any]], points: Sequence[Item], workers: int | None
) -> dict[str, NDArray[Any]]:
    """The rows of `summarize_point`, as columns."""
    rows = parallel_map(summarize, points, workers)
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def summarize_chains(point: Work) -> dict[str, Any]:
    """`summarize_point` of the work of one point, as far as its shortest chain has come."""
    draws = min(point.row_counts())
    observed, about = observed_in(point), next(iter(point.records.values())).about
    readers = {name: [partial(point.rows, key, name) for key in point.records] for name in observed}
    floors = floors_of(point, list(point.states()), len(observed))
    known = dict(zip(observed, floors, strict=True))
    return summarize_point(about["n"], readers, draws, known, about.get("relevance_tilt", 0.0))


def summarize_point(
    n: int,
    readers: Mapping[str, Sequence[ChainReader]],
    draws: int,
    floors: Mapping[str, float],
    relevance_tilt: float,
) -> dict[str, Any]:
    """Each variable's mean, error, ESS and R-hat, and whether the point has converged."""
    chains = len(readers["resolution"])
    total = draws * chains
    estimates = {name: estimate(series, draws) for name, series in readers.items()}
    # A tilt of the relevance can freeze any profile. Its chains anneal on their own, so their agreement is the test.
    may_stand_still = chains > 1 and (
        _may_stand_still(estimates) or (relevance_tilt != 0 and estimates["resolution"].constant)
    )
    variance = _variance(n, readers["resolution"], draws, estimates["resolution"], floors)
    row: dict[str, Any] = {}
    for name, result in estimates.items():
        if result.constant and name in OBSERVABLES:
            # One draw that differed could have differed by the whole range.
            result = result._replace(error=OBSERVABLES[name].span(n) / total)
        if result.constant and may_stand_still:
            result = result._replace(ess=total, rhat=1.0)
        floor = math.sqrt(floors.get(name, 0) / max(total, 1))
        result = estimates[name] = result._replace(error=float(np.maximum(result.error, floor)))
        row |= {name: result.mean, f"{name}_error": result.error}
        row |= {f"{name}_ess": result.ess, f"{name}_rhat": result.rhat}
    judged = [estimates[name] for name in ENTROPIES if name in estimates]
    row |= {name: value for name, value in zip(_VARIANCE, variance, strict=True) if name not in row}
    return row | {
        "ess": np.min([result.ess for result in judged]),
        "rhat": np.max([result.rhat for result in judged]),
        "converged": all(result.mixed for result in judged),
        "draws": draws,
    }


def _variance(
    n: int, chains: Sequence[ChainReader], draws: int, mean: Estimate, floors: Mapping[str, float]
) -> tuple[float, float]:
    """Of the resolution, with an error that allows for rare events."""
    variance, error = estimate_variance(chains, draws, mean)
    total, span, rare = max(draws * len(chains), 1), math.log(n), floors.get("resolution", 0)
    if mean.constant:
        error = span**2 / total
    # Rare events add about half of the floor to the variance. The draws miss all of that, or scatter about it.
    return variance, float(np.maximum(error, min(rare / 2, span * math.sqrt(rare / total))))


def _may_stand_still(estimates: Mapping[str, Estimate]) -> bool:
    """Whether a constant series is believed: if the chains do mix, or all froze where a strong tilt leads.

    That is a sample whose occupied states hold equal counts, to within one point. Its resolution falls short of
    ln n_observed by less than 1 / (2 largest)².
    """
    resolution = estimates["resolution"]
    if not resolution.constant or not {"largest", "n_observed"} <= estimates.keys():
        return resolution.mixed
    shortfall = math.log(estimates["n_observed"].mean) - resolution.mean
    return abs(shortfall) <= _ROUNDING + 1 / (2 * estimates["largest"].mean) ** 2


def _checked(draws: xr.Dataset | xr.DataTree) -> xr.Dataset:
    if isinstance(draws, xr.DataTree):
        draws = draws.children.get("posterior", draws).to_dataset()
    if (
        not isinstance(draws, xr.Dataset)
        or "resolution" not in draws
        or set(_DRAWN) - set(draws.resolution.dims)
    ):
        raise InputError(
            "summarize takes what sample returns, or a result's /posterior, with resolution over chain and draw"
        )
    if "beta" in draws.coords and draws.beta.ndim == 0:
        draws = draws.expand_dims("beta")
    if not draws.resolution.size:
        raise InputError(
            f"there is nothing to summarize: the draws have the sizes {dict(draws.resolution.sizes)}"
        )
    if "resolution" + FLOOR not in draws.variables:
        warn(
            f"the draws have no resolution{FLOOR}, so the errors do not allow for rare events; "
            "those in a result's /summary do",
            stacklevel=3,
        )
    return draws


def _check_names(draws: xr.Dataset, drawn: Mapping[str, Any]) -> None:
    needed = {*_VERDICT, "status", "deviation", *(name + ending for name in drawn for ending in _ENDINGS)}
    if taken := needed.intersection(draws.variables):
        raise InputError(f"the summary needs the name {min(taken)}; give your variable another")


def _as_series(name: str, variable: xr.DataArray, like: xr.DataArray) -> xr.Variable:
    """With the dimensions of the points, then any of its own, then chain and draw."""
    if variable.dtype.kind not in "biuf":
        raise InputError(f"{name} has no mean: it holds {variable.dtype}, not real numbers")
    if not set(_DRAWN) <= set(variable.dims):
        raise InputError(f"{name} cannot be summarised: it needs both chain and draw")
    sizes = {
        key: size for key, size in (dict(like.sizes) | dict(variable.sizes)).items() if key not in _DRAWN
    }
    series = variable.variable.set_dims(sizes | {key: like.sizes[key] for key in _DRAWN})
    return series.astype(float) if series.dtype.kind == "b" else series


def _key(name: str, entry: tuple[int, ...]) -> str:
    return f"{name}{list(entry)}" if entry else name


def _by_point(values: xr.DataArray, draws: xr.Dataset, over: list[str]) -> NDArray[Any]:
    return values.variable.set_dims({name: draws.sizes[name] for name in over}).values


def _sample_size(draws: xr.Dataset) -> xr.DataArray:
    """Where the draws do not state it, H ≥ ln(n / largest) bounds it."""
    if "n_drawn" in draws.coords or "n" in draws.attrs:
        return draws.coords.get("n_drawn", xr.DataArray(draws.attrs.get("n")))
    return np.ceil((draws.get("largest", 1) * np.exp(draws.resolution)).max(_DRAWN)).fillna(1)


def _floor(name: str, draws: xr.Dataset) -> xr.DataArray:
    return draws[name + FLOOR] if name + FLOOR in draws.variables else xr.DataArray(0.0)
