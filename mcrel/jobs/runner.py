"""Takes a job from wherever its output stands to the end, the wall time or a signal."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from mcrel.base.errors import InputError
from mcrel.base.tasks import Arrays
from mcrel.jobs import commits
from mcrel.jobs.commits import Shard
from mcrel.jobs.coordinator import Coordinator
from mcrel.jobs.executors import Executor
from mcrel.jobs.job import Job
from mcrel.jobs.ledger import Record
from mcrel.jobs.stopping import Signals
from mcrel.jobs.work import StoredRun, Work, list_parts
from mcrel.store.hdf5 import read_groups

# What compaction is assumed to cost when time is reserved for it.
_DISK_BYTES_A_SECOND = 50e6
_EXIT_SECONDS = 0.6
_PART_OVERHEAD_BYTES = 2**16
_LEAST_WASTE_BYTES = 2**28


class Outcome(Enum):
    FINISHED = auto()
    ALREADY_FINISHED = auto()
    OUT_OF_TIME = auto()
    INTERRUPTED = auto()


@dataclass
class Run:
    job: Job
    path: Path
    executor: Executor
    shard: Shard | None = None
    overwrite: bool = False
    deadline: float = math.inf
    signals: Signals = field(default_factory=Signals)
    show_progress: Callable[[float], None] = lambda fraction: None

    def carry_out(self) -> Outcome:
        with commits.exclusive(self.path):
            if self.overwrite or not self.path.exists():
                self._check_room()
                commits.discard_parts(self.path)
                commits.compact(self.path, self.job, Work(), 0, self.shard)
            elif self._take_over():
                return Outcome.ALREADY_FINISHED
            with self.signals.deferred():
                finished = self._work()
            if self.signals.received:
                return Outcome.INTERRUPTED
            self._compact()
            return Outcome.FINISHED if finished else Outcome.OUT_OF_TIME

    def _take_over(self) -> bool:
        """Check that the stored run is this job's, and widen it if the card has grown. True if it is done."""
        with StoredRun(self.path) as stored:
            assert stored.ledger.settings
            conflicts = stored.ledger.settings.conflicts(self.job.settings)
            if stored.ledger.shard != self.shard:
                conflicts.append(f"it holds {_name(stored.ledger.shard)}, not {_name(self.shard)}")
            # A length that the card used to leave to its default is in neither list of settings.
            if not conflicts and (
                task := next((t for t in self.job.tasks if stored.done(t) > t.length), None)
            ):
                changed = stored.ledger.settings.growing.keys() ^ self.job.settings.growing.keys()
                conflicts.append(
                    f"it has gone {stored.done(task) / task.length:,.3g} times as far as "
                    f"{' and '.join(sorted(changed)) or 'the card'} now asks, and work cannot be undone"
                )
            if conflicts:
                more = f"; and {len(conflicts) - 4} more" if len(conflicts) > 4 else ""
                raise InputError(
                    f"{self.path} exists and belongs to another run: {'; '.join(conflicts[:4])}{more}. "
                    "Choose another output with -o, or start again with --overwrite"
                )
            if time.monotonic() + self._disk_seconds(stored) * 4 < self.deadline:
                stored.verify()
            # Generated inputs could differ under another NumPy, and the run must go on with its own.
            self.job = self.job.with_inputs(read_groups(stored.file, self.path, ["inputs"])["inputs"])
            grown = stored.ledger.settings != self.job.settings
            tasks = commits.tasks_of_shard(self.job, self.shard)
            if not grown and not stored.has_parts and all(stored.done(task) >= task.length for task in tasks):
                commits.discard_parts(self.path)
                return True
            self._check_room()
            if grown:
                commits.compact(self.path, self.job, stored, stored.sequence, self.shard)
            return False

    def _work(self) -> bool:
        tasks, identity = commits.tasks_of_shard(self.job, self.shard), self.job.settings.identity
        sequence = waste = 0

        def commit(records: dict[str, Record], rows: dict[str, list[Arrays]]) -> None:
            nonlocal sequence, waste
            commits.write_part(self.path, identity, sequence + 1, records, rows)
            sequence += 1
            waste += _PART_OVERHEAD_BYTES + sum(
                len(part[2]) for r in records.values() for part in r.packed.values()
            )

        with StoredRun(self.path) as stored:
            sequence = stored.sequence
            coordinator = Coordinator(tasks, stored, self.executor, commit, self.job.checkpoint_seconds)
        margin = min(60.0, 0.02 * max(self.deadline - time.monotonic(), 0))
        try:
            while not coordinator.finished and not self.signals.received:
                reserve = margin + self._closing_seconds(coordinator.rows) * coordinator.has_advanced
                if time.monotonic() + reserve + _EXIT_SECONDS > self.deadline:
                    break
                coordinator.turn()
                self.show_progress(coordinator.fraction_done)
                # Superseded checkpoints are cleared away once that costs less than writing them did.
                if waste > max(_LEAST_WASTE_BYTES, self._bytes(coordinator.rows)):
                    coordinator.flush()
                    with self.signals.deferred(False):
                        self._compact()
                    waste = 0
        finally:
            coordinator.flush()
        return coordinator.finished

    def _compact(self) -> None:
        if list_parts(self.path):
            with StoredRun(self.path) as stored:
                commits.compact(self.path, self.job, stored, stored.sequence, self.shard)

    def _bytes(self, rows: int) -> int:
        return rows * self.job.layout.row_bytes if self.job.layout else 0

    def _disk_seconds(self, work: Work) -> float:
        return self._bytes(sum(record.rows for record in work.records.values())) / _DISK_BYTES_A_SECOND

    def _closing_seconds(self, rows: int) -> float:
        return self._bytes(rows) / _DISK_BYTES_A_SECOND + self.job.seconds_for_results(rows)

    def _check_room(self) -> None:
        total = self.job.layout.total_bytes if self.job.layout else 0
        commits.check_room(self.path, total // (self.shard[1] if self.shard else 1))


def _name(shard: Shard | None) -> str:
    return f"shard {shard[0]}/{shard[1]}" if shard else "the whole run"
