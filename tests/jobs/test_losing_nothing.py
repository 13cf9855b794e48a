"""What is there already stays, unless the user says otherwise, and whatever fails is said to have failed."""

import ast
import errno
import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

import mcrel
from mcrel.core import faults
from mcrel.figures.files import may_draw, save_figure
from mcrel.store.stored import list_parts
from tests.common import ROOT
from tests.jobs.runs import assert_same_result, carry_on, write_card

HIDING_ERRORS = {"exists", "lexists", "is_file", "is_dir", "is_symlink", "isfile", "isdir", "glob", "rglob"}
STORED = ROOT / "tests" / "fixtures" / "format_2" / "kinds"


def fail_at(monkeypatch, call, name, number, times=np.inf):
    plain, failures = getattr(os, call), []

    def failing(path=".", *more, **options):
        if str(path).endswith(name) and len(failures) < times:
            failures.append(path)
            raise OSError(number, os.strerror(number), str(path))
        return plain(path, *more, **options)

    monkeypatch.setattr(faults, "_PAUSE_SECONDS", 0)
    monkeypatch.setattr(os, call, failing)


def mode_of(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


@pytest.mark.slow
def test_the_source_never_asks_in_a_way_that_takes_an_error_for_an_absence():
    for path in (ROOT / "mcrel").rglob("*.py"):
        used = {
            node.attr for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Attribute)
        }
        assert not used & HIDING_ERRORS, path


def test_the_source_changes_no_state_of_another_library():
    for path in (ROOT / "mcrel").rglob("*.py"):
        for trick in ("sys.modules[", "sys.modules.", "gc.set_threshold", "config.CACHE_DIR"):
            assert trick not in path.read_text(), path


@pytest.mark.parametrize("number", [errno.ESTALE, errno.EIO, errno.EACCES])
@pytest.mark.parametrize("times", [1, 5, np.inf])
@pytest.mark.slow_past(1)
def test_a_failed_stat_does_not_give_another_card_the_result(shell, monkeypatch, number, times):
    write_card(draws=50)
    shell("run card.toml")
    before = Path("card.h5").read_bytes()
    write_card(draws=50, n=70)
    fail_at(monkeypatch, "stat", "card.h5", number, times)
    shell.refuses("run card.toml", "card.h5")
    assert Path("card.h5").read_bytes() == before


def test_parts_that_cannot_be_listed_are_not_taken_for_no_progress(shell, monkeypatch):
    write_card()
    carry_on(monkeypatch, 2)
    for call in ("listdir", "scandir"):
        fail_at(monkeypatch, call, ".parts", errno.EACCES)
    for command in ("show card.h5", "run card.toml", "merge card.h5"):
        shell.refuses(command, "card.h5.parts: Permission denied")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize("command", ["export", "show"])
