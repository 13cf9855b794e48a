"""The files that a card names."""

import hashlib
import json
import os
from pathlib import Path

from mcrel.core.errors import InputError, printable
from mcrel.core.faults import is_file, naming_path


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
