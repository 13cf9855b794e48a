"""Reading what a run has committed: its main file, and the parts beside it."""

import threading
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any, Self

import h5py
import xarray as xr
from numpy.typing import NDArray

from mcrel.base.errors import InputError
from mcrel.base.faults import listing, retrying_stale
from mcrel.base.states import Arrays
from mcrel.base.threads import Result
from mcrel.base.work import Work
from mcrel.jobs import ledger
from mcrel.jobs.ledger import Ledger, Slot
from mcrel.store import hdf5
from mcrel.store.atomic import link_target
from mcrel.store.rows import RowLayout

_MOST_OPEN_PARTS = 32
_ATTEMPTS = 20
# Speed: a call of HDF5 costs as much as copying a megabyte. So a variable that is read in small pieces is held whole.
_SMALL_BYTES, _CALLS_TO_HOLD, _MOST_HELD_BYTES = 2**16, 16, 2**28


def parts_folder(path: Path) -> Path:
    return Path(f"{link_target(path)}.parts")


def part_path(path: Path, sequence: int) -> Path:
    return parts_folder(path) / f"{sequence:08d}.part"


def list_parts(path: Path) -> list[Path]:
    return listing(parts_folder(path), "[0-9]" * 8 + ".part")


class MissingPartError(hdf5.DamagedFileError):
    """Damage, unless a running job has just merged its parts."""


class StoredRun:
    """A run as it was committed at one moment. Its `work` can be read for as long as it is open."""

    def __init__(self, path: Path) -> None:
        self.path, self.work = path, Work()
        self._parts: dict[Path, h5py.File] = {}
        self._last_read: dict[str, tuple[Path, h5py.Dataset]] = {}
        self._small_reads, self._held = Counter[tuple[Path, str]](), dict[tuple[Path, str], NDArray[Any]]()
        self._closing_parts, self._closing = ExitStack(), ExitStack()
        self._lock = threading.Lock()
        try:
            # Parts are deleted only after a main file that holds them is in place, so list them first.
            parts = list_parts(path)
            self.file = self._closing.enter_context(hdf5.opened(path))
            self._read_main_file()
            for part in parts:
                if int(part.stem) > self.ledger.sequence:
                    self._include_next_part()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._closing_parts.close()
        self._closing.close()
        self._held.clear()

    @property
    def has_parts(self) -> bool:
        return self.sequence > self.ledger.sequence

    def catch_up(self, sequence: int) -> None:
        """Take in the parts up to this one. No compaction may have happened since the run was opened."""
        while self.sequence < sequence:
            self._include_next_part()

    def inputs(self) -> xr.Dataset:
        return hdf5.read_groups(self.file, self.path, ["inputs"])["inputs"]

    def verify(self) -> None:
        parts = (part_path(self.path, i + 1) for i in range(self.ledger.sequence, self.sequence))
        for path in (self.path, *parts):
            hdf5.verify(self._file(path), path)

    def _read_main_file(self) -> None:
        with hdf5.noticing_damage(self.path):
            if ledger.GROUP not in list(self.file):
                raise InputError(f"{self.path} is not the result of a run card; it was left as it is")
            self.format_version = int(self.file.attrs["format_version"])
            self.ledger = Ledger.read(self.file, self.path)
            self.layout = (
                RowLayout.stored(self.file, self.ledger.rows_group) if self.ledger.rows_group else None
            )
        self.sequence, self.work.about = self.ledger.sequence, self.ledger.about
        self.work.columns = list(self.layout.columns) if self.layout else []
        self._include(self.path, self.ledger)

    def _include_next_part(self) -> None:
        self.sequence += 1
        path = part_path(self.path, self.sequence)
        commit = Ledger.read(self._file(path), path)
        if (commit.identity, commit.sequence) != (self.ledger.identity, self.sequence):
            raise MissingPartError(path, f"it is not part {self.sequence} of {self.path.name}")
        self._include(path, commit)

    def _include(self, path: Path, commit: Ledger) -> None:
        for key, record in commit.records.items():
            slot = commit.slots[key]
            self.work.note(key, record, partial(self._state, path, slot.state, record.state_bytes))
            rows = range(slot.first_row, record.rows)
            self.work.note_rows(key, rows, partial(self._rows, path, commit.rows_group, slot))

    def _state(self, path: Path, start: int | bytes, size: int) -> Arrays:
        if isinstance(start, bytes):
            return ledger.unpack(start)
        return ledger.unpack(
            self._read(path, ledger.GROUP, ledger.STATES, slice(start, start + size)).tobytes()
        )

    def _rows(self, path: Path, group: str, slot: Slot, column: str, start: int, stop: int) -> NDArray[Any]:
        return self._read(path, group, column, slot.rows(start, stop))

    def _read(self, path: Path, group: str, name: str, selection: Any) -> NDArray[Any]:
        """The last variable of each name stays open, as neighbouring tasks share the chunks that it has checked."""
        if (path, name) in self._held:
            return self._held[path, name][selection].copy()
        with self._lock, hdf5.noticing_damage(path):
            last_path, variable = self._last_read.get(name, (None, None))
            if last_path != path or not variable:
                variable = self._file(path)[group][name]
                self._last_read[name] = path, variable
            values = variable[selection]
            self._small_reads[path, name] += values.nbytes < _SMALL_BYTES
            room = _MOST_HELD_BYTES - sum(held.nbytes for held in self._held.values())
            if self._small_reads[path, name] == _CALLS_TO_HOLD and variable.nbytes < room / 2:
                self._held[path, name] = variable[()]
            return values

    def _file(self, path: Path) -> h5py.File:
        if path == self.path:
            return self.file
        if path not in self._parts:
            if len(self._parts) >= _MOST_OPEN_PARTS:
                self._closing_parts.close()
                self._parts.clear()
            try:
                self._parts[path] = self._closing_parts.enter_context(hdf5.opened(path))
            except FileNotFoundError:
                raise MissingPartError(path, "this part is missing") from None
        return self._parts[path]


def read_run(path: Path, read: Callable[[StoredRun], Result]) -> Result:
    """Apply `read` to a run that may be going on, starting again if its parts are merged meanwhile."""

    def attempt() -> Result:
        with StoredRun(path) as run:
            return read(run)

    for _ in range(_ATTEMPTS - 1):
        with suppress(MissingPartError):
            return retrying_stale(attempt)
    return retrying_stale(attempt)