@pytest.mark.parametrize("redirection", ["> /dev/full", ">&-", "> /dev/full 2>&1"])
@pytest.mark.slow
def test_output_that_cannot_be_written_is_an_error(command, redirection, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    line = f'"$0" -m mcrel {command} "$1" {redirection}'
    ended = subprocess.run(
        ["sh", "-c", line, sys.executable, STORED / "tail.h5"], capture_output=True, text=True
    )
    assert ended.returncode == 2
    assert "2>&1" in redirection or (
        ended.stderr.startswith("mcrel: error: ") and ended.stderr.count("\n") == 1
    )


@pytest.mark.slow
def test_the_parts_of_a_result_that_was_moved_away_are_kept(shell, monkeypatch):
    write_card()
    shell("run card.toml -o straight.h5")
    carry_on(monkeypatch, 2)
    parts = list_parts(Path("card.h5"))
    shutil.move("card.h5", "moved.h5")
    for command in ("run card.toml", "merge straight.h5 -o card.h5"):
        shell.refuses(command, "card.h5.parts holds work", "--overwrite")
    assert parts and list_parts(Path("card.h5")) == parts
    shell("run card.toml --overwrite")
    assert_same_result("card.h5", "straight.h5")


@pytest.mark.parametrize("damage", [lambda data: data[: len(data) // 2], lambda data: b""])
@pytest.mark.slow
def test_a_damaged_part_says_how_to_resume(shell, monkeypatch, damage):
    write_card()
    shell("run card.toml -o straight.h5")
    carry_on(monkeypatch, 2)
    last = list_parts(Path("card.h5"))[-1]
    last.write_bytes(damage(last.read_bytes()))
    shell.refuses("run card.toml", last.name, "Delete it", "resumes")
    last.unlink()
    shell("run card.toml")
    assert_same_result("card.h5", "straight.h5")


@pytest.mark.slow
def test_a_read_only_result_is_read_and_never_changed(shell):
    write_card(draws=50)
    shell("run card.toml")
    Path("card.h5").chmod(0o400)
    before = Path("card.h5").read_bytes()
    assert "already finished" in shell("run card.toml").out
    shell("merge card.h5 -o copy.h5")
    write_card(draws=60)
    for command in ("run card.toml", "run card.toml --overwrite", "merge copy.h5 -o card.h5 --overwrite"):
        shell.refuses(command, "read-only", "chmod")
    assert (Path("card.h5").read_bytes(), mode_of("card.h5")) == (before, 0o400)


@pytest.mark.slow
def test_a_private_result_stays_private_and_so_are_its_parts(shell, monkeypatch):
    write_card(draws=50)
    shell("run card.toml")
    Path("card.h5").chmod(0o600)
    write_card(draws=5000)
    carry_on(monkeypatch, 1)
    assert mode_of("card.h5.parts") == 0o700
    shell("run card.toml")
    assert mode_of("card.h5") == 0o600


@pytest.mark.parametrize(
    "command", ["run card.toml -o pipe.h5", "export tail.h5 -o pipe.h5", "plot tail.h5 -o pipe.png"]
)
def test_a_pipe_is_not_replaced(shell, command):
    write_card()
    shutil.copy(STORED / "tail.h5", ".")
    os.mkfifo(pipe := command.split()[-1])
    shell.refuses(f"{command} --overwrite", "is a pipe")
    assert Path(pipe).is_fifo()


@pytest.mark.parametrize("ending", ["png", "pdf", "svg"])
def test_any_edit_breaks_the_seal_of_a_figure(tmp_path, ending):
    save_figure(Figure((1, 1)), path := tmp_path / f"figure.{ending}")
    assert may_draw(path)
    if ending == "png":
        with Image.open(path) as image:
            image.verify()
    path.write_bytes(path.read_bytes() + b"\n")
    assert not may_draw(path)


@pytest.mark.slow
def test_an_edited_figure_is_left_while_its_run_goes_on(shell):
    write_card(draws=50)
    shell("run card.toml", figure=True)
    shell("plot card.h5")
    Path("card.png").write_bytes(edited := Path("card.png").read_bytes() + b"edit")
    write_card(draws=60)
    assert "card.png is read-only, or not as" in shell("run card.toml", figure=True).err
    shell.refuses("plot card.h5", "--overwrite")
    assert Path("card.png").read_bytes() == edited
    shell("plot card.h5 --overwrite")
    assert may_draw(Path("card.png"))


def test_merge_names_the_shard_that_is_not_yet_extended(shell):
    write_card(draws=50)
    shell("run card.toml --shard 1/2 -o 1.h5")
    write_card(draws=60)
    shell("run card.toml --shard 2/2 -o 2.h5")
    for files in ("1.h5 2.h5", "2.h5 1.h5"):
        shell.refuses(f"merge {files} -o all.h5", "1.h5 is not yet extended")


LATIN = os.fsdecode("été".encode("latin-1"))


@pytest.mark.parametrize(
    "command", ["measure", "compare NAME.csv", "select --size 1", "cluster --method single", "fit", "msr"]
)
@pytest.mark.slow
def test_an_analysis_takes_a_file_name_that_is_not_utf_8(shell, command):
    values = np.random.default_rng(0).integers(0, 2, (60, 3))
    np.savetxt(f"{LATIN}.csv", np.arange(99) ** 1.5 / 99 if command == "msr" else values, "%g", ",")
    process = shell.start(f"{command} NAME.csv -o NAME.h5 --json".replace("NAME", LATIN))
    told = process.communicate()[1]
    assert process.returncode == 0, told
    assert r"\xe9t\xe9.csv" in mcrel.load(f"{LATIN}.h5")["inputs"].attrs["read"]


@pytest.mark.slow
def test_a_run_takes_a_folder_and_a_name_that_are_not_utf_8(shell):
    Path(LATIN).mkdir()
    Path(LATIN, "words.txt").write_text("a\na\nb\nc\n")
    card = Path(LATIN, f"{LATIN}.toml")
    card.write_text('kind = "tilted"\nbeta = 0\n[ensembles.a]\nsource = "labels"\npath = "words.txt"')
    assert mcrel.run(card).attrs["complete"]
    shutil.copy(card.with_suffix(".h5"), "other.h5")
    save_figure(mcrel.plot(card.with_suffix(".h5"), "other.h5"), Path(f"{LATIN}.svg"))
    assert r"\xe9t\xe9" in Path(f"{LATIN}.svg").read_text()
