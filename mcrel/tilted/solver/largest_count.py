"""The distribution of the largest count, which is the order parameter of the collapse."""

import math
from collections.abc import Iterable

import numpy as np
import xarray as xr

from mcrel.core import checks
from mcrel.core.status import as_curve
from mcrel.tilted.bands import Band, Landscape
from mcrel.tilted.ensembles import Ensemble, check_beta, check_ensemble
from mcrel.tilted.solver.moments import converged_sum
from mcrel.tilted.solver.summing import SolverLandscape, sum_bands
from mcrel.tilted.weights import weights_of

MAX_BINS = 10**6
TOLERANCE_RANGE = (1e-100, 1e-3)
# Correctness: the share of all samples by which a band may be off, where no method does better.
_LARGEST_ERROR = 1e-3
# Speed: the ends of the occupied range are found to one part in so many. Less would only add empty bins.
_RANGE_PARTS = 50


def largest_count_law(
    ensemble: Ensemble, beta: float, *, bins: int = 64, tolerance: float = 1e-12
) -> xr.Dataset:
    """The exact distribution of the largest count. Two phases show as two peaks.

    Parameters
    ----------
    ensemble
        The distribution of the samples before the tilt, such as `Predictive`, `NML`, `Multinomial` or `Dirichlet`.
    beta
        One tilt.
    bins
        At most so many bins of one width cover the counts that matter.
    tolerance
        Probabilities below about this are left out.

    Returns
    -------
    xarray.Dataset
        `probability`, and the mean `resolution` of such samples, over `largest`, which is where each bin starts.
        `probability_error` says how far each can be off.

    Notes
    -----
    The sample may have 10^8 points. The cost grows with the number of distinct counts or probabilities.

    Examples
    --------
    >>> from mcrel import Profile, tilted
    >>> ensemble = tilted.Predictive(Profile.zipf(100))
    >>> tilted.largest_count_law(ensemble, -0.5).probability.sum().round(6).item()
    1.0
    """
    check_ensemble(ensemble)
    beta, bins = check_beta(checks.real("beta", beta)).item(), checks.integer("bins", bins, high=MAX_BINS)
    log_tolerance = math.log(
        checks.real("tolerance", tolerance, low=TOLERANCE_RANGE[0], high=TOLERANCE_RANGE[1])
    )
    landscape = SolverLandscape(weights_of(ensemble, beta))
    log_total = converged_sum(landscape).log_weight
    low, high = _occupied_range(landscape, log_total + log_tolerance)
    width = -(-(high - low + 1) // bins)

    def at_an_edge(band: Band) -> int | None:
        first, last = ((min(max(count, low - 1), high + width) - low) // width for count in band[:2])
        return low + (first + last + 1) // 2 * width - 1 if first < last else landscape.split_after(band)

    starts = np.arange(low, high + 1, width)
    probability, error, resolution = np.zeros((3, len(starts)))
    for part in sum_bands(landscape, at_an_edge, log_tolerance, _LARGEST_ERROR, log_total):
        if low <= part.high and part.low <= high:
            share = math.exp(part.log_weight - log_total)
            probability[(part.high - low) // width] += share
            error[(part.high - low) // width] += math.exp(part.log_lost - log_total)
            resolution[(part.high - low) // width] += share * (math.log(ensemble.n) - part.mean / ensemble.n)
    with np.errstate(invalid="ignore"):
        columns = {
            "probability": ("largest", probability),
            "probability_error": ("largest", error),
            "resolution": ("largest", resolution / probability),
        }
    return as_curve(
        xr.Dataset(columns, {"largest": starts}, {"beta": beta, "bin_width": width}), "largest_count"
    )


def _occupied_range(landscape: Landscape, log_floor: float) -> tuple[int, int]:
    """The least and the greatest largest count whose bound is above the floor, to within a few per cent."""

    def above_floor(bands: Iterable[Band]) -> list[Band]:
        return sorted((band for band in bands if band.log_bound >= log_floor), key=lambda band: band.low)

    bands = above_floor(landscape.first_bands)
    while True:
        low, high = max(bands[0].low, landscape.least_largest), bands[-1].high
        end = max(0, len(bands) - 1, key=lambda end: bands[end].high - max(bands[end].low, low))
        band = bands[end]
        if band.high - max(band.low, low) <= (high - low) // _RANGE_PARTS:
            return low, high
        bands[end : end + 1] = above_floor(landscape.cut(band, (max(band.low, low) + band.high) // 2))
