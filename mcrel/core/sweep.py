"""From axes of values to points. A point is a set of named parameters."""

import itertools
import math
import re
from collections.abc import Collection
from typing import Any

from mcrel.core import checks

MAX_POINTS = 10**6
_MARK = "\0"  # no name in a card can hold it

Point = dict[str, Any]


def sweep(**axes: Collection[Any]) -> list[Point]:
    """Every combination, with the last axis running fastest, as in an array with these dimensions.

    >>> sweep(n=[10, 20], beta=[0.5])
    [{'n': 10, 'beta': 0.5}, {'n': 20, 'beta': 0.5}]
    """
    count = math.prod(map(len, axes.values()))
    checks.integer(f"the number of combinations of {', '.join(axes)}", count, low=0, high=MAX_POINTS)
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def entry_name(table: str, numbers: Point) -> str:
    """What tasks call one combination of a card's table. It stays the same whichever of the numbers are swept."""
    return f"{table}{_MARK}({', '.join(f'{key}={value!r}' for key, value in sorted(numbers.items()))})"


def without_numbers(text: str) -> str:
    """With the name of its table in place of that of an entry.

    >>> without_numbers("chain/" + entry_name("scan", {"n": 80}) + "/0.5")
    'chain/scan/0.5'
    """
    return re.sub(rf"{_MARK}\(.*?\)", "", text)
