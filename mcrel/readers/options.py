"""What a user may say about a file, in place of what would be detected."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from mcrel.base import checks
from mcrel.base.errors import InputError

DELIMITER_WORDS = {"tab": "\t", "space": " ", "none": ""}
_SWITCHES = ("header", "quotes")


@dataclass(frozen=True)
class TableOptions:
    """Overrides; whatever is `None` is detected.

    `delimiter` is one character, "tab", "space" (any run of spaces) or "none" (a line is one cell).
    `columns` are names, or positions that count from 0. `skip_rows` counts lines, blank ones included.
    `quotes` says whether quotation marks enclose cells, or are ordinary text.
    """

    header: bool | None = None
    delimiter: str | None = None
    columns: Sequence[str | int] | None = None
    skip_rows: int | None = None
    encoding: str | None = None
    decimal: str | None = None
    quotes: bool | None = None

    def __post_init__(self) -> None:
        for name in _SWITCHES:
            if getattr(self, name) not in (None, True, False):
                raise InputError(f"{name} must be true or false, got {getattr(self, name)!r}")
        if self.delimiter not in (None, *DELIMITER_WORDS) and not _can_delimit(self.delimiter):
            raise InputError(f"delimiter must be one character, tab, space or none, got {self.delimiter!r}")
        if self.columns is not None and (isinstance(self.columns, str | int) or len(self.columns) == 0):
            raise InputError(f"columns must be a list of names or positions, got {self.columns!r}")
        if self.skip_rows is not None:
            skip_rows = checks.integer("skip_rows", self.skip_rows, low=0, high=10**9)
            object.__setattr__(self, "skip_rows", skip_rows)
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal must be '.' or ',', got {self.decimal!r}")

    def check_unused(self, by: str, but: Collection[str] = ()) -> None:
        """Refuse options that a file of this sort would ignore."""
        for name, value in vars(self).items():
            if value is not None and name not in but:
                raise InputError(f"{name} is for tables of text, and does not apply to {by}")


DETECT = TableOptions()


def override(name: str) -> str:
    """Advice that serves both a run card's key and a command's flag."""
    flags = f"--{name} / --no-{name}" if name in _SWITCHES else f"--{name.replace('_', '-')}"
    return f"set {name} ({flags})"


def _can_delimit(value: object) -> bool:
    return isinstance(value, str) and len(value) == 1 and value not in '"\r\n'
