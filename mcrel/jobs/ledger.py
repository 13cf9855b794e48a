"""The record of a run that every commit carries: its settings, and how far each task has come."""

import hashlib
import json
from pathlib import Path
from typing import Any

import h5py
import msgspec
import numpy as np
import xarray as xr

from mcrel.base.tasks import Arrays
from mcrel.store.hdf5 import noticing_damage, write_groups

GROUP = "checkpoint"


class Settings(msgspec.Struct, frozen=True):
    """A card's values by dotted name, and the digests of its files."""

    fixed: dict[str, Any]
    growing: dict[str, Any]  # numbers that may rise and lists that may gain values

    @property
    def identity(self) -> str:
        return hashlib.sha256(json.dumps(self.fixed, sort_keys=True).encode()).hexdigest()

    def conflicts(self, newer: "Settings") -> list[str]:
        """The reasons why `newer` cannot carry on a run made with these settings."""
        found = [
            _change(name, self.fixed.get(name), newer.fixed.get(name))
            for name in self.fixed | newer.fixed
            if self.fixed.get(name) != newer.fixed.get(name)
        ]
        for name in self.growing.keys() & newer.growing.keys():
            old, new = self.growing[name], newer.growing[name]
            if isinstance(old, list) and (lost := [value for value in old if value not in new]):
                found.append(f"{name} lost {_brief(lost)}")
            elif not isinstance(old, list) and new < old:
                found.append(f"{name} fell from {old} to {new}")
        return found


def _change(name: str, old: Any, new: Any) -> str:
    if name.startswith("file "):
        return f"the {name} changed"
    return f"{name} changed from {_brief(old)} to {_brief(new)}"


def _brief(value: Any) -> str:
    text = "nothing" if value is None else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 60 else text[:57] + "..."


class Slot(msgspec.Struct, frozen=True):
    """A place in a variable: an index on its outer dimensions, and an offset along the last."""

    index: tuple[int, ...] = ()
    offset: int = 0

    def rows(self, start: int, stop: int) -> tuple[Any, ...]:
        return (*self.index, slice(self.offset + start, self.offset + stop))


class Record(msgspec.Struct):
    """One task's checkpoint. Its file holds the task's rows from `first_row` to `rows`, at `slot`."""

    version: int
    done: int = 0
    rows: int = 0
    first_row: int = 0
    slot: Slot = Slot()
    seconds: float = 0.0
    joins: list[int] = []  # rows at which a newer kernel took over
    packed: dict[str, tuple[str, list[int], bytes]] = {}

    @property
    def state(self) -> Arrays:
        return {
            name: np.frombuffer(data, dtype).reshape(shape).copy()
            for name, (dtype, shape, data) in self.packed.items()
        }

    def with_state(self, state: Arrays) -> "Record":
        packed = {
            name: (array.dtype.str, list(array.shape), array.tobytes()) for name, array in state.items()
        }
        return msgspec.structs.replace(self, packed=packed)


class Ledger(msgspec.Struct):
    identity: str
    sequence: int  # a part's number; in the main file, that of the last part merged into it
    rows_group: str
    records: dict[str, Record]
    card_text: str = ""
    settings: Settings | None = None
    shard: tuple[int, int] | None = None

    def write(self, file: h5py.File) -> None:
        encoded = np.frombuffer(msgspec.msgpack.encode(self), np.uint8)
        write_groups(file, {GROUP: xr.Dataset({"ledger": ("byte", encoded, {"long_name": "MessagePack"})})})

    @staticmethod
    def read(file: h5py.File, path: Path) -> "Ledger":
        with noticing_damage(path):
            return msgspec.msgpack.decode(file[GROUP]["ledger"][:].tobytes(), type=Ledger)
