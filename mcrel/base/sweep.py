"""From axes of values to points. A point is a set of named parameters."""

import itertools
import math
from collections.abc import Collection
from typing import Any

from mcrel.base import checks

MAX_POINTS = 10**6

Point = dict[str, Any]


def sweep(**axes: Collection[Any]) -> list[Point]:
    """Every combination, with the last axis running fastest, as in an array with these dimensions.

    >>> sweep(n=[10, 20], beta=[0.5])
    [{'n': 10, 'beta': 0.5}, {'n': 20, 'beta': 0.5}]
    """
    count = math.prod(map(len, axes.values()))
    checks.integer(f"the number of combinations of {', '.join(axes)}", count, low=0, high=MAX_POINTS)
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]
