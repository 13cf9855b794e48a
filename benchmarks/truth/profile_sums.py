"""Plain sums under both tilts: ln Z and the two mean entropies. They judge the exact solver and the sampler."""

import itertools
import math

import numba
import numpy as np
from scipy.special import gammaln, logsumexp, softmax, xlogy

from mcrel.tilted.weights import log_weight, weights_of


@numba.njit(cache=True)
def _down_to_pairs(log_weights, n_states, relevance_tilt):
    """By (points, states) of the counts above 1: ln of the weight, and the means of Σ m k ln k and Σ km ln km."""
    n, most = len(log_weights) - 1, min((len(log_weights) - 1) // 2, n_states)
    logs, means = np.full((n + 1, most + 1), -np.inf), np.zeros((n + 1, most + 1, 2))
    logs[0, 0] = 0.0
    for k in range(n, 1, -1):
        m = np.arange(1, n // k + 1)
        first, second = m * k * math.log(k), m * k * np.log(m * k)
        terms = m * log_weights[k] - np.cumsum(np.log(m)) - relevance_tilt * second
        for points in range(n - k, -1, -1):
            for states in range(min(points // k, most) + 1):
                if logs[points, states] == -np.inf:
                    continue
                for i in range(min((n - points) // k, most - states)):
                    t, used, term = points + k * (i + 1), states + i + 1, logs[points, states] + terms[i]
                    logs[t, used] = np.logaddexp(logs[t, used], term)
                    share = math.exp(term - logs[t, used])
                    means[t, used, 0] += share * (means[points, states, 0] + first[i] - means[t, used, 0])
                    means[t, used, 1] += share * (means[points, states, 1] + second[i] - means[t, used, 1])
    return logs, means


def _log_weights(ensemble, beta):
    weights = weights_of(ensemble, beta)
    return np.array(
        [[log_weight(weights, c, q) for q in range(ensemble.n + 1)] for c in range(len(weights.sizes))]
    )


def plain_recursion(ensemble, beta, relevance_tilt):
    """For one class, with nothing pruned. Gives ln of the sum of the weights, and the two means."""
    n, [log_weights] = ensemble.n, _log_weights(ensemble, beta)
    logs, means = _down_to_pairs(log_weights, ensemble.n_states, relevance_tilt)
    points, states = np.nonzero(np.isfinite(logs))
    fits = states + n - points <= ensemble.n_states
    points, states, singles = points[fits], states[fits], n - points[fits]
    ways = np.append(0, np.cumsum(np.log(ensemble.n_states - np.arange(min(n, ensemble.n_states)))))
    totals = logs[points, states] + singles * log_weights[1] - gammaln(singles + 1) + ways[states + singles]
    totals -= relevance_tilt * xlogy(singles, singles)
    sums = means[points, states] + np.outer(xlogy(singles, singles), [0, 1])
    return logsumexp(totals) + (beta + relevance_tilt) * n * math.log(n), *(
        math.log(n) - softmax(totals) @ sums / n
    )


def over_all_counts(ensemble, beta, relevance_tilt):
    """The same for any classes, on so few states that every vector of counts can be listed."""
    n, logs = ensemble.n, _log_weights(ensemble, 0)
    groups = np.repeat(range(len(logs)), ensemble.urn().sizes)
    bars = np.array(list(itertools.combinations(range(n + len(groups) - 1), len(groups) - 1)))
    counts = np.diff(bars, prepend=-1, append=n + len(groups) - 1) - 1
    ties = (counts[:, :, None] == counts[:, None, :]).sum(axis=2)
    entropies = np.array(
        [(counts * np.log(n / np.maximum(counts * each, 1))).sum(axis=1) / n for each in (1, ties)]
    )
    totals = logs[groups, counts].sum(axis=1) + n * np.array([beta, relevance_tilt]) @ entropies
    return logsumexp(totals), *(entropies @ softmax(totals))


def exact_values(ensemble, beta: float, relevance_tilt: float) -> dict[str, float]:
    sum_up = plain_recursion if len(ensemble.urn().sizes) == 1 else over_all_counts
    log_total, resolution, relevance = sum_up(ensemble, float(beta), float(relevance_tilt))
    return {
        "resolution": resolution,
        "relevance": relevance,
        "log_z": log_total - sum_up(ensemble, 0.0, 0.0)[0],
    }
