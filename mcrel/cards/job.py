"""A card and its inputs, as tasks. Each kind of card is a subclass."""

import json
import tomllib
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import Any, ClassVar, Generic, Self, TypeVar

import msgspec
import xarray as xr
from msgspec.structs import replace

from mcrel.cards import shards
from mcrel.cards.axes import growing_values
from mcrel.cards.sections import Card, flatten
from mcrel.cards.settings import Settings, TableSettings
from mcrel.cards.sources import Sources
from mcrel.cards.tables import Tables, with_swept_keys
from mcrel.core import checks
from mcrel.engine.tasks import Loop, Plan, Task
from mcrel.engine.work import Record, Work
from mcrel.store.manifest import Shard, Slot
from mcrel.store.rows import RowLayout
from mcrel.store.stored import StoredRun

CardType = TypeVar("CardType", bound=Card)


class Job(ABC, Generic[CardType]):
    card_type: ClassVar[type[Card]]

    keeps_order = False
    """Whether the points are to be taken as they are listed. Otherwise the first few are spread over all of them."""

    def __init__(
        self, card: CardType, card_text: str, inputs: xr.Dataset, stored_keys: Collection[str] = ()
    ) -> None:
        """`stored_keys` are those of the tasks of the run that it carries on. What they do keeps its method."""
        self.card, self.card_text, self.inputs, self.stored_keys = card, card_text, inputs, stored_keys
        self.checkpoint_seconds = checks.real("checkpoint_seconds", card.checkpoint_seconds, positive=True)
        self.shard: Shard | None = None
        self.assigned_shards: dict[str, int] = {}
        # What `prepare` may set.
        self.tables: list[Tables] = []  # the first may be swept
        self.tasks: list[Task[Any]] = []
        self.layout: RowLayout | None = None  # of the rows that the tasks put out
        self.slots: dict[str, Slot] = {}  # by key, where the rows of a task go in `layout`
        self.about: dict[str, Any] = {}  # what `finish` needs beside the tasks' own words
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
    def finish(work: Work, workers: int | None) -> dict[str, xr.Dataset]:
        """The subject's function. It is given the work alone, in which any task may be unfinished or not yet begun."""
        return {}

    def forecast(self, workers: int | None) -> str | None:
        """A line for the user before work starts."""
        return None

    def seconds_to_finish(self, rows: int, points: int) -> float:
        """A generous guess, so that a run can stop in time. The rows are those of so many points."""
        return 0.0

    @classmethod
    def groups_of(cls, work: Work, workers: int | None) -> dict[str, xr.Dataset]:
        return with_swept_keys(cls.finish(work, workers), work.about)

    @classmethod
    def of_run(cls, run: StoredRun) -> Self:
        """The job of the card that a run has stored, with the run's inputs, columns and share of the points."""
        card: Any = cls.card_type.from_table(tomllib.loads(run.manifest.card_text))
        job = cls(card, run.manifest.card_text, run.inputs(), set(run.work.records))
        job.shard, job.assigned_shards = run.manifest.shard, run.manifest.assigned_shards
        job.layout = job.layout.only(run.work.columns) if job.layout else None
        return job

    def extending(self, earlier: Self) -> Self:
        """This card's job, as the sequel of another.

        That one's inputs are kept, since generated ones could differ under another NumPy. So are its columns, since
        a column cannot be filled in afterwards.
        """
        inputs = self.inputs_after(earlier).assign_attrs(self.inputs.attrs)
        job = type(self)(self.card, self.card_text, inputs, earlier.stored_keys)
        job.shard, job.assigned_shards = earlier.shard, earlier.assigned_shards
        if job.layout and earlier.layout:
            job.layout = job.layout.only(earlier.layout.columns)
        return job

    @property
    def settings(self) -> Settings:
        growing = growing_values(self.card)
        apart = {"checkpoint_seconds", *growing, *(tables.key for tables in self.tables)}
        fixed = flatten(
            {key: value for key, value in msgspec.to_builtins(self.card).items() if key not in apart}
        )
        by_table: dict[str, TableSettings] = {}
        for tables in self.tables:
            for name, section in tables.sections.items():
                growing |= {
                    f"{tables.key}.{name}.{key}": value for key, value in growing_values(section).items()
                }
                by_table[f"{tables.key}.{name}"] = TableSettings(
                    flatten(section.others()), tables.axes[name], []
                )
            for entry in tables.entries:
                by_table[f"{tables.key}.{entry.table}"].entries.append(entry.name)
        stated = {key: value for key, value in growing.items() if value is not None}
        return Settings(fixed, stated, by_table, json.loads(self.inputs.attrs.get("sha256", "{}")))

    def differences(self, other: Self) -> list[str]:
        """The reasons why the two cannot be shards of one run."""
        return self.settings.differences(other.settings)

    def own_tasks(self) -> Sequence[Task[Any]]:
        """Those of this job's shard."""
        return shards.share(self.tasks, self.shard, self.assigned_shards) if self.shard else self.tasks

    def listed(self, work: Work) -> Work:
        """`work` with a record for exactly this job's tasks and the rounds decided so far, begun or not."""
        records: dict[str, Record] = {}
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
    # A finished loop holds just its result, however many turns that took.
    if isinstance(task, Loop) and stored.is_finished:
        record.done = record.length
    if (record.target, record.length) != (stored.target, stored.length):  # the point is to be judged again
        record.checked_at = record.needed = 0
    if stored.about.get("covers") != fresh.about.get("covers"):
        record.done = min(record.done, task.kept_if_widened)
        record.state_bytes *= record.done > 0
    return record
