"""How much a spike says about where the animal is (Fig. 9A)."""

import math
import warnings
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy.special import rel_entr

from mcrel.analysis.spikes import spike_trains
from mcrel.base import checks
from mcrel.base.entropy import TINY
from mcrel.base.errors import InputError, ReliabilityWarning

MAX_BINS = 1000


def spatial_information(times: Any, positions: ArrayLike, *, bins: int = 20) -> xr.Dataset:
    """Skaggs' Σ_x p(x) (λ_x/λ) log2(λ_x/λ), in bits a spike, for a train or over the `unit`s of a recording.

    `positions` has rows (time, x) or (time, x, y), and their range is cut into `bins` along each axis. Each row
    holds until halfway to its neighbours, for at most one usual interval; rows with NaN are untracked time. Few
    spikes bias the value upwards.
    """
    trains, is_recording = spike_trains(times)
    bins, track = checks.integer("bins", bins, high=MAX_BINS), np.asarray(positions, float)
    if track.ndim != 2 or track.shape[1] not in (2, 3):
        raise InputError(f"positions need the columns (time, x) or (time, x, y), got shape {track.shape}")
    track = track[np.isfinite(track).all(axis=1)]
    rises = (np.diff(track, axis=0) > 0).all(axis=0)
    if rises.any() and (np.diff(track[:, 0]) < 0).any():
        raise InputError(
            f"the time must be the first column of the positions, but it is column {rises.argmax()} that keeps rising"
        )
    track = track[np.unique(track[:, 0], return_index=True)[1]]
    if len(track) < 2:
        raise InputError("positions need at least two tracked times")
    at, place = track[:, 0], track[:, 1:]
    across = (place - place.min(axis=0)) / (np.ptp(place, axis=0) + TINY)
    cell = np.minimum(across * bins, bins - 1).astype(int) @ bins ** np.arange(place.shape[1])
    usual = np.median(np.diff(at))
    halves = np.concatenate([[usual / 2], np.minimum(np.diff(at) / 2, usual), [usual / 2]])
    opens, closes = at - halves[:-1], at + halves[1:]
    occupancy = np.bincount(cell, closes - opens) / np.sum(closes - opens)

    values, untracked = [], 0
    for train in trains.values():
        spikes = np.bincount(cell, train.searchsorted(closes) - train.searchsorted(opens))
        values.append(
            rel_entr(spikes / spikes.sum(), occupancy).sum() / math.log(2) if spikes.any() else math.nan
        )
        untracked += len(train) - int(spikes.sum())
    if untracked > 0:
        message = f"{untracked:,} spikes at untracked times are left out of the spatial information"
        warnings.warn(message, ReliabilityWarning, stacklevel=2)
    result = xr.Dataset(
        {"spatial_information": ("unit", values, {"units": "bits a spike"})}, {"unit": list(trains)}
    )
    return result if is_recording else result.isel(unit=0, drop=True)
