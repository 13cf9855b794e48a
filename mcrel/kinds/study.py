"""What a kind of card provides: a job for the runner, and a way to present its results."""

import hashlib
import json
from abc import abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import msgspec
import pandas as pd
import xarray as xr

from mcrel.base import checks
from mcrel.base.errors import InputError
from mcrel.jobs.job import Job
from mcrel.jobs.ledger import Settings
from mcrel.kinds.cards import Card, flatten

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CardType = TypeVar("CardType", bound=Card)


class Report(NamedTuple):
    """Tables of text, and the sentences that follow them."""

    tables: list[pd.DataFrame]
    findings: list[str]


class Presentation(NamedTuple):
    """Both functions take the stored tree without its largest group. The report can be asked to be brief."""

    report: Callable[[xr.DataTree, bool], Report]
    figure: Callable[[xr.DataTree], "Figure"]


class Sources:
    """Finds the files that a card names, and remembers what was in them."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._digests: dict[str, str] = {}
        self._notes: list[str] = []

    def find(self, name: str, *places: Path, advice: str = "") -> Path:
        """The file `name` beside the card, or else the first of the other `places` that exists."""
        paths = [self._folder / place.expanduser() for place in (Path(name), *places)]
        if (path := next(filter(Path.is_file, paths), None)) is None:
            raise InputError(f"the file {paths[0]} does not exist{'; ' if advice else ''}{advice}")
        with path.open("rb") as file:
            self._digests[name] = hashlib.file_digest(file, "sha256").hexdigest()
        return path

    def note(self, text: str) -> None:
        self._notes.append(text)

    def attributes(self) -> dict[str, str]:
        return {"sha256": json.dumps(self._digests), "read": "\n".join(dict.fromkeys(self._notes))}


class Study(Job, Generic[CardType]):
    card_type: ClassVar[type[Card]]

    def __init__(self, card: CardType, card_text: str, inputs: xr.Dataset) -> None:
        self.card, self.card_text, self.inputs, self.kind = card, card_text, inputs, card.kind
        self.checkpoint_seconds = checks.real("checkpoint_seconds", card.checkpoint_seconds, positive=True)
        self.prepare()

    @classmethod
    def read_inputs(cls, card: CardType, sources: Sources) -> xr.Dataset:
        """All that the job needs beside the card, to be stored with the result."""
        return xr.Dataset()

    @abstractmethod
    def prepare(self) -> None:
        """Check the card's values, and set `tasks` and, if they put out rows, `layout`. It must be quick."""

    def growing(self) -> dict[str, Any]:
        """The card's keys that may grow in a finished run, with their values."""
        return {}

    def forecast(self) -> str | None:
        """A line for the user before work starts."""
        return None

    @property
    def settings(self) -> Settings:
        growing, table = self.growing(), msgspec.to_builtins(self.card)
        fixed = flatten(
            {key: value for key, value in table.items() if key not in (*growing, "checkpoint_seconds")}
        )
        digests = json.loads(self.inputs.attrs.get("sha256", "{}"))
        return Settings(fixed | {f"file {name}": digest for name, digest in digests.items()}, growing)

    def with_inputs(self, inputs: xr.Dataset) -> Self:
        return type(self)(self.card, self.card_text, inputs)
