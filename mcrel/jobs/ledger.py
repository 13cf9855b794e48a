"""What every commit carries in its group /checkpoint: the ledger, and the states of the tasks that it lists."""

from collections.abc import Iterable
from itertools import accumulate
from pathlib import Path
from typing import Any

import h5py
import msgspec
import numpy as np
import xarray as xr

from mcrel.base.states import Arrays
from mcrel.base.work import Record
from mcrel.store.hdf5 import noticing_damage, write_groups
from mcrel.store.rows import RowLayout

GROUP = "checkpoint"
STATES = "states"
MAX_ARRAY_BYTES = 2**32 - 1  # of one array of a state, which is the limit of MessagePack
_WRITTEN_AT_ONCE = 2**22

Shard = tuple[int, int]  # the Ith of N, counting from 1


class Slot(msgspec.Struct, omit_defaults=True):
    """Where one file has a task's work.

    Its rows from `first_row` on are at `index` on the outer dimensions, and from `offset` on along the last.
    """

    index: tuple[int, ...] = ()
    offset: int = 0
    first_row: int = 0
    state: int | bytes = 0  # where it starts among the bytes of `states`; in format 1, the state itself

    def rows(self, start: int, stop: int) -> tuple[Any, ...]:
        return (*self.index, slice(self.offset + start, self.offset + stop))


class Ledger(msgspec.Struct):
    """That of a main file lists every task of the job. That of a part lists those that advanced."""

    identity: str
    sequence: int  # a part's number; in the main file, that of the last part merged into it
    rows_group: str
    records: dict[str, Record]
    slots: dict[str, Slot] = {}
    card_text: str = ""
    about: dict[str, Any] = {}
    shard: Shard | None = None
    dealt_in_turn: dict[str, int] = {}  # the shard of each point of a run that format 1 began

    def write(self, file: h5py.File, states: Iterable[bytes]) -> None:
        """`states` are packed, one for each record. They are kept apart so that a reader need not load them."""
        starts = [0, *accumulate(record.state_bytes for record in self.records.values())]
        for key, start in zip(self.records, starts, strict=False):
            self.slots[key].state = start
        encoded = np.frombuffer(msgspec.msgpack.encode(self), np.uint8)
        write_groups(file, {GROUP: xr.Dataset({"ledger": ("byte", encoded, {"long_name": "MessagePack"})})})
        if starts[-1]:
            about = {"long_name": "the state of each task, as MessagePack, where the ledger says"}
            RowLayout(GROUP, {"state_byte": starts[-1]}, {STATES: ("u1", about)}).create(file)
            target, waiting = file[GROUP][STATES], bytearray()
            for stop, packed in zip(starts[1:], states, strict=True):
                waiting += packed
                if waiting and (len(waiting) >= _WRITTEN_AT_ONCE or stop == starts[-1]):
                    target[stop - len(waiting) : stop] = np.frombuffer(waiting, np.uint8)
                    waiting = bytearray()

    @staticmethod
    def read(file: h5py.File, path: Path) -> "Ledger":
        with noticing_damage(path):
            encoded = file[GROUP]["ledger"][:].tobytes()
            ledger = msgspec.msgpack.decode(encoded, type=Ledger)
            if file.attrs["format_version"] == 1:
                for key, old in msgspec.msgpack.decode(encoded)["records"].items():
                    packed = msgspec.msgpack.encode(old["packed"]) if old["packed"] else b""
                    index, offset = tuple(old["slot"]["index"]), old["slot"]["offset"]
                    ledger.slots[key] = Slot(index, offset, old["first_row"], packed)
                    ledger.records[key].state_bytes = len(packed)
            return ledger


def pack(state: Arrays) -> bytes:
    arrays = {name: (array.dtype.str, array.shape, array.tobytes()) for name, array in state.items()}
    return msgspec.msgpack.encode(arrays) if arrays else b""


def unpack(packed: bytes) -> Arrays:
    arrays = msgspec.msgpack.decode(packed) if packed else {}
    return {
        name: np.frombuffer(data, dtype).reshape(shape).copy()
        for name, (dtype, shape, data) in arrays.items()
    }
