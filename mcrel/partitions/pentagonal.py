"""The number of partitions, by Euler's pentagonal recurrence. Reports import it without Numba."""

import math
from bisect import bisect_right


def count_partitions(n: int) -> int:
    """p(n) = p(n - 1) + p(n - 2) - p(n - 5) - p(n - 7) + ..., over the pentagonal numbers j (3j ± 1) / 2."""
    added, taken = (
        [j * (3 * j + sign) // 2 for j in range(first, math.isqrt(n) + 2, 2) for sign in (-1, 1)]
        for first in (1, 2)
    )
    found = [1]
    for size in range(1, n + 1):
        plus, minus = (
            sum([found[-step] for step in steps[: bisect_right(steps, size)]]) for steps in (added, taken)
        )
        found.append(plus - minus)
    return found[n]
