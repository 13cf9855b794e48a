import random
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray as xr

import mcrel
from mcrel import cli
from mcrel.store.hdf5 import FORMAT_VERSION
from mcrel.tilted.mcmc.task import Chain
from tests.common import ROOT
from tests.jobs.runs import write_card

FORMAT_1 = ROOT / "tests" / "fixtures" / "format_1"


@pytest.fixture(scope="module")
def finished_once(tmp_path_factory):
    card = tmp_path_factory.mktemp("finished") / "card.toml"
    write_card(card)
    assert cli.exit_status(["run", str(card), "--no-figure"]) == 0
    return card.parent


@pytest.fixture
def finished(shell, finished_once):
    shutil.copytree(finished_once, ".", dirs_exist_ok=True)
    return Path("card.h5")


@pytest.mark.slow
def test_xarray_and_arviz_open_a_finished_file(finished):
    import arviz

    with xr.open_datatree(finished) as tree:
        assert tree["posterior"].resolution.dims == ("ensemble", "beta", "chain", "draw")
        reported = tree["summary"].resolution_ess.values
    assert arviz.ess(arviz.from_netcdf(finished)).resolution.values == pytest.approx(reported, rel=0.02)


@pytest.mark.skipif(not shutil.which("h5dump"), reason="h5dump is not installed")
def test_h5dump_opens_a_finished_file(finished):
    assert (
        'GROUP "posterior"'
        in subprocess.run(["h5dump", finished], check=True, capture_output=True, text=True).stdout
    )


@pytest.mark.parametrize("command", ["run card.toml", "show card.h5", "merge card.h5"])
@pytest.mark.parametrize("damage", ["truncated", "draws", "checkpoint"])
def test_damage_is_named_and_the_file_is_kept(shell, finished, command, damage):
    content = bytearray(finished.read_bytes())
    if damage == "truncated":
        del content[len(content) // 2 :]
    else:
        with h5py.File(finished) as file:
            variable = file["posterior/resolution" if damage == "draws" else "checkpoint/ledger"]
            content[variable.id.get_chunk_info(0).byte_offset + 20] ^= 1
    finished.write_bytes(content)
    shell.refuses(command, "card.h5 is damaged")
    assert finished.read_bytes() == content


def test_a_flipped_byte_never_changes_a_result_silently(finished):
    whole, truth, places = finished.read_bytes(), mcrel.load(finished), random.Random(1)
    for _ in range(25):
        content = bytearray(whole)
        content[places.randrange(len(whole))] ^= 0x10
        finished.write_bytes(content)
        try:
            assert mcrel.load(finished).equals(truth)
        except mcrel.InputError as error:
            assert "damaged" in str(error)


def test_foreign_and_newer_files_are_refused(shell, finished):
    with h5py.File(finished, "a") as file:
        file.attrs["format_version"] = FORMAT_VERSION + 1
    for command in ("show card.h5", "run card.toml"):
        shell.refuses(command, f"format version {FORMAT_VERSION + 1}", "newer")
    with h5py.File(finished, "w") as file:
        file["theirs"] = [1, 2]
    for command in ("show card.h5", "run card.toml"):
        shell.refuses(command, "not one of mcrel's")


@pytest.mark.parametrize("name", ["finished", "interrupted"])
@pytest.mark.parametrize("newer_kernel", [False, True])
@pytest.mark.slow
def test_chains_of_an_older_kernel_open_and_carry_on(shell, monkeypatch, name, newer_kernel):
    shutil.copytree(FORMAT_1, ".", dirs_exist_ok=True)
    monkeypatch.setattr(Chain, "version", Chain.version + newer_kernel)
    before = mcrel.load(f"{name}.h5")
    assert before.attrs["complete"] == (name == "finished")
    shell(f"show {name}.h5")
    shell(f"plot {name}.h5")
    Path("card.toml").write_text(before.attrs["card"].replace("draws = 100", "draws = 300"))
    shell(f"run card.toml -o {name}.h5")

    after, old = mcrel.load(f"{name}.h5"), before["posterior"].resolution.values
    kept = np.isfinite(old)
    assert kept.any() and after.attrs["complete"]
    np.testing.assert_array_equal(after["posterior"].resolution.values[..., :100][kept], old[kept])
    assert (abs(after["summary"].deviation) < 5).all()
    if newer_kernel:
        done = before["progress"].draws_done
        np.testing.assert_array_equal(after["progress"].joined_at.where(done > 0), done.where(done > 0))


def test_a_missing_part_is_damage(shell):
    shutil.copytree(FORMAT_1, ".", dirs_exist_ok=True)
    min(Path("interrupted.h5.parts").glob("*.part")).unlink()
    shell.refuses("show interrupted.h5", "damaged", "is missing")


@pytest.mark.slow
def test_what_a_result_cannot_hold_or_export_is_refused(shell):
    for changes, cause in (({"seed": 2**64}, "seed = "), ({"method": r'"a\u0000"'}, "null character")):
        write_card(**changes)
        shell.refuses("run card.toml", cause)
    Path("table.toml").write_text('kind = "partitions"\ntable_n = 9')
    shell("run table.toml")
    shell.refuses("export table.h5", "is empty", "table")
