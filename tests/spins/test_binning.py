"""What `energy_bin` promises: the precision of every state, and errors that cover the rounding."""

import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import entr, softmax

import mcrel
from mcrel import InputError, Spectrum, spins
from mcrel.spectrum.canonical import QUANTITIES
from mcrel.spins.terms import on_grid, read_model, terms_of
from tests.naive import spins as naive
from tests.spins.test_exact import symmetric

pytestmark = pytest.mark.filterwarnings("ignore:nearly every state")
SK = symmetric(np.random.default_rng(0).normal(size=(16, 16))) / 4


def unbinned(couplings, fields=0):
    energies = naive.energies(couplings, fields)
    return Spectrum(energies, np.zeros(len(energies)), generic=False)


@given(st.integers(0, 10**6), st.integers(1, 40), st.sampled_from([0.3, 0.01, 1e-4]))
def test_the_grid_moves_no_state_further_than_it_may(seed, kinds, shift):
    rng = np.random.default_rng(seed)
    strengths = rng.choice(rng.normal(size=kinds) * 10.0 ** rng.integers(-4, 2, kinds), 300)
    terms = terms_of(read_model([((i, i + 1), J) for i, J in enumerate(strengths)]))
    rounded = on_grid(terms, shift)
    assert np.abs(rounded.strengths * rounded.unit - strengths).sum() <= shift * (1 + 1e-6)


@pytest.mark.slow
def test_a_weak_field_on_a_long_ring_is_kept():
    n, field, beta = 1000, math.pi / 1000, 4
    ring = spins.from_couplings(spins.lattice((n,)), fields=field, energy_bin=1)
    # The lowest states are the uniform one, and those with one domain of each length in each place.
    domains = np.rint(-n * (1 + field) + 4 + 2 * field * np.arange(1, n))
    assert ring.energy[:3].tolist() == [-1003, -999, -998]
    counts = [1, n * np.sum(domains == -999), n * np.sum(domains == -998)]
    np.testing.assert_allclose(np.exp(ring.log_degeneracy[:3]), counts, rtol=0.011)  # one length in a hundred
    curve = ring.curve(beta)
    assert abs(curve.resolution.item() - 0.080) < min(0.15, 2 * curve.resolution_error.item())


@pytest.mark.parametrize("seed", range(6))
def test_equal_real_couplings_keep_the_ground_state(seed):
    rng = np.random.default_rng(seed)
    n, coupling, field = int(rng.integers(43, 200)), rng.uniform(0.2, 2), rng.uniform(0, 0.3)
    ring = spins.from_couplings(coupling * spins.lattice((n,)), fields=field, energy_bin=1)
    assert abs(ring.energy[0] + n * (coupling + field)) <= 0.502


def test_a_precision_out_of_reach_is_refused():
    chain = [((i, i + 1), J) for i, J in enumerate(np.random.default_rng(0).normal(size=999))]
    with pytest.raises(InputError, match="coarser energy_bin"):
        spins.from_terms(chain, energy_bin=1e-8)


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.slow_past(20)
def test_the_errors_cover_the_binning(seed):
    """Odd seeds have one size of coupling, so that their roundings do not cancel."""
    rng = np.random.default_rng(seed)
    n, energy_bin = int(rng.integers(4, 12)), rng.choice([0.02, 0.1, 0.5, 2])
    upper = rng.integers(-1, 2, (n, n)) * rng.uniform(0.9, 1.1) if seed % 2 else rng.normal(size=(n, n))
    couplings, field, beta = symmetric(upper), rng.normal() / 10, [-3, 0, 0.1, 0.5, 1, 2, 5, 100]
    binned = spins.from_couplings(couplings, fields=field, energy_bin=energy_bin)
    curve = binned.curve(beta)
    truth, energies = unbinned(couplings, field).curve(beta), naive.energies(couplings, field)
    bins = np.unique(np.rint(energies / energy_bin), return_inverse=True)[1]
    truth["relevance"] = "beta", [entr(np.bincount(bins, softmax(-b * energies))).sum() for b in beta]
    truth["noise"] = truth.resolution - truth.relevance
    for name in QUANTITIES:
        assert (abs(curve[name] - truth[name]) <= 4 * curve[f"{name}_error"] + 1e-9).all(), name
    beta = np.array([0.03, 0.1, 0.24]) / energy_bin
    curve, truth = (model.curve(beta, bin_width=0.5) for model in (binned, unbinned(couplings, field)))
    assert (abs(curve.relevance - truth.relevance) <= 4 * curve.relevance_error + 1e-9).all()


@pytest.mark.slow
def test_an_estimate_and_a_peak_cover_the_binning_and_a_fine_bin_costs_little():
    found, truth = spins.estimate(SK, energy_bin=0.5, sweeps=20_000, rng=0), unbinned(SK)
    curve, peak = found.curve(2), found.peak("specific_heat")
    assert abs(curve.resolution - truth.curve(2).resolution) < 2 * curve.resolution_error
    assert abs(peak.beta - truth.peak("specific_heat").beta) < 4 * peak.beta_error
    assert spins.from_couplings(SK, energy_bin=0.01).curve(2).resolution_error < 0.01


@pytest.mark.slow
def test_a_mean_over_realisations_keeps_the_error_that_they_share(shell):
    model = 'model="sk"\nn=8\ndisorder="gaussian"\n'
    models = f"[models.coarse]\n{model}energy_bin=2\n[models.fine]\n{model}energy_bin=0.01"
    Path("card.toml").write_text(f'kind="spins"\nbeta=[1, 4]\nrealisations=12\n{models}')
    shell("run card.toml")
    summary = mcrel.load("card.h5")["summary"].to_dataset()
    coarse, fine = summary.sel(model="coarse"), summary.sel(model="fine")
    assert (abs(coarse.resolution - fine.resolution) < 2 * coarse.resolution_error).all()
