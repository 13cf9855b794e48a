"""One β of the exact solution. Z is one coefficient of a product of power series, summed band by band."""

import math
from functools import lru_cache
from typing import NamedTuple

from mcrel.jit.entropy import TINY, log_rising
from mcrel.tilted.ensembles import Ensemble
from mcrel.tilted.solver.summing import SolverLandscape, pooled, sum_bands
from mcrel.tilted.weights import weights_of

# Correctness: the share of Z, and of the variance, that may be left out. Floats cannot follow past the deepest.
_LOG_TOLERANCE = math.log(1e-14)
_LOG_TOLERANCE_OF_VARIANCE = math.log(1e-8)
_DEEPEST_TOLERANCE = -260.0
_TOLERANCE_SLACK = 2.0  # nats by which that of the variance may be missed
_LARGEST_ERROR = 1e-7  # the share of Z by which a band may be off, where no method does better
# The rest bears only on speed.
_DEEPENING = 3  # the most by which one more pass multiplies the depth
_USUAL_VARIANCE = 0.1  # of the resolution, times n
_REMEMBERED_ENSEMBLES = 64
_AFFORDABLE_CLASSES = 2000  # a card solves an ensemble unasked if it has no more


class Moments(NamedTuple):
    log_weight: float
    resolution: float
    resolution_var: float


def is_affordable(ensemble: Ensemble) -> bool:
    return len(ensemble.urn().sizes) <= _AFFORDABLE_CLASSES


def solve(ensemble: Ensemble, beta: float) -> Moments:
    """Its `log_weight` is ln Z."""
    moments = converged_sum(SolverLandscape(weights_of(ensemble, beta)))
    log_z = moments.log_weight - log_untilted(ensemble) + beta * ensemble.n * math.log(ensemble.n)
    return moments._replace(log_weight=log_z if beta else 0.0)


@lru_cache(maxsize=_REMEMBERED_ENSEMBLES)
def log_untilted(ensemble: Ensemble) -> float:
    """ln of the sum of the product of the weights at β = 0. Without a power of q it has a closed form."""
    urn, n = ensemble.urn(), ensemble.n
    if urn.power:
        return converged_sum(SolverLandscape(weights_of(ensemble, 0.0))).log_weight
    total = float(urn.pseudo_counts @ urn.sizes)
    return (log_rising(total, n) if urn.reinforced else n * math.log(total)) - math.lgamma(n + 1)


def converged_sum(landscape: SolverLandscape) -> Moments:
    """A tiny variance comes from samples that are rarer still, so it calls for a second, deeper pass."""
    n = landscape.weights.n
    tolerance = min(_LOG_TOLERANCE, _tolerance_for(_USUAL_VARIANCE / n, n))
    while True:
        total = pooled(sum_bands(landscape, landscape.split_after, tolerance, _LARGEST_ERROR))
        moments = Moments(
            total.log_weight, max((n * math.log(n) - total.mean) / n, 0.0), total.variance / n**2
        )
        needed = _tolerance_for(moments.resolution_var, n)
        if needed >= tolerance - _TOLERANCE_SLACK:
            return moments
        tolerance = max(needed, _DEEPENING * tolerance)


def _tolerance_for(variance: float, n: int) -> float:
    spread = math.log(variance / math.log(n + 1) ** 2 + TINY)
    return max(_LOG_TOLERANCE_OF_VARIANCE + spread, _DEEPEST_TOLERANCE)
