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
from mcrel.core.labels import byte_codes
from mcrel.readers.cells import Cells, Indices, cells_from
from mcrel.readers.options import FIRST_SPACE, LAST_SPACE, override

WIDE_GAP = "  "
_ROW_END = "\r"  # no line of a decoded text has it
_UNUSED = "\x1f"  # pandas needs some separator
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
    delimiter = dialect.delimiter
    quote = "" if delimiter in ("", FIRST_SPACE, LAST_SPACE) else dialect.quote
    data = _one_cell_a_line(data if data.endswith(b"\n") else data + b"\n", delimiter)

    def numbered(offsets: Any) -> Any:
        return offsets + lines if isinstance(lines, int) else lines[offsets]

    try:
        codes, texts = _read(data, quote, skips_blanks=delimiter == " ")
    except pd.errors.ParserError:
        line = numbered(data.count(_ROW_END.encode(), 0, data.rfind(b"\n" + quote.encode()) + 1))
        raise InputError(
            f"line {line} cannot be split into cells (a quote is not closed); correct its quotes, "
            f"{override('quotes')}, or {override('delimiter')}"
        ) from None
    if not delimiter:
        if dialect.quote and b'"' in data:
            texts[:] = [q[1].replace('""', '"') if (q := _QUOTED.fullmatch(text)) else text for text in texts]
        offsets: Any = np.arange(len(codes), dtype=np.int32)
        return cells_from(texts, codes, np.ones_like(offsets), numbered(offsets))

    is_last = texts.dtype == object and [text[-1:] == _ROW_END for text in texts]
    ends = np.flatnonzero(np.asarray(is_last or np.strings.endswith(texts, _ROW_END.encode()))[codes])
    widths, offsets = np.diff(ends, prepend=-1), np.arange(len(ends))
    if quote and quote.encode() in data:  # cells may hold delimiters and lines
        texts[:] = [one.replace("\r\n", "\0").replace("\n", delimiter).replace("\0", "\n") for one in texts]
        last = offsets + np.cumsum(np.array([text.count("\n") for text in texts])[codes])[ends]
        offsets = np.append(0, last[:-1] + 1)
        for row in np.flatnonzero(last > offsets) if dialect.presumed else ():
            within = delimiter.join(texts[codes[ends[row] + 1 - widths[row] : ends[row] + 1]]).split("\n")
            if delimiter.isspace() or all(line.count(delimiter) == widths[row] - 1 for line in within):
                raise InputError(
                    f"line {numbered(offsets[row])} opens a quote that runs to line {numbered(last[row])}, "
                    f"over what may be rows of their own; {override('quotes')}"
                )
    return cells_from(texts, codes, widths, numbered(offsets))


def _one_cell_a_line(data: bytes, delimiter: str) -> bytes:
    if delimiter != _UNUSED and _UNUSED.encode() in data:
        raise InputError(f"the text holds the character U+001F; remove it, or {override('delimiter')} to it")
    if not delimiter:
        return data
    if delimiter == " " and (b" \n" in data or b"\t\n" in data):
        data = re.sub(rb"[ \t]+\n", b"\n", data)
    data = data.replace(b"\n", f"{_ROW_END}\n".encode())
    if delimiter in _GAPS:
        return regex.sub(_GAPS[delimiter], b"\n", data)
    return data.replace(delimiter.encode(), b"\n")


def _read(data: bytes, quote: str, *, skips_blanks: bool) -> tuple[Any, Any]:
    """The cells' codes and the distinct texts. Speed: plain ASCII stays bytes, unless a few cells are very long."""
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
    codes, texts = (byte_codes if is_plain else pd.factorize)(np.asarray(frame.cell.to_numpy(), dtype))
    if is_plain and (not data.isascii() or b'"' in data):
        texts = np.array([text.decode() for text in texts.tolist()], object)
    return codes, texts


def rows_of(lines: list[str], dialect: Dialect) -> list[list[str]]:
    """The cells of a few lines, whatever their quotes."""
    data = "".join(line.rstrip("\n") + "\n" for line in lines).encode()
    try:
        return split(data, dialect).head(len(lines))
    except InputError:
        return split(data.replace(_UNUSED.encode(), b""), dialect._replace(quote="")).head(len(lines))
