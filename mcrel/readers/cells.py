"""All the cells of a file, at four bytes each: a text is stored once, however often it occurs."""

from collections.abc import Iterable
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mcrel.core.labels import byte_codes
from mcrel.readers.text import check_shape

Indices = NDArray[np.int32]
_NO_BREAK = str.maketrans(dict.fromkeys("\xa0\u2007\u202f", " "))


class Cells(NamedTuple):
    """Rows of any width, end to end. Cell i holds `texts[codes[i]]`, and code 0 is the empty text."""

    texts: NDArray[Any]
    codes: Indices
    widths: Indices
    lines: Indices

    def head(self, n_rows: int) -> list[list[str]]:
        """The first rows, as text."""
        if not len(ends := np.cumsum(self.widths[:n_rows])):
            return []
        return [self.texts[row].tolist() for row in np.split(self.codes[: ends[-1]], ends[:-1])]

    def without_blank_rows(self) -> "Cells":
        """The rows that have some text."""
        if self.codes.all():
            return self
        starts = np.cumsum(self.widths, dtype=np.int32) - self.widths
        return self.only(np.maximum.reduceat(self.codes, starts) > 0)

    def only(self, keep: NDArray[np.bool_]) -> "Cells":
        codes = self.codes[np.repeat(keep, self.widths)]
        return Cells(self.texts, codes, self.widths[keep], self.lines[keep])

    def transposed(self) -> "Cells":
        """Short rows are first filled up with empty cells. Every new row begins on the first line."""
        n_rows, width = len(self.widths), int(self.widths.max())
        check_shape(width, n_rows)
        codes = np.zeros((n_rows, width), np.int32)
        codes[np.arange(width) < self.widths[:, None]] = self.codes
        widths, lines = np.full(width, n_rows, np.int32), np.full(width, self.lines[0], np.int32)
        return Cells(self.texts, codes.T.ravel(), widths, lines)


def cells_from(texts: Any, codes: Any, widths: Any, lines: Any) -> Cells:
    """`texts` are strings, or bytes of ASCII. Spaces around a cell are no part of it, and any space is a plain one."""
    if texts.dtype.kind == "S":
        merged, distinct = byte_codes(np.append(b"", np.strings.strip(texts)))
        distinct = distinct.astype(np.dtypes.StringDType()).astype(object)
    else:
        stripped = ["", *(text.translate(_NO_BREAK).strip() for text in texts)]
        merged, distinct = pd.factorize(np.array(stripped, object))
    codes = merged[1:].astype(np.int32)[codes]
    return Cells(distinct, codes, np.asarray(widths, np.int32), np.asarray(lines, np.int32))


def collect_cells(rows: Iterable[tuple[int, list[str]]]) -> Cells:
    """From (line number, cells) pairs."""
    filled = {line: row or [""] for line, row in rows}
    codes, texts = pd.factorize(np.fromiter(chain.from_iterable(filled.values()), object))
    return cells_from(texts, codes, list(map(len, filled.values())), list(filled))
