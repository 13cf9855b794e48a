import math
from pathlib import Path

import numpy as np
import pytest
from scipy.special import entr, softmax

import mcrel
from mcrel import InputError, ReliabilityWarning, Spectrum, machines, spins
from tests.common import reference, within
from tests.naive import spins as naive

NAMES = ["log_z", "resolution", "relevance", "specific_heat"]


@pytest.mark.parametrize("beta", [-2, 0, 0.3, 9])
@pytest.mark.parametrize("bin_width", [None, 0.7])
def test_curve_equals_a_sum_over_states(beta, bin_width):
    energy = np.random.default_rng(0).integers(-9, 9, 200) / 2
    row = Spectrum(energy, np.zeros(200)).curve(beta, bin_width=bin_width).isel(beta=0)
    assert [float(row[name]) for name in NAMES] == within(naive.curve(energy, beta, bin_width), 1e-12)
    assert float(row.noise) == within(float(row.resolution - row.relevance), 1e-12)


def test_the_ground_state_is_reached_without_rounding():
    spectrum = spins.ferromagnet(1000)
    curve = spectrum.curve([10, 1e12, 1e300])
    assert curve.resolution.values == within([math.log(2)] * 3, 1e-12)
    assert not curve.relevance.any() and not curve.specific_heat.any()
    assert spectrum.probability([0, 1e-3, 10]).probability.sum("energy").values == within([1] * 3, 1e-12)


def test_generic_energies_need_a_bin_width():
    spectrum = Spectrum(np.random.default_rng(0).normal(size=50), np.zeros(50))
    with pytest.warns(ReliabilityWarning, match="bin_width"):
        assert np.isnan(spectrum.curve(1).relevance)
    assert 0 < spectrum.curve(1, bin_width=0.5).relevance < math.log(50)
    with pytest.raises(InputError, match="bin_width"):
        spectrum.peak()
    assert not Spectrum([0.1, 0.2, 0.7], [0, 0, 0]).generic


@pytest.mark.parametrize("row", reference("spectra")["optimal_machine"])
def test_optimal_machine(row):
    machine = machines.optimal(2 ** np.arange(20), row["mu"])
    found = machine.curve(1)
    for name in ("resolution", "noise", "relevance"):
        assert found[name].item() == within(row[name], 1e-9)
    assert found.log_z.item() == within(0, 1e-12)
    assert machine.peak("specific_heat").beta.item() == within(row["beta_of_largest_specific_heat"], 1e-5)
    assert machine.peak("energy_var").beta.item() == within(row["beta_of_largest_variance"], 1e-5)


def test_a_spectrum_survives_hdf5(shell):
    real = naive.star(6, 3) * np.sqrt(np.add.outer(np.arange(6), np.arange(6)))
    kinds = (
        spins.star(9, 3),
        spins.from_couplings(real, energy_bin=0.5),
        spins.estimate(naive.star(6, 3), sweeps=10**5, rng=0),
    )
    for spectrum in (*kinds, Spectrum([0, 1], [0, 0], generic=True)):
        mcrel.save_spectrum(spectrum, "s.h5", overwrite=True)
        assert mcrel.load_spectrum("s.h5").to_dataset().identical(spectrum.to_dataset())
    assert "2 exact levels" in shell("show s.h5").out
    shell("plot s.h5")
    with pytest.raises(InputError, match="exists"):
        mcrel.save_spectrum(spectrum, "s.h5")


@pytest.mark.parametrize("levels", [([], []), ([0, 1], [0]), ([math.nan], [0]), ([0], [math.inf])])
def test_bad_levels(levels):
    with pytest.raises(InputError):
        Spectrum(*levels)


def test_energies_that_differ_by_rounding_are_one_level():
    states, couplings = 1 - 2 * (np.arange(1024)[:, None] >> np.arange(10) & 1), np.ones((10, 10)) / 10
    energy = -((states @ np.triu(couplings, 1)) * states).sum(axis=1)
    assert len(np.unique(energy)) > 6
    found, exact = Spectrum(energy, np.zeros(1024)), spins.from_couplings(couplings)
    assert found.log_degeneracy == within(exact.log_degeneracy, 1e-12)
    for distinct in ([0, 0.5, 1e20], [1e15, 1e15 + 1], 1 + 1e-14 * np.arange(99) ** 2):
        assert len(Spectrum(distinct, np.ones(len(distinct))).energy) == len(distinct)


def test_a_shared_degeneracy_does_not_hide_generic_energies():
    assert Spectrum(np.random.default_rng(0).normal(size=200).repeat(4), np.zeros(800)).generic


def test_the_highest_of_several_peaks_is_found():
    peak = Spectrum([0, 2, 8, 25, 94], [0, 12, 32, 40, 192]).peak()
    assert (peak.beta.item(), peak.relevance.item()) == (within(3.341, 1e-3), within(0.7086, 1e-4))


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.slow_past(9)
def test_no_beta_is_higher_than_the_peak(seed):
    rng = np.random.default_rng(seed)
    energy, logs = np.cumsum(np.exp(rng.uniform(0, 5, (2, rng.integers(2, 9)))), axis=1)
    beta = np.geomspace(1e-4, 1e3, 200_000)[:, None]
    distribution = softmax(logs - beta * energy, axis=1)
    variance = (distribution * (energy - (distribution @ energy)[:, None]) ** 2).sum(axis=1)
    scanned = {
        "relevance": entr(distribution).sum(axis=1),
        "energy_var": variance,
        "specific_heat": beta[:, 0] ** 2 * variance,
    }
    for quantity, values in scanned.items():
        assert Spectrum(energy, logs).peak(quantity)[quantity] >= values.max() * (1 - 1e-9)


@pytest.mark.slow
def test_binning_twice_is_marked_where_it_distorts(shell):
    upper = np.triu(np.random.default_rng(0).normal(size=(16, 16)), 1) / 4
    coarse, fine = (spins.from_couplings(upper + upper.T, energy_bin=step) for step in (0.1, 0.002))
    beta = np.linspace(0.1, 2, 20)
    with pytest.warns(ReliabilityWarning, match="too coarse"):
        curve = coarse.curve(beta, bin_width=0.1)
    truth = fine.curve(beta, bin_width=0.1)
    assert not truth.too_coarse.any() and curve.too_coarse.sel(beta=slice(0.99, None)).all()
    miss = abs(curve.relevance - truth.relevance)
    assert miss[~curve.too_coarse].max() < 0.05 < 0.3 < miss.max()
    with pytest.warns(ReliabilityWarning, match="too coarse"):
        assert coarse.peak(bin_width=0.1).too_coarse

    np.savetxt("sk.txt", upper + upper.T)
    models = (
        '[models.sk]\nmodel="matrix"\npath="sk.txt"\nenergy_bin=0.1\n[models.f]\nmodel="ferromagnet"\nn=8'
    )
    Path("card.toml").write_text(f'kind="spins"\nbin_width=0.1\n{models}')
    assert "sk: TOO COARSE" in shell("run card.toml").out
    assert mcrel.load("card.h5")["summary"].too_coarse.any("node").values.tolist() == [True, False]
    shell("plot card.h5 -o figure.svg")
    assert "too coarse" in Path("figure.svg").read_text()
