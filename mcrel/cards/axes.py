"""A key that takes several values."""

import numpy as np

from mcrel.base import checks
from mcrel.base.checks import Floats
from mcrel.base.errors import InputError
from mcrel.cards.sections import Section

MAX_AXIS_LENGTH = 100_000
_DIGITS, _PLACES = 12, 14  # the places make a value that should be 0 exactly so


class Range(Section):
    start: float
    stop: float
    num: int
    log: bool = False


Axis = Range | list[float] | float


def axis_values(name: str, axis: Axis) -> Floats:
    """Values of a range are rounded to 12 digits, so that a finer range holds those of a coarser one."""
    if isinstance(axis, Range):
        count = checks.integer(f"{name}.num", axis.num, high=MAX_AXIS_LENGTH)
        start = checks.real(f"{name}.start", axis.start, positive=axis.log)
        stop = checks.real(f"{name}.stop", axis.stop, positive=axis.log)
        spaced = (
            np.geomspace(start, stop, count) if axis.log else np.linspace(start, stop, count).round(_PLACES)
        )
        axis = [float(f"{value:.{_DIGITS}g}") for value in spaced]
    values = checks.axis(name, axis)
    distinct, times = np.unique(values, return_counts=True)
    if times.max() > 1:
        raise InputError(f"{name} holds {distinct[times.argmax()]} more than once")
    return values


def size_values(name: str, sizes: list[int], *, low: int = 1, high: int) -> list[int]:
    return [checks.integer(name, size, low=low, high=high) for size in axis_values(name, [*sizes])]
