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
from mcrel.base.sweep import without_numbers
from mcrel.base.tasks import SCOPE, Loop, Plan, Task
from mcrel.base.work import Record, Work
from mcrel.cards.sections import Card, flatten
from mcrel.cards.sources import Sources
from mcrel.cards.tables import Tables
from mcrel.jobs import shards
from mcrel.jobs.ledger import Shard, Slot
from mcrel.jobs.settings import Settings, TableSettings
from mcrel.jobs.stored import StoredRun
from mcrel.store.rows import RowLayout

CardType = TypeVar("CardType", bound=Card)


class Job(ABC, Generic[CardType]):
    card_type: ClassVar[type[Card]]

    keeps_order = False
    """Whether the points are to be taken as they are listed. Otherwise the first few are spread over all of them."""

    def __init__(self, card: CardType, card_text: str, inputs: xr.Dataset) -> None:
        self.card, self.card_text, self.inputs = card, card_text, inputs
        self.checkpoint_seconds = checks.real("checkpoint_seconds", card.checkpoint_seconds, positive=True)
        self.shard: Shard | None = None
        self.dealt_in_turn: dict[str, int] = {}
        self._former_keys: dict[str, str] = {}
        # What `prepare` may set.
        self.tables: list[Tables] = []  # the first may be swept
        self.tasks: list[Task[Any]] = []
        self.layout: RowLayout | None = None  # of the rows that the tasks put out
        self.about: dict[str, Any] = {}  # what `assemble` needs beside the tasks' own words
        self.groups: dict[str, xr.Dataset] = {}  # results that take no work
        self.prepare()
        self.about |= self.tables[0].about if self.tables else {}

    @classmethod
    def read_inputs(cls, card: CardType, sources: Sources) -> xr.Dataset:
        """All that the job needs beside the card, to be stored with the result."""
        return xr.Dataset()

    def inputs_after(self, earlier: Self) -> xr.Dataset:
        """Those of the job that this one extends, and its own for what it adds."""
        return earlier.inputs

    @abstractmethod
    def prepare(self) -> None:
        """Check the card's values, and list the tasks. It must be quick."""

    @staticmethod
    def assemble(work: Work, workers: int | None) -> dict[str, xr.Dataset]:
        """The kind's function in `mcrel.assembly`."""
        return {}

    def growing(self) -> dict[str, Any]:
        """The card's keys that may grow in a finished run, with their values. The numbers of `tables` always may."""
        return {}

    def slots(self) -> dict[str, Slot]:
        """By key, where the rows of a task go in `layout`."""
        return {}

    def check_unsharded(self) -> None:
        """Refuse to begin what could end only if it were divided into shards."""

    def forecast(self, workers: int | None) -> str | None:
        """A line for the user before work starts."""
        return None

    def seconds_to_assemble(self, rows: int, points: int) -> float:
        """A generous guess, so that a run can stop in time. The rows are those of so many points."""
        return 0.0

    @classmethod
    def of_run(cls, run: StoredRun) -> Self:
        """The job of the card that a run has stored, with the run's inputs, columns and share of the points."""
        card: Any = cls.card_type.from_table(tomllib.loads(run.ledger.card_text))
        job = cls(card, run.ledger.card_text, run.inputs())
        job.shard, job.dealt_in_turn = run.ledger.shard, run.ledger.dealt_in_turn
        job.layout = job.layout.only(run.work.columns) if job.layout else None
        if run.format_version == 1:  # its keys had no numbers, as its tables had one entry each
            job._former_keys = {without_numbers(task.key): task.key for task in job.tasks}
            job.dealt_in_turn = shards.deal_in_turn(job.tasks, job.shard[1]) if job.shard else {}
        return job

    def extending(self, earlier: Self) -> Self:
        """This card's job, as the sequel of another.

        That one's inputs are kept, since generated ones could differ under another NumPy. So are its columns, since
        a column cannot be filled in afterwards.
        """
        job = type(self)(
            self.card, self.card_text, self.inputs_after(earlier).assign_attrs(self.inputs.attrs)
        )
        job.shard, job.dealt_in_turn = earlier.shard, earlier.dealt_in_turn
        if job.layout and earlier.layout:
            job.layout = job.layout.only(earlier.layout.columns)
        return job

    @property
    def settings(self) -> Settings:
        growing = self.growing()
        apart = {"checkpoint_seconds", *growing, *(tables.key for tables in self.tables)}
        fixed = flatten(
            {key: value for key, value in msgspec.to_builtins(self.card).items() if key not in apart}
        )
        by_table: dict[str, TableSettings] = {}
        for tables in self.tables:
            for name, section in tables.sections.items():
                by_table[f"{tables.key}.{name}"] = TableSettings(
                    flatten(section.others()), tables.axes[name], []
                )
            for entry in tables.entries:
                by_table[f"{tables.key}.{entry.table}"].entries.append(entry.name)
        stated = {key: value for key, value in growing.items() if value is not None}
        return Settings(fixed, stated, by_table, json.loads(self.inputs.attrs.get("sha256", "{}")))

    def own_tasks(self) -> Sequence[Task[Any]]:
        """Those of this job's shard."""
        return shards.share(self.tasks, self.shard, self.dealt_in_turn) if self.shard else self.tasks

    def listed(self, work: Work) -> Work:
        """`work` with a record for exactly this job's tasks and the rounds decided so far, begun or not."""
        work, records = work.renamed(self._former_keys), dict[str, Record]()
        own = {task.key for task in self.own_tasks()}
        labels = {entry.name: entry.label for tables in self.tables for entry in tables.entries}

        def add(task: Task[Any]) -> None:
            record = records[task.key] = _brought_up_to_date(work.records.get(task.key), task)
            record.weight *= task.key in own
            record.about = {
                key: labels.get(value, value) if isinstance(value, str) else value
                for key, value in record.about.items()
            }
            if isinstance(task, Plan) and record.version == task.version:
                for decision in record.decisions:
                    for needed in task.round(decision):
                        add(needed)

        for task in self.tasks:
            add(task)
        listed = work.with_records(records)
        listed.about, listed.columns = self.about, list(self.layout.columns) if self.layout else []
        return listed


def _brought_up_to_date(stored: Record | None, task: Task[Any]) -> Record:
    fresh = task.record()
    if stored is None:
        return fresh
    record = replace(stored, about=fresh.about, length=fresh.length, weight=fresh.weight, target=fresh.target)
    if isinstance(task, Loop) and stored.length == stored.done == 1:  # earlier releases did it in one step
        record.done = record.length
    if record.target != stored.target:  # the point is to be judged again
        record.looked_at = record.needed = 0
    if stored.about and any(stored.about.get(name) != fresh.about.get(name) for name in SCOPE):
        record.done = min(record.done, task.kept_if_widened)
        record.state_bytes *= record.done > 0
    return record
