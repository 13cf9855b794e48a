"""A result as tables and sentences, and numbers as they appear there."""

import math
from typing import NamedTuple

import pandas as pd

MISSING = "-"


class Report(NamedTuple):
    """Tables of text, and the sentences that follow them."""

    tables: list[pd.DataFrame]
    findings: list[str]


def number(value: float, digits: int = 6) -> str:
    return MISSING if math.isnan(value) else f"{value:.{digits}g}"


def fixed(value: float, decimals: int) -> str:
    return MISSING if math.isnan(value) else f"{value:z.{decimals}f}"


def with_error(value: float, error: float) -> str:
    """The error to two digits, and the value to match.

    >>> with_error(7.481079, 0.000461)
    '7.48108 ± 0.00046'
    """
    if math.isnan(value):
        return MISSING
    if not 0 < error < math.inf:
        return f"{value:.6g} ± {'0' if error == 0 else '?'}"
    decimals = min(12, max(0, 1 - math.floor(math.log10(error))))
    return f"{value:.{decimals}f} ± {error:.{decimals}f}"
