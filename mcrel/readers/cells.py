"""All the cells of a file, at four bytes each: a text is stored once, however often it occurs."""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcrel.readers.text import check_shape

Indices = NDArray[np.int32]


class Cells(NamedTuple):
    """Rows of any width, end to end. Cell i holds `texts[codes[i]]`, and code 0 is the empty text."""

    texts: NDArray[Any]
    codes: Indices
    widths: Indices
    lines: Indices

    def head(self, n_rows: int) -> list[list[str]]:
        """The first rows, as text."""
        ends = np.cumsum(self.widths[:n_rows])
        return [self.texts[row].tolist() for row in np.split(self.codes[: ends[-1]], ends[:-1])]

    def without_blank_rows(self) -> "Cells":
        """The rows that have some text."""
        if len(self.widths) == 0:
            return self
        starts = np.cumsum(self.widths, dtype=np.int32) - self.widths
        keep = np.maximum.reduceat(self.codes, starts) > 0
        return Cells(
            self.texts, self.codes[np.repeat(keep, self.widths)], self.widths[keep], self.lines[keep]
        )

    def transposed(self) -> "Cells":
        """Short rows are first filled up with empty cells. Every new row begins on the first line."""
        n_rows, width = len(self.widths), int(self.widths.max())
        check_shape(width, n_rows)
        codes = np.zeros((n_rows, width), np.int32)
        codes[np.arange(width) < self.widths[:, None]] = self.codes
        return Cells(
            self.texts,
            codes.T.ravel(),
            np.full(width, n_rows, np.int32),
            np.full(width, self.lines[0], np.int32),
        )


def collect_cells(rows: Iterable[tuple[int, list[str]]]) -> Cells:
    """From (line number, cells) pairs. Spaces around a cell are not part of it."""
    code_of: dict[str, int] = defaultdict(count(1).__next__, {"": 0})
    codes, widths, lines = array("i"), array("i"), array("i")
    for line, row in rows:
        for cell in row or [""]:
            codes.append(code_of[cell.strip()])
        widths.append(len(row) or 1)
        lines.append(line)
    texts = np.fromiter(code_of, dtype=object, count=len(code_of))
    return Cells(texts, np.asarray(codes), np.asarray(widths), np.asarray(lines))
