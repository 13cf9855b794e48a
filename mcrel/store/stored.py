"""Reading what a run has committed: its main file, and the parts beside it."""

import threading
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any, Self

import h5py
import msgspec
import xarray as xr
from numpy.typing import NDArray

from mcrel.core.errors import InputError
from mcrel.core.faults import listing, retrying_stale
from mcrel.engine.states import Arrays
from mcrel.engine.threads import Result
from mcrel.engine.work import Work
from mcrel.store import hdf5, manifest, migrations
from mcrel.store.atomic import link_target
from mcrel.store.manifest import Manifest, Slot
from mcrel.store.rows import RowLayout

PIECE = {"role": "piece"}  # the `about` of what `Work.remembered` commits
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
    """A run as it was committed at one moment, in today's terms. Its `work` can be read for as long as it is open."""

    def __init__(self, path: Path) -> None:
        self.path, self._work, self._is_upgraded = path, Work(), False
        self.pieces = Work()  # of a result that was being finished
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
                if int(part.stem) > self.manifest.sequence:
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
    def work(self) -> Work:
        """It is upgraded only when it is asked for, which showing a compacted run does not."""
        if not self._is_upgraded:
            self._is_upgraded = True
            self._work = migrations.upgraded_work(self)
        return self._work

    @property
    def has_parts(self) -> bool:
        return self.sequence > self.manifest.sequence

    def catch_up(self, sequence: int) -> None:
        """Take in the parts up to this one. No compaction may have happened since the run was opened."""
        while self.sequence < sequence:
            self._include_next_part()

    def inputs(self) -> xr.Dataset:
        return hdf5.read_groups(self.file, self.path, ["inputs"])["inputs"]

    def verify(self) -> None:
        parts = (part_path(self.path, i + 1) for i in range(self.manifest.sequence, self.sequence))
        for path in (self.path, *parts):
            hdf5.verify(self._file(path), path)

    def _read_main_file(self) -> None:
        with hdf5.noticing_damage(self.path):
            if manifest.GROUP not in list(self.file):
                raise InputError(f"{self.path} is not the result of a run card; it was left as it is")
            self.format_version = int(self.file.attrs["format_version"])
            self.manifest = _manifest_of(self.file)
            self.layout = (
                RowLayout.stored(self.file, self.manifest.rows_group) if self.manifest.rows_group else None
            )
        self.sequence, self._work.about = self.manifest.sequence, self.manifest.about
        self._work.columns = list(self.layout.columns) if self.layout else []
        self._include(self.path, self.manifest)

    def _include_next_part(self) -> None:
        self.sequence += 1
        path = part_path(self.path, self.sequence)
        with hdf5.noticing_damage(path):
            commit = _manifest_of(self._file(path))
        if (commit.identity, commit.sequence) != (self.manifest.identity, self.sequence):
            raise MissingPartError(path, f"it is not part {self.sequence} of {self.path.name}")
        self._include(path, commit)

    def _include(self, path: Path, commit: Manifest) -> None:
        with hdf5.noticing_damage(path):
            inline = migrations.upgrade_manifest(commit, self._file(path))
        for key, record in commit.records.items():
            slot, work = commit.slots[key], self.pieces if record.about == PIECE else self._work
            work.note(
                key, record, partial(self._state, path, slot.state, record.state_bytes, inline.get(key))
            )
            rows = range(slot.first_row, record.rows)
            work.note_rows(key, rows, partial(self._rows, path, commit.rows_group, slot))

    def _state(self, path: Path, start: int, size: int, packed: bytes | None) -> Arrays:
        if packed is None:
            packed = self._read(path, manifest.GROUP, manifest.STATES, slice(start, start + size)).tobytes()
        return manifest.unpack(packed)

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


def _manifest_of(file: h5py.File) -> Manifest:
    return msgspec.msgpack.decode(file[manifest.GROUP][manifest.MANIFEST][:].tobytes(), type=Manifest)


def read_run(path: Path, read: Callable[[StoredRun], Result]) -> Result:
    """Apply `read` to a run that may be going on, starting again if its parts are merged meanwhile."""

    def attempt() -> Result:
        with StoredRun(path) as run:
            return read(run)

    for _ in range(_ATTEMPTS - 1):
        with suppress(MissingPartError):
            return retrying_stale(attempt)
    return retrying_stale(attempt)
