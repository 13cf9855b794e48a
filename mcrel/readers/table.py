"""A file as a table."""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mcrel.core.checks import Floats
from mcrel.core.errors import InputError, naming, naming_its_file
from mcrel.readers import doubts
from mcrel.readers.cells import Cells, Indices
from mcrel.readers.files import TABLES, UserFile, recognised
from mcrel.readers.grid import SAMPLE_ROWS, Grid, grid_of_text
from mcrel.readers.layout import Layout, Row, detect_layout
from mcrel.readers.numbers import looks_like_a_name, looks_numeric, parse_numbers
from mcrel.readers.options import DETECT, FIRST_SPACE, LAST_SPACE, TableOptions, override
from mcrel.readers.parser import WIDE_GAP, rows_of
from mcrel.readers.sheets import grid_of
from mcrel.readers.text import FilePath, listed, shown, some

_DELIMITER_NAMES = {
    ",": "commas",
    ";": "semicolons",
    "\t": "tabs",
    " ": "spaces",
    WIDE_GAP: "aligned spaces",
    FIRST_SPACE: "the first space",
    LAST_SPACE: "the last space",
}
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
    has_header: bool = False
    places: tuple[int, ...] = ()  # of the columns, among all cells of a line
    width: int = 0  # of a line
    comments: tuple[str, ...] = ()
    column_lines: tuple[int, ...] = ()  # if the file's lines are the columns

    @property
    def head(self) -> NDArray[Any]:
        """The text of the first rows."""
        return self.texts[self.codes[:SAMPLE_ROWS]]

    @property
    def captions(self) -> tuple[str, ...]:
        return *self.names, *self.comments

    @property
    def cells(self) -> NDArray[Any]:
        """The text of every cell, of shape (rows, columns)."""
        return self.texts[self.codes]

    def numbers(self, columns: Sequence[str | int] | None = None, *, whole: bool = False) -> Floats:
        """These columns, or all, as finite numbers of shape (rows, columns).

        `whole` says that whole numbers are expected, which makes `1.234` ambiguous.
        """
        with naming(self.path):
            positions = column_positions(self.names, columns)
            return np.column_stack([self.column(at, whole=whole) for at in positions])

    def column(self, position: int, *, whole: bool = False, blank: float | None = None) -> Floats:
        """As `numbers`, for one column whose name may be a number or may be shared. Empty cells may be `blank`."""
        inverse, distinct = pd.factorize(self.codes[:, position], size_hint=SAMPLE_ROWS)
        values = np.full(len(distinct), blank, float)
        read = np.flatnonzero((distinct != 0) | (blank is None))

        def locate(index: int) -> str:
            return f"{self.path}: {self.locate(int(np.argmax(inverse == read[index])), position)}"

        values[read] = parse_numbers(self.texts[distinct[read]], self.decimal, whole=whole, locate=locate)
        return values[inverse]

    def rows(self, kept: Any) -> "Table":
        return replace(self, codes=self.codes[kept], lines=self.lines[kept])

    def only(self, columns: list[int]) -> "Table":
        names = tuple(self.names[at] for at in columns)
        lines = tuple(self.column_lines[at] for at in columns if self.column_lines)
        return replace(self, names=names, codes=self.codes[:, columns], column_lines=lines)

    def without(self, column: int) -> "Table":
        return self.only([at for at in range(len(self.names)) if at != column])

    def refuse_text(self, remedy: str = "", *, but: Container[int] = ()) -> None:
        """A whole column of text has another remedy than one bad cell. `but` are the positions that may hold text."""
        remedy = remedy or f"{override('columns')} to the others"
        for at, (name, cells) in enumerate(zip(self.names, self.head.T, strict=True)):
            if len(self.names) > 1 and at not in but and all(map(looks_like_a_name, cells)):
                raise InputError(f"the column {shown(name)} holds text; {remedy}")

    @property
    def may_be_decimals(self) -> bool:
        """Whether each row may be one number, split at its decimal comma."""
        are_whole = all(cell.lstrip("-").isdecimal() for cell in self.texts[self.codes[-SAMPLE_ROWS:]].flat)
        return self.delimiter == "," and self.names == ("0", "1") and are_whole

    @property
    def must_be_decimals(self) -> bool:
        """12,05 is one number, as no whole number begins with a zero."""
        fractions = self.texts[self.codes[-SAMPLE_ROWS:, -1]]
        return self.may_be_decimals and any(len(cell) > 1 and cell[0] == "0" for cell in fractions)

    def locate(self, row: int, column: int) -> str:
        """A cell's line and text, to begin a message."""
        where = f", column {shown(self.names[column])}" if len(self.names) > 1 else ""
        line = self.column_lines[column] if self.column_lines else self.lines[row]
        return f"line {line}{where}: {shown(self.texts[self.codes[row, column]])}"


