"""The rows of a large, regular text, read by one call of pandas.

The general reader takes a Python step for each cell. Here it sees only the first and the last lines, and so decides the
dialect and the layout. Whenever the lines between are not plainly of the same kind, the answer is `None`, and the
general reader reads the whole file. So this module changes only the speed.
"""

import csv
import io
import re
import warnings
from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mcrel.core.errors import InputError
from mcrel.core.labels import word_keys
from mcrel.readers.dialect import Dialect
from mcrel.readers.files import UserFile
from mcrel.readers.grid import SAMPLE_ROWS, Body, body_of
from mcrel.readers.options import FIRST_SPACE
from mcrel.readers.table import Table, tabulate

SMALLEST_BYTES = 10**6
EXCERPT_LINES = 2 * SAMPLE_ROWS  # at each end
_WORD_BYTES = 8
_HEADROOM = 2  # bytes by which a label may pass those of the excerpt, before the file must be parsed again
_MOST_GROWTH = 16  # of the cells in memory, all as wide as the widest, over the text
_NO_DELIMITER = "\x1f"
_PLAIN_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_SPACES = b" \t\x0b\x0c\x1c\x1d\x1e"


class Bulk(NamedTuple):
    """`keys` has a number for each row, which is equal where the rows' labels are."""

    excerpt: Table
    keys: NDArray[np.uint64] | None
    counts: NDArray[Any] | None


def read_bulk(file: UserFile, count_column: Callable[[Table], int] | None = None) -> Bulk | None:
    """Every column holds labels, except the one that `count_column` finds in an excerpt."""
    options = file.options
    if file.format != "text" or len(file.utf8) < SMALLEST_BYTES or options.transpose or options.comment:
        return None
    try:
        with warnings.catch_warnings(action="error", category=pd.errors.DtypeWarning):
            return _read(file, count_column)
    except (InputError, ValueError, OverflowError, pd.errors.DtypeWarning):
        return None


def _read(file: UserFile, count_column: Callable[[Table], int] | None) -> Bulk | None:
    labels = count_column is None
    body = body_of(file, labels=labels, may_be_tallied=not labels)
    data, dialect = body.data, body.dialect
    head_end, tail_start = 0, len(data)
    for _ in range(EXCERPT_LINES):
        head_end, tail_start = data.index(b"\n", head_end) + 1, data.rindex(b"\n", 0, tail_start - 1) + 1
    head, tail = (io.StringIO(part.decode()).readlines() for part in (data[:head_end], data[tail_start:]))
    n_between = int(np.count_nonzero(np.frombuffer(data, np.uint8)[head_end:tail_start] == ord("\n")))
    rows = chain(dialect.rows(head, body.n_above), dialect.rows(tail, body.n_above + len(head) + n_between))
    grid = body.grid(rows)
    table = tabulate(file, grid, labels=labels)
    if not n_between or np.count_nonzero(table.lines <= body.n_above + len(head)) < SAMPLE_ROWS:
        return None
    is_uniq = dialect.delimiter == FIRST_SPACE
    if (len(dialect.delimiter) > 1 and not is_uniq) or _NO_DELIMITER.encode() in data:
        return None
    if dialect.delimiter == " " and b"\t" in data:
        return None  # pandas would split there too
    if table.width > len(table.places) + 1 and file.options.columns is None:
        return None  # a column that is empty in the excerpt may not be so between

    types: dict[int, Any] = dict.fromkeys(range(table.width), "S1")
    counted = None
    if count_column is not None:
        counted = table.places[column := count_column(table)]
        types[counted] = _type_of_counts(table, column)
    places = [place for place in table.places if place != counted]
    texts = {
        place: cells for place, cells in zip(table.places, table.cells.T, strict=True) if place != counted
    }
    n_lines = int(table.lines[-1] - table.lines[0]) + 1
    seem_numbers = places and all(map(_PLAIN_NUMBER.fullmatch, chain(*texts.values())))
    if seem_numbers and _has_only_plain_numbers(data[head_end - 1 :], dialect):
        columns = _parsed(body, table, types | dict.fromkeys(places))
    else:
        columns = _parsed_as_bytes(body, table, types, texts)

    n_rows = len(columns[0])
    has_quotes = bool(dialect.quote) and dialect.quote.encode() in data
    if (n_rows != n_lines and has_quotes and dialect.delimiter) or not _is_filled(columns, table):
        return None
    words = [word for place in places for word in _words(columns[place], body, has_quotes)]
    n_unseen = n_rows - len(table.lines)
    return Bulk(
        tabulate(file, grid, labels=labels, unseen=(n_unseen, n_between - n_unseen)),
        word_keys(words) if words else None,
        None if counted is None else columns[counted],
    )


def _has_only_plain_numbers(data: bytes, dialect: Dialect) -> bool:
    """Whole numbers without a leading zero are equal where their texts are, and are read faster."""
    if data.translate(None, b"0123456789-\n" + dialect.delimiter.encode()):
        return False
    characters = np.frombuffer(data, np.uint8)
    is_digit = characters - np.uint8(ord("0")) < 10
    return b"-0" not in data and not (~is_digit[:-2] & (characters[1:-1] == ord("0")) & is_digit[2:]).any()


