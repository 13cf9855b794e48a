import json
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mcrel
from benchmarks.baselines.msr import multiscale_relevance as plain_msr
from mcrel import InputError, ReliabilityWarning, analysis, readers
from tests.common import real_data, reference, within

TRAINS = {"3": np.array([0.05, 0.5, 0.52, 7.25]), "7": np.array([1.0, 1.5, 9.0])}
UNITS, TIMES = np.repeat([3, 7], [4, 3]), np.concatenate(list(TRAINS.values()))


@given(
    st.integers(0, 10**6), st.integers(2, 3000), st.sampled_from([0.5, 7.77, 300]), st.sampled_from([2, 9])
)
def test_msr_equals_the_dense_grid(seed, count, stop, decimals):
    """Times rounded to two places lie on the edges of bins."""
    times = (stop * np.random.default_rng(seed).random(count) ** 3).round(decimals)
    assert analysis.multiscale_relevance(times, stop=stop).msr.item() == within(plain_msr(times, stop), 1e-12)


def test_the_authors_values():
    known = reference("samples")["msr"]
    with pytest.warns(ReliabilityWarning, match="22 spikes outside"):
        found = analysis.multiscale_relevance(readers.read_spikes(real_data("mec_spikes.npz")).trains)
    for unit, value in known["neurons"].items():
        assert found.msr.sel(unit=unit).item() == within(value, 1e-12)


def test_ranking_and_null():
    random = np.random.default_rng(0)
    trains = {"lone": [1.0], "flat": random.uniform(0, 100, 3000), "bursty": 100 * random.random(3000) ** 1.5}
    with pytest.warns(ReliabilityWarning, match="fewer than two"):
        ranked = analysis.rank_units(trains, null_draws=50, rng=0)
    assert ranked.unit.values.tolist() == ["bursty", "flat", "lone"]
    bursty, flat, lone = (ranked.excess / ranked.null_sd).values
    assert bursty > 5 and abs(flat) < 4 and np.isnan(lone) and "2 spikes needed" in ranked.note[2].item()


def test_a_data_frame_is_a_recording():
    found = analysis.multiscale_relevance(pd.DataFrame({"time": TIMES, "cell": UNITS}).iloc[::-1])
    np.testing.assert_array_equal(found.msr, analysis.multiscale_relevance(TRAINS).msr)


def test_a_cell_that_fires_in_a_quarter_of_the_arena_has_two_bits():
    track = np.column_stack([np.arange(400.0), np.arange(400) % 2, np.arange(400) // 2 % 2])
    found = analysis.spatial_information([track[::4, 0] + 0.1, track[:, 0]], track, bins=2)
    assert found.spatial_information.values == within([2, 0], 1e-12)


def write_phy(path):
    path.mkdir()
    np.save(path / "spike_times.npy", np.rint(TIMES * 3e4).astype(np.uint64)[:, None])
    np.save(path / "spike_clusters.npy", UNITS)
    (path / "params.py").write_text("raise SystemExit\nsample_rate = 30000.\n")


def write_nwb(path):
    with h5py.File(path, "w") as file:
        file.update(
            {"units/id": [3, 7], "units/spike_times": TIMES, "units/spike_times_index": np.uint8([4, 7])}
        )


WRITERS = {
    "phy": write_phy,
    "a.nwb": write_nwb,
    "a.npy": lambda path: np.save(path, np.column_stack([UNITS, TIMES])),
    "each.npz": lambda path: np.savez(path, **TRAINS),
    "long.npz": lambda path: np.savez(path, times=TIMES, units=UNITS),
    "cut.npz": lambda path: np.savez(path, times=TIMES, offsets=[0, 4, 7], names=["3", "7"]),
    "bare.txt": lambda path: pd.DataFrame({"a": UNITS, "b": TIMES}).to_csv(path, header=False, index=False),
    "excel.csv": lambda path: pd.DataFrame({"Time": TIMES, "n": UNITS}).to_csv(
        path, sep=";", decimal=",", encoding="utf-16"
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_recording(tmp_path, name):
    WRITERS[name](tmp_path / name)
    np.testing.assert_equal(readers.read_spikes(tmp_path / name).trains, TRAINS)


def test_decimal_commas_are_read_or_named(shell):
    Path("one.txt").write_text("0,05\n0,5\n7,25\n")
    assert readers.read_spikes("one.txt").trains["one"].tolist() == [0.05, 0.5, 7.25]
    Path("one.txt").write_text("0,5\n7,25\n")
    shell.refuses("msr one.txt", "line 1", "decimal")


def test_command(shell):
    pd.DataFrame({"unit": [*UNITS, "$x^$"], "time": [*TIMES, 2]}).to_csv("s.csv", index=False)
    Path("where.csv").write_text("t,x\n" + "".join(f"{t},{t % 3 if t != 4 else ''}\n" for t in range(10)))
    found = json.loads(shell("msr s.csv --positions where.csv --json -o s.h5").out)
    assert (found["unit"][-1], found["msr"][-1], len(found["spatial_information"])) == ("$x^$", None, 3)
    assert found["note"][-1] == "1 of the 2 spikes needed" and "TOO FEW SPIKES" in shell("show s.h5").out
    assert found["warnings"] == [] and "fewer than two spikes" in found["findings"][-1]
    with pytest.warns(ReliabilityWarning, match="fewer than two spikes"):
        called = analysis.rank_units(
            readers.read_spikes("s.csv").trains, positions=readers.read_positions("where.csv")[0], rng=0
        )
    assert called.equals(mcrel.load("s.h5")["summary"].to_dataset())


def test_durations_as_times_and_pairs_as_names():
    expected = analysis.multiscale_relevance(TRAINS["3"]).msr.item()
    durations = (TRAINS["3"] * 1000).round().astype("m8[ms]")
    for times in (durations, pd.to_timedelta(durations), {(1, 2): TRAINS["3"]}):
        assert analysis.multiscale_relevance(times).msr.item() == expected
    with pytest.raises(InputError, match="datetime64"):
        analysis.multiscale_relevance(np.datetime64("2020-01-01") + durations)


def test_positions_with_the_time_last_are_refused():
    with pytest.raises(InputError, match="column 2"):
        analysis.spatial_information(TRAINS["7"], [[5, 1, 0], [3, 2, 4], [4, 1, 8]])
