"""One random point with a tilt of the relevance, judged by a sum over all profiles or over all vectors of counts."""

import itertools
import math
import time
import warnings

import numba
import numpy as np
from scipy.special import softmax

from benchmarks.truth.tilted_points import DRAWS, Verdict, score_of
from mcrel import Profile, ReliabilityWarning, tilted
from mcrel.tilted.weights import log_weight, weights_of

LARGEST = 300
_SHARE_NEGATIVE = 0.25


@numba.njit(cache=True)
def _sum_over_profiles(log_weights, n_states, relevance_tilt):
    """For one class. By (points, occupied states): ln of the weight, and the means of Σ m k ln k and Σ km ln km."""
    n, most = len(log_weights) - 1, min(len(log_weights) - 1, n_states)
    logs, means = np.full((n + 1, most + 1), -np.inf), np.zeros((n + 1, most + 1, 2))
    logs[0, 0] = 0.0
    for k in range(n, 0, -1):
        for points in range(n, k - 1, -1):
            for states in range(1, min(points // k, most) + 1):
                for m in range(1, states + 1):
                    before = logs[points - k * m, states - m]
                    if before == -np.inf:
                        continue
                    sums = (m * k * math.log(k), m * k * math.log(m * k))
                    term = before + m * log_weights[k] - math.lgamma(m + 1) - relevance_tilt * sums[1]
                    logs[points, states] = np.logaddexp(logs[points, states], term)
                    share = math.exp(term - logs[points, states])
                    for i in range(2):
                        value = means[points - k * m, states - m, i] + sums[i]
                        means[points, states, i] += share * (value - means[points, states, i])
    return logs[n], means[n]


def exact_entropies(ensemble, beta: float, relevance_tilt: float) -> np.ndarray:
    """The mean resolution and relevance."""
    weights, n = weights_of(ensemble, beta), ensemble.n
    logs = np.array(
        [[log_weight(weights, group, q) for q in range(n + 1)] for group in range(len(weights.sizes))]
    )
    if len(logs) == 1:
        totals, means = _sum_over_profiles(logs[0], ensemble.n_states, relevance_tilt)
        ways = np.append(0, np.cumsum(np.log(ensemble.n_states - np.arange(len(totals) - 1))))
        return math.log(n) - softmax(totals + ways) @ means / n
    groups = np.repeat(range(len(logs)), weights.sizes)
    bars = np.array(list(itertools.combinations(range(n + len(groups) - 1), len(groups) - 1)))
    counts = np.diff(bars, prepend=-1, append=n + len(groups) - 1) - 1
    ties = (counts[:, :, None] == counts[:, None, :]).sum(axis=2)
    entropies = np.array(
        [(counts * np.log(n / np.maximum(counts * each, 1))).sum(axis=1) / n for each in (1, ties)]
    )
    return entropies @ softmax(logs[groups, counts].sum(axis=1) + relevance_tilt * n * entropies[1])


def random_relevance_point(index: int, largest: int = LARGEST):
    rng = np.random.default_rng([index, 16])

    def spread(low: float, high: float) -> float:
        return math.exp(rng.uniform(math.log(low), math.log(high)))

    kind, n = ("Dirichlet", "NML", "Multinomial", "Predictive")[index % 4], round(spread(5, largest))
    n_states = round(spread(2, 10 * n) if rng.random() < 0.8 else spread(n, 1e12))
    if kind == "Predictive":  # several classes, on so few states that every vector of counts can be listed
        n_states = int(rng.integers(2, 7))
        first = Profile.from_counts(rng.geometric(spread(0.01, 0.5), n_states - rng.integers(2)))
        n = min(n, (300, 300, 100, 40, 24)[n_states - 2])
        ensemble = tilted.Predictive(first, n_states=n_states, prior=spread(0.01, 10), n=n)
    elif kind == "Dirichlet":
        ensemble = tilted.Dirichlet(n, n_states, spread(1e-3, 100) / max(1, n_states / (10 * n)))
    else:
        ensemble = tilted.NML(n, n_states) if kind == "NML" else tilted.Multinomial(n, [1], [n_states])
    beta = rng.choice([-1, -1, 0, 1]) * spread(0.02, 10)
    return kind, ensemble, float(beta), spread(0.01, 10) * (-1 if rng.random() < _SHARE_NEGATIVE else 1)


def judge_relevance_point(index: int, largest: int = LARGEST) -> Verdict:
    """Its family is the kind of ensemble and the sign of λ."""
    kind, ensemble, beta, relevance_tilt = random_relevance_point(index, largest)
    began = time.process_time()
    with warnings.catch_warnings(action="ignore", category=ReliabilityWarning):
        draws = tilted.sample(
            ensemble, beta, relevance_tilt=relevance_tilt, draws=DRAWS, rng=index, workers=1
        )
    seconds, means = time.process_time() - began, tilted.summarize(draws, workers=1)
    exact = dict(
        zip(("resolution", "relevance"), exact_entropies(ensemble, beta, relevance_tilt), strict=True)
    )
    scores = {name: score_of(means, name, value) for name, value in exact.items()}
    varies = {name: bool(np.ptp(draws[name].values)) for name in exact}
    return Verdict(
        index, (kind, int(np.sign(relevance_tilt))), bool(means.converged.item()), seconds, scores, varies
    )