@naming_its_file
def read_table(
    path: FilePath, options: TableOptions = DETECT, *, labels: bool = False, keeps_index: bool = False
) -> Table:
    """The cells of a file, as text that can also be read as numbers.

    Parameters
    ----------
    path
        A table of text, a workbook, JSON or an array.
    options
        What is not to be detected. Without `columns`, every column is kept but an unnamed index.
    labels
        If true, a file of one column has no header unless told, and single spaces may be part of a cell.
    keeps_index
        If true, an unnamed index is the first column.

    Returns
    -------
    Table

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("trees.csv").write_text("tree,height\\noak,31.5\\nash,24")
    >>> read_table("trees.csv").numbers(["height"]).tolist()
    [[31.5], [24.0]]
    """
    return table_of(recognised(path, options, "table", TABLES), labels=labels, keeps_index=keeps_index)


def table_of(
    file: UserFile, *, labels: bool = False, keeps_index: bool = False, advice: str = "", **expected: bool
) -> Table:
    """`advice` is a further way out of rows that differ in width. `expected` is as for `grid_of_text`."""
    grid = cells_of(file, labels=labels, **expected)
    return tabulate(file, grid, labels=labels, keeps_index=keeps_index, advice=advice)


def cells_of(file: UserFile, *, labels: bool = False, **expected: bool) -> Grid:
    return grid_of_text(file, labels=labels, **expected) if file.format == "text" else grid_of(file)


def tabulate(
    file: UserFile, grid: Grid, *, labels: bool = False, keeps_index: bool = False, advice: str = ""
) -> Table:
    options, cells = grid.options, grid.cells.without_blank_rows()
    n_blank = len(grid.cells.lines) - len(cells.lines)
    if len(cells.lines) == 0:
        raise InputError("there are no rows of data")
    if options.transpose:  # blank lines become empty columns, so that the others keep their places
        cells, n_blank = grid.cells.transposed().without_blank_rows(), 0
    head, head_lines = cells.head(SAMPLE_ROWS), cells.lines[:SAMPLE_ROWS].tolist()
    if commented := _header_in_comment(grid, head):
        layout, start, header_line = Layout(0, commented, len(commented)), 0, grid.n_above
    else:
        has_row_names = grid.dialect.has_row_names
        layout = detect_layout(head, head_lines, options, labels=labels, has_row_names=has_row_names)
        start, header_line = layout.title_rows + (layout.header is not None), head_lines[layout.title_rows]
    codes, lines = _body(cells, layout, start, _spelled(grid), advice)

    header = layout.header or [""] * layout.width
    used = [at for at, name in enumerate(header) if name or codes[:, at].any()]
    n_index = _index_columns([header[at] for at in used]) if layout.header else 0
    has_index = keeps_index and n_index > 0 and options.columns is None
    n_index -= has_index
    data = used[n_index:]
    names = [header[at] or str(position) for position, at in enumerate(data)]
    chosen = column_positions(names, options.columns)
    places = tuple(data[position] for position in chosen)

    omitted = {
        f"the first {some(grid.n_above, 'line')}": grid.n_above,
        f"{some(layout.title_rows, 'title line')} ({shown(' '.join(head[0]).strip())})": layout.title_rows,
        "an unnamed index column" if n_index == 1 else f"{n_index} unnamed index columns": n_index,
        some(layout.width - len(used), "empty column"): layout.width - len(used),
        some(n_blank, "blank line"): n_blank,
        f"the lines that begin with {options.comment}": options.comment is not None,
        f"the last {some(grid.n_below, 'line')}": grid.n_below,
    }
    parts = [
        grid.origin,
        f"{some(len(lines), 'row')}, {f'{len(chosen)} of ' if options.columns is not None else ''}"
        f"{some(len(data), 'column')}{_spelled(grid) * (layout.width > 1)}{', transposed' * bool(options.transpose)}",
        f"header on line {header_line} ({shown(', '.join(names))})"
        if layout.header
        else f"no header (line {lines[0]} is {shown(', '.join(head[layout.title_rows]))})",
        "skipped " * any(omitted.values()) + ", ".join(what for what, present in omitted.items() if present),
    ]
    for doubt in doubts.of_layout(grid, layout, head, head_lines, labels=labels):
        file.warn(doubt)
    return Table(
        file.path,
        tuple(names[position] for position in chosen),
        cells.texts,
        codes if places == tuple(range(layout.width)) else codes[:, places],
        lines,
        options.decimal,
        "; ".join(filter(None, parts)),
        grid.dialect.delimiter,
        has_title=layout.title_rows > 0,
        has_index=has_index,
        has_header=layout.header is not None,
        places=places,
        width=layout.width,
        comments=tuple((grid.comments or {}).values()),
        column_lines=tuple(grid.cells.lines[list(places)].tolist()) if options.transpose else (),
    )


