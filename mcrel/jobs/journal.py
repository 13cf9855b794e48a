"""The stored side of a run while it goes on: it takes commits, and reads them back for the looks at a target."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mcrel.base.states import Arrays
from mcrel.base.work import Record, Work
from mcrel.jobs import commits
from mcrel.jobs.stored import StoredRun

_PART_OVERHEAD_BYTES = 2**16


class Journal:
    def __init__(self, path: Path, check: commits.Check, on_progress: Callable[[], None]) -> None:
        self._path, self._reading = path, threading.Lock()
        self._check, self._on_progress = check, on_progress
        self._open()

    def commit(
        self, records: dict[str, Record], states: dict[str, Arrays], rows: dict[str, list[Arrays]]
    ) -> None:
        identity = self.stored.ledger.identity
        commits.write_part(self._path, identity, self._sequence + 1, records, states, rows, self._check)
        self._on_progress()
        self._sequence += 1
        self.waste += _PART_OVERHEAD_BYTES + sum(record.state_bytes for record in records.values())

    def examine(self, function: Callable[[Work], float], keys: list[str]) -> float:
        with self._reading:
            self.stored.catch_up(self._sequence)
            work = self.stored.work
            return function(work.with_records({key: work.records[key] for key in keys}))

    @contextmanager
    def compacting(self) -> Iterator[None]:
        """Nothing is read while the block replaces the files."""
        with self._reading:
            self.close()
            yield
            self._open()

    def close(self) -> None:
        self.stored.close()

    def _open(self) -> None:
        self.stored = StoredRun(self._path)
        self._sequence = self.stored.sequence
        self.waste = 0  # bytes of checkpoints that later ones will supersede
