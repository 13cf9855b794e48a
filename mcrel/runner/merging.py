"""Joining the shards of a run, or a run and its parts, into one file."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from mcrel.cards.job import Job
from mcrel.core.errors import InputError
from mcrel.core.faults import retrying_stale
from mcrel.engine.work import Work
from mcrel.runner.compaction import compact
from mcrel.store import commits
from mcrel.store.atomic import check_exists, check_writable
from mcrel.store.stored import StoredRun


def merge(
    paths: Sequence[Path], output: Path, job_of: Callable[[StoredRun], Job[Any]], *, overwrite: bool
) -> None:
    """One shard or whole run may be compacted where it is. Otherwise every shard must be there, once."""
    files = {path.resolve(): path for path in (*map(check_exists, paths), output)}
    in_place = len(files) == 1
    if not in_place:
        check_writable(output, overwrite=overwrite)
    if not overwrite:
        commits.check_no_orphans(output)
    with ExitStack() as locks:
        checks = [locks.enter_context(commits.exclusive(path)) for path in files.values()]
        retrying_stale(partial(_merge, paths, output, job_of, in_place, checks))


def _merge(
    paths: Sequence[Path],
    output: Path,
    job_of: Callable[[StoredRun], Job[Any]],
    in_place: bool,
    checks: Sequence[commits.LockCheck],
) -> None:
    with ExitStack() as stack:

        def at_last() -> None:
            stack.close()
            for check in checks:
                check()

        runs = [stack.enter_context(StoredRun(path)) for path in paths]
        first, jobs = runs[0], list(map(job_of, runs))
        if not in_place:
            _check_complete_set(runs, jobs)
        if in_place and not first.has_parts:
            first.verify()
            at_last()
            commits.discard_parts(output)
            return
        if not in_place and output.resolve() not in [path.resolve() for path in paths]:
            commits.discard_parts(output)
        work, job = Work(), jobs[0]
        for run, its_job in zip(runs, jobs, strict=True):
            work.adopt_further(its_job.listed(run.work))
        if not in_place:
            job.shard, job.assigned_shards = None, {}
        work = job.listed(work)
        compact(output, job, work, job.groups_of(work, None), max(run.sequence for run in runs), at_last)


def _check_extended(run: StoredRun, job: Job[Any], other: StoredRun, other_job: Job[Any]) -> None:
    """Refuse a shard whose card the other's could extend."""
    if not job.settings.conflicts(other_job.settings, is_finished=True):
        raise InputError(
            f"{run.path} is not yet extended as {other.path} is; run the same card on it, and then merge"
        )


def _check_complete_set(runs: Sequence[StoredRun], jobs: Sequence[Job[Any]]) -> None:
    first = runs[0]
    count = (first.manifest.shard or (1, 1))[1]
    seen: dict[int, Path] = {}
    for run, job in zip(runs, jobs, strict=True):
        if conflicts := jobs[0].differences(job):
            _check_extended(run, job, first, jobs[0])
            _check_extended(first, jobs[0], run, job)
            raise InputError(
                f"{run.path} is a foreign shard, of another run than {first.path}: {conflicts[0]}"
            )
        index, of = run.manifest.shard or (1, 1)
        if of != count:
            raise InputError(
                f"{run.path} is a foreign shard: {index}/{of}, while {first.path} is one of {count}"
            )
        if index in seen:
            raise InputError(f"shard {index}/{count} is given twice: {seen[index]} and {run.path}")
        seen[index] = run.path
    if missing := [f"{index}/{count}" for index in range(1, count + 1) if index not in seen]:
        raise InputError(f"missing shard{'s' * (len(missing) > 1)}: {', '.join(missing)}")
