"""Distributions that could explain a tail of counts as well as a power law, and Vuong's test between them."""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import gammainc, gammaln, hyp1f1, ndtr, softmax

from mcrel.core.checks import Floats, Integers

LIGHT_TAILED = ("exponential", "poisson")
# These bear on correctness. A sum runs over so many single counts, and then over groups of this width.
_SINGLE_COUNTS, _GROUP_WIDTH, _MOST_STEPS, _SETTLED = 150, 0.02, 60, 1e-9
# The fit of a mixture begins with each part this share of the size of the one before, for each of these shares.
_FIRST_SHARES = (0.3, 0.05)
# It ends after so many rounds, or when so many more at the present rate would not be enough.
_MOST_ROUNDS, _ROUNDS_AHEAD = 200, 30
_LEAST_EXCESS = 1e-9  # of a part's mean over the least count, which keeps its logarithm finite
_SHIFT_SETTLED = 1e-4  # twice the nats that another step would gain


class Comparison(NamedTuple):
    log_ratio: float  # of the likelihoods; above 0 if the power law is the better
    p_value: float  # the probability of so large a ratio, of either sign, if the two are equally good


def comparisons(
    k: Integers, m: Integers, low: int, n: int, alpha: float, logs: Floats
) -> dict[str, Comparison]:
    """`logs` is ln of the power law's probability of each count `k` of the tail."""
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
    middles, log_widths = _coarse_groups(low, n, alpha)
    grid, seen = (np.log(counts / low) ** np.array([[1], [2]]) for counts in (middles, k))
    wanted = np.average(seen, axis=1, weights=m)

    def log_total(shape: Floats) -> float:
        logs = log_widths + shape @ grid
        return float(logs.max() + math.log(np.exp(logs - logs.max()).sum()))

    shape = np.array([-alpha, 0.0])
    for _ in range(_MOST_STEPS):
        here = log_total(shape)
        probabilities = np.exp(log_widths + shape @ grid - here)
        gradient = wanted - grid @ probabilities
        step = np.linalg.lstsq(np.cov(grid, aweights=probabilities, ddof=0), gradient)[0]
        if gradient @ step < _SETTLED or (shape[1] == 0 and step[1] >= 0):
            break
        while log_total(shape + step) - step @ wanted > here + _SETTLED:
            step /= 2
        shape = shape + step
    return shape @ seen - log_total(shape) if shape[1] < 0 else None


def _coarse_groups(low: int, n: int, alpha: float) -> tuple[Floats, Floats]:
    """The middles of groups of counts that cover low..n, and ln of their widths."""
    steps = np.exp(np.arange(math.log(low), math.log(n + 1), _GROUP_WIDTH / max(alpha, 1) ** 0.5)).round()
    edges = np.unique(np.concatenate([np.arange(low, min(low + _SINGLE_COUNTS, n + 1)), steps, [n + 1]]))
    return (edges[1:] + edges[:-1] - 1) / 2, np.log(np.diff(edges))


def mixture_reaches(k: Integers, m: Integers, n_parts: int, log_likelihood: float) -> bool:
    """Whether a mixture of geometric distributions from k[0] on is that likely, by expectation-maximisation."""
    excess, beyond = (k - k[0]).astype(float), np.cumsum(m[::-1])[::-1] - m
    in_later_parts = m.sum() * np.array(_FIRST_SHARES) ** np.arange(n_parts)[:, None]
    # By part, start and count.
    states = -np.diff(np.clip(in_later_parts[..., None] - beyond, 0, m), axis=0, append=0)
    best = np.full(len(_FIRST_SHARES), -math.inf)
    for _ in range(_MOST_ROUNDS):
        sizes = states.sum(axis=2, keepdims=True)
        means = (states @ excess)[..., None] / sizes + _LEAST_EXCESS
        parts = np.log(sizes / m.sum() / (1 + means)) - excess * np.log1p(1 / means)
        logs = np.logaddexp.reduce(parts)
        gains, best = logs @ m - best, logs @ m
        if best.max() >= log_likelihood or (best + _ROUNDS_AHEAD * gains).max() < log_likelihood:
            break
        states = np.exp(parts - logs) * m
    return bool(best.max() >= log_likelihood)


def shifted_power_law(k: Integers, m: Integers, low: int, n: int, alpha: float) -> tuple[float, float]:
    """μ and its error in (k + c)^(-1-μ) on low..n, by Fisher's scoring from c = 0 and this `alpha`.

    The parameters are α and t = ln(1 + c / low). A standard normal prior on t keeps them finite for a short tail.
    """
    middles, log_widths = _coarse_groups(low, n, alpha)
    grid, seen, prior = middles / low - 1, k / low - 1, np.diag([0.0, 1.0])

    def log_posterior(alpha: float, t: float) -> float:
        logs = log_widths - alpha * np.log1p(grid / math.exp(t))
        log_total = logs.max() + math.log(np.exp(logs - logs.max()).sum())
        return float(-alpha * (m @ np.log1p(seen / math.exp(t))) - m.sum() * log_total - t * t / 2)

    def slopes(excess: Floats, alpha: float, t: float) -> Floats:
        return np.array([-np.log1p(excess / math.exp(t)), alpha * excess / (excess + math.exp(t))])

    shape = np.array([alpha, 0.0])
    for _ in range(_MOST_STEPS):
        features = slopes(grid, *shape)
        probabilities = softmax(log_widths + shape[0] * features[0])
        means = features @ probabilities
        centred = features - means[:, None]
        gradient = slopes(seen, *shape) @ m - m.sum() * means - prior @ shape
        covariance = np.linalg.pinv(
            m.sum() * (centred * probabilities) @ centred.T + prior, 0, hermitian=True
        )
        step = covariance @ gradient
        step /= max(abs(step[1]), 1)
        here = log_posterior(*shape)
        while gradient @ step > _SHIFT_SETTLED and log_posterior(*(shape + step)) < here:
            step /= 2
        if not gradient @ step > _SHIFT_SETTLED:
            break
        shape = shape + step
    return shape[0] - 1, math.sqrt(abs(covariance[0, 0]))