def _parsed_as_bytes(
    body: Body, table: Table, types: dict[int, Any], texts: dict[int, Any]
) -> list[NDArray[Any]]:
    """Each column of labels gets room, in whole words, that none of them fills. `texts` are those of the excerpt."""
    rooms = {
        place: _WORD_BYTES * ((max(len(cell.encode()) for cell in cells) + _HEADROOM) // _WORD_BYTES + 1)
        for place, cells in texts.items()
    }
    while int(table.lines[-1]) * sum(rooms.values()) <= _MOST_GROWTH * len(body.data):
        columns = _parsed(body, table, types | {place: f"S{room}" for place, room in rooms.items()})
        if not (doubled := {place: 2 * room for place, room in rooms.items() if _may_be_cut(columns[place])}):
            return columns
        rooms |= doubled
    raise ValueError("a few labels are far longer than the rest")


def _type_of_counts(table: Table, column: int) -> Any:
    """`None` lets pandas find whole numbers. Among those, a 1.000 further down would be ambiguous."""
    table.column(column, whole=True)
    has_points = all("." in text for text in table.cells[:, column]) and table.decimal != ","
    return np.float64 if has_points else None


def _parsed(body: Body, table: Table, types: dict[int, Any]) -> list[NDArray[Any]]:
    dialect = body.dialect
    if dialect.delimiter == FIRST_SPACE:
        return _cut_after_counts(body, table, types)
    frame = pd.read_csv(
        io.BytesIO(body.data),
        sep={"": _NO_DELIMITER, " ": r"\s+"}.get(dialect.delimiter, dialect.delimiter),
        header=None,
        skiprows=int(table.lines[0]) - body.n_above - 1,
        dtype={place: kind for place, kind in types.items() if kind},
        quotechar=dialect.quote or '"',
        quoting=csv.QUOTE_MINIMAL if dialect.quote and dialect.delimiter else csv.QUOTE_NONE,
        skipinitialspace=bool(dialect.delimiter),
        na_filter=False,
    )
    columns = [np.ascontiguousarray(column.to_numpy(), types.get(place)) for place, column in frame.items()]
    if len(columns) != table.width or any(
        columns[place].dtype != np.int64 for place in types if not types[place]
    ):
        raise ValueError("the rows are not like those of the excerpt")
    return columns


def _cut_after_counts(body: Body, table: Table, types: dict[int, Any]) -> list[NDArray[Any]]:
    """For `uniq -c`, whose labels may hold spaces."""
    room = np.dtype(types[1]).itemsize
    whole_lines = body._replace(dialect=Dialect("", ""))
    lines = _parsed(whole_lines, replace(table, width=1), {0: f"S{room + 3 * _WORD_BYTES}"})[0]
    if _may_be_cut(lines):
        raise ValueError("a line may have been cut")
    counts, _, labels = np.char.partition(np.char.lstrip(lines), b" ").T
    return [counts.astype(np.int64), labels.astype(types[1])]


def _may_be_cut(cells: NDArray[Any]) -> bool:
    return bool(cells.view(np.uint8)[cells.itemsize - 1 :: cells.itemsize].any())


def _is_filled(columns: list[NDArray[Any]], table: Table) -> bool:
    """pandas fills a short row up with empty cells, which the general reader must judge."""
    return all(
        columns[place].view(np.uint8)[:: columns[place].itemsize].all()
        for place in {*table.places, table.width - 1}
        if columns[place].dtype.kind == "S"
    )


def _words(cells: NDArray[Any], body: Body, has_quotes: bool) -> list[NDArray[np.uint64]]:
    """Spaces around a cell, and quotes around a whole line, are not part of a label."""
    dialect, data = body.dialect, body.data
    if cells.dtype == np.int64:
        return [cells.view(np.uint64)]
    if data.isascii() and not (has_quotes and not dialect.delimiter):
        if any(space in data for space in set(_SPACES) - set(dialect.delimiter.encode()[:1])):
            cells = np.char.strip(cells, _SPACES).astype(cells.dtype, copy=False)
            if not cells.view(np.uint8)[:: cells.itemsize].all():
                raise ValueError("a label is blank")
        return list(cells[:, None].view(np.uint64).T)
    codes = pd.factorize(word_keys(list(cells[:, None].view(np.uint64).T)))[0]
    examples = np.empty(codes.max() + 1, np.intp)
    examples[codes] = np.arange(len(codes))
    texts = [cell.decode() for cell in cells[examples].tolist()]
    if not dialect.delimiter:
        texts = [row[0] for _, row in dialect.rows(texts)]
    merged, distinct = pd.factorize(np.array([text.strip() for text in texts], object))
    if "" in distinct:
        raise ValueError("a label is blank")
    return [merged[codes].view(np.uint64)]
