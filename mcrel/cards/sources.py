"""The files that a card names."""

import hashlib
import json
import os
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from mcrel.cards.sections import Section
from mcrel.core.errors import InputError, printable
from mcrel.core.faults import is_file, naming_path
from mcrel.readers.options import TableOptions


def _from_home(place: Path) -> str:
    return os.path.expanduser(place)  # noqa: PTH111 (the method of Path raises where there is no home)


class Sources:
    """Finds the files that a card names, and remembers what was in them."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._digests: dict[str, str] = {}
        self._notes: list[str] = []

    def find(self, name: str, *places: Path, advice: str = "") -> Path:
        """The file `name` beside the card, or else the first of the other `places` that exists."""
        paths = [self._folder / _from_home(place) for place in (Path(name), *places)]
        if (path := next(filter(is_file, paths), None)) is None:
            raise InputError(f"the file {paths[0]} does not exist{'; ' if advice else ''}{advice}")
        with naming_path(path), path.open("rb") as file:
            self._digests[name] = hashlib.file_digest(file, "sha256").hexdigest()
        return path

    def note(self, text: str) -> None:
        self._notes.append(printable(text))

    def attributes(self) -> dict[str, str]:
        return {"sha256": json.dumps(self._digests), "read": "\n".join(dict.fromkeys(self._notes))}


class _TableSection(Section, kw_only=True):
    def table_options(self) -> TableOptions:
        return TableOptions(**{one.name: getattr(self, one.name) for one in fields(TableOptions)})


_FILE_FIELDS: list[Any] = [
    ("path", str | None, None),
    *((one.name, one.type, None) for one in fields(TableOptions)),
]
if TYPE_CHECKING:

    class FileSection(_TableSection, kw_only=True):
        path: str | None = None

else:  # a section that may name a table of the user's, with the keys of `TableOptions`
    FileSection = msgspec.defstruct("FileSection", _FILE_FIELDS, bases=(_TableSection,), kw_only=True)
FILE_KEYS = FileSection.__struct_fields__
