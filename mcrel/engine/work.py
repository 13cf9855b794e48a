"""What tasks have done. Every result is made from this alone, so reading a run needs no card and no task."""

import copy
import hashlib
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import msgspec
import numpy as np
import xarray as xr
from numpy.typing import NDArray

from mcrel.engine.states import Arrays, join_rows

RowReader = Callable[[str, int, int], NDArray[Any]]
"""Gives rows start..stop of one column."""

# A plan cannot know how many rounds it needs. After so many it shows as half done.
_ROUNDS_TO_HALFWAY = 6


class Record(msgspec.Struct, omit_defaults=True):
    """What a task is, and how far it has come. Its fields are part of the file format."""

    version: int
    about: dict[str, Any] = {}
    length: int = 1
    weight: float = 0.0
    done: int = 0
    rows: int = 0
    seconds: float = 0.0
    state_bytes: int = 0  # as stored
    joins: list[int] = []  # rows at which a newer kernel took over
    decisions: list[Any] = []  # of a plan, one for each round
    target: float = 0.0  # the error at which its point stops, if there is one
    checked_at: int = msgspec.field(default=0, name="looked_at")  # the iteration of the last check of that
    needed: int = 0  # iterations, as far as that can be told yet
    foreign_versions: list[str] = []  # of libraries on workers that made steps, where they are not the run's

    @property
    def is_finished(self) -> bool:
        return self.done >= self.length or 0 < self.needed <= self.checked_at

    @property
    def expected_length(self) -> int:
        return (
            self.done
            if self.is_finished
            else min(max(self.needed or self.length, self.done + 1), self.length)
        )

    @property
    def fraction_done(self) -> float:
        rounds = len(self.decisions)
        planned = rounds / (rounds + _ROUNDS_TO_HALFWAY)
        return 1 - (1 - planned) * (1 - self.done / self.expected_length)

    def note_check(self, shortfall: float) -> None:
        """The stopping rule: a point stops at the first convergence check with a `shortfall` of at most 1.

        That is about the factor by which its work must still grow. The iterations at which it is checked do not depend
        on the target, so a run that is carried on to a smaller one stops where one would that had aimed at it at once.
        """
        self.checked_at = self.done
        self.needed = (
            self.done
            if shortfall <= 1
            else max(math.ceil(min(self.done * shortfall, self.length)), self.done + 1)
        )


