"""Takes a job from wherever its output stands to the end, the wall time or a signal."""

import time
import tomllib
from contextlib import closing
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Any

from mcrel.cards.job import Job
from mcrel.core.errors import InputError
from mcrel.core.faults import exists, retrying_stale
from mcrel.engine.executors import Executor
from mcrel.engine.progress import Progress, Show
from mcrel.engine.scheduler import Scheduler
from mcrel.engine.work import Work
from mcrel.runner.compaction import compact
from mcrel.runner.signals import Signals
from mcrel.runner.wall_time import WallTime
from mcrel.store import commits
from mcrel.store.atomic import check_writable
from mcrel.store.hdf5 import FORMAT_VERSION
from mcrel.store.journal import Journal
from mcrel.store.manifest import Shard
from mcrel.store.stored import list_parts

# What compaction is assumed to cost when time is reserved for it.
_DISK_BYTES_A_SECOND = 50e6
_LAST_COMMIT_SECONDS = 0.3
# Work goes on for at least this share of the wall time. If the rest is too little, the parts are left uncompacted.
_LEAST_SHARE_OF_WORK = 0.72
_LEAST_COMMITS = 4  # within a wall time
# A stored run is checked whole only if the wall time is this many times as long as that takes.
_ROOM_TO_VERIFY = 4
_LEAST_WASTE_BYTES = 2**28
_CONFLICTS_NAMED = 4
_GENEROSITY = 3  # of the time that is reserved for compaction
_FORECAST_SHARE, _FORECAST_SECONDS = 0.02, 0.2  # of the time, at most; and between two, at least


class Outcome(Enum):
    FINISHED = auto()
    ALREADY_FINISHED = auto()
    OUT_OF_TIME = auto()
    INTERRUPTED = auto()


def commit_seconds(job: Job[Any], wall: WallTime) -> float:
    return min(job.checkpoint_seconds, wall.seconds / _LEAST_COMMITS)


