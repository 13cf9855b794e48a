"""The log of a run's checkpoints: it takes commits, and reads them back for convergence checks."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import mcrel
from mcrel.engine.states import Arrays
from mcrel.engine.work import Record, Work
from mcrel.store import commits
from mcrel.store.stored import PIECE, StoredRun

_PART_OVERHEAD_BYTES = 2**16
# The wait before pieces of a result are committed. It doubles up to the interval.
_FIRST_PIECES_SECONDS = 0.25


class Journal:
    def __init__(
        self, path: Path, interval: float, check: commits.LockCheck, on_progress: Callable[[], None]
    ) -> None:
        self._path, self.interval, self._lock = path, interval, threading.Lock()
        self._check, self._on_progress = check, on_progress
        self._open()

    def commit(
        self, records: dict[str, Record], states: dict[str, Arrays], rows: dict[str, list[Arrays]]
    ) -> None:
        identity = self.stored.manifest.identity
        commits.write_part(self._path, identity, self.sequence + 1, records, states, rows, self._check)
        self._on_progress()
        self.sequence += 1
        self.waste += _PART_OVERHEAD_BYTES + sum(record.state_bytes for record in records.values())

    def examine(self, function: Callable[[Work], float], keys: list[str]) -> float:
        with self._lock:
            return function(self.committed().only(keys))

    def committed(self) -> Work:
        self.stored.catch_up(self.sequence)
        return self.stored.work

    def remembering(self, job_identity: str) -> Callable[[str, Callable[[], Arrays]], Arrays]:
        """For `Work.memo`. With it, a result that takes longer than the wall time to finish is carried on too."""
        waiting: dict[str, Arrays] = {}
        began, wait = time.monotonic(), min(_FIRST_PIECES_SECONDS, self.interval)
        writing = threading.Lock()

        def remembered(name: str, make: Callable[[], Arrays]) -> Arrays:
            nonlocal began, wait
            if (key := f"{mcrel.__version__}/{job_identity}/{name}") in self.stored.pieces.records:
                return self.stored.pieces.state(key)
            made = make()
            with writing:
                waiting[key] = made
                if time.monotonic() - began >= wait:
                    records = {key: Record(1, PIECE, done=1) for key in waiting}
                    self.commit(records, waiting, {key: [] for key in waiting})
                    waiting.clear()
                    began, wait = time.monotonic(), min(2 * wait, self.interval)
            return made

        return remembered

    @contextmanager
    def compacting(self) -> Iterator[None]:
        """Nothing else is read while the block replaces the files."""
        with self._lock:
            yield
            self.close()
            self._open()

    def close(self) -> None:
        self.stored.close()

    def _open(self) -> None:
        self.stored = StoredRun(self._path)
        self.sequence = self.stored.sequence
        self.waste = 0  # bytes of checkpoints that later ones will supersede
