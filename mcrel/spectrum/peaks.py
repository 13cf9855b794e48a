"""The highest peak of a curve that may have many."""

from collections.abc import Callable

import numpy as np

from mcrel.core.checks import Floats

# These bear on correctness. The grid is trusted to show each peak to within this share of its height.
_RIVAL_SHARE = 0.1
_MOST_RIVALS = 12
_PRECISION = 1e-9


def highest_peak(grid: Floats, heights: Floats, height: Callable[[float], float]) -> float:
    """Where `height` is largest, given its `heights` on a rising `grid` that resolves every peak.

    The highest point of the grid need not lie on the highest peak, so each peak that could be is climbed.

    >>> def two_peaks(x):
    ...     return max(1 - (x - 1) ** 2, 1.02 - (x - 3.2) ** 2)
    >>> grid = np.arange(5.0)
    >>> round(highest_peak(grid, np.array([two_peaks(x) for x in grid]), two_peaks), 6)
    3.2
    """
    from scipy.optimize import minimize_scalar

    padded = np.pad(heights, 1, constant_values=-np.inf)
    is_top = (heights > padded[:-2]) & (heights >= padded[2:])
    rivals = np.flatnonzero(is_top & (heights >= heights.max() - _RIVAL_SHARE * abs(heights.max())))
    summits = []
    for top in rivals[np.argsort(-heights[rivals], kind="stable")][:_MOST_RIVALS]:
        bounds = grid[max(top - 1, 0)], grid[min(top + 1, len(grid) - 1)]
        climbed = minimize_scalar(
            lambda x: -height(x), bounds=bounds, options={"xatol": _PRECISION * abs(bounds[1])}
        )
        summits += [(heights[top], grid[top]), (-climbed.fun, climbed.x)]
    return float(max(summits, key=lambda summit: summit[0])[1])
