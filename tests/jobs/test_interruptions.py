import random
import resource
import signal
import time
from pathlib import Path

import h5py
import numpy as np
import pytest

import mcrel
from mcrel.store.stored import list_parts
from tests.jobs.runs import (
    assert_same_result,
    draws_done,
    kill,
    wait_for_commit,
    wait_until,
    write_card,
)


@pytest.mark.parametrize("kills", [4, pytest.param(50, marks=pytest.mark.slow)])
@pytest.mark.slow
def test_sigkill_at_any_moment_changes_no_bit(shell, kills):
    """Each round extends the run, kills it while it samples, and kills it again while it compacts."""
    moments, killed, draws, done = random.Random(1), 0, 0, 0
    scratch = Path("card.h5.parts")
    while killed < kills:
        draws += 1000
        write_card(draws=draws, thin=150)
        for compacting in (False, True):
            process = shell.start("run card.toml")
            if wait_for_commit(process) and compacting:
                wait_until(lambda: any(scratch.glob(".card.h5.*")), process)
            time.sleep(moments.uniform(0, 0.1))
            kill(process)
            assert process.returncode in (0, -signal.SIGKILL)
            killed += process.returncode != 0
            before, done = done, draws_done()
            assert done >= before
    shell("run card.toml")
    shell("run card.toml -o straight.h5")
    assert_same_result("card.h5", "straight.h5")
    assert not scratch.exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.slow
def test_a_signal_commits_the_work_since_the_last_checkpoint(shell, number):
    write_card(draws=10**6, thin=100, checkpoint_seconds=1000)
    process = shell.start("run card.toml")
    while "left" not in process.stderr.readline():
        assert process.poll() is None
    process.send_signal(number)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 128 + number
    assert draws_done() > 0
    before = draws_done()
    shell("merge card.h5")
    with h5py.File("card.h5") as file:
        assert file["progress/draws_done"][:].sum() == before
    assert not Path("card.h5.parts").exists()


@pytest.mark.slow
def test_readers_see_a_running_job_and_do_not_disturb_it(shell):
    write_card(draws=10**6, thin=100)
    process = shell.start("run card.toml")
    try:
        assert wait_for_commit(process, count=6)
        with h5py.File("card.h5"):
            assert "unfinished" in shell("show card.h5").out
            shell("plot card.h5 -o live.png")
            tree = mcrel.load("card.h5")
            shell.refuses("run card.toml", "in use")
            shell.refuses("run card.toml --overwrite", "in use")
            shell.refuses("merge card.h5", "in use")
            assert wait_for_commit(process)
    finally:
        kill(process)
    valid = np.isfinite(tree["posterior"].resolution).sum("draw")
    np.testing.assert_array_equal(valid, tree["progress"].draws_done)
    assert tree["summary"].draws[0, 0] == valid[0, 0].min() > 0


@pytest.mark.parametrize("largest_file", [2_000, 150_000, 1_500_000])
@pytest.mark.slow
def test_a_full_disk_is_one_error_and_the_run_resumes(shell, largest_file):
    """The limits stop the first file, a part, and the compacted file."""
    write_card(draws=20_000, checkpoint_seconds=0.01)
    shell("run card.toml -o straight.h5")
    process = shell.start(
        "run card.toml", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file,) * 2)
    )
    errors = process.communicate()[1]
    assert process.returncode == 2, errors
    assert "mcrel: error: cannot write card.h5" in errors.splitlines()[-1]
    assert "Traceback" not in errors and "Exception" not in errors
    shell("run card.toml")
    assert_same_result("card.h5", "straight.h5")


def test_a_run_that_cannot_fit_is_told_at_the_start(shell):
    write_card(draws=10**10, chains=4000)
    shell.refuses("run card.toml", "not enough disk space")
    assert not Path("card.h5").exists() and not list_parts(Path("card.h5"))
