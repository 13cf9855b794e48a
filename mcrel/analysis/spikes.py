"""Multiscale relevance: the area under a spike train's curve of H[k] against H[s] as the time bin varies."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from mcrel.analysis.spatial import information_during
from mcrel.analysis.time_bins import TimeGrid, area, entropies_by_scale, grid_of
from mcrel.analysis.trains import Trains, checked_epochs, in_seconds, spike_trains, without_gaps
from mcrel.core import checks
from mcrel.core.checks import Floats
from mcrel.core.errors import InputError, warn
from mcrel.core.status import as_summary, warned
from mcrel.core.streams import Seed, generator, seed_of
from mcrel.engine.threads import parallel_map, stop_if_abandoned

MAX_BASE_BINS, MAX_NULL_DRAWS = 10**13, 10**6
_BASE_N = {"units": "base N, the number of spikes"}
# These decide a warning. So many units that are all silent for so many of their usual intervals, and in all for this
# share of the time, were probably not being recorded.
_FEWEST_UNITS, _LONG_SILENCE, _SILENT_SHARE = 3, 30, 0.05
_ROUNDING = 1e-12


class _Timed(NamedTuple):
    """The spikes that count, on the clock of the grid."""

    grid: TimeGrid
    trains: dict[Any, Floats]
    epochs: dict[Any, Floats]  # in which each unit was recorded, on the user's clock
    n_dropped: list[int]
    time_shares: list[float]  # each unit's own time over the grid's
    attributes: dict[str, float]


def multiscale_relevance(
    times: Any,
    *,
    start: float = 0.0,
    stop: float | None = None,
    bin_width: float = 0.01,
    epochs: Any = None,
    workers: int | None = None,
) -> xr.Dataset:
    """`msr`, the `best_time_scale`, and the curve of `resolution` and `relevance` over `n_bins`, in base N.

    Spikes that are left out are counted in `n_dropped`. A unit with fewer than two gets NaN, and a `note` that says so.

    Parameters
    ----------
    times
        One train in seconds, in any order. A recording adds the dimension `unit`: give a list or mapping of trains,
        or a data frame of two columns, (unit, time). Objects of pynapple, neo, SpikeInterface and pynwb are taken
        too.
    start, stop
        All units share them. By default `stop` is the last spike, or the end of the last epoch.
    bin_width
        The finest bin, in seconds.
    epochs
        Rows of (start, stop) in which the units were recorded, or a mapping from each unit to its own. The time
        between them is cut out. By default they are the `obs_intervals` of pynwb's units, or a `time_support` of
        pynapple with gaps.
    workers
        Threads to use; by default all CPUs.

    Returns
    -------
    xarray.Dataset
        Those fields, over `unit` if a recording was given.

    Notes
    -----
    The time may be cut into 10^13 of the finest bins.

    Examples
    --------
    >>> from mcrel.analysis import multiscale_relevance
    >>> multiscale_relevance([0.1, 0.12, 0.13, 2.0, 7.5, 7.51], stop=10).msr.round(3).item()
    0.307
    """
    trains = spike_trains(times)
    result = _measured(_timed(trains, start, stop, bin_width, epochs), workers)
    return warned(as_summary(result if trains.is_recording else result.isel(unit=0, drop=True), "multiscale"))


def rank_units(
    times: Any,
    *,
    start: float = 0.0,
    stop: float | None = None,
    bin_width: float = 0.01,
    epochs: Any = None,
    null: str = "uniform",
    null_draws: int = 20,
    positions: ArrayLike | None = None,
    space_bins: int = 20,
    extent: ArrayLike | None = None,
    period: ArrayLike | None = None,
    rng: Seed = None,
    workers: int | None = None,
) -> xr.Dataset:
    """`multiscale_relevance` of a recording, highest first, beside a null with as many spikes.

    `null_msr` and `null_sd` are the mean and the spread of the null's MSR. `excess` is msr - null_msr, `z` is that over
    the spread, and `p_value` is the probability that a null train has at least the unit's MSR.

    Parameters
    ----------
    times, start, stop, bin_width, epochs, workers
        As for `multiscale_relevance`.
    null
        "uniform" puts the spikes at random times, so that bursts, drift and any gap outside `epochs` all beat it.
        "intervals" shuffles the unit's own intervals, so that only a pattern in their order beats it.
    null_draws
        The number of null trains for each unit. The least p-value is one over this plus one.
    positions, space_bins, extent, period
        Positions add the fields of `spatial_information`, from the spikes and the track within each unit's epochs.
        The others are its `bins`, `extent` and `period`.
    rng
        A seed.

    Returns
    -------
    xarray.Dataset
        Over `unit`: `msr`, `null_msr`, `null_sd`, `excess`, `z` and `p_value`, and the curves.

    Notes
    -----
    The time may be cut into 10^13 of the finest bins.

    Examples
    --------
    >>> import numpy as np
    >>> from mcrel.analysis import rank_units
    >>> train = np.random.default_rng(0).uniform(0, 600, 3000)
    >>> epochs = [(start, start + 2) for start in range(0, 600, 6)]
    >>> abs(rank_units([train[train % 6 < 2]], epochs=epochs, rng=0).z.item()) < 3
    True
    """
    null_draws, seed = checks.integer("null_draws", null_draws, low=2, high=MAX_NULL_DRAWS), seed_of(rng)
    is_uniform = checks.choice("null", null, ("uniform", "intervals")) == "uniform"
    trains = spike_trains(times)
    timed = _timed(trains, start, stop, bin_width, epochs)
    result, grid = _measured(timed, workers), timed.grid
    if is_uniform and "observed_time" not in timed.attributes:
        _warn_of_gaps(timed)

    def null_areas(train: Floats) -> list[float]:
        if len(train) < 2:
            return [math.nan] * null_draws
        random, areas = generator(seed, f"null/{len(train)}"), []
        for _ in range(null_draws):
            stop_if_abandoned()
            if is_uniform:
                drawn = np.sort(random.uniform(grid.start, grid.stop, len(train)))
            else:
                drawn = np.minimum(
                    np.cumsum(np.append(train[0], random.permutation(np.diff(train)))), train[-1]
                )
            areas.append(area(entropies_by_scale(drawn, grid)))
        return areas

    areas, msr = np.array(parallel_map(null_areas, timed.trains.values(), workers)), result.msr.values
    mean, sd = areas.mean(axis=1), areas.std(axis=1, ddof=1)
    as_high = np.where(np.isnan(msr), math.nan, (areas >= msr[:, None] - _ROUNDING).sum(axis=1))
    columns = {
        "null_msr": mean,
        "null_sd": sd,
        "excess": msr - mean,
        "z": (msr - mean) / np.where(sd > _ROUNDING, sd, math.nan),
        "p_value": (1 + as_high) / (1 + null_draws),
    }
    result = result.assign({name: ("unit", values) for name, values in columns.items()})
    if positions is not None:
        space = {"bins": space_bins, "extent": extent, "period": period, "rng": seed}
        spatial = information_during(trains.by_unit, positions, timed.epochs, **space)
        result = result.assign(spatial).assign_attrs(extent=spatial.extent)
    ranked = result.isel(unit=np.argsort(-msr, kind="stable")).assign_attrs(null=null)
    return warned(as_summary(ranked, "msr"))


def _measured(timed: _Timed, workers: int | None) -> xr.Dataset:
    grid, trains = timed.grid, timed.trains.values()
    blank = np.full((2, len(grid.n_bins)), math.nan)
    curves = np.array(
        parallel_map(lambda kept: entropies_by_scale(kept, grid) if len(kept) > 1 else blank, trains, workers)
    )
    n_spikes, scales = np.array(list(map(len, trains))), (grid.stop - grid.start) / grid.n_bins
    notes = ["" if count > 1 else f"{count} of the 2 spikes needed" for count in n_spikes]
    if dropped := sum(timed.n_dropped):
        where = "the epochs" if "observed_time" in timed.attributes else f"{grid.start:g}..{grid.stop:g}"
        warn(f"{dropped:,} spikes outside {where} are left out", stacklevel=3)
    best_scales = scales[curves.sum(axis=1).argmax(axis=1)] * timed.time_shares
    return xr.Dataset(
        {
            "msr": ("unit", [area(curve) for curve in curves]),
            "best_time_scale": ("unit", np.where(n_spikes > 1, best_scales, math.nan)),
            "n_spikes": ("unit", n_spikes),
            "n_dropped": ("unit", timed.n_dropped),
            "note": ("unit", notes),
            "resolution": (("unit", "n_bins"), curves[:, 0], _BASE_N),
            "relevance": (("unit", "n_bins"), curves[:, 1], _BASE_N),
        },
        {"unit": list(timed.trains), "n_bins": grid.n_bins, "time_scale": ("n_bins", scales)},
        timed.attributes,
    )


def _timed(given: Trains, start: float, stop: float | None, bin_width: float, epochs: Any) -> _Timed:
    trains, epochs = given.by_unit, given.epochs if epochs is None else epochs
    start = checks.real("start", in_seconds(start))
    bin_width = checks.real("bin_width", in_seconds(bin_width), positive=True)
    observed = {} if epochs is None else _epochs_by_unit(epochs, trains)
    if stop is None:
        ends = [rows[-1, 1] for rows in observed.values()] or [
            train[-1] for train in trains.values() if len(train)
        ]
        stop = max([start + bin_width, *ends])
    if (stop := checks.real("stop", in_seconds(stop))) <= start:
        raise InputError(f"stop = {stop:g} is not after start = {start:g}")
    if max(abs(start), abs(stop)) / bin_width > MAX_BASE_BINS:
        raise InputError(
            f"times up to {stop:g} in bins of {bin_width:g} are past the limit of {MAX_BASE_BINS:.0e} bins"
        )
    kept = {
        unit: train[train.searchsorted(start) : train.searchsorted(stop, "right")]
        for unit, train in trains.items()
    }
    grid, time_shares = grid_of(start, stop, bin_width), [1.0] * len(kept)
    attributes = {"start": start, "stop": stop, "bin_width": bin_width}
    if observed:  # units that were recorded for less long are rescaled, so that all share one grid
        observed = {unit: rows.clip(start, stop) for unit, rows in observed.items()}
        durations = np.array([np.diff(rows).sum() for rows in observed.values()])
        if not (longest := float(durations.max())):
            raise InputError(f"no epoch lies between start = {start:g} and stop = {stop:g}")
        grid, time_shares = grid_of(0.0, longest, bin_width), (durations / longest).tolist()
        for (unit, rows), share in zip(observed.items(), time_shares, strict=True):
            kept[unit] = np.minimum(without_gaps(kept[unit], rows) / share, longest) if share else np.empty(0)
        attributes["observed_time"] = longest
    recorded = observed or dict.fromkeys(trains, np.array([[start, stop]]))
    n_dropped = [len(trains[unit]) - len(kept[unit]) for unit in trains]
    return _Timed(grid, kept, recorded, n_dropped, time_shares, attributes)


def _epochs_by_unit(epochs: Any, trains: dict[Any, Floats]) -> dict[Any, Floats]:
    if not isinstance(epochs, Mapping):
        return dict.fromkeys(trains, checked_epochs(epochs))
    if missing := [unit for unit in trains if unit not in epochs]:
        raise InputError(f"there are no epochs for unit {missing[0]!r}")
    return {unit: checked_epochs(epochs[unit] if len(epochs[unit]) else (0, 0)) for unit in trains}


def _warn_of_gaps(timed: _Timed) -> None:
    grid, trains = timed.grid, list(timed.trains.values())
    if len(trains) < _FEWEST_UNITS:
        return
    silences = np.diff(np.sort(np.concatenate([[grid.start, grid.stop], *trains])))
    share = silences[silences > _LONG_SILENCE * silences.mean()].sum() / silences.sum()
    if share > _SILENT_SHARE:
        message = (
            f"all units are silent together for {share:.0%} of the time, which alone beats the uniform null; "
            "if they were not recorded then, give their epochs, or a start and a stop"
        )
        warn(message, stacklevel=3)
