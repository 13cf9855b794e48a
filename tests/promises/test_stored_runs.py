"""Runs that a release finished or left half done, as tests/fixtures/write_runs.py made them, open and carry on."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import mcrel
from mcrel import studies
from mcrel.cards.job import Job
from mcrel.store.hdf5 import FORMAT_VERSION
from mcrel.store.stored import StoredRun
from tests.common import ROOT

FIXTURES = ROOT / "tests" / "fixtures"
INTERRUPTED = sorted(
    path for path in FIXTURES.glob("format_*/runs/*interrupted.h5") if "shards" not in path.name
)
FINISHED = sorted(FIXTURES.glob("format_*/runs/*.finished.h5"))


def label(path):
    return f"{path.parts[-3]}-{path.stem}"


def copy(stored, name="run.h5"):
    """With its parts. Gives its card."""
    shutil.copy(stored, name)
    if Path(f"{stored}.parts").exists():
        shutil.copytree(f"{stored}.parts", f"{name}.parts")
    return FIXTURES / "cards" / f"{stored.name.split('.')[0]}.toml"


def test_every_format_has_stored_runs():
    assert {path.parts[-3] for path in FINISHED} == {
        f"format_{number + 1}" for number in range(FORMAT_VERSION)
    }


@pytest.mark.parametrize("stored", FINISHED, ids=label)
@pytest.mark.slow_past(3)
def test_a_finished_run_is_left_as_it_is(shell, stored):
    card = copy(stored)
    assert "already finished" in shell(f"run {card} -o run.h5").out
    assert Path("run.h5").read_bytes() == stored.read_bytes()


@pytest.mark.parametrize("stored", INTERRUPTED, ids=label)
@pytest.mark.slow_past(1)
def test_an_interrupted_run_reaches_the_states_of_the_finished_one(shell, stored):
    card = copy(stored)
    before = mcrel.load("run.h5")
    assert 0 < before.attrs["fraction_done"] < 1
    assert "unfinished" in shell("show run.h5").out
    shell(f"run {card} -o run.h5")

    with (
        StoredRun(Path("run.h5")) as resumed,
        StoredRun(stored.with_name(f"{card.stem}.finished.h5")) as whole,
    ):
        finished = studies.job_of(whole).listed(whole.work)
        for key, old in finished.records.items():
            if key.startswith("sums/") and key not in resumed.work.records:
                continue  # a spectrum that was not begun takes today's method, and its measurement is compared
            if key.startswith("search/") or old.version != resumed.work.records[key].version:
                continue
            state = resumed.work.state(key)
            for name, array in finished.state(key).items():
                if array.dtype.kind in "iu":
                    np.testing.assert_array_equal(state[name], array, err_msg=key)
                elif name != "curve":  # the path of a search follows the last bits of the solver
                    np.testing.assert_allclose(state[name], array, rtol=1e-4, atol=1e-6, err_msg=key)

    after = mcrel.load("run.h5")
    assert after.attrs["complete"]
    if "posterior" in after.children:
        old = before["posterior"].resolution.values
        drawn = np.isfinite(old)
        assert drawn.any()
        new = after["posterior"].resolution.values[..., : old.shape[-1]]
        np.testing.assert_array_equal(new[drawn], old[drawn])
        assert not (abs(after["summary"].deviation) > 5).any()
    if "table" in after.children:
        xr.testing.assert_allclose(after["table"].to_dataset(), mcrel.partitions.table(16))


@pytest.mark.parametrize("stored", [path for path in INTERRUPTED if "format_1" not in path.parts], ids=label)
@pytest.mark.slow_past(3)
def test_reading_a_run_does_not_read_its_card(shell, stored, monkeypatch):
    copy(stored)
    monkeypatch.delattr(Job, "__init__")
    assert 0 < mcrel.load("run.h5").attrs["fraction_done"] < 1
    assert "unfinished" in shell("show run.h5").out


@pytest.mark.parametrize("folder", sorted(FIXTURES.glob("format_*/runs")), ids=lambda path: path.parts[-2])
@pytest.mark.slow
def test_shards_carry_on_with_the_points_that_they_were_dealt(shell, folder):
    card = copy(folder / "shards.1-finished.h5", "1.h5")
    copy(folder / "shards.2-interrupted.h5", "2.h5")
    assert (mcrel.load("2.h5")["progress"].draws_done > 0).any()
    for shard in (1, 2):
        shell(f"run {card} --shard {shard}/2 -o {shard}.h5")
    first, second = (mcrel.load(f"{shard}.h5")["progress"].draws_done for shard in (1, 2))
    assert (first + second == 100).all()
    assert "complete" in shell("merge 1.h5 2.h5 -o all.h5").out
