"""Every card in runs/ is valid as it stands, and runs at a reduced size."""

import gzip
import json
import tomllib
from pathlib import Path

import numpy as np
import pytest
import tomli_w

import mcrel
from mcrel import studies
from tests.common import ROOT

CARDS = sorted((ROOT / "runs").glob("*.toml"))
CEILINGS = {"num": 4, "draws": 100, "repeats": 2, "realisations": 2, "side": 4, "sweeps": 1000, "l": 10}
CEILINGS |= {
    "n": 40,
    "epochs": 2,
    "refine_epochs": 1,
    "layers": 8,
    "m": 3,
    "stop": 3.5,
    "replicas": 4,
    "n_spins": 3,
}


def reduced(value, key=""):
    if key == "class_sizes":
        return value
    if isinstance(value, dict):
        return {name: reduced(item, name) for name, item in value.items()}
    if key == "n" and isinstance(value, list):
        return [16, 36]  # a lattice needs squares
    if key in ("side", "epochs") and isinstance(value, list) and not isinstance(value[0], str):
        return [CEILINGS[key] // 2, CEILINGS[key]]
    if key in ("k", "m", "layers"):
        value = value[:3]
    is_capped = key in CEILINGS and np.asarray(value).dtype.kind != "U"  # the side of a tail is a word
    return np.minimum(value, CEILINGS[key]).tolist() if is_capped else value


def write_images():
    """Stand-ins under the names of the public data sets, which a card looks for beside itself first."""
    pixels = np.random.default_rng(0).integers(256, size=(20_000, 16), dtype=np.uint8)
    np.savetxt("mnist_5k.csv.gz", pixels[:200], fmt="%d", delimiter=",")
    idx = bytes([0, 0, 8, 3]) + np.array([len(pixels), 4, 4], ">u4").tobytes() + pixels.tobytes()
    for folder in map(Path, ("mnist", "fashion-mnist")):
        folder.mkdir()
        (folder / "train-images-idx3-ubyte.gz").write_bytes(gzip.compress(idx))


@pytest.mark.parametrize("card", CARDS, ids=lambda path: path.stem)
@pytest.mark.slow_past(1)
def test_a_shipped_card(shell, card):
    shell(f"example {card.stem}")
    path, table = Path(card.name), tomllib.loads(card.read_text(encoding="utf-8"))
    assert path.read_bytes() == card.read_bytes()
    if "images" in table:
        write_images()
    assert studies.job_from_file(path).card.kind == table["kind"]

    if "images" in table:
        table["images"]["count"] = 200
    path.write_text(tomli_w.dumps(reduced(table)), encoding="utf-8")
    shell(f"run {path} -o result.h5", figure=True)
    assert Path("result.png").stat().st_size > 10_000
    assert json.loads(shell("show result.h5 --json").out)["complete"] == 1
    for group in mcrel.load("result.h5").children.keys() - {"inputs"}:
        assert len(shell(f"export result.h5 --group {group}").out.splitlines()) > 1


def test_example_lists_every_card_and_replaces_nothing(shell):
    listed = [line.split(maxsplit=1) for line in shell("example").out.splitlines()]
    assert [name for name, _ in listed] == [*(card.stem for card in CARDS), "slurm"]
    assert all(title.endswith(".") for _, title in listed)
    Path("nml.toml").write_text("mine")
    shell.refuses("example nml", "nml.toml exists")
    assert Path("nml.toml").read_text() == "mine"
    shell("example nml.toml --overwrite")
    shell.refuses("example mnl", "'mnl'", "mode_collapse")
