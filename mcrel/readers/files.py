"""A user's file, and its format."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from mcrel.core.errors import InputError, printable, warn
from mcrel.core.faults import is_file
from mcrel.readers import signatures
from mcrel.readers.options import DETECT, FORMATS, TableOptions, override
from mcrel.readers.text import GZIP_SIGNATURE, FilePath, as_utf8, check_unpacked, read_bytes

ARRAYS = ("npy", "npz", "mat", "mtx")
TABLES = ("text", "excel", "json", *ARRAYS)
ALIGNMENTS = ("fasta", "a2m", "a3m", "clustal", "phylip", "stockholm")
_SIGNATURE_BYTES, _HEAD_BYTES = 1024, 2**16


class UserFile:
    """It is read once at most, since it may be a pipe."""

    def __init__(self, path: FilePath, options: TableOptions = DETECT) -> None:
        self.path, self.options = Path(path), options
        self.format = options.format or ""

    @cached_property
    def data(self) -> bytes:
        return read_bytes(self.path)

    @cached_property
    def utf8(self) -> bytes:
        return as_utf8(self.data, self.options.encoding)

    @property
    def stem(self) -> str:
        return printable(Path(self.path.name.removesuffix(".gz")).stem)

    def lines(self, skipped: int | None = None) -> Iterator[str]:
        return islice(io.TextIOWrapper(io.BytesIO(self.utf8), encoding="utf-8", newline="\n"), skipped, None)

    def warn(self, doubt: str) -> None:
        warn(f"{self.path}: {doubt}", stacklevel=3)

    @contextmanager
    def for_library(self) -> Iterator[BinaryIO]:
        """The bytes, with random access. A library reports a damaged file by errors of every type."""
        with self._stream() as stream:
            try:
                yield stream
            except (InputError, MemoryError, Warning):
                raise
            except Exception as error:
                raise InputError(
                    f"this cannot be read as {FORMATS.get(self.format, self.format)}: {error}"
                ) from None

    def members(self) -> list[str]:
        """The names in a zip archive, which must not unpack to more than the limit."""
        with self.for_library() as stream, zipfile.ZipFile(stream) as archive:
            members = archive.infolist()
            check_unpacked(sum(member.file_size for member in members), stream.seek(0, io.SEEK_END))
        return [member.filename for member in members]

    def _stream(self) -> BinaryIO:
        if is_file(self.path):
            with self.path.open("rb") as file:
                is_packed = file.peek().startswith(GZIP_SIGNATURE)
            if not is_packed:
                return self.path.open("rb")
        return io.BytesIO(self.data)

    def recognise(self) -> bool:
        """Find the format. Gives whether the file is text, which may be read as such whatever it seems to be."""
        self.recognise_binary()
        if self.format:
            return False
        start = "".join(islice(self.lines(self.options.skip_rows), 400))[:_HEAD_BYTES]
        self.format = signatures.text_format(start, self._endings, len(self.utf8))
        return True

    def recognise_binary(self) -> None:
        """The format of a text is left empty, which spares decoding it."""
        head = read_bytes(self.path, _SIGNATURE_BYTES) if is_file(self.path) else self.data[:_SIGNATURE_BYTES]
        self.format = signatures.binary_format(head) or ""
        if self.format == signatures.ZIP:
            self.format = signatures.zipped_format(self.members())
        elif self.format == signatures.HDF5 and self._has_units():
            self.format = "nwb"
        elif self.format in ("", "idx") and self._endings == [".mat"] and b"\0" in head:
            self.format = "mat"  # version 4 has no signature

    @property
    def _endings(self) -> list[str]:
        """The last one but for .gz, if there is any."""
        return [ending.lower() for ending in self.path.suffixes[::-1] if ending != ".gz"][:1]

    def _has_units(self) -> bool:
        import h5py

        with self.for_library() as stream, h5py.File(stream) as file:
            return (
                self._endings == [".nwb"]
                or "nwb_version" in file.attrs
                or bool(file.visit(lambda name: name.endswith("spike_times_index") or None))
            )


def recognised(path: FilePath, options: TableOptions, content: str, formats: tuple[str, ...]) -> UserFile:
    """The file, if it has one of the `formats` from which this `content` is read."""
    file = UserFile(path, options)
    is_text = options.format is None and file.recognise()
    if file.format not in formats:
        advice = "unpack it" if file.format.endswith(" archive") else "save it as CSV or plain text"
        raise InputError(
            f"this is {FORMATS.get(file.format, file.format)}, from which mcrel reads no {content}; {advice}"
            + (f", or if it is plain text already, {override('format', 'text')}" if is_text else "")
        )
    return file
