"""A file's bytes, their text, and the limits on both."""

import gzip
import unicodedata
import zlib
from os import PathLike
from pathlib import Path

import charset_normalizer

from mcrel.core.errors import InputError
from mcrel.readers.options import override

FilePath = str | PathLike[str]

MAX_BYTES = 500 * 10**6
MAX_LINES = 50 * 10**6
MAX_CELLS = 250 * 10**6  # as many as the largest text can have
# A packed array may unpack to more than a text, if it is not packed more tightly than real data are.
_HONEST_PACKING, _MOST_TEXTS_IN_AN_ARRAY = 20, 8
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # by preference, as nearly any bytes are valid in the last
GZIP_SIGNATURE = b"\x1f\x8b"


def shown(text: str) -> str:
    """A piece of a file, quoted and short enough for a message."""
    return repr(text if len(text) <= 40 else text[:37] + "...")


def listed(names: list[str]) -> str:
    return ", ".join(map(shown, names[:12])) + (", ..." if len(names) > 12 else "")


def some(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def read_bytes(path: Path, first: int | None = None) -> bytes:
    """A file, gzipped or not, or its `first` bytes."""
    too_large = InputError(f"the file is past the limit of {MAX_BYTES / 10**6:g} MB")
    try:
        if not first and path.stat().st_size > MAX_BYTES:
            raise too_large
        with path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek().startswith(GZIP_SIGNATURE) else file
            data = stream.read(first or MAX_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"the gzip file is damaged: {error}") from None
    except IsADirectoryError:
        raise InputError("this is a folder, not a file") from None
    except OSError as error:
        raise InputError(error.strerror) from None
    if not first and len(data) > MAX_BYTES:
        raise too_large
    return data


def check_unpacked(n_bytes: int, packed_bytes: int) -> None:
    """Refuse an archive by what it says that it holds, before any of it is unpacked."""
    limit = min(max(MAX_BYTES, _HONEST_PACKING * packed_bytes), _MOST_TEXTS_IN_AN_ARRAY * MAX_BYTES)
    if n_bytes > limit:
        raise InputError(
            f"the file unpacks to {n_bytes / 1e6:,.0f} MB, past the limit of {limit / 1e6:,.0f} MB"
        )


def check_shape(n_rows: int, n_columns: int, weight: int = 1) -> None:
    """A cell takes `weight` times the memory of one in a text."""
    if n_rows > MAX_LINES or n_rows * n_columns * weight > MAX_CELLS:
        raise InputError(
            f"{n_rows:,} rows of {n_columns:,} cells are past the limit of {MAX_LINES:,} rows "
            f"and {MAX_CELLS // weight:,} cells"
        )


def as_utf8(data: bytes, encoding: str | None) -> bytes:
    """The text in the normal form NFC, with lines that end in a line feed. A `str` could take four times the room."""
    text = unicodedata.normalize("NFC", _decode(data, encoding).removeprefix("\ufeff"))
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if len(text) > MAX_LINES and text.count("\n") > MAX_LINES:
        raise InputError(f"the file is past the limit of {MAX_LINES:,} lines")
    return text.encode()


def _decode(data: bytes, encoding: str | None) -> str:
    if encoding is None:
        # Labels need not look like prose, so no text is too untidy.
        valid = charset_normalizer.from_bytes(data, cp_isolation=ENCODINGS, threshold=float("inf"))
        match = min(valid, key=lambda match: ENCODINGS.index(match.encoding), default=None)
        text = None if match is None else str(match)
    else:
        try:
            text = data.decode(encoding)
        except LookupError:
            raise InputError(f"the encoding {encoding!r} is unknown") from None
        except UnicodeDecodeError as error:
            line = data[: error.start].decode(encoding, "replace").count("\n") + 1
            raise InputError(f"line {line} is not valid {encoding}; {override('encoding')}") from None
    if text is None or "\0" in text:
        raise InputError(
            f"this is neither a known format nor {encoding or 'UTF-8, marked UTF-16 or Windows-1252'} text; "
            f"save it as CSV, or {override('encoding')}"
        )
    return text
