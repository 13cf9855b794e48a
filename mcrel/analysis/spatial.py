"""How much a spike says about where the animal is (Fig. 9A)."""

import math
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy.special import rel_entr

from mcrel.analysis.trains import checked_epochs, is_within, package_of, spike_trains, without_gaps
from mcrel.core import checks
from mcrel.core.checks import Floats
from mcrel.core.errors import InputError, warn
from mcrel.core.status import as_curve, unwarned, warned
from mcrel.core.streams import Seed, generator, seed_of
from mcrel.engine.threads import parallel_map
from mcrel.jit.entropy import TINY

MAX_BINS, MAX_SHUFFLES = 1000, 10**6
# Correctness: a position is a glitch if it lies outside these quantiles by more than this share of their distance.
_USUAL_QUANTILES, _MARGIN = (0.01, 0.99), 0.25


def spatial_information(
    times: Any,
    positions: ArrayLike,
    *,
    bins: int = 20,
    extent: ArrayLike | None = None,
    period: ArrayLike | None = None,
    shuffles: int = 99,
    rng: Seed = 0,
) -> xr.Dataset:
    """Skaggs' Σ_x p(x) (λ_x/λ) log2(λ_x/λ), in bits per spike, for a train or for each unit of a recording.

    `spatial_information` is biased upwards, the more so the fewer the spikes. `shuffled_information` and
    `shuffled_sd` are those of the same train shifted round in time. `corrected_information` is the difference, and
    `spatial_p_value` the probability that a shifted train does as well. The attribute `extent` has the low and high
    end of the bins on each axis.

    Parameters
    ----------
    times
        As for `multiscale_relevance`.
    positions
        Rows of (time, x) or (time, x, y), or pynapple's Tsd or TsdFrame. Each row holds until halfway to its
        neighbours, for at most one usual interval. Rows with NaN are untracked time.
    bins
        Along each axis.
    extent
        (low, high) for all axes or for each. Positions outside it are untracked. By default it is the range of the
        positions without those that lie far outside the rest, which are taken for glitches.
    period
        For angles such as head direction, the length of one turn, such as 360. Give one number, or one for each axis
        with 0 for those that are not periodic.
    shuffles
        The number of shifts.
    rng
        Their seed.

    Returns
    -------
    xarray.Dataset
        The fields named above, over `unit` if a recording was given.

    Examples
    --------
    >>> import numpy as np
    >>> from mcrel.analysis import spatial_information
    >>> clock = np.arange(0, 600, 0.02)
    >>> heading = np.cumsum(np.random.default_rng(0).normal(0, 5, len(clock)))  # in degrees, unwrapped
    >>> spikes = clock[heading % 360 < 90]
    >>> found = spatial_information(spikes, np.column_stack([clock, heading]), period=360)
    >>> round(found.corrected_information.item()), found.spatial_p_value.item()
    (2, 0.01)
    """
    trains, bins = spike_trains(times), checks.integer("bins", bins, high=MAX_BINS)
    shuffles, seed = checks.integer("shuffles", shuffles, low=2, high=MAX_SHUFFLES), seed_of(rng)
    at, place, ends = _within_extent(_track_of(positions), extent, period)
    across = (place - ends[:, 0]) / (ends[:, 1] - ends[:, 0] + TINY)
    cell = np.minimum(across * bins, bins - 1).astype(int) @ bins ** np.arange(place.shape[1])
    usual = np.median(np.diff(at))
    halves = np.concatenate([[usual / 2], np.minimum(np.diff(at) / 2, usual), [usual / 2]])
    opens, closes = at - halves[:-1], at + halves[1:]
    elapsed = np.cumsum(closes - opens)
    occupancy = np.bincount(cell, closes - opens) / elapsed[-1]

    def information(rows: Any, spikes: Any = None) -> float:
        counts = np.bincount(cell[rows], spikes, len(occupancy))
        return float(rel_entr(counts / counts.sum(), occupancy).sum() / math.log(2))

    def measured(unit: Any) -> tuple[float, ...]:
        train = trains.by_unit[unit]
        spikes = train.searchsorted(closes) - train.searchsorted(opens)
        if not spikes.any():
            return len(train), math.nan, math.nan, math.nan, math.nan
        own, tracked = information(slice(None), spikes), without_gaps(train, np.column_stack([opens, closes]))
        shifts = generator(seed, f"shifts/{unit}").uniform(0, elapsed[-1], shuffles)
        null = np.array(
            [information(elapsed.searchsorted((tracked + shift) % elapsed[-1])) for shift in shifts]
        )
        return (
            len(train) - spikes.sum(),
            own,
            null.mean(),
            null.std(ddof=1),
            (1 + np.sum(null >= own)) / (1 + shuffles),
        )

    untracked, own, mean, sd, p_value = np.transpose(parallel_map(measured, trains.by_unit, None))
    if untracked.sum() > 0:
        message = (
            f"{int(untracked.sum()):,} spikes at untracked times are left out of the spatial information"
        )
        warn(message)
    columns = {
        "spatial_information": own,
        "shuffled_information": mean,
        "shuffled_sd": sd,
        "corrected_information": own - mean,
        "spatial_p_value": p_value,
    }
    result = xr.Dataset(
        {name: ("unit", values) for name, values in columns.items()},
        {"unit": list(trains.by_unit)},
        {"extent": ends.ravel()},
    )
    return warned(as_curve(result if trains.is_recording else result.isel(unit=0, drop=True), "spatial"))


