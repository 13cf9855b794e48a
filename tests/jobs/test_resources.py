"""The limits of a job or a container are found, and the work keeps within them."""

import os
import resource
import threading
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

from mcrel import partitions, studies, tilted
from mcrel.core.errors import InputError
from mcrel.engine import allowance, executors, resources, worker
from mcrel.engine.tasks import Plan, advance
from mcrel.engine.threads import parallel_map, worker_count
from mcrel.engine.work import Work
from mcrel.partitions import estimated_map
from mcrel.partitions.density_map import map_recipe
from mcrel.spins.models import ferromagnet_recipe, nested_recipe
from tests.cli.test_shipped_cards import CARDS, write_images
from tests.jobs.runs import assert_same_result, carry_on, write_card
from tests.jobs.test_dask import local

MIB = 2**20
MAP = 'kind = "partitions"\nmethod = "estimate"\nseed = 1\nn = {n}\nbins = {bins}\nreplicas = 6'
JOB = "slurm/job_7"


@pytest.fixture
def node(tmp_path, monkeypatch):
    """One of 64 cores. Calling it writes the cgroups of this process."""
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(resources, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(resources, "_CGROUP_ROOT", tmp_path)

    def write(own, files):
        for name, text in (files | {"own": own}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    return write


@pytest.fixture
def leave_room(monkeypatch):
    return lambda room: monkeypatch.setattr(
        allowance, "machine_memory", lambda: allowance.RESERVED_BYTES + room
    )


@pytest.fixture
def under_way(monkeypatch):
    """How many replicas had begun and not ended, at each step."""
    step, begun, counts = estimated_map._MapReplica.step, set(), []

    def counting(self, state, budget):
        begun.add(self.key)
        counts.append(len(begun))
        state, rows = step(self, state, budget)
        if "turn" not in state:
            begun.remove(self.key)
        return state, rows

    monkeypatch.setattr(estimated_map._MapReplica, "step", counting)
    return counts


@pytest.mark.parametrize(
    ("own", "files"),
    [
        (
            f"0::/{JOB}/step_0",
            {
                f"{JOB}/step_0/memory.max": "max",
                f"{JOB}/step_0/cpu.max": "max 100000",
                f"{JOB}/memory.max": 900 * MIB,
                f"{JOB}/cpu.max": "750000 100000",
                "slurm/memory.max": 2000 * MIB,
                "slurm/job_8/memory.max": MIB,
            },
        ),
        (
            f"5:pids:/\n4:memory:/{JOB}/step_0\n3:cpu,cpuacct:/{JOB}\n0::/",
            {
                f"memory/{JOB}/step_0/memory.limit_in_bytes": 2**63 - 4096,
                f"memory/{JOB}/memory.limit_in_bytes": 900 * MIB,
                f"cpu/{JOB}/cpu.cfs_quota_us": 400000,
                f"cpu/{JOB}/cpu.cfs_period_us": 50000,
                "cpu/cpu.cfs_quota_us": -1,
                "cpu/cpu.cfs_period_us": 100000,
            },
        ),
        ("0::/", {"memory.max": 900 * MIB, "cpu.max": "800000 100000"}),
        ("0::/docker/not:mounted", {"memory.max": 900 * MIB, "cpu.max": "800000 100000"}),
    ],
    ids=["nested", "version 1", "container", "container that is told the host's path"],
)
def test_the_limits_of_cgroups(node, own, files):
    node(own, files)
    assert (resources.machine_memory(), worker_count(None)) == (900 * MIB, 8)


@pytest.mark.parametrize(
    ("variables", "mebibytes", "cpus"),
    [
        ({}, None, 64),
        ({"CPUS_PER_TASK": "8", "CPUS_ON_NODE": "16", "MEM_PER_CPU": "100"}, 800, 8),
        ({"CPUS_ON_NODE": "16", "MEM_PER_NODE": "700"}, 700, 16),
        ({"CPUS_PER_TASK": "128", "MEM_PER_NODE": "0"}, None, 64),
        ({"CPUS_PER_TASK": "", "MEM_PER_CPU": "much"}, None, 64),
    ],
)
def test_the_limits_of_slurm(node, monkeypatch, variables, mebibytes, cpus):
    everything = resources.machine_memory()
    for name, value in variables.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert resources.machine_memory() == (mebibytes * MIB if mebibytes else everything)
    assert (worker_count(None), worker_count(100)) == (cpus, 100)


def test_the_limit_of_the_address_space(node, monkeypatch):
    monkeypatch.setattr(resource, "getrlimit", lambda _: (900 * MIB, -1))
    assert resources.machine_memory() == 900 * MIB


def test_what_cannot_fit_is_refused_before_any_file(shell, leave_room):
    leave_room(1.6e9)
    Path("card.toml").write_text(MAP.format(n=2000, bins=200))
    shell.refuses("run card.toml", "needs about 5.74 GB", "limit of 2 GB")
    assert [path.name for path in Path().iterdir()] == ["card.toml"]
    with pytest.raises(InputError, match=r"5\.74 GB.*limit of 2 GB"):
        partitions.estimate_density(2000, bins=200)


def test_a_call_counts_the_rows_that_it_gathers(leave_room):
    leave_room(1e9)
    with pytest.raises(InputError, match="GB of memory"):
        partitions.table(80)
    with pytest.raises(InputError, match="GB of memory"):
        tilted.sample(tilted.NML(10, 5), 0.0, draws=2 * 10**7)


@pytest.mark.parametrize(("replicas", "workers"), [(1, 1), (2.5, 2), (100, 8)])
def test_fewer_workers_are_used(leave_room, replicas, workers):
    tasks = estimated_map.estimate_recipe(2000, 200, 16, 1).tasks
    leave_room(replicas * tasks[0].memory)
    threads = executors.Threads(8)
    threads.check_memory(tasks)
    assert threads.slots() == workers


@pytest.mark.filterwarnings("ignore::mcrel.ReliabilityWarning")
@pytest.mark.slow
def test_few_replicas_are_under_way_and_the_bits_are_the_same(shell, leave_room, under_way):
    Path("card.toml").write_text(MAP.format(n=300, bins=20))
    shell("run card.toml -o ample.h5 --workers 4")
    ample = partitions.estimate_density(300, bins=20, replicas=6, rng=1, workers=4)
    assert max(under_way) > 2
    under_way.clear()
    leave_room(2 * estimated_map.estimate_recipe(300, 20, 6, 1).tasks[0].memory)
    shell("run card.toml --workers 4")
    xr.testing.assert_identical(
        partitions.estimate_density(300, bins=20, replicas=6, rng=1, workers=4), ample
    )
    assert max(under_way) == 2
    assert_same_result("card.h5", "ample.h5")


@pytest.mark.parametrize("kind", ["looks", "rounds"])
@pytest.mark.slow
def test_points_that_are_held_back_end_the_same_though_interrupted(shell, monkeypatch, leave_room, kind):
    if kind == "looks":
        write_card(beta=[-0.4, 0.1, 0.3], draws=10**5, target_error=0.01, checkpoint_seconds=1000)
    else:
        series = '[series.a]\nmodel = "sk"\ndisorder = "binary"\nn = [8, 12, 16]'
        Path("card.toml").write_text(f'kind = "spin_scaling"\nrealisations = 3\n{series}')
    shell("run card.toml -o ample.h5")
    leave_room(allowance.allowance(studies.job_from_file(Path("card.toml")).tasks, 1).least_need)
    assert carry_on(monkeypatch, 3) is None
    shell("run card.toml")
    assert_same_result("card.h5", "ample.h5")


@pytest.mark.slow
def test_a_dask_worker_refuses_what_cannot_fit(shell):
    Path("card.toml").write_text(MAP.format(n=2000, bins=200))
    with local(1, memory_limit=2 * 10**9) as (_, _, command):
        shell.refuses(command, "on a Dask worker, replica/2000/200/", "5.74 GB", "limit of 2 GB")


def test_a_dask_worker_runs_no_more_than_fit(monkeypatch):
    tasks = estimated_map.estimate_recipe(2000, 200, 6, 1).tasks
    monkeypatch.setattr(worker, "_recent", {task.key: task for task in tasks})
    pair = threading.Barrier(2)

    def running_beside(task):
        with worker._memory_for(task, allowance.RESERVED_BYTES + 2 * task.memory):
            count = len(worker._in_use)
            pair.wait()
            return count

    assert max(parallel_map(running_beside, tasks, 6)) == 2
    assert len(worker._recent) <= 1


@pytest.mark.parametrize("card", CARDS, ids=lambda path: path.stem)
@pytest.mark.slow_past(10)
def test_every_shipped_card_has_a_forecast_that_fits_a_laptop(shell, leave_room, card):
    shell(f"example {card.stem}")
    if "[images]" in card.read_text(encoding="utf-8"):
        write_images()
    tasks = studies.job_from_file(Path(card.name)).tasks
    for task in {type(task): task for task in tasks}.values():
        assert task.memory > task.kept_memory >= 0
        if isinstance(task, Plan):
            assert all(task.memory >= needed.memory for needed in task.round(task.decide(Work())))
    leave_room(4e9)
    allowance.checked_allowance(tasks, 1)


@pytest.mark.parametrize(
    "recipe",
    [
        lambda: estimated_map.estimate_recipe(200, 50, 4, 1),
        lambda: map_recipe(40, 1500),
        lambda: ferromagnet_recipe(2 * 10**6),
        lambda: nested_recipe(200),
    ],
    ids=["estimated map", "exact map", "ferromagnet", "nested"],
)
@pytest.mark.slow
def test_a_forecast_is_near_the_peak(recipe):
    task = recipe().tasks[0]
    advance(task, None, task.length, 1, np.inf)  # compiling takes memory too
    tracemalloc.start()
    try:
        advance(task, None, task.length, 1, np.inf)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak <= task.memory < 2.5 * peak
