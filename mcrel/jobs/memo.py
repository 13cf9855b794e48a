"""The pieces of an assembly that are done. So one that outlasts the wall time can be carried on like a task."""

import struct
import threading
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

import mcrel
from mcrel.base.faults import naming_path
from mcrel.base.states import Arrays
from mcrel.jobs.ledger import pack, unpack
from mcrel.jobs.stored import parts_folder

_HEADER = struct.Struct("<QI")  # of an entry: its bytes, and their checksum


def memo_path(path: Path) -> Path:
    return parts_folder(path) / "assembly"


class Memo:
    """A file that only grows. It holds nothing that cannot be made again, so a torn end is simply cut off."""

    def __init__(self, path: Path, identity: str, on_progress: Callable[[], None]) -> None:
        self._path, self._prefix = memo_path(path), f"{mcrel.__version__}/{identity}/"
        self._on_progress, self._appending = on_progress, threading.Lock()
        self._entries: dict[str, bytes] = {}
        with naming_path(self._path), suppress(FileNotFoundError), self._path.open("r+b") as file:
            data, sound = file.read(), 0
            while (start := sound + _HEADER.size) < len(data):
                size, checksum = _HEADER.unpack_from(data, sound)
                if not size or zlib.crc32(entry := data[start : start + size]) != checksum:
                    break
                self._entries.update([msgspec.msgpack.decode(entry)])
                sound = start + size
            file.truncate(sound)

    def __call__(self, name: str, make: Callable[[], Arrays]) -> Arrays:
        if (name := self._prefix + name) in self._entries:
            return unpack(self._entries[name])
        entry = msgspec.msgpack.encode((name, pack(made := make())))
        with self._appending, naming_path(self._path), self._path.open("ab") as file:
            file.write(_HEADER.pack(len(entry), zlib.crc32(entry)) + entry)
        self._on_progress()
        return made
