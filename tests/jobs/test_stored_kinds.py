"""A small result of every kind, as each format version stored it. Tilted runs are in test_files.py."""

import shutil
from pathlib import Path

import pytest

import mcrel
from mcrel import studies
from mcrel.store.stored import StoredRun
from tests.common import ROOT

STORED = sorted((ROOT / "tests" / "fixtures").glob("format_*/kinds/*.h5"))


def test_every_kind_has_a_stored_result():
    assert {"tilted", *(path.stem for path in STORED)} == set(studies.KINDS)


@pytest.mark.parametrize("stored", STORED, ids=lambda path: f"{path.parts[-3]}-{path.stem}")
@pytest.mark.slow_past(1)
def test_it_opens(shell, stored):
    path = Path(shutil.copy(stored, "result.h5"))
    assert f"{stored.stem}, complete" in shell("show result.h5").out
    assert len(shell("export result.h5").out.splitlines()) > 1
    shell("plot result.h5")
    if stored.stem in studies.CARD_KINDS:
        with StoredRun(path) as run:
            job = studies.job_of(run)
            assert job.listed(run.work).is_finished
    if stored.stem in ("spins", "spectrum"):
        assert mcrel.load_spectrum(path).curve(0).resolution.item() == pytest.approx(
            2.7726, abs=1e-4
        )  # 4 spins
    if stored.stem == "machines":
        assert repr(mcrel.load_machine(path)) == "<DBN: 6 → 4 → 3>"
