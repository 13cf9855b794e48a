"""The one parser of text: `pandas.read_csv` divides it into cells, and takes off their quotes.

Users' rows may differ in width, or have a million cells, and pandas takes neither. So it is handed one cell a line, and
a mark after each cell that ends a row.
"""

import csv
import io
import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import regex

from mcrel.core.errors import InputError
from mcrel.readers.cells import Cells, Indices, cells_from, factorized
from mcrel.readers.options import FIRST_SPACE, LAST_SPACE, override

WIDE_GAP = "  "
_ROW_END, _UNUSED = (
    "\r",
    "\x1f",
)  # no line of a decoded text has the first, and pandas needs the second as a separator
_GAPS = {
    WIDE_GAP: rb"(?<=\S) {2,}(?=\S)|\t",
    FIRST_SPACE: rb"(?m)^(?=.)[ \t]*\S*\K(?=[ \t\r])",
    LAST_SPACE: rb"(?m)^(?:.*\S\K(?=[ \t]+\S+\s*?\r)|.*\K(?=\r))",
}
_WORD_BYTES, _MOST_GROWTH = 8, 8
_QUOTED = re.compile(r'\s*"((?:[^"]|"")+)"\s*')  # a line "" is an empty value, so must not turn blank


class Dialect(NamedTuple):
    """An empty `delimiter` makes each line one cell; an empty `quote` makes quotes ordinary text.

    A `presumed` quote is one that was neither seen in the sample nor asked for.
    """

    delimiter: str
    quote: str = '"'
    presumed: bool = True
    has_row_names: bool = False  # as R writes them


def split(data: bytes, dialect: Dialect, lines: Indices | int = 1) -> Cells:
    """`lines` is the number in the file of the first line, or that of each."""
    delimiter, quote = (
        dialect.delimiter,
        dialect.quote * (dialect.delimiter not in ("", FIRST_SPACE, LAST_SPACE)),
    )
    data = data if data.endswith(b"\n") else data + b"\n"
    if delimiter == " " and (b" \n" in data or b"\t\n" in data):
        data = re.sub(rb"[ \t]+\n", b"\n", data)
    if delimiter:
        data = data.replace(b"\n", f"{_ROW_END}\n".encode())
        data = (
            regex.sub(_GAPS[delimiter], b"\n", data)
            if delimiter in _GAPS
            else data.replace(delimiter.encode(), b"\n")
        )
    if _UNUSED.encode() in data:
        raise InputError(
            f"the text holds the control character U+001F; remove it, or {override('delimiter')} to it"
        )

    def numbered(offsets: Any) -> Any:
        return offsets + lines if isinstance(lines, int) else lines[offsets]

    try:
        codes, texts = factorized(_read(data, quote, skips_blanks=delimiter == " "))
    except pd.errors.ParserError:
        opening = data.rindex(b"\n" + quote.encode()) + 1 if b"\n" + quote.encode() in data else 0
        raise InputError(
            f"line {numbered(data.count(_ROW_END.encode(), 0, opening))} cannot be split into cells (a quote is not "
            f"closed); correct its quotes, {override('quotes')}, or {override('delimiter')}"
        ) from None
    if texts.dtype.kind == "S" and (not data.isascii() or b'"' in data):
        texts = np.array([text.decode() for text in texts.tolist()], object)
    if not delimiter:
        if dialect.quote and b'"' in data:
            texts = np.array(
                [
                    found[1].replace('""', '"') if (found := _QUOTED.fullmatch(text)) else text
                    for text in texts
                ],
                object,
            )
        return cells_from(
            texts, codes, np.ones(len(codes), np.int32), numbered(np.arange(len(codes), dtype=np.int32))
        )

    is_last = (
        np.strings.endswith(texts, b"\r")
        if texts.dtype.kind == "S"
        else np.array([text[-1:] == _ROW_END for text in texts])
    )
    ends = np.flatnonzero(is_last[codes])
    widths, offsets = np.diff(ends, prepend=-1), np.arange(len(ends))
    if quote and quote.encode() in data:  # cells may hold delimiters and lines
        texts = np.array(
            [
                text.replace(f"{_ROW_END}\n", "\0").replace("\n", delimiter).replace("\0", "\n")
                for text in texts
            ],
            object,
        )
        last = offsets + np.cumsum(np.array([text.count("\n") for text in texts])[codes])[ends]
        offsets = np.append(0, last[:-1] + 1)
        for row in np.flatnonzero(last > offsets) if dialect.presumed else ():
            whole = delimiter.join(texts[code] for code in codes[ends[row] + 1 - widths[row] : ends[row] + 1])
            if delimiter.isspace() or all(
                line.count(delimiter) == widths[row] - 1 for line in whole.split("\n")
            ):
                raise InputError(
                    f"line {numbered(offsets[row])} opens a quote that runs to line {numbered(last[row])}, "
                    f"over what may be rows of their own; {override('quotes')}"
                )
    return cells_from(texts, codes, widths, numbered(offsets))


def _read(data: bytes, quote: str, *, skips_blanks: bool) -> Any:
    """As bytes of one length, unless quotes may join lines, or a few long cells would take too much room."""
    lengths = np.diff(np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n")), prepend=-1)
    room = -(-(lengths.max() - 1) // _WORD_BYTES) * _WORD_BYTES or _WORD_BYTES
    is_plain = not (quote and quote.encode() in data) and room * len(lengths) <= _MOST_GROWTH * len(data)
    dtype = np.dtype(f"S{room}" if is_plain else object)
    frame = pd.read_csv(
        io.BytesIO(data),
        sep=_UNUSED,
        lineterminator="\n",
        names=["cell"],
        dtype=dtype,
        na_filter=False,
        quotechar=quote or '"',
        quoting=csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE,
        skipinitialspace=True,
        skip_blank_lines=skips_blanks,
    )
    return np.ascontiguousarray(frame.cell.to_numpy(), dtype)


def rows_of(lines: list[str], dialect: Dialect) -> list[list[str]]:
    """The cells of a few lines, whatever their quotes."""
    data = "".join(line.rstrip("\n") + "\n" for line in lines).encode()
    try:
        return split(data, dialect).head(len(lines))
    except InputError:
        return split(data.replace(_UNUSED.encode(), b""), dialect._replace(quote="")).head(len(lines))
