"""Partitions, the slow and obvious way."""

import math
from collections import Counter

import numpy as np
from scipy.special import xlogy

from tests.naive.tilted import entropies


def partitions(n, largest=None):
    if n == 0:
        yield ()
    for part in range(min(n, largest or n), 0, -1):
        for rest in partitions(n - part, part):
            yield (part, *rest)


def w_m(parts):
    return math.factorial(len(parts)) // math.prod(map(math.factorial, Counter(parts).values()))


def density(n, bins):
    cells = np.zeros((2, bins, bins), np.int64)
    for parts in partitions(n):
        row, column = (min(bins - 1, int(bins * h / (math.log(n) or 1) + 1e-9)) for h in entropies(parts))
        cells[:, row, column] += 1, w_m(parts)
    return cells


def upper_hull(points):
    hull = []
    for x, y in sorted(points):
        while len(hull) > 1:
            (ax, ay), (bx, by) = hull[-2:]
            if (by - ay) * (x - ax) - (bx - ax) * (y - ay) > 1e-12:
                break
            hull.pop()
        hull.append((x, y))
    return hull


def best_objective(n, mu):
    """The largest relevance + mu · resolution, by the whole knapsack recursion."""
    least = np.append(0, np.full(n, np.inf))
    for k in range(1, n + 1):
        before = least.copy()
        for points in range(k, n + 1, k):
            cost = xlogy(points, points) + mu * points * math.log(k)
            least[points:] = np.minimum(least[points:], before[:-points] + cost)
    return (1 + mu) * math.log(n) - least[n] / n
