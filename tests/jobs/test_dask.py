import io
import os
import pickle
import signal
import socket
from contextlib import contextmanager
from pathlib import Path

import dask
import pytest
from distributed import Client, LocalCluster
from distributed.protocol.pickle import dumps

import mcrel
from mcrel.engine import cluster, worker
from mcrel.store import hdf5
from tests.jobs.runs import (
    ENDLESS,
    assert_same_result,
    draws_done,
    kill,
    wait_for_commit,
    wait_until,
    write_card,
)


@contextmanager
def local(n_workers, **options):
    options |= {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        # Dask would give up a worker that is absent 15 s after a death, and a run would wait for it for ever.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}),
        LocalCluster(n_workers=n_workers, **options) as made,
        Client(made) as client,
    ):
        yield made, client, f"run card.toml --scheduler {made.scheduler_address}"


def one_error(process):
    told = process.communicate()[1]
    assert process.returncode == 2 and "Traceback" not in told, told
    return told.splitlines()[-1]


@pytest.mark.slow
def test_dask_gives_the_bits_of_threads_though_a_worker_is_killed(shell):
    write_card(draws=1500, thin=500, checkpoint_seconds=0.2, exact="true")
    shell("run card.toml -o threads.h5")
    with local(2) as (_, client, command):
        victim = next(iter(client.run(os.getpid).values()))
        process = shell.start(command)
        assert wait_for_commit(process, count=2)
        os.kill(victim, signal.SIGKILL)
        errors = process.communicate()[1]
    assert process.returncode == 0, errors
    assert_same_result("card.h5", "threads.h5")
    assert "worker_versions" not in mcrel.load("card.h5").attrs


def test_an_absent_scheduler_is_one_error(shell, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    write_card()
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        shell.refuses(
            f"run card.toml --scheduler 127.0.0.1:{unanswered.getsockname()[1]}", "no Dask scheduler"
        )


@pytest.mark.slow
def test_short_tasks_travel_together_and_a_task_is_unpacked_once(shell, monkeypatch):
    Path("card.toml").write_text(
        'kind = "rem"\nn = 8\ngamma = 1\ndelta_over_critical = 1\nrealisations = 400'
    )
    shell("run card.toml -o threads.h5")
    serve, requests = worker.serve, []
    monkeypatch.setattr(worker, "serve", lambda *given: requests.append(given) or serve(*given))
    with local(1, processes=False, protocol="tcp://") as (_, _, command):
        shell(command)
    assert len(requests) < 100
    assert_same_result("card.h5", "threads.h5")
    name, task = list(worker._recent.items())[-1]
    assert worker._task_of(worker.Order(name, 1, b"not needed", None, 1, 1), 1) is task


def test_no_bytecode_is_sent(shell, monkeypatch):
    """It would crash a worker on another minor version of Python. Nor may unpickling need mcrel."""

    class OnlyStandard(pickle.Unpickler):
        def find_class(self, module, name):
            assert module in ("builtins", "functools")
            return super().find_class(module, name)

    submit, sent = Client.submit, []

    def noting(client, *call, **options):
        sent.append(dumps(call))
        return submit(client, *call, **options)

    monkeypatch.setattr(Client, "submit", noting)
    write_card()
    with local(1, processes=False, protocol="tcp://") as (_, _, command):
        shell(command)
    assert sent
    for call in sent:
        OnlyStandard(io.BytesIO(call)).load()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("sys.version_info = (3, 99, 0, 'final', 0)", "has Python 3.99, not this run's 3."),
        ("import mcrel; mcrel.__version__ = '0.0.1'", "has mcrel 0.0.1, not this run's"),
        ("sys.modules['mcrel'] = None", "cannot import mcrel"),
    ],
    ids=["python", "release", "absent"],
)
@pytest.mark.slow
def test_an_unfit_worker_is_refused_in_one_line(shell, change, cause):
    write_card()
    with local(1) as (made, client, command):
        client.run(exec, f"import sys; {change}", {})
        for known in made.scheduler.workers.values():  # of which Dask would print a table
            known.versions["packages"]["python"] = "3.99.0.final.0"
        process = shell.start(command)
        *before, last = process.communicate()[1].splitlines()
    assert process.returncode == 2 and last.startswith(f"mcrel: error: a Dask worker {cause}")
    assert all(" spent" in line for line in before), before  # of progress


@pytest.mark.slow
def test_an_unfit_worker_that_joins_later_is_refused_and_the_work_is_kept(shell):
    write_card(**ENDLESS)
    with local(1) as (made, _, command):
        process = shell.start(command)
        try:
            assert wait_for_commit(process) and wait_until(draws_done, process)
            made.new_spec["options"] = made.new_spec["options"] | {
                "preload": ["import sys\nsys.modules['mcrel'] = None"]
            }
            made.scale(2)
            assert "a Dask worker cannot import mcrel" in one_error(process)
        finally:
            process.kill()
    assert draws_done() > 0


def test_another_version_of_dask_is_one_warning(shell):
    write_card()
    with local(1, processes=False, protocol="tcp://") as (made, _, command):
        for known in made.scheduler.workers.values():
            known.versions["packages"]["distributed"] = "2020.1.0"
        with pytest.warns(mcrel.ReliabilityWarning, match="another version of Dask") as told:
            shell(command)
    assert not any("2020.1.0" in str(warning.message) for warning in told)


@pytest.mark.slow
def test_it_says_that_it_waits_for_workers(shell):
    write_card()
    with local(0) as (_, _, command):
        process = shell.start(command)
        try:
            assert any("has no workers; waiting" in line for line in process.stderr)
        finally:
            kill(process)


@pytest.mark.slow
def test_other_versions_are_told_and_recorded_and_a_lost_scheduler_is_one_error(shell):
    def pretend():
        hdf5.library_versions()["numpy"] = "1.0"

    write_card(**ENDLESS)
    with local(1) as (_, client, command):
        client.run(pretend)
        process = shell.start(command)
        assert wait_for_commit(process) and wait_until(draws_done, process)
    told = process.communicate()[1]
    assert process.returncode == 2 and "Traceback" not in told and "was lost" in told.splitlines()[-1], told
    assert told.count("other versions than this process (numpy 1.0)") == 1
    shell("merge card.h5")
    assert mcrel.load("card.h5").attrs["worker_versions"] == "numpy 1.0" and draws_done() > 0


@pytest.mark.slow
def test_a_step_that_kills_its_workers_is_one_error(shell):
    write_card()
    with local(1) as (_, client, command):

        def doom():
            worker.serve = lambda *_: os._exit(1)

        client.register_worker_callbacks(doom)
        assert "4 Dask workers died" in one_error(shell.start(command))


@pytest.mark.slow
def test_an_adaptive_cluster_grows(shell):
    write_card(draws=1000, thin=10**6, checkpoint_seconds=60)
    with local(0) as (made, client, command):
        made.adapt(minimum=0, maximum=3)
        process = shell.start(command)
        try:
            assert wait_until(lambda: len(client.nthreads()) == 3, process)
        finally:
            kill(process)
