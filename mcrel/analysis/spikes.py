"""Multiscale relevance: the area under a spike train's curve of H[k] against H[s] as the time bin varies."""

import math
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from mcrel.analysis.time_bins import Grid, area, entropies_by_scale, grid_of
from mcrel.base import checks
from mcrel.base.checks import Floats
from mcrel.base.datasets import described
from mcrel.base.errors import InputError, ReliabilityWarning
from mcrel.base.streams import Seed, generator, seed_of
from mcrel.base.threads import parallel_map, stop_if_abandoned

MAX_BASE_BINS, MAX_NULL_DRAWS = 10**13, 10**6
_BASE_N = {"units": "base N, the number of spikes"}


def multiscale_relevance(
    times: Any,
    *,
    start: float = 0.0,
    stop: float | None = None,
    bin_width: float = 0.01,
    workers: int | None = None,
) -> xr.Dataset:
    """`msr`, the `best_time_scale`, and the curve of `resolution` and `relevance` over `n_bins`, in base N.

    `times` is one train, in any order. A recording adds the dimension `unit`, and shares one `stop`, by default
    its last spike: give a list or mapping of trains, or a data frame of two columns, (unit, time). Spikes outside
    start..stop are counted in `n_dropped`. A unit left with fewer than two gets NaN, and a `note` that says so.

    >>> multiscale_relevance([0.1, 0.12, 0.13, 2.0, 7.5, 7.51], stop=10).msr.round(3).item()
    0.307
    """
    trains, is_recording = spike_trains(times)
    grid = _grid(trains, start, stop, bin_width)
    inside = [
        train[train.searchsorted(grid.start) : train.searchsorted(grid.stop, "right")]
        for train in trains.values()
    ]
    blank = np.full((2, len(grid.n_bins)), math.nan)
    curves = np.array(
        parallel_map(lambda kept: entropies_by_scale(kept, grid) if len(kept) > 1 else blank, inside, workers)
    )
    n_spikes, scales = np.array(list(map(len, inside))), (grid.stop - grid.start) / grid.n_bins
    n_dropped = np.array(list(map(len, trains.values()))) - n_spikes
    notes = ["" if count > 1 else f"{count} of the 2 spikes needed" for count in n_spikes]
    if n_dropped.any():
        message = f"{n_dropped.sum():,} spikes outside {grid.start:g}..{grid.stop:g} are left out"
        warnings.warn(message, ReliabilityWarning, stacklevel=2)
    if any(notes):
        message = f"MSR is NaN for {np.count_nonzero(n_spikes < 2)} unit(s) with fewer than two spikes"
        warnings.warn(message, ReliabilityWarning, stacklevel=2)
    result = xr.Dataset(
        {
            "msr": ("unit", [area(curve) for curve in curves]),
            "best_time_scale": (
                "unit",
                np.where(n_spikes > 1, scales[curves.sum(axis=1).argmax(axis=1)], math.nan),
            ),
            "n_spikes": ("unit", n_spikes),
            "n_dropped": ("unit", n_dropped),
            "note": ("unit", notes),
            "resolution": (("unit", "n_bins"), curves[:, 0], _BASE_N),
            "relevance": (("unit", "n_bins"), curves[:, 1], _BASE_N),
        },
        {"unit": list(trains), "n_bins": grid.n_bins, "time_scale": ("n_bins", scales)},
        {"start": grid.start, "stop": grid.stop, "bin_width": bin_width},
    )
    return described(result if is_recording else result.isel(unit=0, drop=True))


def rank_units(
    times: Any,
    *,
    start: float = 0.0,
    stop: float | None = None,
    bin_width: float = 0.01,
    null_draws: int = 20,
    rng: Seed = None,
    workers: int | None = None,
) -> xr.Dataset:
    """`multiscale_relevance` of a recording, highest first, beside a null that has no structure in time.

    MSR falls with the number of spikes. `null_msr` and `null_sd` are those of `null_draws` trains with the unit's
    number of spikes at uniform times, and `excess` is msr - null_msr.
    """
    null_draws, seed = checks.integer("null_draws", null_draws, low=2, high=MAX_NULL_DRAWS), seed_of(rng)
    result = multiscale_relevance(
        spike_trains(times)[0], start=start, stop=stop, bin_width=bin_width, workers=workers
    )
    grid = grid_of(result.start, result.stop, bin_width)

    def null(count: int) -> tuple[float, float]:
        if count < 2:
            return math.nan, math.nan
        random, areas = generator(seed, f"null/{count}"), []
        for _ in range(null_draws):
            stop_if_abandoned()
            areas.append(
                area(entropies_by_scale(np.sort(random.uniform(grid.start, grid.stop, count)), grid))
            )
        return float(np.mean(areas)), float(np.std(areas, ddof=1))

    mean, sd = np.array(parallel_map(null, result.n_spikes.values.tolist(), workers)).T
    result = result.assign(
        null_msr=("unit", mean), null_sd=("unit", sd), excess=("unit", result.msr.values - mean)
    )
    return described(result.isel(unit=np.argsort(-result.msr.values, kind="stable")))


def spike_trains(times: Any) -> tuple[dict[Any, Floats], bool]:
    """Sorted trains by unit, and whether `times` is a recording and not a single train."""
    if isinstance(times, pd.DataFrame):
        if times.shape[1] not in (1, 2):
            raise InputError(
                f"a data frame of spikes needs two columns, (unit, time), got {list(times.columns)}"
            )
        named = [at for at, name in enumerate(times.columns) if "time" in str(name).lower()]
        at = named[0] if len(named) == 1 else times.shape[1] - 1
        column = times.iloc[:, at]
        times = (
            column if times.shape[1] == 1 else dict(list(column.groupby(times.iloc[:, 1 - at], dropna=False)))
        )
    elif isinstance(times, list | tuple) and len(times) and np.ndim(times[0]):
        times = dict(enumerate(times))
    trains = {}
    for unit, given in times.items() if isinstance(times, Mapping) else [(0, times)]:
        if getattr(getattr(given, "dtype", None), "kind", "") == "m":
            given = np.asarray(given) / np.timedelta64(1, "s")
        train = checks.numbers(f"the spike times of unit {unit}", given)
        if train.ndim != 1:
            raise InputError(
                f"spike times must be one-dimensional, got shape {train.shape}; a recording is a list of trains"
            )
        trains[str(unit) if isinstance(unit, tuple) else unit] = (
            np.require(train, requirements=("C", "W")) if (train[1:] >= train[:-1]).all() else np.sort(train)
        )
    if not trains:
        raise InputError("the recording has no units")
    return trains, isinstance(times, Mapping)


def _grid(trains: dict[Any, Floats], start: float, stop: float | None, bin_width: float) -> Grid:
    start, bin_width = checks.real("start", start), checks.real("bin_width", bin_width, positive=True)
    if stop is None:
        stop = max([start + bin_width, *(train[-1] for train in trains.values() if len(train))])
    if checks.real("stop", stop) <= start:
        raise InputError(f"stop = {stop:g} is not after start = {start:g}")
    if max(abs(start), abs(stop)) / bin_width > MAX_BASE_BINS:
        raise InputError(
            f"times up to {stop:g} in bins of {bin_width:g} are past the limit of {MAX_BASE_BINS:.0e} bins"
        )
    return grid_of(start, float(stop), bin_width)
