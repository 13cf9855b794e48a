"""File systems of clusters, through stand-ins for the calls in which they differ."""

import errno
import fcntl
import io
import itertools
import os
import socket
import stat
from pathlib import Path

import pytest
import xarray as xr

import mcrel
from mcrel.core import faults
from mcrel.store import commits, lock
from mcrel.store.stored import list_parts
from tests.jobs.runs import assert_same_result, carry_on, kill, wait_for_commit, write_card


def failing(number):
    def call(*_):
        raise OSError(number, os.strerror(number))

    return call


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(faults, "_PAUSE_SECONDS", 0)


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, 524])
@pytest.mark.slow
def test_without_flock_a_run_works_and_a_second_writer_is_refused(shell, monkeypatch, number):
    monkeypatch.setattr(fcntl, "flock", failing(number))
    write_card(draws=50)
    with commits.exclusive(Path("card.h5")):
        shell.refuses("run card.toml", "in use")
    shell("run card.toml")
    assert not Path("card.h5.parts").exists()


@pytest.mark.parametrize("flock", [failing(errno.ENOSYS), lambda *_: None], ids=["none", "local to a node"])
@pytest.mark.slow
def test_another_node_is_refused_while_the_writer_lives_and_resumes_once_it_is_killed(
    shell, monkeypatch, flock
):
    write_card(draws=10**6, thin=100)
    process = shell.start("run card.toml")
    monkeypatch.setattr(fcntl, "flock", flock)
    monkeypatch.setattr(socket, "gethostname", lambda: "another")
    try:
        assert wait_for_commit(process)
        shell.refuses("merge card.h5", "in use")
    finally:
        kill(process)
    shell("merge card.h5")
    assert not Path("card.h5.parts").exists()


def test_a_writer_that_stood_still_commits_nothing_more(shell, monkeypatch):
    monkeypatch.setattr(fcntl, "flock", failing(errno.ENOSYS))
    monkeypatch.setattr(lock.Lock, "_beat", lambda self: None)
    monkeypatch.setattr(lock, "DEAD_AFTER_SECONDS", 0.1)
    with commits.exclusive(Path("a.h5")) as frozen, commits.exclusive(Path("a.h5")) as check:
        with pytest.raises(mcrel.InputError, match="took it over"):
            commits.write_part(Path("a.h5"), "", 1, {}, {}, {}, frozen)
        check()
        assert not list_parts(Path("a.h5"))


def test_a_second_writer_whose_clock_is_ahead_does_not_evict_the_first(shell, monkeypatch):
    monkeypatch.setattr(fcntl, "flock", failing(errno.ENOSYS))
    with commits.exclusive(Path("a.h5")) as check:
        os.utime("a.h5.parts/lease.1", (0, 0))
        with pytest.raises(mcrel.InputError, match="in use"), commits.exclusive(Path("a.h5")):
            pass
        check()


def test_a_stale_flock_beside_a_dead_lease_is_passed(shell, monkeypatch):
    monkeypatch.setattr(lock, "DEAD_AFTER_SECONDS", 0.1)
    write_card(draws=50)
    Path("card.h5.parts").mkdir()
    Path("card.h5.parts/lease.9").write_text("token\n\nprocess 1 on a node that crashed\n7\n")
    with Path("card.h5.parts/lock").open("a") as stale:
        fcntl.flock(stale, fcntl.LOCK_EX)
        shell("run card.toml")
    assert not Path("card.h5.parts").exists()


def test_a_suspended_writer_on_this_machine_is_named_and_left_alone(shell, monkeypatch):
    monkeypatch.setattr(lock.Lock, "_beat", lambda self: None)
    write_card()
    with commits.exclusive(Path("card.h5")):
        shell.refuses("run card.toml", "in use", f"number {os.getpid()}")


@pytest.mark.parametrize(("number", "status"), [(errno.EINVAL, 0), (errno.EBADF, 0), (errno.EIO, 2)])
def test_a_folder_that_cannot_be_synced(shell, monkeypatch, number, status):
    sync = os.fsync
    monkeypatch.setattr(
        os, "fsync", lambda file: (failing(number) if stat.S_ISDIR(os.fstat(file).st_mode) else sync)(file)
    )
    write_card(draws=50)
    Path("folder").mkdir()
    told = shell("run card.toml -o folder/a.h5", status).err
    assert not status or "folder: Input/output error" in told


def with_failing_reads(monkeypatch, number, fails):
    """`fails` is asked before each read of a result or a part."""

    class Failing(io.FileIO):
        def readinto(self, buffer):
            return failing(number)() if fails() else super().readinto(buffer)

    plain = Path.open

    def opening(path, mode="r", *more, **options):
        is_result = mode == "rb" and path.suffix in (".h5", ".part")
        return io.BufferedReader(Failing(path)) if is_result else plain(path, mode, *more, **options)

    monkeypatch.setattr(Path, "open", opening)


@pytest.mark.slow
def test_a_stale_handle_at_any_read_is_retried(shell, monkeypatch):
    write_card(draws=50, beta=0, chains=2)
    carry_on(monkeypatch, 1)
    assert list_parts(Path("card.h5"))
    reads, stale = itertools.count(), -1
    with_failing_reads(monkeypatch, errno.ESTALE, lambda: next(reads) == stale)
    expected = mcrel.load("card.h5")
    for stale in range(0, next(reads), 3):  # noqa: B007
        reads = itertools.count()
        xr.testing.assert_identical(mcrel.load("card.h5"), expected)
    reads, stale = itertools.count(), 30
    shell("run card.toml")
    shell("run card.toml -o straight.h5")
    assert_same_result("card.h5", "straight.h5")


@pytest.mark.parametrize("number", [errno.ESTALE, errno.EIO])
@pytest.mark.parametrize("good_reads", [0, 1, 5])
@pytest.mark.slow_past(1)
def test_a_lasting_fault_names_its_file_and_is_no_damage(shell, monkeypatch, number, good_reads):
    write_card(draws=50)
    shell("run card.toml")
    reads = itertools.count()
    with_failing_reads(monkeypatch, number, lambda: next(reads) >= good_reads)
    assert shell("show card.h5", 2).err == f"mcrel: error: card.h5: {os.strerror(number)}\n"


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="lists open files as Linux does")
@pytest.mark.slow
def test_no_file_is_replaced_or_deleted_while_it_is_open(shell, monkeypatch):
    """Windows forbids it."""

    def guarded(act):
        def call(*paths, **options):
            is_open = {os.path.realpath(link) for link in Path("/proc/self/fd").iterdir()}
            assert not is_open & set(map(os.path.realpath, paths))
            return act(*paths, **options)

        return call

    for name in ("replace", "unlink"):
        monkeypatch.setattr(os, name, guarded(getattr(os, name)))
    write_card(draws=50)
    carry_on(monkeypatch, 2)
    shell("merge card.h5")
    shell("run card.toml")
    write_card(draws=60)
    shell("run card.toml")
    for index in (1, 2):
        shell(f"run card.toml --shard {index}/2 -o {index}.h5")
    shell("merge 1.h5 2.h5 -o 1.h5 --overwrite")
    assert_same_result("card.h5", "1.h5")
