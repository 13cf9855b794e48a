"""The sums that every entropy is made of, for use inside kernels."""

import math

import numpy as np

from mcrel.jit import hot_kernel, inline

TINY = 1e-300  # added where a logarithm or a quotient could meet 0, and lost in the rounding of anything else
TABULATED = 2**14  # it bears only on speed
# Correctness: from this base on, Stirling's series is exact to rounding, while a difference of ln Γ loses digits.
_STIRLING_FROM = 1e4
_X_LOG_X = np.arange(TABULATED) * np.log(np.maximum(np.arange(TABULATED), 1))
_LOG_FACTORIALS = np.array([math.lgamma(k + 1) for k in range(TABULATED)])


@inline
def x_log_x(x: int) -> float:
    return _X_LOG_X[np.uint64(x)] if x < TABULATED else x * math.log(x)


@inline
def log_add(a: float, b: float) -> float:
    """ln(e^a + e^b)."""
    larger, smaller = max(a, b), min(a, b)
    return larger if smaller == -math.inf else larger + math.log1p(math.exp(smaller - larger))


@inline
def x_log_x_step(count: int) -> float:
    """x_log_x(count + 1) - x_log_x(count), without cancellation."""
    return math.log(count + 1) + count * math.log1p(1 / count) if count else 0.0


@hot_kernel
def log_rising(base: float, terms: float) -> float:
    """ln Γ(base + terms) - ln Γ(base), without cancellation when `base` is large."""
    if base < _STIRLING_FROM:
        return math.lgamma(base + terms) - math.lgamma(base)
    top = base + terms
    return (base - 0.5) * math.log1p(terms / base) + terms * (math.log(top) - 1 - 1 / (12 * base * top))


@inline
def log_ways(first: int, second: int) -> float:
    """ln of the number of ways to split so many things into two sets of these sizes."""
    if first + second < TABULATED:
        return _LOG_FACTORIALS[first + second] - _LOG_FACTORIALS[first] - _LOG_FACTORIALS[second]
    fewer = min(first, second)
    return log_rising(max(first, second) + 1.0, fewer) - math.lgamma(fewer + 1.0)
