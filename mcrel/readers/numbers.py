"""Cells as numbers, with either decimal mark."""

import math
import re
from collections.abc import Callable, Sequence

import numpy as np

from mcrel.core.checks import Floats
from mcrel.core.errors import InputError
from mcrel.readers.options import override

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([., '’\xa0\u202f])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d*)?")
_NUMBER_LIKE = re.compile(r"[-+−]?([.,]?\d[\d.,'’ \xa0\u202f]*(e[-+]?\d+)?%?|nan|inf)", re.IGNORECASE)
_MISSING = re.compile(r"|#?n/?a|null|none|[-?]|#\S+[!?]", re.IGNORECASE)  # the last: #REF!, #DIV/0!


def looks_numeric(cell: str) -> bool:
    """Whether a cell was meant as a number, valid or not."""
    return _NUMBER_LIKE.fullmatch(cell) is not None


def looks_like_a_name(cell: str) -> bool:
    """Whether a cell above numbers is neither a number nor a missing one."""
    return not looks_numeric(cell) and not _MISSING.fullmatch(cell)


def mostly_numeric(cells: Sequence[str]) -> bool:
    """Whether numbers outnumber words, missing values aside."""
    return sum(map(looks_numeric, cells)) > sum(map(looks_like_a_name, cells))


def parse_numbers(
    cells: Sequence[str], decimal: str | None, *, whole: bool, locate: Callable[[int], str]
) -> Floats:
    """Finite numbers. `locate(i)` begins the message about `cells[i]`.

    `1,234` is read only if `decimal` or another cell tells which mark is the decimal one.
    The same holds for `1.234` where `whole` numbers are expected.
    """
    values = np.array([float(cell) if cell.isdecimal() else math.nan for cell in cells])
    others = {
        index: cells[index].replace("−", "-") for index in np.flatnonzero(~np.isfinite(values)).tolist()
    }
    decimal = decimal or _evident_decimal(list(others.values()))
    for index, cell in others.items():
        if grouped := _GROUPED.fullmatch(cell):
            mark = grouped[1]
            if decimal is None and (mark == "," or (mark == "." and whole)):
                raise InputError(
                    f"{locate(index)} is ambiguous: {mark!r} may mark decimals or thousands; "
                    f"{override('decimal')} to '.' or ','"
                )
            if mark != (decimal or "."):
                cell = cell.replace(mark, "")
        values[index] = value = float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else math.nan
        if not math.isfinite(value):
            raise InputError(f"{locate(index)} is not a finite number")
    return values


def _evident_decimal(cells: Sequence[str]) -> str | None:
    marks = [
        mark
        for mark in ".,"
        if any(mark in cell and _NUMBER.fullmatch(cell) and not _GROUPED.fullmatch(cell) for cell in cells)
    ]
    return marks[0] if len(marks) == 1 else None
