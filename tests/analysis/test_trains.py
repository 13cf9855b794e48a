"""Trains as other libraries hold them, epochs, and the range of space."""

import json
from datetime import UTC, datetime

import numpy as np
import pytest

from mcrel import InputError, ReliabilityWarning, analysis

RNG = np.random.default_rng(0)
TRAINS = [np.sort(RNG.choice(60_000, size, replace=False)) / 1000 + 1 / 2000 for size in (300, 500, 400)]
EPOCHS = np.array([[0.0, 20], [35, 60]])
KEPT = [train[(train <= 20) | (train >= 35)] for train in TRAINS]
CLOCK = np.arange(0, 60.05, 0.05)
TRACK = np.column_stack([CLOCK, np.sin(CLOCK), np.cos(1.7 * CLOCK)])


def assert_same_msr(given, trains=TRAINS, **options):
    found = analysis.multiscale_relevance(given, stop=60).msr
    np.testing.assert_allclose(
        found, analysis.multiscale_relevance(trains, stop=60, **options).msr, rtol=1e-12
    )


def test_epochs_cut_out_the_time_between_them():
    joined = [np.where(train > 20, train - 15, train) for train in KEPT]
    with pytest.warns(ReliabilityWarning, match="outside the epochs"):
        found = analysis.multiscale_relevance(TRAINS, epochs=[[35, 50], [0, 20], [45, 60]])
    np.testing.assert_allclose(found.msr, analysis.multiscale_relevance(joined, stop=45).msr)
    with pytest.warns(ReliabilityWarning, match="silent together for 25%"):
        analysis.rank_units(KEPT)
    for epochs, cause in (([[5, 1]], "before it starts"), ([1, 2, 3], "rows of"), ({0: EPOCHS}, "unit 1")):
        with pytest.raises(InputError, match=cause):
            analysis.rank_units(KEPT, epochs=epochs)


@pytest.mark.slow
def test_pynapple():
    nap = pytest.importorskip("pynapple")
    assert_same_msr(nap.Ts(TRAINS[0]), TRAINS[0])
    assert_same_msr([nap.Ts(train) for train in TRAINS])
    group = nap.TsGroup(dict(enumerate(map(nap.Ts, TRAINS))))
    assert_same_msr(group)
    assert_same_msr(group.restrict(nap.IntervalSet(*EPOCHS.T)), KEPT, epochs=nap.IntervalSet(*EPOCHS.T))
    for positions, plain in (
        (nap.TsdFrame(CLOCK, TRACK[:, 1:]), TRACK),
        (nap.Tsd(CLOCK, TRACK[:, 1]), TRACK[:, :2]),
    ):
        found, expected = (
            analysis.spatial_information(group, positions),
            analysis.spatial_information(TRAINS, plain),
        )
        np.testing.assert_allclose(found.spatial_information, expected.spatial_information)
    for values in (group.to_tsd(), group.count(0.1)):
        with pytest.raises(InputError, match="to_tsgroup"):
            analysis.multiscale_relevance(values)


def test_neo():
    neo, segment = pytest.importorskip("neo"), pytest.importorskip("neo").Segment()
    segment.spiketrains.extend([neo.SpikeTrain(1000 * train, 60_000, "ms") for train in TRAINS])
    for given in (segment, segment.spiketrains, list(segment.spiketrains)):
        assert_same_msr(given)
    first = segment.spiketrains[0]
    assert analysis.multiscale_relevance(first, stop=first.t_stop).stop == 60
    assert_same_msr(first, TRAINS[0])


def test_spikeinterface():
    core = pytest.importorskip("spikeinterface.core")
    frames = {unit: np.rint(2000 * train).astype(int) for unit, train in enumerate(TRAINS)}
    assert_same_msr(core.NumpySorting.from_unit_dict(frames, 2000))
    with pytest.raises(InputError, match="several segments"):
        analysis.rank_units(core.NumpySorting.from_unit_dict([frames, frames], 2000))


def test_pynwb_and_its_observed_intervals(shell):
    pynwb = pytest.importorskip("pynwb")
    file, epochs = (
        pynwb.NWBFile("", "a", datetime(2020, 1, 1, tzinfo=UTC)),
        {0: EPOCHS, 1: EPOCHS, 2: [[0.0, 60.0]]},
    )
    trains = [*KEPT[:2], TRAINS[2]]
    for train, rows in zip(trains, epochs.values(), strict=True):
        file.add_unit(spike_times=train, obs_intervals=rows)
    for given in (file, file.units):
        assert_same_msr(given, trains, epochs=epochs)
    with pynwb.NWBHDF5IO("units.nwb", "w") as io:
        io.write(file)
    np.save("track.npy", TRACK)
    found = json.loads(shell("msr units.nwb --json --positions track.npy --null intervals").out)
    assert sorted(found["msr"]) == sorted(analysis.multiscale_relevance(trains, epochs=epochs).msr.values)


def test_a_binned_train_is_refused():
    counts = np.histogram(TRAINS[0], 1000)[0]
    for binned in (counts, counts > 0, [counts, counts]):
        with pytest.raises(InputError, match="counts in bins"):
            analysis.multiscale_relevance(binned)


def test_one_glitch_does_not_stretch_the_range():
    spikes, glitched = CLOCK[TRACK[:, 1] > 0.8], TRACK.copy()
    glitched[0, 1] = 50
    clean = analysis.spatial_information(spikes, TRACK)
    with pytest.warns(ReliabilityWarning, match="1 position"):
        found = analysis.spatial_information(spikes, glitched)
    assert found.spatial_information.item() == pytest.approx(clean.spatial_information.item(), rel=0.01)
    assert analysis.spatial_information(spikes, TRACK, extent=(-2, 2)).extent.tolist() == [-2, 2, -2, 2]


def test_angles_do_not_depend_on_where_they_are_cut():
    heading, spikes = 37.0123 * CLOCK + 0.01, CLOCK[37.0123 * CLOCK % 360 < 40]
    found = [
        analysis.spatial_information(spikes, np.column_stack([CLOCK, angles]), period=360).spatial_information
        for angles in (heading, heading % 360, (heading + 180) % 360 - 180)
    ]
    assert found[0] == found[1] == found[2] > 2
