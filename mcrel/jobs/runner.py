"""Takes a job from wherever its output stands to the end, the wall time or a signal."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Any

from mcrel.base.errors import InputError
from mcrel.base.states import Arrays
from mcrel.base.work import Record, Work
from mcrel.jobs import commits
from mcrel.jobs.coordinator import Coordinator
from mcrel.jobs.executors import Executor
from mcrel.jobs.job import Job
from mcrel.jobs.ledger import Shard
from mcrel.jobs.stopping import Signals
from mcrel.jobs.stored import StoredRun, list_parts
from mcrel.store.hdf5 import FORMAT_VERSION

# What compaction is assumed to cost when time is reserved for it.
_DISK_BYTES_A_SECOND = 50e6
_EXIT_SECONDS = 0.6
# A share of the wall time that is left unused, up to so many seconds.
_MARGIN, _LONGEST_MARGIN = 0.02, 60.0
# A stored run is checked whole only if the wall time is this many times as long as that takes.
_ROOM_TO_VERIFY = 4
_PART_OVERHEAD_BYTES = 2**16
_LEAST_WASTE_BYTES = 2**28
_CONFLICTS_NAMED = 4


class Outcome(Enum):
    FINISHED = auto()
    ALREADY_FINISHED = auto()
    OUT_OF_TIME = auto()
    INTERRUPTED = auto()


@dataclass
class Run:
    job: Job[Any]
    path: Path
    executor: Executor
    workers: int | None = None  # that assemble the results
    overwrite: bool = False
    deadline: float = math.inf
    signals: Signals = field(default_factory=Signals)
    show_progress: Callable[[float], None] = lambda fraction: None

    def carry_out(self) -> Outcome:
        with commits.exclusive(self.path):
            if self.overwrite or not self.path.exists():
                self._check_room()
                commits.discard_parts(self.path)
                commits.compact(self.path, self.job, Work(), 0, self.workers)
            elif self._take_over():
                return Outcome.ALREADY_FINISHED
            with self.signals.deferred():
                finished = self._work()
            if self.signals.received:
                return Outcome.INTERRUPTED
            self._compact()
            return Outcome.FINISHED if finished else Outcome.OUT_OF_TIME

    def _take_over(self) -> bool:
        """Go on with the stored run, and widen it if the card has grown. True if it is done."""
        with StoredRun(self.path) as stored:
            if conflicts := self._conflicts(stored):
                more = len(conflicts) - _CONFLICTS_NAMED
                named = [*conflicts[:_CONFLICTS_NAMED], *[f"and {more} more"] * (more > 0)]
                raise InputError(
                    f"{self.path} exists and belongs to another run: {'; '.join(named)}. "
                    "Choose another output with -o, or start again with --overwrite"
                )
            seconds = self._bytes(sum(stored.work.row_counts())) / _DISK_BYTES_A_SECOND
            if time.monotonic() + _ROOM_TO_VERIFY * seconds < self.deadline:
                stored.verify()
            self.job = self.job.continuing(stored, self.job.card_text)
            grown, listed = stored.ledger.settings != self.job.settings, self.job.listed(stored.work).records
            finished = all(listed[task.key].is_finished for task in self.job.own_tasks())
            if finished and not grown and not stored.has_parts:
                commits.discard_parts(self.path)
                return True
            self._check_room()
            # A reader learns from the main file alone what the tasks are, so that must list today's.
            if (
                grown
                or stored.format_version < FORMAT_VERSION
                or listed.keys() - stored.ledger.records.keys()
            ):
                commits.compact(self.path, self.job, stored.work, stored.sequence, self.workers)
            return False

    def _conflicts(self, stored: StoredRun) -> list[str]:
        """The reasons why the stored run is not this job's."""
        assert stored.ledger.settings
        conflicts = stored.ledger.settings.conflicts(self.job.settings)
        if stored.ledger.shard != self.job.shard:
            conflicts.append(f"it holds {_name(stored.ledger.shard)}, not {_name(self.job.shard)}")
        if conflicts:
            return conflicts
        # A length that the card used to leave to its default is in neither list of settings.
        for task in self.job.tasks:
            if (record := stored.work.records.get(task.key)) and record.done > task.length:
                changed = stored.ledger.settings.growing.keys() ^ self.job.settings.growing.keys()
                return [
                    f"it has gone {record.done / task.length:,.3g} times as far as "
                    f"{' and '.join(sorted(changed)) or 'the card'} now asks, and work cannot be undone"
                ]
        return []

    def _work(self) -> bool:
        identity, sequence, waste = self.job.settings.identity, 0, 0

        def commit(
            records: dict[str, Record], states: dict[str, Arrays], rows: dict[str, list[Arrays]]
        ) -> None:
            nonlocal sequence, waste
            commits.write_part(self.path, identity, sequence + 1, records, states, rows)
            sequence += 1
            waste += _PART_OVERHEAD_BYTES + sum(record.state_bytes for record in records.values())

        with StoredRun(self.path) as stored:
            sequence, work = stored.sequence, self.job.listed(stored.work)
            coordinator = Coordinator(
                self.job.own_tasks(), work, self.executor, commit, self.job.checkpoint_seconds
            )
        margin = min(_LONGEST_MARGIN, _MARGIN * max(self.deadline - time.monotonic(), 0))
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
                commits.compact(self.path, self.job, stored.work, stored.sequence, self.workers)

    def _bytes(self, rows: int) -> int:
        return rows * self.job.layout.row_bytes if self.job.layout else 0

    def _closing_seconds(self, rows: int) -> float:
        return self._bytes(rows) / _DISK_BYTES_A_SECOND + self.job.seconds_to_assemble(rows)

    def _check_room(self) -> None:
        total = self.job.layout.total_bytes if self.job.layout else 0
        commits.check_room(self.path, total // (self.job.shard[1] if self.job.shard else 1))


def _name(shard: Shard | None) -> str:
    return f"shard {shard[0]}/{shard[1]}" if shard else "the whole run"
