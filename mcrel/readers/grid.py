"""The cells of a text, in rows of any width: what there is before a title or a header is sought."""

import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from mcrel.core.errors import InputError
from mcrel.readers.cells import Cells, collect_cells
from mcrel.readers.dialect import Dialect, detect_dialect
from mcrel.readers.files import UserFile
from mcrel.readers.numbers import looks_numeric
from mcrel.readers.options import FIRST_SPACE, TableOptions

SAMPLE_ROWS = 200
SAMPLE_CHARACTERS = 200_000
_COMMENT = (b"# ", b"#\n")  # without the space, "#tag" is a label and "#" the name of a column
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


class Body(NamedTuple):
    """The bytes of a text between what is skipped above and below, and how their lines divide."""

    data: bytes
    options: TableOptions
    dialect: Dialect
    n_above: int
    n_below: int
    comments: dict[int, str]

    def grid(self, rows: Iterable[tuple[int, list[str]]] | None = None) -> Grid:
        rows = self.dialect.rows(_lines(self.data, self.options), self.n_above) if rows is None else rows
        cells = collect_cells(self._unwrapped(rows) if self.options.transpose else rows)
        return Grid(cells, self.options, self.dialect, "", self.n_above, self.n_below, self.comments)

    def _unwrapped(self, rows: Iterable[tuple[int, list[str]]]) -> list[tuple[int, list[str]]]:
        """R prints a named vector below its title as pairs of lines, each of which ends in a space."""
        filled = [(line, row) for line, row in rows if any(row)]
        is_titled = len(filled) > 1 and len(filled[0][1]) == 1 < len(filled[1][1])
        is_titled = is_titled and not looks_numeric(filled[0][1][0]) and self.options.skip_rows is None
        filled = filled[is_titled:]
        widths = [len(row) for _, row in filled]
        lines = [line.rstrip("\n") for line in _lines(self.data, self.options) if line.strip()][is_titled:]
        if widths[::2] != widths[1::2] or not all(line.endswith(" ") for line in lines[:-1]) or not filled:
            return filled
        return [(filled[at][0], [cell for _, row in filled[at::2] for cell in row]) for at in (0, 1)]


def body_of(file: UserFile, *, labels: bool, may_be_tallied: bool = False, is_ragged: bool = False) -> Body:
    """With `may_be_tallied`, the output of `uniq -c` is recognised."""
    options, data = file.options, file.utf8
    options.check_unused("a text", but=set(vars(options)) - {"sheet", "variable"})
    start, end, n_above, comments = 0, len(data), 0, {}
    while start < end and n_above != options.skip_rows:
        if options.skip_rows is None and not data.startswith(_COMMENT, start):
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
    text = data[start:end]
    sample = _sample(_lines(text, options))
    if may_be_tallied and options.delimiter is None and options.columns is None and _is_from_uniq(sample):
        options = replace(options, delimiter=FIRST_SPACE, header=bool(options.header), skip_rows=n_above)
    dialect = detect_dialect(sample, options, labels=labels)
    if not dialect.delimiter and (is_ragged or options.transpose):  # the last rows may have one cell each
        dialect = detect_dialect([max(sample, key=len)], options, labels=False)
    return Body(text, options, dialect, n_above, len(below), comments)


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


def _lines(data: bytes, options: TableOptions) -> Iterator[str]:
    """A comment becomes a blank line, so that the others keep their numbers."""
    lines = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="\n")
    if (mark := options.comment) is None:
        return lines
    return ("\n" if line.lstrip().startswith(mark) else line for line in lines)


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
