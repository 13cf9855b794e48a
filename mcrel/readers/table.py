"""A text file as a table."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import Any, TextIO

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mcrel.base.checks import Floats
from mcrel.base.errors import InputError, naming
from mcrel.readers.cells import Cells, Indices, collect_cells
from mcrel.readers.dialect import DELIMITER_NAMES, Dialect, detect_dialect
from mcrel.readers.layout import Layout, detect_layout
from mcrel.readers.numbers import parse_numbers
from mcrel.readers.options import DETECT, TableOptions, override
from mcrel.readers.text import FilePath, open_text, shown

SAMPLE_ROWS = 200
SAMPLE_CHARACTERS = 200_000
_INDEX_NAME = re.compile(r"(Unnamed: 0(\.\d+)*)?")  # what pandas makes of an empty name, each time it saves


@dataclass(frozen=True, eq=False)
class Table:
    """Cell (i, j) holds `texts[codes[i, j]]`, and row i begins on line `lines[i]` of the file.

    Without a header, the `names` of the columns are their positions: "0", "1" and so on.
    """

    path: FilePath
    names: tuple[str, ...]
    texts: NDArray[Any]
    codes: Indices
    lines: Indices
    decimal: str | None
    description: str
    delimiter: str = ""
    has_title: bool = False
    has_index: bool = False  # as its first column, if that was asked for

    @property
    def cells(self) -> NDArray[Any]:
        """The text of every cell, of shape (rows, columns)."""
        return self.texts[self.codes]

    def numbers(self, columns: Sequence[str | int] | None = None, *, whole: bool = False) -> Floats:
        """These columns, or all, as finite numbers of shape (rows, columns).

        `whole` says that whole numbers are expected, which makes `1.234` ambiguous.
        """
        with naming(self.path):
            return np.column_stack([self._numbers(at, whole) for at in _positions(self.names, columns)])

    def column(self, position: int, *, whole: bool = False) -> Floats:
        """As `numbers`, for one column whose name may be a number or may be shared."""
        with naming(self.path):
            return self._numbers(position, whole)

    @property
    def may_be_decimals(self) -> bool:
        """Whether each row may be one number, split at its decimal comma."""
        cells = self.texts[self.codes[-SAMPLE_ROWS:]]
        return (
            self.delimiter == ","
            and self.names == ("0", "1")
            and all(cell.lstrip("-").isdecimal() for cell in cells.flat)
        )

    @property
    def must_be_decimals(self) -> bool:
        """12,05 is one number, as no whole number begins with a zero."""
        return self.may_be_decimals and any(
            len(cell) > 1 and cell[0] == "0" for cell in self.texts[self.codes[-SAMPLE_ROWS:, 1]]
        )

    def locate(self, row: int, column: int) -> str:
        """A cell's line and text, to begin a message."""
        where = f", column {shown(self.names[column])}" if len(self.names) > 1 else ""
        return f"line {self.lines[row]}{where}: {shown(self.texts[self.codes[row, column]])}"

    def _numbers(self, column: int, whole: bool) -> Floats:
        inverse, distinct = pd.factorize(self.codes[:, column])

        def locate(index: int) -> str:
            return self.locate(int(np.argmax(inverse == index)), column)

        return parse_numbers(self.texts[distinct], self.decimal, whole=whole, locate=locate)[inverse]


