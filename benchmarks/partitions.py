"""The density map against plain C and SymPy, and the knapsack against its whole recursion."""

import subprocess
from collections.abc import Iterator

import numba
import numpy as np
from sympy.utilities.iterables import partitions as sympy_partitions

from benchmarks.common import (
    LATEST_RELEASE,
    Figure,
    build,
    fresh_seconds,
    peak_gigabytes,
    seconds,
    seconds_in_turn,
)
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


def in_bulk() -> Iterator[Figure]:
    """The release visits each partition, so its time is taken from its rate at n = 130."""
    call = "partitions.density(n if n <= 300 else 112, workers=1)"  # the warming size is too large
    rate = fresh_seconds(call, 130, released=True, commit=LATEST_RELEASE) / partitions.number_of_partitions(
        130
    )
    for n, floor in (160, 10), (200, 30):
        theirs = rate * partitions.number_of_partitions(n)
        yield Figure.ratio(f"map of n = {n}, times the release", theirs, fresh_seconds(call, n), floor, "1:1")


def figures() -> Iterator[Figure]:
    yield from in_bulk()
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
    yield Figure(
        "peak memory at n = 180, GB",
        peak_gigabytes("import mcrel; mcrel.partitions.density(180, workers=1)"),
        ceiling=2,
    )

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
