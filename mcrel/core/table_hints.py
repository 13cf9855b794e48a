"""What both a file's reader and a Python call must tell about a user's table."""

from collections import Counter
from collections.abc import Container, Sequence
from typing import Any

import numpy as np
import pandas as pd

GAP_LETTERS = ("-", ".", "")
# These decide a warning. Counts are at least so many distinct numbers that leave this share of their range unused, and
# either fall in order or are 0 this often.
_DISTINCT_COUNTS, _UNUSED_SHARE, _SHARE_OF_ZEROS = 5, 0.2, 1 / 3
_RARE = 0.05
_FEWEST_NUMBERED = 4  # rows, from which a first column of 1, 2, 3, ... is taken for their names
_NAMES_OF_SAMPLES = {
    "plot",
    "site",
    "sample",
    "station",
    "id",
    "name",
    "year",
    "plot_id",
    "site_id",
    "sample_id",
}


def gaps_among(symbols: Container[Any]) -> tuple[str, ...]:
    """Where there is a "+", a "-" is a sign."""
    return tuple(gap for gap in GAP_LETTERS if gap != "-" or "+" not in symbols)


def look_like_counts(sample: Any) -> bool:
    """Whether numbers that are about to be taken as labels are more likely to be counts."""
    if isinstance(sample, list | tuple) and sample and isinstance(sample[0], int | float | np.number):
        sample = pd.Series(sample)
    if not isinstance(sample, np.ndarray | pd.Series | pd.DataFrame):
        return False
    values = np.asarray(sample.infer_objects() if isinstance(sample, pd.Series) else sample)
    if (
        values.dtype.kind not in "iuf"
        or not (values >= 0).all()
        or (values.dtype.kind == "f" and (values % 1).any())
    ):
        return False
    if values.ndim == 2 and values.shape[1] > 1:
        return len(values) == 1
    values = values.ravel()
    if np.mean(values == 0) < _SHARE_OF_ZEROS and (values[1:] > values[:-1]).any():
        return False
    distinct = len(pd.unique(values))
    return bool(_DISTINCT_COUNTS <= distinct <= (1 - _UNUSED_SHARE) * (values.max() + 1.0))


def seldom_new(cells: Sequence[str]) -> bool:
    """Good-Turing: the probability that a row of data holds a new value is the share of values seen once."""
    return list(Counter(cells[1:]).values()).count(1) <= _RARE * len(cells)


def names_the_samples(header: Any, column: pd.Series) -> bool:
    """Whether the first column of a table holds names, and not the counts of a state."""
    numbers = pd.to_numeric(column, errors="coerce")
    is_numbering = len(column) >= _FEWEST_NUMBERED and (numbers.diff()[1:] == 1).all()
    return bool(numbers.isna().mean() > 0.5 or is_numbering or str(header).lower() in _NAMES_OF_SAMPLES)
