"""What every commit carries in its group /checkpoint: the manifest, and the states of the tasks that it lists."""

from collections.abc import Iterable
from itertools import accumulate
from typing import Any

import h5py
import msgspec
import numpy as np
import xarray as xr

from mcrel.engine.states import Arrays
from mcrel.engine.work import Record
from mcrel.store.hdf5 import write_groups
from mcrel.store.rows import RowLayout

GROUP = "checkpoint"
MANIFEST, STATES = "ledger", "states"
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
    state: int = 0  # where it starts among the bytes of `states`

    def rows(self, start: int, stop: int) -> tuple[Any, ...]:
        return (*self.index, slice(self.offset + start, self.offset + stop))


class Manifest(msgspec.Struct):
    """That of a main file lists every task of the job. That of a part lists those that advanced."""

    identity: str
    sequence: int  # a part's number; in the main file, that of the last part merged into it
    rows_group: str
    records: dict[str, Record]
    slots: dict[str, Slot] = {}
    card_text: str = ""
    about: dict[str, Any] = {}
    shard: Shard | None = None
    # The shard of each point that is not where its key puts it.
    assigned_shards: dict[str, int] = msgspec.field(default_factory=dict, name="dealt_in_turn")

    def write(self, file: h5py.File, states: Iterable[bytes]) -> None:
        """`states` are packed, one for each record. They are kept apart so that a reader need not load them."""
        starts = [0, *accumulate(record.state_bytes for record in self.records.values())]
        for key, start in zip(self.records, starts, strict=False):
            self.slots[key].state = start
        encoded = np.frombuffer(msgspec.msgpack.encode(self), np.uint8)
        write_groups(
            file,
            {GROUP: xr.Dataset({MANIFEST: ("byte", encoded, {"long_name": "manifest, as MessagePack"})})},
        )
        if starts[-1]:
            about = {"long_name": "the state of each task, as MessagePack, where the manifest says"}
            RowLayout(GROUP, {"state_byte": starts[-1]}, {STATES: ("u1", about)}).create(file)
            target, waiting = file[GROUP][STATES], bytearray()
            for stop, packed in zip(starts[1:], states, strict=True):
                waiting += packed
                if waiting and (len(waiting) >= _WRITTEN_AT_ONCE or stop == starts[-1]):
                    target[stop - len(waiting) : stop] = np.frombuffer(waiting, np.uint8)
                    waiting = bytearray()


def pack(state: Arrays) -> bytes:
    arrays = {name: (array.dtype.str, array.shape, array.tobytes()) for name, array in state.items()}
    return msgspec.msgpack.encode(arrays) if arrays else b""


def unpack(packed: bytes) -> Arrays:
    arrays = msgspec.msgpack.decode(packed) if packed else {}
    return {
        name: np.frombuffer(data, dtype).reshape(shape).copy()
        for name, (dtype, shape, data) in arrays.items()
    }
