"""The density map against plain C and SymPy, and the knapsack against its whole recursion."""

import subprocess
from collections.abc import Iterator

import numba
import numpy as np
from sympy.utilities.iterables import partitions as sympy_partitions

from benchmarks.common import Figure, build, peak_gigabytes, seconds, seconds_in_turn
from mcrel import partitions
from mcrel.partitions.walk import tables_for


@numba.njit
def plain_objective(n, mu):
    least = np.full(n + 1, np.inf)
    least[0] = 0.0
    for k in range(1, n + 1):
        before = least.copy()
        for points in range(k, n + 1, k):
            cost = points * (np.log(points) + mu * np.log(k))
            for total in range(points, n + 1):
                least[total] = min(least[total], before[total - points] + cost)
    return (1 + mu) * np.log(n) - least[n] / n


def figures() -> Iterator[Figure]:
    program = build("partitions")
    plain, two, ours = seconds_in_turn(
        lambda: subprocess.check_output([program, "100", "100"]),
        lambda: (tables_for.cache_clear(), partitions.density(100, workers=2)),
        lambda: (tables_for.cache_clear(), partitions.density(100, workers=1)),
    )
    yield Figure.ratio("map of n = 100, times partitions.c", plain, two, 10, "2:1")
    yield Figure.ratio("map of n = 100, times partitions.c", plain, ours, None)
    scale = partitions.number_of_partitions(100) / partitions.number_of_partitions(60)
    listing = scale * seconds(lambda: sum(1 for _ in sympy_partitions(60)), 1)
    yield Figure.ratio("the same, times SymPy's bare listing, scaled from n = 60", listing, ours, None)
    small, large = (peak_gigabytes(f"import mcrel; mcrel.partitions.density({n})") for n in (60, 130))
    yield Figure("peak memory at n = 130 over n = 60", large / small, ceiling=1.25)

    plain_objective(10, 1.0)
    plain = seconds(lambda: plain_objective(10**4, 1.0))
    for n, floor in ((10**4, 1000), (10**6, 1)):
        ours = max(seconds(lambda n=n, mu=mu: partitions.most_relevant(n, mu), 5) for mu in (0, 0.5, 1, 2))
        yield Figure.ratio(
            f"slowest of four most_relevant({n:,}), times the recursion at 10,000", plain, ours, floor
        )
    curves = (partitions.frontier, partitions.poisson_estimate, partitions.structureless)
    yield Figure(
        "seconds for the three curves of n = 10^9", seconds(lambda: [curve(10**9) for curve in curves], 2)
    )