def read_table(
    path: FilePath, options: TableOptions = DETECT, *, labels: bool = False, keeps_index: bool = False
) -> Table:
    """The chosen columns of a file, or all but an unnamed index.

    With `labels`, a file of one column has no header unless told, and single spaces may be part of a cell. With
    `keeps_index`, an unnamed index is the first column.
    """
    with naming(path):
        with open_text(path, options.encoding) as file:
            skipped = _leading_comments(file) if options.skip_rows is None else options.skip_rows
            dialect = detect_dialect(_sample(_lines_after(file, skipped)), options, labels=labels)
            cells = collect_cells(dialect.rows(_lines_after(file, skipped), skipped))
        n_rows = len(cells.lines)
        cells = cells.without_blank_rows()
        if len(cells.lines) == 0:
            raise InputError("there are no rows of data")
        head = cells.head(SAMPLE_ROWS)
        layout = detect_layout(head, cells.lines[:SAMPLE_ROWS].tolist(), options, labels=labels)
        codes, lines = _body(cells, layout, dialect)

        header = layout.header or [""] * layout.width
        used = [at for at, name in enumerate(header) if name or codes[:, at].any()]
        n_index = _index_columns([header[at] for at in used]) if layout.header else 0
        has_index = keeps_index and n_index > 0 and options.columns is None
        n_index -= has_index
        data = used[n_index:]
        names = [header[at] or str(position) for position, at in enumerate(data)]
        chosen = _positions(names, options.columns)

    split = f" split at {_spelled(dialect)}" if layout.width > 1 else ""
    omitted = {
        f"the first {_some(skipped, 'line')}": skipped,
        f"{_some(layout.title_rows, 'title line')} ({shown(' '.join(head[0]).strip())})": layout.title_rows,
        "an unnamed index column" if n_index == 1 else f"{n_index} unnamed index columns": n_index,
        _some(layout.width - len(used), "empty column"): layout.width - len(used),
        _some(n_rows - len(cells.lines), "blank line"): n_rows - len(cells.lines),
    }
    parts = [
        f"{_some(len(lines), 'row')}, {f'{len(chosen)} of ' if options.columns is not None else ''}"
        f"{_some(len(data), 'column')}{split}",
        f"header on line {cells.lines[layout.title_rows]} ({shown(', '.join(names))})"
        if layout.header
        else f"no header (line {lines[0]} is {shown(', '.join(head[layout.title_rows]))})",
    ]
    if any(omitted.values()):
        parts.append("skipped " + ", ".join(what for what, present in omitted.items() if present))
    codes = codes[:, [data[position] for position in chosen]]
    chosen_names = tuple(names[position] for position in chosen)
    return Table(
        path,
        chosen_names,
        cells.texts,
        codes,
        lines,
        options.decimal,
        "; ".join(parts),
        dialect.delimiter,
        layout.title_rows > 0,
        has_index,
    )


def _index_columns(names: list[str]) -> int:
    found = list(takewhile(_INDEX_NAME.fullmatch, names[:-1]))
    return len(found[:1]) + len(list(takewhile(bool, found[1:])))


def _lines_after(file: TextIO, skipped: int) -> Iterator[str]:
    file.seek(0)
    return islice(file, skipped, None)


def _leading_comments(file: TextIO) -> int:
    # Without the space, "#tag" is a label and "#" the name of a column.
    return next((number for number, line in enumerate(file) if not line.startswith(("# ", "#\n"))), 0)


def _sample(lines: Iterator[str]) -> list[str]:
    sample, size = [], 0
    for line in islice(filter(str.strip, lines), SAMPLE_ROWS):
        sample.append(line)
        if (size := size + len(line)) > SAMPLE_CHARACTERS:
            break
    if not sample:
        raise InputError("there are no rows of data")
    return sample


def _body(cells: Cells, layout: Layout, dialect: Dialect) -> tuple[Indices, Indices]:
    """The codes and line numbers of the rows of data, which must all be as wide as the header."""
    start = layout.title_rows + (layout.header is not None)
    if start == len(cells.lines):
        raise InputError("there are no rows of data below the header")
    ragged = cells.widths != layout.width
    ragged[:start] = False
    ragged[layout.title_rows] |= layout.header is not None and len(layout.header) != layout.width
    if ragged.any():
        row = ragged.argmax()
        raise InputError(
            f"line {cells.lines[row]} has {_some(cells.widths[row], 'cell')} split at {_spelled(dialect)}, "
            f"but most have {layout.width}; correct it, {override('skip_rows')} to pass a title, "
            f"or {override('delimiter')}, where 'none' reads whole lines"
        )
    return cells.codes[cells.widths[:start].sum() :].reshape(-1, layout.width), cells.lines[start:]


def _positions(names: Sequence[str], columns: Sequence[str | int] | None) -> list[int]:
    def position(column: str | int) -> int:
        if names.count(column) > 1:
            raise InputError(f"several columns are named {column!r}; choose by position, counting from 0")
        if column in names:
            return names.index(column)
        if str(column).isdecimal() and int(column) < len(names):
            return int(column)
        listed = ", ".join(map(shown, names[:12])) + (", ..." if len(names) > 12 else "")
        raise InputError(f"there is no column {column!r} among {listed} (positions 0 to {len(names) - 1})")

    return list(range(len(names)) if columns is None else map(position, columns))


def _spelled(dialect: Dialect) -> str:
    return DELIMITER_NAMES.get(dialect.delimiter, repr(dialect.delimiter))


def _some(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
