"""The files of epochs and of positions that `msr` takes beside the spikes."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mcrel import ReliabilityWarning

EPOCHS = pd.DataFrame({"start": [0.5, 40.25, 70.5], "stop": [30.5, 60.5, 99.5]})
TIMES = np.arange(400) / 4
POSITIONS = pd.DataFrame({"time": TIMES, "x": np.sin(TIMES).round(3), "y": np.cos(TIMES / 3).round(3)})
TABLES = {"epochs": EPOCHS, "positions": POSITIONS}


def with_notes(table):
    table.assign(note="good").to_csv("side.csv", index=False)
    return "side.csv", "columns", ",".join(table)


def with_a_further_number(table):
    table.assign(reward=0.5).to_csv("side.csv", index=False)
    return "side.csv", "columns", ",".join(table)


def on_one_of_two_sheets(table):
    with pd.ExcelWriter("side.xlsx") as workbook:
        pd.DataFrame({"animal": ["rat"]}).to_excel(workbook, sheet_name="about", index=False)
        table.to_excel(workbook, sheet_name="data", index=False)
    return "side.xlsx", "sheet", "data"


def among_other_arrays(table):
    np.savez("side.npz", wanted=table.to_numpy(), other=np.ones((4, 2)))
    return "side.npz", "variable", "wanted"


def along_rows(table):
    np.save("side.npy", table.to_numpy().T)
    return "side.npy", "transpose", ""


@pytest.fixture
def msr(shell):
    rng = np.random.default_rng(0)
    spikes = pd.DataFrame({"unit": rng.choice(["a", "b"], 600), "time": rng.uniform(0, 99, 600)})
    spikes.to_csv("spikes.csv", index=False)
    return lambda flags, **expected: shell(f"msr spikes.csv --json --space-bins 3 {flags}", **expected)


@pytest.mark.filterwarnings("ignore:.*spikes outside the epochs")
@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize(
    "save", [with_notes, with_a_further_number, on_one_of_two_sheets, among_other_arrays, along_rows]
)
@pytest.mark.slow_past(4)
def test_a_refusal_names_the_flag_that_reads_the_file(msr, name, save):
    TABLES[name].to_csv("clean.csv", index=False)
    path, option, value = save(TABLES[name])
    assert f"--{name}-{option}" in msr(f"--{name} {path}", status=2).err
    clean, found = (
        json.loads(msr(f"--{name} {flags}").out)
        for flags in ("clean.csv", f"{path} --{name}-{option} {value}")
    )
    assert found | {"read": ""} == clean | {"read": ""}


def test_a_column_of_frames_is_not_silently_a_coordinate(msr):
    POSITIONS[["time", "x"]].reset_index(names="frame").to_csv("track.csv", index=False)
    with pytest.warns(ReliabilityWarning, match="'frame' numbers the rows.*--positions-columns"):
        msr("--positions track.csv")
    assert json.loads(msr("--positions track.csv --positions-columns time,x").out)["warnings"] == []


@pytest.mark.parametrize("flags", ["", "--start 10.1 --stop 50.2", "--epochs trials.csv"])
def test_spikes_at_the_edge_of_an_epoch_are_tracked(shell, flags):
    POSITIONS.to_csv("track.csv", index=False)
    Path("trials.csv").write_text("10.1,30.2\n40.1,50.2\n")
    np.savetxt("spikes.txt", [10.11, 20, 30.19, 40.11, 45, 50.19])
    found = json.loads(shell(f"msr spikes.txt --json --positions track.csv {flags}").out)
    assert not any("untracked" in warning for warning in found["warnings"])


@pytest.mark.filterwarnings("ignore:.*spikes outside the epochs")
def test_a_switch_of_a_side_file_leaves_the_spikes_alone(msr):
    Path("trials.csv").write_text("0,1\n0.5,30.5\n40,99.5\n")
    assert "trials.csv: " in (err := msr("--epochs trials.csv --epochs-header").err)
    assert "header on line 1 ('0, 1')" in err


def test_options_without_their_file_are_refused(msr):
    assert "--epochs, which was not given" in msr("--epochs-columns 1,2", status=2).err
