import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.common import ROOT
from tests.jobs import local_slurm
from tests.jobs.runs import draws_done, write_card

SCRIPT = ROOT / "runs/slurm.sh"


def array_of(task, first, last, count):
    names = ("JOB_ID", "TASK_ID", "TASK_MIN", "TASK_MAX", "TASK_COUNT")
    return {
        f"SLURM_ARRAY_{name}": str(n) for name, n in zip(names, (17, task, first, last, count), strict=True)
    }


@pytest.fixture
def script(tmp_path):
    """With stand-ins that print how they were called."""

    def run(environment, *arguments, status=0, end="1234"):
        for name, body in {
            "mcrel": f'echo mcrel "$@" until $SLURM_JOB_END_TIME; exit {status}',
            "scontrol": 'echo scontrol "$@"',
            "squeue": f"echo {end}",
        }.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
            (tmp_path / name).chmod(0o755)
        environment |= {"PATH": f"{tmp_path}:{os.environ['PATH']}", "SLURM_JOB_ID": "17"}
        return subprocess.run(["bash", SCRIPT, *arguments], env=environment, capture_output=True, text=True)

    return run


@pytest.mark.parametrize("status", [0, 2, 75])
def test_the_script_requeues_its_own_task_and_only_after_progress(script, status):
    ended = script(array_of(7, 0, 7, 8), "a.toml", status=status)
    assert ended.returncode == status
    assert ended.stdout == "mcrel run a.toml --shard 8/8 until 1234\n" + "scontrol requeue 17_7\n" * (
        status == 75
    )


def test_the_script_keeps_slurms_own_end_time_if_squeue_has_none(script):
    assert script({"SLURM_JOB_END_TIME": "99"}, "a.toml", end="NONE").stdout == "mcrel run a.toml until 99\n"


def test_a_requeued_job_does_not_start_again(script):
    assert "--overwrite" in script({}, "a.toml", "--overwrite").stdout
    assert "--overwrite" not in script({"SLURM_RESTART_COUNT": "1"}, "a.toml", "--overwrite").stdout


@pytest.mark.parametrize("array", [(3, 3, 3, 1), (1, 1, 3, 2), (2, 2, 4, 3), (0, 0, 6, 4)])
def test_the_script_refuses_part_of_an_array(script, array):
    ended = script(array_of(*array))
    assert ended.returncode == 2 and "whole array" in ended.stderr and not ended.stdout


@pytest.fixture
def slurm(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("slurm")
    if os.geteuid() or not local_slurm.unpack(folder):
        pytest.skip("needs root, and Debian's packages of Slurm")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    with local_slurm.running(folder) as command:
        yield command


def eventually(condition):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline, [path.read_text() for path in Path().glob("slurm-*.out")]
        time.sleep(0.5)


@pytest.mark.slurm
def test_on_a_real_slurm_no_work_is_lost(shell, slurm):
    def states(job):
        return slurm("squeue", "--noheader", "--array", "--states=all", "--jobs", job, "--format=%T")

    def log(job):
        return Path(f"slurm-{job}.out").read_text()

    write_card("warm.toml")
    shell("run warm.toml")
    write_card(beta=[-0.4, -0.2, 0, 0.1, 0.2, 0.3], draws=10**5, thin=10**4, checkpoint_seconds=10**4)
    array = slurm(
        "sbatch", "--parsable", "--hold", "--array=1-2", "--time=1", SCRIPT, "card.toml", "--workers=1"
    )
    slurm("scontrol", "update", f"JobId={array}_1", "TimeLimit=30")
    slurm("scontrol", "release", array)
    futile = slurm("sbatch", "--parsable", SCRIPT, "card.toml", "--walltime=0.5s")

    eventually(lambda: states(futile) == "FAILED")
    assert "needs a wall time" in log(futile)

    # The last task runs out of time. It alone goes back in the queue, with its work.
    eventually(lambda: "Restarts=1" in slurm("scontrol", "show", "job", f"{array}_2"))
    assert "out of wall time (SLURM_JOB_END_TIME" in log(f"{array}_2")
    first = draws_done("card.shard-2-of-2.h5")
    assert first > 0
    assert states(f"{array}_1") == "RUNNING" and "Restarts=0" in slurm(
        "scontrol", "show", "job", f"{array}_1"
    )

    # The other is stopped by Slurm's own SIGTERM, as at a time limit, long before its first checkpoint is due.
    assert draws_done("card.shard-1-of-2.h5") == 0
    slurm("scancel", f"{array}_1")
    eventually(lambda: states(f"{array}_1") == "CANCELLED")
    assert draws_done("card.shard-1-of-2.h5") > 0

    eventually(lambda: states(f"{array}_2") == "PENDING")
    slurm("scontrol", "update", f"JobId={array}_2", "StartTime=now")
    eventually(lambda: draws_done("card.shard-2-of-2.h5") > first)
