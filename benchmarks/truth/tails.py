"""`tilted.tail` on seeded random ensembles and thresholds, judged by a sum over every sample."""

import math
import warnings

import numpy as np
from scipy.special import entr, logsumexp

from benchmarks.truth.literal import literal_distribution
from benchmarks.truth.points import KINDS, random_ensemble
from mcrel import ReliabilityWarning, tilted

_LEAST_SAMPLES = 10
_ROUNDING = 1e-9  # of the exact value


def judge_tail(index: int, largest: int = 10**5) -> float:
    """(estimate - exact) / error, or NaN if the tail missed its target. Its threshold is that of some sample."""
    rng, distribution = np.random.default_rng([index, largest]), None
    while distribution is None or len(distribution[0]) < _LEAST_SAMPLES:
        _, ensemble = random_ensemble(rng, KINDS[index % len(KINDS)], largest)
        distribution = literal_distribution(ensemble, 0)
    resolutions = entr(distribution[0] / ensemble.n).sum(axis=1)
    # Anywhere in the range, which is mostly far out in a tail, or at one of its very ends.
    aim = rng.uniform(resolutions.min(), resolutions.max()) + rng.choice([0, -100, 100], p=[0.8, 0.1, 0.1])
    threshold = resolutions[np.abs(resolutions - aim).argmin()]
    side, sign = ("below", -1) if threshold < np.exp(distribution[1]) @ resolutions else ("above", 1)
    exact = logsumexp(distribution[1][sign * (resolutions - threshold) >= -1e-13 * math.log(ensemble.n)])
    with warnings.catch_warnings(action="ignore", category=ReliabilityWarning):
        found = tilted.tail(ensemble, resolution=threshold, side=side, rng=index, workers=1).squeeze()
    error = math.hypot(found.log_probability_error, _ROUNDING * (1 - exact))
    return float(found.log_probability - exact) / error if found.converged else math.nan
