"""Laws that could explain a tail of counts as well as a power law, and Vuong's test between them."""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import gammainc, gammaln, hyp1f1, ndtr

from mcrel.base.checks import Floats, Integers

LIGHT_TAILED = ("exponential", "poisson")
# These bear on correctness. A lognormal is summed over so many single counts, and then over groups of this width.
_SINGLE_COUNTS, _GROUP_WIDTH, _MOST_STEPS, _SETTLED = 150, 0.02, 60, 1e-9


class Comparison(NamedTuple):
    log_ratio: float  # of the likelihoods; above 0 if the power law is the better
    p_value: float  # the chance of so large a ratio, of either sign, if the two are equally good


def comparisons(
    k: Integers, m: Integers, low: int, n: int, alpha: float, logs: Floats
) -> dict[str, Comparison]:
    """`logs` is ln of the power law's chance of each count `k` of the tail."""
    rivals = {
        "exponential": _exponential(k, m, low),
        "poisson": _poisson(k, m, low),
        "lognormal": _lognormal(k, m, low, n, alpha),
    }
    return {
        name: Comparison(0.0, 1.0) if own is None else _vuong(logs - own, m) for name, own in rivals.items()
    }


def _vuong(gains: Floats, m: Integers) -> Comparison:
    total = float(m @ gains)
    spread = math.sqrt(m @ (gains - total / m.sum()) ** 2)
    return Comparison(total, float(2 * ndtr(-abs(total) / spread)) if spread else 1.0)


def _exponential(k: Integers, m: Integers, low: int) -> Floats:
    excess = np.average(k - low, weights=m)
    return -math.log1p(excess) - (k - low) * math.log1p(1 / excess)


def _poisson(k: Integers, m: Integers, low: int) -> Floats:
    log_factorials = gammaln(k + 1.0)

    def logs(log_mean: float) -> Floats:
        mean = math.exp(log_mean)
        if mean > low:
            log_total = mean + math.log(gammainc(low, mean))
        else:  # where that would underflow
            log_total = low * log_mean - math.lgamma(low + 1) + math.log(hyp1f1(1, low + 1, mean))
        return k * log_mean - log_factorials - log_total

    average = np.average(k, weights=m)
    bounds = math.log((average - low) * low / (2 * average)), math.log(average)
    return logs(minimize_scalar(lambda log_mean: -(m @ logs(log_mean)), bounds=bounds).x)


def _lognormal(k: Integers, m: Integers, low: int, n: int, alpha: float) -> Floats | None:
    """exp(a x + b x²) with x = ln(k / low) and b < 0, by Newton's method. None if the best is b = 0, the power law."""
    steps = np.exp(np.arange(math.log(low), math.log(n + 1), _GROUP_WIDTH / max(alpha, 1) ** 0.5)).round()
    edges = np.unique(np.concatenate([np.arange(low, min(low + _SINGLE_COUNTS, n + 1)), steps, [n + 1]]))
    grid, seen = (
        np.log(counts / low) ** np.array([[1], [2]]) for counts in ((edges[1:] + edges[:-1] - 1) / 2, k)
    )
    log_widths, wanted = np.log(np.diff(edges)), np.average(seen, axis=1, weights=m)

    def log_total(shape: Floats) -> float:
        logs = log_widths + shape @ grid
        return float(logs.max() + math.log(np.exp(logs - logs.max()).sum()))

    shape = np.array([-alpha, 0.0])
    for _ in range(_MOST_STEPS):
        here = log_total(shape)
        law = np.exp(log_widths + shape @ grid - here)
        gradient = wanted - grid @ law
        step = np.linalg.lstsq(np.cov(grid, aweights=law, ddof=0), gradient)[0]
        if gradient @ step < _SETTLED or (shape[1] == 0 and step[1] >= 0):
            break
        while log_total(shape + step) - step @ wanted > here + _SETTLED:
            step /= 2
        shape = shape + step
    return shape @ seen - log_total(shape) if shape[1] < 0 else None
