"""Reading what a run has committed: its main file, and the parts beside it."""

import threading
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

import h5py
import numpy as np
from numpy.typing import NDArray

from mcrel.base.errors import InputError
from mcrel.base.tasks import Arrays, Task
from mcrel.jobs import ledger
from mcrel.jobs.ledger import Ledger, Record, Slot
from mcrel.store import hdf5
from mcrel.store.atomic import link_target

Result = TypeVar("Result")
_MOST_OPEN_PARTS = 32
_ATTEMPTS = 20


def parts_folder(path: Path) -> Path:
    return Path(f"{link_target(path)}.parts")


def part_path(path: Path, sequence: int) -> Path:
    return parts_folder(path) / f"{sequence:08d}.part"


def list_parts(path: Path) -> list[Path]:
    try:
        return sorted(parts_folder(path).glob("[0-9]" * 8 + ".part"))
    except FileNotFoundError:
        return []


class MissingPartError(hdf5.DamagedFileError):
    """Damage, unless a running job has just merged its parts."""


class _Piece(NamedTuple):
    path: Path
    group: str
    slot: Slot
    first_row: int
    stop_row: int


class Work:
    """The latest checkpoint of each task, and its rows, wherever they are stored."""

    def __init__(self) -> None:
        self.records: dict[str, Record] = {}
        self._pieces: dict[str, list[_Piece]] = {}
        self._main_files: dict[Path, h5py.File] = {}
        self._parts: dict[Path, h5py.File] = {}
        self._last_read: dict[str, tuple[Path, h5py.Dataset]] = {}
        self._closing_parts, self._closing = ExitStack(), ExitStack()
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing_parts.close()
        self._closing.close()

    def state(self, task: Task) -> Arrays | None:
        record = self.records.get(task.key)
        return record.state if record else None

    def done(self, task: Task) -> int:
        return self.records[task.key].done if task.key in self.records else 0

    def final_state(self, task: Task) -> Arrays | None:
        return self.state(task) if self.done(task) >= task.length else None

    def gather(self, tasks: Iterable[Task], name: str, shape: tuple[int, ...] = ()) -> NDArray[Any]:
        """One array of each task's final state, stacked, with NaN for the tasks that are unfinished."""
        states = map(self.final_state, tasks)
        return np.array([state[name] if state else np.full(shape, np.nan) for state in states])

    def row_count(self, task: Task) -> int:
        return self.records[task.key].rows if task.key in self.records else 0

    def rows(self, task: Task, name: str, start: int, stop: int) -> NDArray[Any]:
        blocks = []
        for piece in self._pieces[task.key]:
            first, last = max(start, piece.first_row), min(stop, piece.stop_row)
            if first < last:
                with self._lock, hdf5.noticing_damage(piece.path):
                    variable = self._variable(piece, name)
                    blocks.append(variable[piece.slot.rows(first - piece.first_row, last - piece.first_row)])
        return np.concatenate(blocks)

    def adopt_further(self, other: "Work") -> None:
        """Take over each task that has come further in `other`, which must stay open."""
        self._main_files |= other._main_files
        for key, record in other.records.items():
            if key not in self.records or record.done > self.records[key].done:
                self.records[key], self._pieces[key] = record, other._pieces[key]

    def _apply(self, path: Path, commit: Ledger) -> None:
        for key, record in commit.records.items():
            self.records[key] = record
            pieces = self._pieces.setdefault(key, [])
            if record.first_row == 0:
                pieces.clear()
            if record.rows > record.first_row:
                pieces.append(_Piece(path, commit.rows_group, record.slot, record.first_row, record.rows))

    def _variable(self, piece: _Piece, name: str) -> h5py.Dataset:
        """The last one stays open, as neighbouring tasks share the chunks that it has checked."""
        path, variable = self._last_read.get(name, (None, None))
        if path != piece.path or not variable:
            variable = self._file(piece.path)[piece.group][name]
            self._last_read[name] = piece.path, variable
        return variable

    def _file(self, path: Path) -> h5py.File:
        if path in self._main_files:
            return self._main_files[path]
        if path not in self._parts:
            if len(self._parts) >= _MOST_OPEN_PARTS:
                self._closing_parts.close()
                self._parts.clear()
            try:
                self._parts[path] = self._closing_parts.enter_context(hdf5.opened(path))
            except FileNotFoundError:
                raise MissingPartError(path.parent, f"the part {path.name} is missing") from None
        return self._parts[path]


class StoredRun(Work):
    """A run as it was committed at one moment."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path
        try:
            # Parts are deleted only after a main file that holds them is in place, so list them first.
            parts = list_parts(path)
            self.file = self._main_files[path] = self._closing.enter_context(hdf5.opened(path))
            with hdf5.noticing_damage(path):
                if ledger.GROUP not in list(self.file):
                    raise InputError(f"{path} is not the result of a run card; it was left as it is")
            self.ledger = Ledger.read(self.file, path)
            self.sequence = self.ledger.sequence
            self._apply(path, self.ledger)
            for part in parts:
                if int(part.stem) > self.ledger.sequence:
                    self._include_next_part()
        except BaseException:
            self.__exit__()
            raise

    @property
    def has_parts(self) -> bool:
        return self.sequence > self.ledger.sequence

    def verify(self) -> None:
        for path in (
            self.path,
            *(part_path(self.path, i + 1) for i in range(self.ledger.sequence, self.sequence)),
        ):
            hdf5.verify(self._file(path), path)

    def _include_next_part(self) -> None:
        self.sequence += 1
        path = part_path(self.path, self.sequence)
        commit = Ledger.read(self._file(path), path)
        if (commit.identity, commit.sequence) != (self.ledger.identity, self.sequence):
            raise MissingPartError(path, f"it is not part {self.sequence} of {self.path.name}")
        self._apply(path, commit)


def read_run(path: Path, read: Callable[[StoredRun], Result]) -> Result:
    """Apply `read` to a run that may be going on, starting again if its parts are merged meanwhile."""
    attempts = _ATTEMPTS
    while True:
        try:
            with StoredRun(path) as run:
                return read(run)
        except MissingPartError:
            attempts -= 1
            if not attempts:
                raise
