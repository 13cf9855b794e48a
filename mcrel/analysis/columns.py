"""A user's table of variables as codes, with what is known of its gaps, its rows' names and its kinds of column."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from mcrel.analysis.subsets import MAX_ROWS
from mcrel.core import checks
from mcrel.core.checks import Floats, Integers
from mcrel.core.errors import InputError
from mcrel.core.labels import label_codes, listed_labels, normalised
from mcrel.core.table_hints import gaps_among

_RESIDUES = re.compile(r"/(\d+)-\d+(?:\s|$)")  # as in LAR_DROME/418-503
# These decide a warning. A column is continuous if it has so many distinct numbers and some are not whole, or if this
# share of its rows have a number of their own.
_MANY_VALUES, _ALL_DIFFERENT = 12, 0.9
_FEW_SYMBOLS = 32  # speed: so many of each column's values show whether the table is binary, or has signs
# Correctness: a column with a larger share of gaps can win by their pattern alone, and is left out by default.
DEFAULT_MAX_GAPS = 0.2


class Columns(NamedTuple):
    codes: Integers  # (column, row)
    names: list[str]
    is_gap: list[Any]  # for each column, by code
    continuous: list[int]  # positions
    row_names: list[str]
    is_binary: bool  # the whole table has two symbols, so that a "-" or an empty cell is one of its values

    @property
    def gap_shares(self) -> Floats:
        return np.array([is_gap[codes].mean() for is_gap, codes in zip(self.is_gap, self.codes, strict=True)])

    def gap_limit(self, max_gaps: float | None) -> float:
        if max_gaps is None:
            return 1.0 if self.is_binary else DEFAULT_MAX_GAPS
        return checks.real("max_gaps", max_gaps, low=0, high=1)

    def usable(self, max_gaps: float | None) -> Integers:
        return np.flatnonzero(self.gap_shares <= self.gap_limit(max_gaps))

    def sites_in(self, reference: str | int) -> Floats:
        """Each column's number among the letters of one row, or NaN where that row has a gap."""
        row = self._row_of(reference)
        is_letter = ~np.array(
            [is_gap[code] for is_gap, code in zip(self.is_gap, self.codes[:, row], strict=True)]
        )
        start = _RESIDUES.search(self.row_names[row]) if self.row_names else None
        return np.where(is_letter, np.cumsum(is_letter) + (int(start[1]) - 1 if start else 0), np.nan)

    def _row_of(self, reference: str | int) -> int:
        if not isinstance(reference, str):
            return checks.integer("the row of the reference", reference, low=0, high=self.codes.shape[1] - 1)
        for short in (str, lambda name: name.partition(" ")[0], lambda name: re.split(r"[/\s]", name)[0]):
            rows = [row for row, name in enumerate(self.row_names) if short(name) == reference]
            if len(rows) > 1:
                raise InputError(
                    f"the reference {reference!r} may be {self.row_names[rows[0]]!r} or {self.row_names[rows[1]]!r}"
                )
            if rows:
                return rows[0]
        known = (
            f"the first is {self.row_names[0]!r}"
            if self.row_names
            else "the rows have no names, so give its position"
        )
        raise InputError(f"no sequence is called {reference!r}; {known}")


def columns_of(table: Any) -> Columns:
    frame = frame_of(table)
    checks.integer("the number of rows", len(frame), high=MAX_ROWS)
    codes, letters = zip(*(label_codes(column) for _, column in frame.items()), strict=True)
    symbols = {normalised(letter) for distinct in letters for letter in distinct[:_FEW_SYMBOLS]}
    gaps = gaps_among(symbols)
    is_named = not pd.api.types.is_integer_dtype(frame.index)
    return Columns(
        np.array(codes),
        list(map(str, frame.columns)),
        [pd.isna(distinct) | pd.Series(distinct, dtype=object).isin(gaps).to_numpy() for distinct in letters],
        [at for at, distinct in enumerate(letters) if is_continuous(distinct, len(frame))],
        list(map(str, frame.index)) if is_named else [],
        len(symbols) <= 2,
    )


def with_bins(table: Any, bins_of: Callable[[Floats], Integers], whole: bool) -> pd.DataFrame:
    """The table, with its continuous columns replaced by what `bins_of` makes of their numbers.

    Those of whole numbers may be names of rows, and are left as they are unless `whole` is true.
    """
    frame = frame_of(table).copy()
    continuous = [
        at for at in columns_of(frame).continuous if whole or (_numbers_in(frame.iloc[:, at]) % 1 > 0).any()
    ]
    if continuous:
        bins = bins_of(np.column_stack([_numbers_in(frame.iloc[:, at]) for at in continuous]))
        for at, column in zip(continuous, bins.T, strict=True):
            frame.isetitem(at, np.where(column < 0, np.nan, column))
    return frame


def _numbers_in(cells: Any) -> Floats:
    """NaN for what is no number."""
    cells = pd.Series(cells)
    if not pd.api.types.is_numeric_dtype(cells):
        cells = pd.to_numeric(cells.astype(str).str.replace(",", "."), errors="coerce")
    return cells.to_numpy(float, na_value=np.nan)


def is_continuous(distinct: Any, rows: int) -> bool:
    """From the distinct values of a column, as numbers or as text."""
    if len(distinct) < _MANY_VALUES:
        return False
    numbers = _numbers_in(distinct)
    numbers = numbers[np.isfinite(numbers)]
    is_numeric = len(numbers) >= _ALL_DIFFERENT * len(distinct)
    return bool(
        is_numeric and ((numbers % 1).any() or len(numbers) >= max(_ALL_DIFFERENT * rows, 2 * _MANY_VALUES))
    )


def frame_of(table: Any) -> pd.DataFrame:
    if isinstance(table, Mapping):
        raise InputError("the table must have rows and columns, got a mapping; make it a pandas.DataFrame")
    if isinstance(table, xr.DataArray | np.ndarray) or checks.is_tensor(table):
        table = checks.native(table)
    if not isinstance(table, pd.DataFrame | np.ndarray) or table.ndim == 1:
        rows = list(table)
        if not all(hasattr(row, "__len__") and getattr(row, "ndim", 1) == 1 for row in rows):
            raise InputError("the table must have rows and columns")
        if ragged := [index for index, row in enumerate(rows) if len(row) != len(rows[0])]:
            raise InputError(
                f"row {ragged[0]} has {len(rows[ragged[0]])} columns, but row 0 has {len(rows[0])}"
            )
        names = [row.id for row in rows] if rows and hasattr(rows[0], "id") else None  # Biopython's records
        cells = list(map(listed_labels, rows))
        table = pd.DataFrame(list(map(list, cells)), table.index if isinstance(table, pd.Series) else names)
    if table.ndim != 2 or not table.size:
        raise InputError(f"the table must have rows and columns, got shape {table.shape}")
    if isinstance(table, pd.DataFrame):
        return table
    if table.dtype.kind == "S":
        return pd.DataFrame(table.astype(str))
    return pd.DataFrame(table.astype(float) if table.dtype == np.float16 else table)