@dataclass
class Run:
    job: Job[Any]
    path: Path
    executor: Executor
    workers: int | None = None  # that finish the result
    overwrite: bool = False
    wall: WallTime = field(default_factory=WallTime)
    signals: Signals = field(default_factory=Signals)
    show_progress: Show = lambda progress: None

    def carry_out(self) -> Outcome:
        with commits.exclusive(self.path) as self._check_lock:
            return retrying_stale(self._carry_on)

    def _carry_on(self) -> Outcome:
        if not self.overwrite:
            commits.check_no_orphans(self.path)
        if self.overwrite or not exists(self.path):
            self._check_feasible()
            commits.discard_parts(self.path)
            work = self.job.listed(Work())
            compact(self.path, self.job, work, self.job.groups_of(work, self.workers), 0, self._check_lock)
            self.overwrite = False
        elif outcome := self._take_over():
            return outcome
        self.wall.busy_with = "waiting for the end of its first step"
        with self.signals.deferred():
            finished, closing_seconds = self._work()
        if self.signals.received:
            return Outcome.INTERRUPTED
        is_due = finished or (self.wall.has_progressed and self._has_time_for(closing_seconds / _GENEROSITY))
        if is_due and list_parts(self.path):
            with self._journal() as journal:
                self._rewrite(journal)
        return Outcome.FINISHED if finished else Outcome.OUT_OF_TIME

    def _take_over(self) -> Outcome | None:
        """Go on with the stored run, and widen it if the card has grown. None if there is work left."""
        with self._journal() as journal:
            stored = journal.stored
            if (kind := tomllib.loads(stored.manifest.card_text)["kind"]) != self.job.card.kind:
                self._refuse([f'kind changed from "{kind}" to "{self.job.card.kind}"'])
            earlier = self.job.of_run(stored)
            work = earlier.listed(stored.work)
            self._refuse(self._conflicts(earlier, work))
            seconds = self._bytes(sum(work.row_counts())) / _DISK_BYTES_A_SECOND
            if self._has_time_for(_ROOM_TO_VERIFY * seconds):
                stored.verify()
            self.job = self.job.extending(earlier)
            grown, listed = earlier.settings != self.job.settings, self.job.listed(work)
            finished = all(listed.records[task.key].is_finished for task in self.job.own_tasks())
            # A run that has ended is left alone, even if its card would now list more tasks.
            if (finished or stored.file.attrs["fraction_done"] == 1) and not grown and not stored.has_parts:
                stored.close()
                commits.discard_parts(self.path)
                return Outcome.ALREADY_FINISHED
            self._check_feasible()
            # A reader learns from the main file alone what the tasks are, so that must list today's.
            is_outdated = (
                list(listed.records) != list(stored.work.records) or listed.about != stored.work.about
            )
            if finished or grown or is_outdated or stored.format_version < FORMAT_VERSION:
                self._rewrite(journal)
            return Outcome.FINISHED if finished else None

    def _conflicts(self, earlier: Job[Any], work: Work) -> list[str]:
        """The reasons why the stored run is not this job's."""
        before, now = earlier.settings, self.job.settings
        conflicts = before.conflicts(now, is_finished=work.is_finished)
        if earlier.shard != self.job.shard:
            conflicts.append(f"it holds {_name(earlier.shard)}, not {_name(self.job.shard)}")
        if conflicts or not work.is_finished:
            return conflicts
        # A length that the card used to leave to its default is in neither list of settings.
        for task in self.job.tasks:
            if (record := work.records.get(task.key)) and min(record.done, record.length) > task.length:
                changed = before.growing.keys() ^ now.growing.keys()
                return [
                    f"it has gone {record.done / task.length:,.3g} times as far as "
                    f"{' and '.join(sorted(changed)) or 'the card'} now asks, and work cannot be undone"
                ]
        return []

    def _refuse(self, conflicts: list[str]) -> None:
        if conflicts:
            more = len(conflicts) - _CONFLICTS_NAMED
            named = [*conflicts[:_CONFLICTS_NAMED], *[f"and {more} more"] * (more > 0)]
            raise InputError(
                f"{self.path} exists and belongs to another run: {'; '.join(named)}. "
                "Choose another output with -o, or start again with --overwrite"
            )

    def _work(self) -> tuple[bool, float]:
        """Whether all is done, and a generous guess at the seconds that compaction will take."""
        with self._journal() as journal:
            work = self.job.listed(journal.stored.work)
            scheduler = Scheduler(self.job.own_tasks(), work, self.executor, journal, self.job.keeps_order)
            with closing(scheduler):
                self._schedule(scheduler, journal)
        return scheduler.finished, self._closing_seconds(scheduler.rows, len(scheduler.points_with_rows))

    def _schedule(self, scheduler: Scheduler, journal: Journal) -> None:
        forecast_due = 0.0
        while not scheduler.finished and not self.signals.received:
            closing_seconds = self._closing_seconds(scheduler.rows, len(scheduler.points_with_rows))
            if self._must_stop(scheduler, closing_seconds):
                break
            scheduler.turn()
            if (now := time.monotonic()) >= forecast_due or scheduler.finished:
                self.show_progress(self._progress(scheduler))
                forecast_due = now + max(_FORECAST_SECONDS, (time.monotonic() - now) / _FORECAST_SHARE)
            # Superseded checkpoints are cleared away once that costs less than writing them did.
            is_wasteful = journal.waste > max(_LEAST_WASTE_BYTES, self._bytes(scheduler.rows))
            if is_wasteful and self._has_time_for(closing_seconds):
                scheduler.flush()
                with self.signals.deferred(False), journal.compacting():
                    self._rewrite(journal)

    def _must_stop(self, scheduler: Scheduler, closing_seconds: float) -> bool:
        wall = self.wall
        if time.monotonic() < (earliest := wall.started + _LEAST_SHARE_OF_WORK * wall.seconds):
            return False
        if not scheduler.has_advanced:
            return not self._has_time_for(0)
        reserve = _LAST_COMMIT_SECONDS + scheduler.uncommitted_bytes / _DISK_BYTES_A_SECOND
        can_compact = earliest + closing_seconds / _GENEROSITY < wall.exit_by
        return not self._has_time_for(reserve + closing_seconds * can_compact)

    def _has_time_for(self, seconds: float) -> bool:
        return time.monotonic() + seconds < self.wall.exit_by

    def _note_progress(self) -> None:
        self.wall.has_progressed = True

    def _progress(self, scheduler: Scheduler) -> Progress:
        if scheduler.finished:
            return Progress(1.0)
        if (forecast := scheduler.forecast()) is None or not (spent := forecast[0]):
            return Progress(scheduler.fraction_done)
        rows = round(scheduler.rows * sum(forecast) / spent)
        left = forecast[1] + self._closing_seconds(rows, len(self.job.tasks)) / _GENEROSITY
        return Progress(spent / (spent + left), left)

    def _journal(self) -> closing[Journal]:
        return closing(
            Journal(self.path, commit_seconds(self.job, self.wall), self._check_lock, self._note_progress)
        )

    def _rewrite(self, journal: Journal) -> None:
        def at_last() -> None:
            journal.close()
            self._check_lock()

        work = self.job.listed(journal.committed())
        self.wall.busy_with = f"writing {self.path} as one file"
        self.show_progress(Progress(doing="writing the result"))
        self.wall.seconds_needed = self._closing_seconds(sum(work.row_counts()), len(self.job.tasks))
        work.memo = journal.remembering(self.job.settings.identity)
        groups = self.job.groups_of(work, self.workers)
        compact(self.path, self.job, work, groups, journal.sequence, at_last)
        self.wall.seconds_needed = 0.0
        self._note_progress()

    def _bytes(self, rows: int) -> int:
        return rows * self.job.layout.row_bytes if self.job.layout else 0

    def _closing_seconds(self, rows: int, points: int) -> float:
        return self._bytes(rows) / _DISK_BYTES_A_SECOND + self.job.seconds_to_finish(rows, points)

    def _check_feasible(self) -> None:
        """Before anything is changed."""
        check_writable(self.path)
        self.executor.check_memory(self.job.own_tasks())
        total = self.job.layout.total_bytes if self.job.layout else 0
        commits.check_room(self.path, total // (self.job.shard[1] if self.job.shard else 1))


def _name(shard: Shard | None) -> str:
    return f"shard {shard[0]}/{shard[1]}" if shard else "the whole run"
