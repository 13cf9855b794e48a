"""What a user may say about a file, in place of what would be detected."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from mcrel.core import checks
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
_SWITCHES = ("header", "quotes", "transpose")
_flag_prefix = ContextVar("flag_prefix", default="--")
_OWNERS = {"sheet": "workbooks", "variable": "MATLAB, .npz and NWB files"}


@dataclass(frozen=True)
class TableOptions:
    """What to take as given about a file. Whatever is `None` is detected.

    Parameters
    ----------
    header
        Whether the first row names the columns.
    delimiter
        One character, "tab", "space" (any run of spaces) or "none" (a line is one cell). With "first-space" or
        "last-space", a line is two cells, one of which may hold spaces.
    columns
        Names, or positions that count from 0.
    skip_rows, skip_footer
        The numbers of lines to pass at the top, blank ones included, and at the bottom, blank ones aside.
    encoding
        Any name that Python knows, such as "koi8-r".
    decimal
        The decimal mark, "." or ",".
    quotes
        Whether quotation marks enclose cells, or are ordinary text.
    format
        One of text, excel, json, npy, npz, mat, mtx, nwb, idx, fasta, a2m, a3m, clustal, phylip and stockholm.
    sheet
        The name of a workbook's sheet, or its position from 0.
    variable
        The array to take from a MATLAB or .npz file, or the table of units from an NWB file.
    transpose
        Whether the file's rows are the table's columns.
    comment
        Lines that begin with this are skipped, wherever they are.

    Examples
    --------
    >>> TableOptions(columns=["state", "party"], skip_footer=1).skip_footer
    1
    """

    header: bool | None = None
    delimiter: str | None = None
    columns: Sequence[str | int] | None = None
    skip_rows: int | None = None
    encoding: str | None = None
    decimal: str | None = None
    quotes: bool | None = None
    format: str | None = None
    sheet: str | int | None = None
    variable: str | None = None
    transpose: bool | None = None
    skip_footer: int | None = None
    comment: str | None = None

    def __post_init__(self) -> None:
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


DETECT = TableOptions()


def override(name: str, value: object = None) -> str:
    """Advice that serves both a run card's key and a command's flag."""
    flag = _flag_prefix.get() + name.replace("_", "-")
    if value is not None:
        return f"set {name} to {value} ({flag} {value})"
    opposite = f" / {_flag_prefix.get()}no-{name}" * (name in ("header", "quotes"))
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