def information_during(
    trains: dict[Any, Floats], positions: Any, epochs: dict[Any, Floats], **options: Any
) -> xr.Dataset:
    """`spatial_information` within each unit's own epochs, without a status. Units that have none are left out."""
    track = _rows_of(positions)
    alike: dict[bytes, list[Any]] = {}
    for unit, rows in epochs.items():
        if np.diff(rows).any():
            alike.setdefault(rows.tobytes(), []).append(unit)
    found = []
    for units in alike.values():
        rows = epochs[units[0]]
        inside = {unit: trains[unit][is_within(trains[unit], rows)] for unit in units}
        with unwarned():
            found.append(spatial_information(inside, _track_during(track, rows), **options))
    return xr.concat(found, "unit").drop_vars("status")


def _track_during(track: Floats, epochs: Floats) -> Floats:
    """The rows that tell where the animal was in these epochs. At an edge, the nearest may lie just outside."""
    steps = np.diff(np.unique(track[np.isfinite(track[:, 0]), 0]))
    reach = np.median(steps) / 2 if len(steps) else 0.0
    widened = epochs + np.outer(epochs[:, 1] > epochs[:, 0], [-reach, reach])
    return track[is_within(track[:, 0], checked_epochs(widened))]


def _rows_of(positions: Any) -> Floats:
    if package_of(positions) == "pynapple" and hasattr(positions, "d"):
        positions = np.column_stack([positions.t, positions.d])
    track = np.asarray(checks.native(positions), float)
    if track.ndim != 2 or track.shape[1] not in (2, 3):
        raise InputError(f"positions need the columns (time, x) or (time, x, y), got shape {track.shape}")
    return track


def _track_of(positions: Any) -> Floats:
    """The tracked rows, in the order of time."""
    track = _rows_of(positions)
    track = track[np.isfinite(track).all(axis=1)]
    rises = (np.diff(track, axis=0) > 0).all(axis=0)
    if rises.any() and (np.diff(track[:, 0]) < 0).any():
        raise InputError(
            f"the time must be the first column of the positions, but it is column {rises.argmax()} that keeps rising"
        )
    track = track[np.unique(track[:, 0], return_index=True)[1]]
    if len(track) < 2:
        raise InputError("positions need at least two tracked times")
    return track


def _within_extent(
    track: Floats, extent: ArrayLike | None, period: ArrayLike | None
) -> tuple[Floats, Floats, Floats]:
    """The times and places that count, and the two ends of each axis."""
    axes = track.shape[1] - 1
    periods = checks.axis("period", 0 if period is None else period, low=0)
    if len(periods) not in (1, axes):
        raise InputError(f"period must be one number or {axes} of them, got {len(periods)}")
    periods = np.broadcast_to(periods, axes)
    place = np.where(periods > 0, track[:, 1:] % np.where(periods, periods, 1), track[:, 1:])
    if extent is None:
        low = np.quantile(place, _USUAL_QUANTILES[0], axis=0, method="higher")
        high = np.quantile(place, _USUAL_QUANTILES[1], axis=0, method="lower")
        margin = np.where(high > low, _MARGIN * (high - low), np.inf)
        ends = np.column_stack([low - margin, high + margin])
    else:
        ends = checks.numbers("extent", extent)
        if ends.size not in (2, 2 * axes) or (np.diff(ends.reshape(-1, 2)) <= 0).any():
            raise InputError(
                f"extent must be (low, high) for all axes or for each of the {axes}, got {ends.tolist()}"
            )
        ends = np.broadcast_to(ends.reshape(-1, 2), (axes, 2))
    is_inside = ((periods > 0) | ((place >= ends[:, 0]) & (place <= ends[:, 1]))).all(axis=1)
    if is_inside.sum() < 2:
        raise InputError("fewer than two positions lie within the extent")
    if not is_inside.all():
        where = (
            "outside the extent"
            if extent is not None
            else "far outside the rest; give an extent to keep them"
        )
        warn(f"{np.sum(~is_inside):,} position(s) are left out, which lie {where}", stacklevel=3)
    if extent is None:
        ends = np.column_stack([place[is_inside].min(axis=0), place[is_inside].max(axis=0)])
    return (
        track[is_inside, 0],
        place[is_inside],
        np.where(periods[:, None] > 0, np.outer(periods, [0, 1]), ends),
    )
