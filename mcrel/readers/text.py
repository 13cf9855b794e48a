"""A file's bytes as lines of text."""

import gzip
import io
import zlib
from os import PathLike
from pathlib import Path

import charset_normalizer

from mcrel.base.errors import InputError
from mcrel.readers.options import override

FilePath = str | PathLike[str]

MAX_BYTES = 500 * 10**6
MAX_LINES = 50 * 10**6
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
GZIP_SIGNATURE = b"\x1f\x8b"


def shown(text: str) -> str:
    """A piece of a file, quoted and short enough for a message."""
    return repr(text if len(text) <= 40 else text[:37] + "...")


def open_text(path: FilePath, encoding: str | None = None) -> io.TextIOWrapper:
    """The decoded file, gzipped or not, with any style of line ending."""
    text = _decode(read_bytes(Path(path)), encoding).removeprefix("\ufeff")
    if max(text.count("\n"), text.count("\r")) > MAX_LINES:
        raise InputError(f"the file is past the limit of {MAX_LINES:,} lines")
    # StringIO would take four bytes for each character.
    return io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8")


def read_bytes(path: Path) -> bytes:
    """A file, gzipped or not."""
    too_large = InputError(f"the file is past the limit of {MAX_BYTES / 10**6:g} MB")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise too_large
        with path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek().startswith(GZIP_SIGNATURE) else file
            data = stream.read(MAX_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"the gzip file is damaged: {error}") from None
    except OSError as error:
        raise InputError("this is a folder, not a file" if path.is_dir() else error.strerror) from None
    if len(data) > MAX_BYTES:
        raise too_large
    return data


def _decode(data: bytes, encoding: str | None) -> str:
    if encoding is None:
        # Labels need not look like prose, so no text is too untidy.
        match = charset_normalizer.from_bytes(data, cp_isolation=ENCODINGS, threshold=float("inf")).best()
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
            f"this is not {encoding or 'UTF-8, marked UTF-16 or Windows-1252'} text; "
            f"save it as CSV, or {override('encoding')}"
        )
    return text
