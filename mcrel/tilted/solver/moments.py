"""One β of the exact solution. Z is one coefficient of a product of power series, summed band by band."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mcrel.base import checks
from mcrel.base.entropy import TINY, log_rising
from mcrel.tilted.bands import Band, Landscape
from mcrel.tilted.ensembles import Ensemble, check_ensemble
from mcrel.tilted.solver.band_sum import BandSum, sum_band
from mcrel.tilted.weights import weights_of

MAX_EXACT_SIZE = 300_000
# Correctness: the share of Z, and of the variance, that may be left out. Floats cannot follow past the deepest.
_LOG_TOLERANCE = math.log(1e-14)
_LOG_TOLERANCE_OF_VARIANCE = math.log(1e-8)
_DEEPEST_TOLERANCE = -260.0
_TOLERANCE_SLACK = 2.0  # nats by which that of the variance may be missed
# The rest bears only on speed.
_DEEPENING = 3  # the most by which one more pass multiplies the depth
_LARGEST_SAG = 10.0  # of a band that is summed whole
_MASS_MARGIN = 3.0  # nats by which a band's weight may fall short of its estimate before it is summed again
_REMEMBERED_ENSEMBLES = 64
# A card solves an ensemble unasked up to this n, and up to this n times the scatter of a count. The scatter is taken as
# so many times a count's spread in Pólya's urn, and a power of q costs so many times more.
_AFFORDABLE_SIZE, _AFFORDABLE_WORK, _SCATTER, _COST_OF_POWER = 250_000, 2e9, 1000, 10


class Moments(NamedTuple):
    log_weight: float
    resolution: float
    resolution_var: float


def check_solvable(ensemble: Ensemble) -> None:
    check_ensemble(ensemble)
    checks.integer("n", ensemble.n, high=MAX_EXACT_SIZE, advice="use tilted.sample, which goes further")


def is_affordable(ensemble: Ensemble) -> bool:
    """The cost follows n times the scatter of a count, which is large when few states share many points."""
    urn, n = ensemble.urn(), ensemble.n
    scatter = _COST_OF_POWER * n if urn.power else min(n, _SCATTER * (1 + n / float(urn.pulls @ urn.sizes)))
    return n <= _AFFORDABLE_SIZE and n * scatter <= _AFFORDABLE_WORK


def solve(ensemble: Ensemble, beta: float) -> Moments:
    """Its `log_weight` is ln Z."""
    moments = converged_sum(Landscape(weights_of(ensemble, beta)))
    log_z = moments.log_weight - log_untilted(ensemble) + beta * ensemble.n * math.log(ensemble.n)
    return moments._replace(log_weight=log_z if beta else 0.0)


@lru_cache(maxsize=_REMEMBERED_ENSEMBLES)
def log_untilted(ensemble: Ensemble) -> float:
    """ln of the sum of the product of the weights at β = 0. Without a power of q it has a closed form."""
    urn, n = ensemble.urn(), ensemble.n
    if urn.power:
        return converged_sum(Landscape(weights_of(ensemble, 0.0))).log_weight
    total = float(urn.pulls @ urn.sizes)
    return (log_rising(total, n) if urn.reinforced else n * math.log(total)) - math.lgamma(n + 1)


def converged_sum(landscape: Landscape) -> Moments:
    """A tiny variance comes from samples that are rarer still, so it calls for a second, deeper pass."""
    n, tolerance = landscape.weights.n, _LOG_TOLERANCE
    while True:
        moments = _combine(sum_bands(landscape, lambda band: by_sag(landscape, band), tolerance), n)
        spread = math.log(moments.resolution_var / math.log(n + 1) ** 2 + TINY)
        needed = max(_LOG_TOLERANCE_OF_VARIANCE + spread, _DEEPEST_TOLERANCE)
        if needed >= tolerance - _TOLERANCE_SLACK:
            return moments
        tolerance = max(needed, _DEEPENING * tolerance)


def by_sag(landscape: Landscape, band: Band) -> int | None:
    return (
        (band.low + band.high) // 2 if band.low < band.high and landscape.sag(band) > _LARGEST_SAG else None
    )


def sum_bands(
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
        part = sum_band(landscape, band, max(log_found, band.log_mass - _MASS_MARGIN) + log_tolerance)
        if part.log_lost > max(log_found, part.log_weight) + log_tolerance:
            part = sum_band(landscape, band, max(log_found, part.log_weight) + log_tolerance)
        parts.append(part)
        log_found = max(log_found, part.log_weight)
    return parts


def _combine(parts: Sequence[BandSum], n: int) -> Moments:
    logs, means, variances = np.array([(part.log_weight, part.mean, part.variance) for part in parts]).T
    top = logs.argmax()
    shares = np.exp(logs - logs[top])
    total, offsets = shares.sum(), means - means[top]
    shift = shares @ offsets / total
    variance = shares @ (variances + (offsets - shift) ** 2) / total
    resolution = max((n * math.log(n) - means[top] - shift) / n, 0.0)
    return Moments(float(logs[top] + math.log(total)), float(resolution), float(variance / n**2))
