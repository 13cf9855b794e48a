"""The sums that every entropy is made of, for use inside kernels."""

import math

import numpy as np

from mcrel.base.jit import inline

_TABULATED = 2**14
_X_LOG_X = np.arange(_TABULATED) * np.log(np.maximum(np.arange(_TABULATED), 1))


@inline
def x_log_x(x: int) -> float:
    return _X_LOG_X[np.uint64(x)] if x < _TABULATED else x * math.log(x)


@inline
def log_add(a: float, b: float) -> float:
    """ln(e^a + e^b)."""
    larger, smaller = max(a, b), min(a, b)
    return larger if smaller == -math.inf else larger + math.log1p(math.exp(smaller - larger))