class Work:
    """A record for each task, by key and in the order of the job. States and rows are fetched when asked for."""

    def __init__(self) -> None:
        self.records: dict[str, Record] = {}
        self.about: dict[str, Any] = {}  # of the whole job
        self.columns: list[str] = []  # the names of what a row holds
        self.memo: Callable[[str, Callable[[], Arrays]], Arrays] | None = None
        self._states: dict[str, Callable[[], Arrays]] = {}
        self._held: dict[str, Arrays] = {}
        self._pieces: dict[str, list[tuple[range, RowReader]]] = {}

    def note(self, key: str, record: Record, state: Callable[[], Arrays]) -> None:
        self.records[key], self._states[key] = record, state

    def note_rows(self, key: str, rows: range, read: RowReader) -> None:
        """`read` counts from the first of these `rows`. A task that starts again loses its earlier rows."""
        earlier = self._pieces.get(key, []) if rows.start else []
        self._pieces[key] = earlier
        if rows:
            earlier.append((rows, read))

    def append_rows(self, key: str, blocks: list[Arrays]) -> None:
        """Hold the newest rows of a task in memory. Columns grow where they are, so there is never a second copy."""
        rows, stop = self._held.setdefault(key, {}), self.records[key].rows
        for name, new in join_rows(blocks).items():
            column = rows.get(name, np.empty(0, new.dtype))
            column = rows[name] = column.astype(np.result_type(column, new), copy=False)
            column.resize(stop, refcheck=False)
            column[stop - len(new) :] = new
        self.columns = self.columns or list(rows)
        self.note_rows(key, range(stop), lambda name, start, stop: rows[name][start:stop])

    def move_rows(self, key: str, column: str, target: NDArray[Any]) -> None:
        """Copy a column to the start of `target`. If it was held in memory, it is gone from here afterwards."""
        target[: self.records[key].rows] = self.rows(key, column)
        self._held.get(key, {}).pop(column, None)

    def adopt_further(self, other: "Work") -> None:
        """Take over each task that has come further in `other`."""
        for key, theirs in other.records.items():
            ours = self.records.get(key)
            if not ours or (theirs.done, len(theirs.decisions)) > (ours.done, len(ours.decisions)):
                self.note(key, theirs, other._states.get(key, dict))
                self._pieces[key] = other._pieces.get(key, [])

    def remembered(self, name: str, make: Callable[[], Arrays]) -> Arrays:
        """A piece of a result that depends on these tasks alone. A run that is cut short need not make it again."""
        if not self.memo or not any(record.done for record in self.records.values()):
            return make()
        stage = msgspec.msgpack.encode(self.records)
        return self.memo(f"{name}/{hashlib.sha256(stage).hexdigest()}", make)

    def with_records(self, records: dict[str, Record]) -> "Work":
        view = copy.copy(self)
        view.records = records
        return view

    def rename(self, key: str, new: str) -> None:
        self.note(new, self.records.pop(key), self._states.pop(key))
        self._pieces[new] = self._pieces.pop(key)

    def only(self, keys: Iterable[str]) -> "Work":
        return self.with_records({key: self.records[key] for key in keys})

    def where(self, **about: Any) -> "Work":
        """The tasks that say this about themselves."""
        return self.with_records(
            {key: record for key, record in self.records.items() if about.items() <= record.about.items()}
        )

    def split(self, *names: str) -> dict[Any, "Work"]:
        """By the value of one parameter, or by a tuple of the values of several."""
        groups: dict[Any, dict[str, Record]] = {}
        for key, record in self.records.items():
            values = tuple(record.about[name] for name in names)
            groups.setdefault(values if len(names) > 1 else values[0], {})[key] = record
        return {values: self.with_records(records) for values, records in groups.items()}

    def axes(self, *names: str) -> dict[str, list[Any]]:
        """The values that these parameters take: the axes of the sweep that made the tasks."""
        return {
            name: list(dict.fromkeys(record.about[name] for record in self.records.values()))
            for name in names
        }

    def grid(self, columns: Mapping[str, Any], *names: str) -> xr.Dataset:
        """Columns with a value for each point, as a Dataset over these parameters."""
        axes = self.axes(*names)
        shape = tuple(map(len, axes.values()))
        return xr.Dataset(
            {name: (names, np.reshape(values, shape)) for name, values in columns.items()}, axes
        )

    def shared(self, name: str) -> Any:
        """A parameter in which the tasks do not differ."""
        return next(iter(self.records.values())).about[name]

    @property
    def target(self) -> float:
        """The error at which these tasks stop, or 0."""
        return next(iter(self.records.values())).target

    @property
    def is_finished(self) -> bool:
        return all(record.is_finished for record in self.records.values())

    @property
    def fraction_done(self) -> float:
        total = sum(record.weight for record in self.records.values())
        done = sum(record.weight * record.fraction_done for record in self.records.values())
        return done / total if total else 1.0

    def state(self, key: str) -> Arrays:
        """Empty if the task has not begun."""
        return self._states[key]() if self.records[key].done else {}

    def states(self) -> Iterator[Arrays]:
        """Of the tasks that have begun."""
        return (self.state(key) for key, record in self.records.items() if record.done)

    def final_states(self) -> list[Arrays]:
        """Of every task, and empty where it is unfinished."""
        return [self.state(key) if record.is_finished else {} for key, record in self.records.items()]

    def gather(self, name: str, shape: tuple[int, ...] = ()) -> NDArray[Any]:
        """One array of each task's final state, stacked, with NaN for the tasks that are unfinished."""
        return np.array([state[name] if state else np.full(shape, np.nan) for state in self.final_states()])

    def row_counts(self) -> list[int]:
        return [record.rows for record in self.records.values()]

    def dtype_of(self, column: str) -> np.dtype[Any] | None:
        """One that holds every row, as text varies in length. None before the first row."""
        found = {read(column, 0, 0).dtype for key in self.records for _, read in self._pieces.get(key, ())}
        return np.result_type(*found) if found else None

    def rows(self, key: str, column: str, start: int = 0, stop: int | None = None) -> NDArray[Any]:
        stop, blocks = self.records[key].rows if stop is None else stop, []
        for held, read in self._pieces[key]:
            first, last = max(start, held.start), min(stop, held.stop)
            if first < last:
                blocks.append(read(column, first - held.start, last - held.start))
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)
