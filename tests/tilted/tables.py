"""Small occupancy tables, and their exact distribution. A table is written as sorted (class, count) pairs."""

import math
from collections import Counter, defaultdict

import numpy as np

from tests.naive import tilted as naive


def table_distribution(ensemble, beta, relevance_tilt):
    sizes = ensemble.urn().sizes
    groups, distribution = np.repeat(range(len(sizes)), sizes).tolist(), defaultdict(float)
    for counts, weight in naive.sequence_sum(ensemble, beta).items():
        bias = math.exp(relevance_tilt * ensemble.n * naive.entropies(counts)[1])
        distribution[tuple(sorted(zip(groups, counts, strict=True)))] += weight * bias
    return distribution


def as_table(pairs):
    return np.array([(*pair, states) for pair, states in Counter(pairs).items()]).T.copy()


def as_pairs(table):
    return tuple(sorted((group, count) for group, count, states in table.T.tolist() for _ in range(states)))
