"""A key that takes several values."""

from typing import Any, get_args

import numpy as np
from msgspec.structs import asdict, astuple, fields

from mcrel.cards.sections import Section
from mcrel.core import checks
from mcrel.core.checks import Floats
from mcrel.core.errors import InputError

MAX_AXIS_LENGTH = 100_000
_DIGITS, _PLACES = 12, 14  # the places make a value that should be 0 exactly so


class Range(Section):
    start: float
    stop: float
    num: int
    log: bool = False


Axis = Range | list[float | Range] | float
WholeAxis = Range | list[int | Range] | int


def axis_values(name: str, axis: Axis | WholeAxis, *, whole: bool = False) -> Floats:
    """A list of numbers keeps its order. A list with a range in it is sorted, and its parts may overlap.

    With `whole`, the values of a range are rounded to whole numbers.
    """
    parts: list[Any] = axis if isinstance(axis, list) else [axis]
    ranges = [part for part in parts if isinstance(part, Range)]
    listed = [part for part in parts if not isinstance(part, Range)]
    count = len(listed) + sum(
        checks.integer(f"{name}.num", part.num, high=MAX_AXIS_LENGTH) for part in ranges
    )
    if not count:
        raise InputError(f"{name} is empty; it must be a number, a non-empty list or a range")
    if ranges:
        checks.integer(f"the number of values of {name}", count, high=MAX_AXIS_LENGTH)
    values = checks.axis(name, listed) if listed else np.empty(0)
    _check_distinct(name, values)
    if not ranges:
        return values
    spaced = np.concatenate([_range_values(name, part) for part in ranges])
    if isinstance(axis, Range) and not whole:
        _check_distinct(name, spaced)
        return spaced
    return np.union1d(values, spaced.round() if whole else spaced)


def size_values(name: str, axis: WholeAxis, *, low: int = 1, high: int | None = None) -> list[int]:
    return [
        checks.integer(name, size, low=low, high=high)
        for size in axis_values(name, axis, whole=True).tolist()
    ]


def growing_values(section: Section) -> dict[str, Any]:
    """Of the keys that may grow, with each axis as the list of its values."""
    if not section.GROWS:
        return {}
    values = section.defaults() | {key: value for key, value in asdict(section).items() if value is not None}
    growing = {key: values.get(key) for key in section.GROWS}
    for field in fields(section):
        if (value := growing.get(field.name)) is None:
            continue
        if Range in (types := get_args(field.type)):
            is_empty = value == []
            growing[field.name] = (
                [] if is_empty else axis_values(field.name, value, whole=int in types).tolist()
            )
        elif isinstance(value, list | str):
            items = value if isinstance(value, list) else [value]
            growing[field.name] = [astuple(item) if isinstance(item, Section) else item for item in items]
    return growing


def _range_values(name: str, axis: Range) -> Floats:
    """They are rounded to 12 digits, so that a finer range holds those of a coarser one."""
    start = checks.real(f"{name}.start", axis.start, positive=axis.log)
    stop = checks.real(f"{name}.stop", axis.stop, positive=axis.log)
    spaced = (
        np.geomspace(start, stop, axis.num) if axis.log else np.linspace(start, stop, axis.num).round(_PLACES)
    )
    return checks.axis(name, [float(f"{value:.{_DIGITS}g}") for value in spaced])


def _check_distinct(name: str, values: Floats) -> None:
    distinct, times = np.unique(values, return_counts=True)
    if (times > 1).any():
        raise InputError(f"{name} holds {distinct[times.argmax()]} more than once")
