"""Which of a table's first rows are a title, a header and data."""

from itertools import pairwise, takewhile
from statistics import mode
from typing import NamedTuple

from mcrel.core.errors import InputError
from mcrel.core.table_hints import seldom_new
from mcrel.readers.numbers import looks_like_a_name, looks_numeric, mostly_numeric
from mcrel.readers.options import TableOptions, override
from mcrel.readers.text import shown

Row = list[str]

MAX_TITLE_ROWS = 20


class Layout(NamedTuple):
    """`header` holds a name for every column; that of an index is empty."""

    title_rows: int
    header: Row | None
    width: int


def detect_layout(
    rows: list[Row], lines: list[int], options: TableOptions, *, labels: bool, has_row_names: bool
) -> Layout:
    """The layout of a file that begins with these rows, none of them blank."""
    width = mode(map(len, reversed(rows)))
    n_filled = len({index for row in rows if len(row) == width for index, cell in enumerate(row) if cell})
    by_name = any(isinstance(column, str) and not column.isdecimal() for column in options.columns or ())
    header = True if options.header is None and by_name else options.header
    find_title = options.skip_rows is None
    if has_row_names and header is not False and width == 2 and _all_differ([row[0] for row in rows[1:]]):
        return Layout(0, ["", *rows[0]], width)
    if labels and n_filled == 1 and not header:
        return Layout(int(find_title and _stands_apart(rows, lines)), None, width)

    start = _title_rows(rows, width, n_filled) if find_title else 0
    if header is False:
        return Layout(start, None, width)
    guessing = find_title and options.header is None
    body = [row for row in rows[start:] if len(row) == width]
    columns = list(zip(*body, strict=True))
    if find_title and _may_be_a_title(rows[start:], lines[start:]):
        if _rows_of_names(body[1:], [cells[1:] for cells in columns]):
            return Layout(start + 1, rows[start + 1], width)
        if guessing:
            raise _title_or_not(rows[start], lines[start])
    n_named = _rows_of_names(body, columns)
    start += n_named - 1 if n_named and find_title else 0
    above = max(start - 1, 0)
    if not n_named and _omits_the_index(rows[above], columns, labels):
        return Layout(above, ["", *rows[above]], width)
    if header or n_named or _is_header(columns, lines[start]):
        if guessing and not n_named and _is_all_new([cells[1:] for cells in columns if any(cells)]):
            raise _title_or_not(rows[start], lines[start])
        return Layout(start, rows[start], width)
    return Layout(start, None, width)


def _stands_apart(rows: list[Row], lines: list[int]) -> bool:
    """Among labels, only a blank line below it, and none further down, marks a title."""
    if len(rows) < 4 or rows[0] in rows[1:] or not looks_like_a_name(rows[0][0]):
        return False
    return lines[1] > lines[0] + 1 and lines[-1] - lines[1] == len(lines) - 2


def _may_be_a_title(rows: list[Row], lines: list[int]) -> bool:
    """Such as "Word counts, 2024", which is as wide as the table that a blank line sets it apart from."""
    return _stands_apart(rows, lines) and " " in rows[0][0] and any(map(looks_numeric, rows[0]))


def _title_or_not(row: Row, line: int) -> InputError:
    return InputError(
        f"line {line}, {shown(', '.join(row))}, may be a title or part of the table; "
        f"{override('skip_rows')} to {line} for a title, or else to {line - 1}"
    )


def _title_rows(rows: list[Row], width: int, n_filled: int) -> int:
    """A title is text of another width, or one cell that a spreadsheet has padded with empty ones."""

    def is_title(pair: tuple[Row, Row]) -> bool:
        row, below = pair
        for name, count in ((0, -1), (-1, 0)):
            if len(below) > 1 and all(
                looks_like_a_name(one[name]) and looks_numeric(one[count]) for one in pair
            ):
                return False  # such as "New York 12" above "Rome 3"
        padded = n_filled > 1 and not any(row[1:]) and sum(other[0] == row[0] for other in rows) == 1
        return (len(row) != width or padded) and any(map(looks_like_a_name, row))

    return len(list(takewhile(is_title, pairwise(rows[: MAX_TITLE_ROWS + 1]))))


def _rows_of_names(body: list[Row], columns: list[tuple[str, ...]]) -> int:
    """How many rows at the top have a word, seen nowhere else, above a column of numbers."""
    numeric = [index for index, cells in enumerate(columns) if mostly_numeric(cells[len(cells) // 2 :])]

    def has_a_name(row: Row) -> bool:
        named = [index for index in numeric if looks_like_a_name(row[index])]
        if row is not body[0] and any(row[index][-1:].isdecimal() for index in numeric):
            return False  # data with a spoilt cell must not displace the header above it
        if any(looks_numeric(row[index]) for index in numeric):  # such as "site,2023,2024"
            return any(sum(map(looks_like_a_name, columns[index])) == 1 for index in named)
        return any(columns[index].count(row[index]) == 1 for index in named)

    return len(list(takewhile(has_a_name, body[:MAX_TITLE_ROWS])))


def _omits_the_index(row: Row, columns: list[tuple[str, ...]], labels: bool) -> bool:
    """R, and pandas when it aligns columns, write a header that is one cell short."""
    if len(row) != len(columns) - 1 or not _all_differ(columns[0]):
        return False
    is_numbering = labels and " " not in row[0] and all(map(str.isdecimal, columns[0]))
    return len(row) > 1 or is_numbering or columns[0][:2] in (("0", "1"), ("1", "2"))


def _is_header(columns: list[tuple[str, ...]], line: int) -> bool:
    """Whether the first row is a header, when no word stands above numbers to say so."""
    filled = [cells for cells in columns if any(cells)]
    first = [cells[0] for cells in filled]
    if len(filled) < 2 or len(filled[0]) < 2:
        return False
    if not first[0] and all(first[1:]) and _all_differ(filled[0]):
        return True
    if any(mostly_numeric(cells) or cells[0] in cells[1:] for cells in filled) or not _all_differ(first):
        return False
    if any(map(seldom_new, filled)):
        return True
    raise InputError(f"line {line}, {shown(', '.join(first))}, may be a header or data; {override('header')}")


def _is_all_new(columns: list[tuple[str, ...]]) -> bool:
    """Whether the first row has a word seen nowhere else in every column, though two of them repeat theirs."""
    if not all(
        len(cells) > 2 and looks_like_a_name(cells[0]) and cells[0] not in cells[1:] for cells in columns
    ):
        return False
    return sum(map(seldom_new, columns)) > 1


def _all_differ(cells: Row | tuple[str, ...]) -> bool:
    return len(set(cells)) == len(cells)
