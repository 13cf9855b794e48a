"""A card and its inputs, as tasks. Each kind of card is a subclass."""

import json
import tomllib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Generic, Self, TypeVar

import msgspec
import xarray as xr
from msgspec.structs import replace

from mcrel.base import checks
from mcrel.base.tasks import Plan, Task
from mcrel.base.work import Record, Work
from mcrel.cards.sections import Card, flatten
from mcrel.cards.sources import Sources
from mcrel.jobs import shards
from mcrel.jobs.ledger import Shard, Slot
from mcrel.jobs.settings import Settings
from mcrel.jobs.stored import StoredRun
from mcrel.store.rows import RowLayout

CardType = TypeVar("CardType", bound=Card)


class Job(ABC, Generic[CardType]):
    card_type: ClassVar[type[Card]]

    def __init__(self, card: CardType, card_text: str, inputs: xr.Dataset) -> None:
        self.card, self.card_text, self.inputs = card, card_text, inputs
        self.checkpoint_seconds = checks.real("checkpoint_seconds", card.checkpoint_seconds, positive=True)
        self.shard: Shard | None = None
        self.dealt_in_turn: dict[str, int] = {}
        # What `prepare` may set.
        self.tasks: list[Task[Any]] = []
        self.layout: RowLayout | None = None  # of the rows that the tasks put out
        self.about: dict[str, Any] = {}  # what `assemble` needs beside the tasks' own words
        self.groups: dict[str, xr.Dataset] = {}  # results that take no work
        self.prepare()

    @classmethod
    def read_inputs(cls, card: CardType, sources: Sources) -> xr.Dataset:
        """All that the job needs beside the card, to be stored with the result."""
        return xr.Dataset()

    @abstractmethod
    def prepare(self) -> None:
        """Check the card's values, and list the tasks. It must be quick."""

    @staticmethod
    def assemble(work: Work, workers: int | None) -> dict[str, xr.Dataset]:
        """The kind's function in `mcrel.assembly`."""
        return {}

    def growing(self) -> dict[str, Any]:
        """The card's keys that may grow in a finished run, with their values."""
        return {}

    def slots(self) -> dict[str, Slot]:
        """By key, where the rows of a task go in `layout`."""
        return {}

    def forecast(self, workers: int | None) -> str | None:
        """A line for the user before work starts."""
        return None

    def seconds_to_assemble(self, rows: int) -> float:
        """A generous guess, so that a run can stop in time."""
        return 0.0

    @classmethod
    def continuing(cls, run: StoredRun, card_text: str) -> Self:
        """The job of a card that carries on a run. It has the run's inputs, columns and share of the points.

        Generated inputs could differ under another NumPy, and a column cannot be filled in afterwards.
        """
        job = cls._with_inputs_of(run, card_text)
        job.shard, job.dealt_in_turn = run.ledger.shard, run.ledger.dealt_in_turn
        if job.shard and run.format_version == 1:
            job.dealt_in_turn = shards.deal_in_turn(
                cls._with_inputs_of(run, run.ledger.card_text).tasks, job.shard[1]
            )
        if job.layout:
            job.layout = job.layout.only(run.work.columns)
        return job

    @classmethod
    def _with_inputs_of(cls, run: StoredRun, card_text: str) -> Self:
        card: Any = cls.card_type.from_table(tomllib.loads(card_text))
        return cls(card, card_text, run.inputs())

    @property
    def settings(self) -> Settings:
        growing, table = self.growing(), msgspec.to_builtins(self.card)
        fixed = flatten(
            {key: value for key, value in table.items() if key not in (*growing, "checkpoint_seconds")}
        )
        digests = json.loads(self.inputs.attrs.get("sha256", "{}"))
        return Settings(fixed | {f"file {name}": digest for name, digest in digests.items()}, growing)

    def own_tasks(self) -> Sequence[Task[Any]]:
        """Those of this job's shard."""
        return shards.share(self.tasks, self.shard, self.dealt_in_turn) if self.shard else self.tasks

    def listed(self, work: Work) -> Work:
        """`work` with a record for exactly this job's tasks and the rounds decided so far, begun or not."""
        records: dict[str, Record] = {}
        own = {task.key for task in self.own_tasks()}

        def add(task: Task[Any]) -> None:
            stored = work.records.get(task.key) or Record(task.version)
            record = replace(
                stored, about=task.about, length=task.length, weight=task.weight * (task.key in own)
            )
            records[task.key] = record
            if isinstance(task, Plan) and record.version == task.version:
                for decision in record.decisions:
                    for needed in task.round(decision):
                        add(needed)

        for task in self.tasks:
            add(task)
        listed = work.with_records(records)
        listed.about, listed.columns = self.about, list(self.layout.columns) if self.layout else []
        return listed
