"""What a user may say about a file, in place of what would be detected."""

import inspect
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, fields
from typing import Any

from mcrel.core.errors import InputError

FIRST_SPACE, LAST_SPACE = "first-space", "last-space"
DELIMITER_WORDS = {"tab": "\t", "space": " ", "none": "", FIRST_SPACE: FIRST_SPACE, LAST_SPACE: LAST_SPACE}
# Every format that is read, by its name as an option, and as a message calls it.
FORMATS = {
    "text": "text",
    "excel": "a workbook",
    "json": "JSON",
    "npy": "a NumPy array",
    "npz": "an archive of NumPy arrays",
    "mat": "a MATLAB file",
    "mtx": "a Matrix Market file",
    "nwb": "an NWB file",
    "idx": "an IDX file",
    "fasta": "a FASTA file",
    "a2m": "an A2M alignment",
    "a3m": "an A3M alignment",
    "clustal": "a Clustal alignment",
    "phylip": "a PHYLIP alignment",
    "stockholm": "a Stockholm alignment",
}
OPPOSABLE = ("header", "quotes")  # whose flags have an opposite, such as --no-header
_SWITCHES = (*OPPOSABLE, "transpose")
_flag_prefix = ContextVar("flag_prefix", default="--")
_OWNERS = {"sheet": "workbooks", "variable": "MATLAB, .npz and NWB files"}


def _option(meaning: str, metavar: str | None = None) -> Any:
    return field(default=None, metadata={"help": meaning, "metavar": metavar})


@dataclass(frozen=True)
class TableOptions:
    """What to take as given about a file. Whatever is `None` is detected.

    Each field is also a key of a card and a flag of a command.

    Examples
    --------
    >>> TableOptions(columns=["state", "party"], skip_footer=1).skip_footer
    1
    """

    header: bool | None = _option("Whether the first row names the columns.")
    delimiter: str | None = _option(
        "One character, tab, space, none, first-space or last-space.", "CHARACTER"
    )
    columns: Sequence[str | int] | None = _option("Names, or positions that count from 0.", "A,B")
    skip_rows: int | None = _option("Lines to pass at the top, blank ones included.", "N")
    encoding: str | None = _option("Any name that Python knows, such as koi8-r.", "NAME")
    decimal: str | None = _option("The decimal mark: . or ,", "MARK")
    quotes: bool | None = _option("Whether quotation marks enclose cells, or are ordinary text.")
    format: str | None = _option(f"One of {', '.join(FORMATS)}.", "NAME")
    sheet: str | int | None = _option("The name of a workbook's sheet, or its position from 0.", "NAME")
    variable: str | None = _option("The array of a MATLAB or .npz file, or the units of an NWB file.", "NAME")
    transpose: bool | None = _option("Whether the file's rows are the table's columns.")
    skip_footer: int | None = _option("Lines to pass at the bottom, blank ones aside.", "N")
    comment: str | None = _option("Pass every line that begins with this.", "MARK")

    def __post_init__(self) -> None:
        if all(value is None for value in vars(self).values()):
            return
        from mcrel.core import checks  # it imports NumPy, which `mcrel --help` must not wait for

        for name in _SWITCHES:
            if getattr(self, name) not in (None, True, False):
                raise InputError(f"{name} must be true or false, got {getattr(self, name)!r}")
        if self.delimiter not in (None, *DELIMITER_WORDS) and not _can_delimit(self.delimiter):
            raise InputError(
                f"delimiter must be one character, or one of {', '.join(DELIMITER_WORDS)}, got {self.delimiter!r}"
            )
        if self.columns is not None and (isinstance(self.columns, str | int) or len(self.columns) == 0):
            raise InputError(f"columns must be a list of names or positions, got {self.columns!r}")
        for name in ("skip_rows", "skip_footer"):
            if (lines := getattr(self, name)) is not None:
                object.__setattr__(self, name, checks.integer(name, lines, low=0, high=10**9))
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal must be '.' or ',', got {self.decimal!r}")
        if self.format is not None:
            checks.choice("format", self.format, FORMATS)
        if self.comment is not None and not (isinstance(self.comment, str) and self.comment.strip()):
            raise InputError(f"comment must be the text that begins one, such as #, got {self.comment!r}")

    def check_unused(self, by: str, but: Collection[str] = ()) -> None:
        """Refuse options that a file of this sort would ignore."""
        for name, value in vars(self).items():
            if value is not None and name not in ("format", *but):
                raise InputError(
                    f"{name} is for {_OWNERS.get(name, 'tables of text')}, and does not apply to {by}"
                )


_PARAMETERS = "".join(f"{one.name}\n    {one.metadata['help']}\n" for one in fields(TableOptions))
TableOptions.__doc__ = f"{inspect.getdoc(TableOptions)}\n\nParameters\n----------\n{_PARAMETERS}"
DETECT = TableOptions()


def override(name: str, value: object = None) -> str:
    """Advice that serves both a run card's key and a command's flag."""
    flag = _flag_prefix.get() + name.replace("_", "-")
    if value is not None:
        return f"set {name} to {value} ({flag} {value})"
    opposite = f" / {_flag_prefix.get()}no-{name}" * (name in OPPOSABLE)
    return f"set {name} ({flag}{opposite})"


@contextmanager
def advising_flags_of(side_file: str) -> Iterator[None]:
    """For a file that a command takes beside its main one, such as "epochs", whose flags begin with that word."""
    token = _flag_prefix.set(f"--{side_file}-")
    try:
        yield
    finally:
        _flag_prefix.reset(token)


def _can_delimit(value: object) -> bool:
    return isinstance(value, str) and len(value) == 1 and value not in '"\r\n'
