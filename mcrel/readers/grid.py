"""The cells of a text, in rows of any width: what there is before a title or a header is sought."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from mcrel.core.errors import InputError
from mcrel.readers.cells import Cells, collect_cells
from mcrel.readers.dialect import detect_dialect
from mcrel.readers.files import UserFile
from mcrel.readers.numbers import looks_numeric
from mcrel.readers.options import FIRST_SPACE, TableOptions, override
from mcrel.readers.parser import Dialect, split

SAMPLE_ROWS = 200
SAMPLE_CHARACTERS = 200_000
_COMMENT = (b"# ", b"#\n")  # without the space, "#tag" is a label and "#" the name of a column
_HINTS_FOR_EXCEL = (b"sep=,\n", b"sep=;\n", b"sep=\t\n", b"sep=|\n")
# Its count is as wide as BSD or GNU makes it.
_LINE_OF_UNIQ = re.compile(r" *\d+ (?:(?<=^.{5})|(?<=^.{8})|(?<=\d{8} ))(\S.*)?\n?")


class Grid(NamedTuple):
    """`options` are the user's, and whatever the format settles. `comments` are by line number."""

    cells: Cells
    options: TableOptions
    dialect: Dialect = Dialect("")
    origin: str = ""  # if not a text
    n_above: int = 0
    n_below: int = 0
    comments: dict[int, str] | None = None


def grid_of_text(
    file: UserFile, *, labels: bool, may_be_tallied: bool = False, is_ragged: bool = False
) -> Grid:
    """With `may_be_tallied`, the output of `uniq -c` and of R's `table` is recognised."""
    options, data = file.options, file.utf8
    options.check_unused("a text", but=set(vars(options)) - {"sheet", "variable"})
    start, end, n_above, comments = 0, len(data), 0, {}
    while start < end and n_above != options.skip_rows:
        if options.skip_rows is None and not data.startswith(_COMMENT + _HINTS_FOR_EXCEL, start):
            break
        following = data.find(b"\n", start) + 1 or end
        n_above += 1
        comments[n_above] = data[start:following].decode().strip()
        start = following
    end, below = _above_footer(data, start, options.skip_footer)
    if options.skip_rows is not None:
        comments = {number: line for number, line in comments.items() if line.startswith("#")}
    if below and options.skip_footer is None:
        comments[data.count(b"\n", 0, end) + 1] = below[-1]
    text, numbers = data[start:end], None
    if options.comment:
        lines, mark = text.split(b"\n"), options.comment.encode()
        numbers = np.flatnonzero([not line.lstrip().startswith(mark) for line in lines]).astype(np.int32)
        text = b"\n".join(lines[number] for number in numbers.tolist())
    sample = _sample(io.TextIOWrapper(io.BytesIO(text), encoding="utf-8", newline="\n"))
    if may_be_tallied and options.delimiter is None and options.columns is None and _is_from_uniq(sample):
        options = replace(options, delimiter=FIRST_SPACE, header=bool(options.header), skip_rows=n_above)
    dialect = detect_dialect(sample, options, labels=labels)
    if not dialect.delimiter and (is_ragged or options.transpose):  # the last rows may have one cell each
        dialect = detect_dialect([max(sample, key=len)], options, labels=False)
    cells = split(text, dialect, n_above + 1 if numbers is None else n_above + 1 + numbers)
    if options.transpose:
        may_be_of_r = may_be_tallied and all(line.endswith(" \n") for line in sample[1:-1])
        cells = _lengthwise(cells, options, may_be_of_r)
    return Grid(cells, options, dialect, "", n_above, len(below), comments)


def _lengthwise(cells: Cells, options: TableOptions, may_be_of_r: bool) -> Cells:
    """Without a title, which could not be told once the lines are columns.

    R prints a long table as pairs of lines, of names and of counts. They are joined only where counts are expected,
    as nothing else that has several lines of numbers could be read there.
    """
    filled = cells.without_blank_rows()
    firsts = filled.texts[filled.codes[np.cumsum(filled.widths) - filled.widths]].tolist()
    for line, first in zip(filled.lines, firsts, strict=True):
        if first.split(" ")[0] == "#":
            raise InputError(f"line {line} is a comment among the data; {override('comment', '#')}")
    is_titled = len(firsts) > 1 and filled.widths[0] == 1 < filled.widths[1] and not looks_numeric(firsts[0])
    if is_titled := is_titled and options.skip_rows is None:
        cells = cells.only(cells.lines >= filled.lines[1])
    if may_be_of_r and options.columns is None and (is_titled or not any(map(looks_numeric, firsts[::2]))):
        rows = filled.head(len(firsts))[int(is_titled) :]
        names, counts = ([cell for row in rows[at::2] for cell in row] for at in (0, 1))
        if list(map(len, rows[::2])) == list(map(len, rows[1::2])) and all(map(str.isdecimal, counts)):
            return collect_cells(enumerate([names, counts], int(cells.lines[0])))
    return cells


def _above_footer(data: bytes, start: int, skip_footer: int | None) -> tuple[int, list[str]]:
    """Where the text ends without its last comments or `skip_footer` lines, and those lines, from the last."""
    end, position, skipped = len(data), len(data), list[str]()
    while position > start and len(skipped) != skip_footer:
        line_start = max(data.rfind(b"\n", start, position - 1) + 1, start)
        if line := data[line_start:position].decode().strip():
            if skip_footer is None and not data.startswith(_COMMENT[0], line_start):
                break
            skipped.append(line)
            end = line_start
        position = line_start
    return end, skipped


def _sample(lines: Iterator[str]) -> list[str]:
    sample, size = [], 0
    for line in islice(filter(str.strip, lines), SAMPLE_ROWS):
        sample.append(line)
        if (size := size + len(line)) > SAMPLE_CHARACTERS:
            break
    if not sample:
        raise InputError("there are no rows of data")
    return sample


def _is_from_uniq(lines: list[str]) -> bool:
    """If every label ends in a number, this may as well be a table of numbers."""
    return all(map(_LINE_OF_UNIQ.fullmatch, lines)) and not all(
        looks_numeric(line.split()[-1]) for line in lines
    )
