"""Exact values of what the solver does not give, by a sum over every sample that can be listed."""

import math
from functools import lru_cache

import numpy as np
from scipy.special import gammaln, log_softmax, xlogy

from mcrel import tilted
from mcrel.tilted.ensembles import Ensemble

_MOST_SAMPLES = 400_000
_MOST_LISTED_STATES = 24
_MOST_LISTED_POINTS = 40


def literal_means(ensemble: Ensemble, beta: float) -> dict[str, np.ndarray] | None:
    """The mean `relevance`, `largest`, `n_observed`, and `m_k` for k = 1..n. None if there are too many samples."""
    if (distribution := literal_distribution(ensemble, beta)) is None:
        return None
    n, counts, probability = ensemble.n, distribution[0], np.exp(distribution[1])
    mass = counts * _rank_among_equals(counts)  # it grows by k with each state, and ends at k m_k
    return {
        "relevance": math.log(n)
        - probability @ (xlogy(mass, mass) - xlogy(mass - counts, mass - counts)).sum(axis=1) / n,
        "largest": probability @ counts[:, 0],
        "n_observed": probability @ (counts > 0).sum(axis=1),
        "m_k": np.bincount(counts.ravel(), np.repeat(probability, counts.shape[1]), n + 1)[1:],
    }


def literal_distribution(ensemble: Ensemble, beta: float) -> tuple[np.ndarray, np.ndarray] | None:
    """A row of counts in falling order for each sample, and ln of its probability."""
    n, (pseudo_counts, sizes, *_) = ensemble.n, ensemble.urn()
    listed = _list_samples(n, tuple(np.minimum(sizes, n).tolist()))
    if listed is None:
        return None
    q = np.arange(n + 1)
    log_weights = np.zeros(len(listed[0]))
    for counts, pseudo_count, states in zip(listed, pseudo_counts, sizes.tolist(), strict=True):
        if isinstance(ensemble, tilted.NML):
            untilted = xlogy(q, q)
        elif isinstance(ensemble, tilted.Multinomial):
            untilted = q * math.log(pseudo_count)
        else:
            untilted = np.append(0, np.cumsum(np.log(pseudo_count + q[:-1], dtype=np.longdouble)))
        log_weights += (untilted - gammaln(q + 1) - beta * xlogy(q, q)).astype(float)[counts].sum(axis=1)
        # The counts go to distinct states in turn, and the order among equal counts does not matter.
        ways = np.log(states - np.arange(counts.shape[1])) - np.log(_rank_among_equals(counts))
        log_weights += (ways * (counts > 0)).sum(axis=1)
    return -np.sort(-np.hstack(listed), axis=1)[:, :n], log_softmax(log_weights)


def _rank_among_equals(counts: np.ndarray) -> np.ndarray:
    ranks = np.ones_like(counts)
    for column in range(1, counts.shape[1]):
        ranks[:, column] += ranks[:, column - 1] * (counts[:, column] == counts[:, column - 1])
    return ranks


@lru_cache(maxsize=4)
def _list_samples(n: int, widths: tuple[int, ...]) -> list[np.ndarray] | None:
    """For each class, rows of its counts in falling order. The rows of all classes together add up to n."""
    if sum(widths) > _MOST_LISTED_STATES and n > _MOST_LISTED_POINTS:
        return None
    rows, left = np.zeros((1, 0), np.int64), np.array([n])
    for group, width in enumerate(widths):
        for place in range(width):
            most = np.minimum(left, rows[:, -1]) if place else left
            least = -(-left // (width - place)) * (group == len(widths) - 1)
            choices = most - least + 1
            if choices.sum() > _MOST_SAMPLES:
                return None
            parent = np.repeat(np.arange(len(rows)), choices)
            count = least[parent] + np.arange(len(parent)) - (np.cumsum(choices) - choices)[parent]
            rows, left = np.column_stack([rows[parent], count]), left[parent] - count
    return np.split(rows, np.cumsum(widths)[:-1], axis=1)