def _header_in_comment(grid: Grid, head: list[Row]) -> Row | None:
    """`numpy.savetxt` writes its header as a comment. That counts if a header is asked for, and no row is one."""
    options, first = grid.options, head[0]
    comment = (grid.comments or {}).get(grid.n_above, "").lstrip("# ")
    wanted = {name for name in options.columns or () if isinstance(name, str) and not name.isdecimal()}
    if not comment or options.header is False or options.skip_rows is not None or first[0].startswith("#"):
        return None
    numeric = list(map(looks_numeric, first))
    is_data = any(numeric) and numeric == list(map(looks_numeric, head[-1]))
    is_asked = not wanted <= set(first) if wanted else options.header and is_data
    for names in (
        rows_of([comment], grid.dialect)[0],
        re.split(r"[,;\s]+", comment) * (all(numeric) or bool(wanted)),
    ):
        names = [name.strip() for name in names]
        if is_asked and len(names) == len(first) and wanted <= set(names):
            return names
    return None


def _index_columns(names: list[str]) -> int:
    found = list(takewhile(_INDEX_NAME.fullmatch, names[:-1]))
    return len(found[:1]) + len(list(takewhile(bool, found[1:])))


def _body(cells: Cells, layout: Layout, start: int, split: str, advice: str) -> tuple[Indices, Indices]:
    """The codes and line numbers of the rows of data, which must all be as wide as the header."""
    if start == len(cells.lines):
        raise InputError(f"there are no rows of data below the header; if that is data, {override('header')}")
    ragged = cells.widths != layout.width
    ragged[:start] = False
    ragged[layout.title_rows] |= layout.header is not None and len(layout.header) != layout.width
    if ragged.any():
        row = int(ragged.argmax())
        is_comment = cells.texts[cells.codes[cells.widths[:row].sum()]].startswith("#")
        ways = {
            f"{override('comment', '#')} to pass such lines": is_comment,
            f"{override('skip_rows')} to pass a title": row < SAMPLE_ROWS,
            f"{override('skip_footer')} to pass a footer": row > start and ragged[-1],
            advice: advice,
        }
        raise InputError(
            f"line {cells.lines[row]} has {some(cells.widths[row], 'cell')}{split}, but most have {layout.width}; "
            f"correct it, {''.join(f'{way}, ' for way, may_help in ways.items() if may_help)}"
            f"or {override('delimiter')}, where 'none' reads whole lines"
            + f", and '{FIRST_SPACE}' or '{LAST_SPACE}' a count beside a phrase"
            * split.endswith("spaces")
        )
    return cells.codes[cells.widths[:start].sum() :].reshape(-1, layout.width), cells.lines[start:]


def column_positions(names: Sequence[str], columns: Sequence[str | int] | None) -> list[int]:
    def position(column: str | int) -> int:
        if names.count(column) > 1:
            raise InputError(f"several columns are named {column!r}; choose by position, counting from 0")
        if column in names:
            return names.index(column)
        if str(column).isdecimal() and int(column) < len(names):
            return int(column)
        raise InputError(
            f"there is no column {column!r} among {listed(list(names))} (positions 0 to {len(names) - 1})"
        )

    return list(range(len(names)) if columns is None else map(position, columns))


def _spelled(grid: Grid) -> str:
    delimiter = grid.dialect.delimiter
    return f" split at {_DELIMITER_NAMES.get(delimiter, repr(delimiter))}" if delimiter else ""
