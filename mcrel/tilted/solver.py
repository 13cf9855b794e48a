"""The tilted ensemble without sampling: Z is one coefficient of a product of power series."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from mcrel.base import checks
from mcrel.base.datasets import described
from mcrel.base.entropy import log_rising
from mcrel.base.errors import InputError
from mcrel.base.tasks import parallel_map
from mcrel.tilted.band_sum import BandSum, sum_band
from mcrel.tilted.bands import Band, Landscape
from mcrel.tilted.ensembles import NML, Ensemble, check_beta, check_ensemble
from mcrel.tilted.weights import weights_of

MAX_EXACT_SIZE = 300_000
_LOG_TOLERANCE = math.log(1e-14)
_LOG_TOLERANCE_OF_VARIANCE = math.log(1e-8)
_DEEPEST_TOLERANCE = -260.0
_LARGEST_SAG = 10.0


class Moments(NamedTuple):
    log_weight: float
    resolution: float
    resolution_var: float


def check_solvable(ensemble: Ensemble) -> None:
    check_ensemble(ensemble)
    checks.integer("n", ensemble.n, high=MAX_EXACT_SIZE, advice="use tilted.sample, which goes further")


def exact(ensemble: Ensemble, beta: ArrayLike, *, workers: int | None = None) -> xr.Dataset:
    """`log_z`, and the mean `resolution` and its variance `resolution_var`, over `beta`.

    Z(β) is the mean of exp(β n H) in the untilted ensemble. The limit is n = 300,000.

    >>> from mcrel import Profile, tilted
    >>> exact(tilted.Predictive(Profile.from_counts([4, 2, 1]), n_states=5), -0.8).resolution.item()
    0.3033223775...
    """
    check_solvable(ensemble)
    beta = check_beta(beta)
    rows = np.array(parallel_map(lambda value: solve(ensemble, value), beta.tolist(), workers))
    names = ("log_z", "resolution", "resolution_var")
    columns = {name: ("beta", column) for name, column in zip(names, rows.T, strict=True)}
    return described(xr.Dataset(columns, {"beta": beta}, {"n": ensemble.n, "n_states": ensemble.n_states}))


def stochastic_complexity(ensemble: NML) -> float:
    """The logarithm of the NML code's normalising sum, in nats (Eq. 30).

    >>> round(stochastic_complexity(NML(10, 5)), 6)
    4.463937
    """
    if not isinstance(ensemble, NML):
        raise InputError(f"ensemble must be an NML, got a {type(ensemble).__name__}")
    check_solvable(ensemble)
    return _log_untilted(ensemble) + math.lgamma(ensemble.n + 1) - ensemble.n * math.log(ensemble.n)


def largest_count_law(
    ensemble: Ensemble, beta: float, *, bins: int = 64, tolerance: float = 1e-12
) -> xr.Dataset:
    """The `probability` that the largest count is in each bin, and the mean `resolution` of such samples.

    At most `bins` bins of one width cover the counts that matter; `largest` is where each starts. Two phases
    show as two peaks. Probabilities below about `tolerance` are left out.
    """
    check_solvable(ensemble)
    beta, bins = check_beta(checks.real("beta", beta)).item(), checks.integer("bins", bins, high=10**6)
    log_tolerance = math.log(checks.real("tolerance", tolerance, low=1e-100, high=1e-3))
    landscape = Landscape(weights_of(ensemble, beta))
    log_total = _converged_sum(landscape).log_weight
    low, high = _occupied_range(landscape, log_total + log_tolerance)
    width = -(-(high - low + 1) // bins)

    def at_an_edge(band: Band) -> int | None:
        first, last = ((min(max(count, low - 1), high + width) - low) // width for count in band[:2])
        return low + (first + last + 1) // 2 * width - 1 if first < last else _by_sag(landscape, band)

    starts = np.arange(low, high + 1, width)
    probability, resolution = np.zeros((2, len(starts)))
    for part in _sum_bands(landscape, at_an_edge, log_tolerance, log_total):
        if low <= part.high and part.low <= high:
            share = math.exp(part.log_weight - log_total)
            probability[(part.high - low) // width] += share
            resolution[(part.high - low) // width] += share * (math.log(ensemble.n) - part.mean / ensemble.n)
    with np.errstate(invalid="ignore"):
        columns = {
            "probability": ("largest", probability),
            "resolution": ("largest", resolution / probability),
        }
    return described(xr.Dataset(columns, {"largest": starts}, {"beta": beta, "bin_width": width}))


def solve(ensemble: Ensemble, beta: float) -> Moments:
    """Its `log_weight` is ln Z."""
    moments = _converged_sum(Landscape(weights_of(ensemble, beta)))
    log_z = moments.log_weight - _log_untilted(ensemble) + beta * ensemble.n * math.log(ensemble.n)
    return moments._replace(log_weight=log_z if beta else 0.0)


@lru_cache(maxsize=64)
def _log_untilted(ensemble: Ensemble) -> float:
    if isinstance(ensemble, NML):
        return _converged_sum(Landscape(weights_of(ensemble, 0.0))).log_weight
    alpha, sizes = ensemble.classes()
    return log_rising(float(alpha @ sizes), ensemble.n) - math.lgamma(ensemble.n + 1)


def _converged_sum(landscape: Landscape) -> Moments:
    """A tiny variance comes from samples that are rarer still, so it calls for a second, deeper pass."""
    n, tolerance = landscape.weights.n, _LOG_TOLERANCE
    while True:
        moments = _combine(_sum_bands(landscape, lambda band: _by_sag(landscape, band), tolerance), n)
        spread = math.log(moments.resolution_var / math.log(n + 1) ** 2 + 1e-300)
        needed = max(_LOG_TOLERANCE_OF_VARIANCE + spread, _DEEPEST_TOLERANCE)
        if needed >= tolerance - 2:
            return moments
        tolerance = max(needed, 3 * tolerance)


def _by_sag(landscape: Landscape, band: Band) -> int | None:
    return (
        (band.low + band.high) // 2 if band.low < band.high and landscape.sag(band) > _LARGEST_SAG else None
    )


def _sum_bands(
    landscape: Landscape,
    split_after: Callable[[Band], int | None],
    log_tolerance: float,
    log_least_total: float = -math.inf,
) -> list[BandSum]:
    """Bands in the order of their bounds, until a bound is negligible beside what has been found."""
    parts, log_found = [], log_least_total

    def matters(band: Band) -> bool:
        return band.log_bound >= log_found + log_tolerance

    for band in landscape.descending(lambda band: split_after(band) if matters(band) else None):
        if not matters(band):
            break
        part = sum_band(landscape, band, max(log_found, band.log_mass - 3) + log_tolerance)
        if part.log_lost > max(log_found, part.log_weight) + log_tolerance:
            part = sum_band(landscape, band, max(log_found, part.log_weight) + log_tolerance)
        parts.append(part)
        log_found = max(log_found, part.log_weight)
    return parts


def _combine(parts: Sequence[BandSum], n: int) -> Moments:
    logs, means, variances = np.array([part[2:5] for part in parts]).T
    top = logs.argmax()
    shares = np.exp(logs - logs[top])
    total, offsets = shares.sum(), means - means[top]
    shift = shares @ offsets / total
    variance = shares @ (variances + (offsets - shift) ** 2) / total
    resolution = max((n * math.log(n) - means[top] - shift) / n, 0.0)
    return Moments(float(logs[top] + math.log(total)), float(resolution), float(variance / n**2))


def _occupied_range(landscape: Landscape, log_floor: float) -> tuple[int, int]:
    """The least and the greatest largest count whose bound is above the floor, to within a few per cent."""
    low, high = landscape.weights.n, 0

    def halve(band: Band) -> int | None:
        settled = low <= band.low and band.high <= high
        narrow = band.high - band.low <= max(high - low, 0) // 50
        return None if band.log_bound < log_floor or settled or narrow else (band.low + band.high) // 2

    for band in landscape.descending(halve):
        if band.log_bound < log_floor:
            break
        low, high = min(low, max(band.low, landscape.least_largest)), max(high, band.high)
    return low, high
