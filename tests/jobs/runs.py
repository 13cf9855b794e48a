"""A card to interrupt, and ways to watch and compare its runs."""

import time
from pathlib import Path

import xarray as xr

import mcrel
from mcrel import studies
from mcrel.engine import executors
from mcrel.engine.scheduler import Scheduler
from mcrel.runner.run import Run
from mcrel.store.stored import list_parts

ENDLESS = {"draws": 1000, "thin": 10**4}


def write_card(name="card.toml", *, n=80, **changes):
    keys = {
        "seed": 3,
        "beta": [-0.4, 0.1],
        "draws": 300,
        "checkpoint_seconds": 0.05,
        "exact": "false",
    } | changes
    lines = [f"{key} = {value}" for key, value in keys.items()]
    Path(name).write_text(
        "\n".join(['kind = "tilted"', *lines, "[ensembles.a]", 'source = "zipf"', f"n = {n}"])
    )


def assert_same_result(first, second):
    first, second = mcrel.load(first), mcrel.load(second)
    assert first.attrs["complete"] == second.attrs["complete"] == 1
    assert set(first.children) == set(second.children)
    for name in first.children:
        xr.testing.assert_equal(first[name].to_dataset(), second[name].to_dataset())


class StoppedError(Exception):
    pass


def carry_on(monkeypatch, units):
    """Run until so many units have come back, and then stop as if killed just after a commit."""
    collect, collected = Scheduler._collect, []

    def counting(self, *given):
        if len(collected) == units:
            raise StoppedError
        collected.append(collect(self, *given))

    with monkeypatch.context() as patch:
        patch.setattr(Scheduler, "_collect", counting)
        try:
            return Run(
                studies.job_from_file(Path("card.toml")), Path("card.h5"), executors.Threads(1)
            ).carry_out()
        except StoppedError:
            return None


def wait_until(condition, process):
    deadline = time.monotonic() + 300
    while not condition():
        if process.poll() is not None:
            return False
        assert time.monotonic() < deadline
        time.sleep(0.002)
    return True


def wait_for_commit(process, path="card.h5", count=1):
    """False if the process ends first."""
    before = set(list_parts(Path(path)))
    return wait_until(lambda: len(set(list_parts(Path(path))) - before) >= count, process)


def kill(process):
    process.kill()
    process.communicate()


def draws_done(path="card.h5"):
    return int(mcrel.load(path, draws=False)["progress"].draws_done.sum())
