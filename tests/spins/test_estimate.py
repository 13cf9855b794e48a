from pathlib import Path

import numpy as np
import pytest
from scipy.special import logsumexp

import mcrel
from mcrel import ReliabilityWarning, spins
from mcrel.spins.couplings import read_couplings
from mcrel.spins.degeneracies import fit_degeneracies
from mcrel.spins.flat_histogram import estimate_recipe
from mcrel.spins.terms import read_model
from tests.jobs.runs import assert_same_result
from tests.naive import spins as naive
from tests.spins.test_exact import symmetric

GLASS = symmetric(np.random.default_rng(0).integers(-2, 3, (10, 10))), np.arange(10) % 3 - 1


def scores(estimated, exact, beta):
    found, truth = estimated.curve(beta), exact.curve(beta)
    return np.array(
        [(found[q] - truth[q]) / found[f"{q}_error"] for q in ("log_z", "relevance", "specific_heat")]
    )


@pytest.mark.slow
def test_the_star_of_forty_spins():
    estimated = spins.estimate(naive.star(40, 20), sweeps=10**5, rng=0)
    assert estimated.replicas.converged and estimated.approximate
    np.testing.assert_array_equal(estimated.energy, spins.star(40, 20).energy)
    assert np.abs(scores(estimated, spins.star(40, 20), np.array([0.5, 1, 2]) / 40)).max() < 5


@pytest.mark.slow
def test_errors_have_unit_variance_with_fields():
    exact, seeds = spins.from_couplings(GLASS[0], fields=GLASS[1]), 40
    runs = [spins.estimate(GLASS[0], fields=GLASS[1], sweeps=40_000, rng=seed) for seed in range(seeds)]
    z = np.array([scores(run, exact, 0.3)[0] for run in runs])
    # Errors from 16 replicas make these Student variables of variance 15/13.
    assert abs(z.mean()) < 4 / seeds**0.5 and abs(z.var() * 13 / 15 - 1) < 4 * (2.5 / seeds) ** 0.5


def test_exact_flip_counts_give_exact_degeneracies():
    steps = (naive.energies(*GLASS) - naive.energies(*GLASS).min()) // 2
    flips = np.zeros((steps.max() + 1, 41), np.int64)
    for spin in range(10):
        np.add.at(flips, (steps, 20 + steps[np.arange(1024) ^ 1 << spin] - steps), 1)
    np.testing.assert_allclose(np.exp(fit_degeneracies(flips, 10 * np.log(2))), np.bincount(steps), atol=1e-9)


def test_sparse_flip_counts_give_no_bias():
    """Counts of a few flips a pair, drawn around their exact means. A fit to their logarithms is ten errors off."""
    couplings = symmetric(np.random.default_rng(0).integers(-30, 31, (12, 12)))
    energy = naive.energies(couplings, np.zeros(12)).astype(int)
    steps, reach = (energy - energy.min()) // 2, np.abs(couplings).sum(axis=1).max()
    flips, states = np.zeros((steps.max() + 1, 2 * reach + 1)), np.bincount(steps)
    for spin in range(12):
        np.add.at(flips, (steps, reach + steps[np.arange(4096) ^ 1 << spin] - steps), 20 / states[steps])
    tilt, rng = -0.01 * np.arange(len(flips)), np.random.default_rng(1)
    misses = [
        logsumexp(fit_degeneracies(rng.poisson(flips), 12 * np.log(2)) + tilt) - logsumexp(tilt, b=states)
        for _ in range(30)
    ]
    assert abs(np.mean(misses)) < 4 * np.std(misses) / 30**0.5


@pytest.mark.slow
def test_a_glass_with_a_thousand_levels():
    couplings = symmetric(np.random.default_rng(0).integers(-30, 31, (22, 22)))
    estimated = spins.estimate(couplings, rng=0)
    assert estimated.replicas.converged
    assert np.abs(scores(estimated, spins.from_couplings(couplings), [0.0005, 0.002, 0.006])).max() < 4


@pytest.mark.parametrize("added", ["sweeps=100", "sweeps=100000"])
@pytest.mark.slow_past(1)
def test_sweeps_can_be_stated_later_only_if_that_adds_work(shell, monkeypatch, added):
    monkeypatch.setattr("mcrel.spins.flat_histogram._DEFAULT_WORK", 10**6)
    card = 'kind="spins"\n{}\n[models.a]\nmodel="square_lattice"\nside=2\nmethod="estimate"\nreplicas=4'
    Path("card.toml").write_text(card.format(""))
    shell("run card.toml")
    Path("card.toml").write_text(card.format(added))
    if added == "sweeps=100":
        shell.refuses("run card.toml", "sweeps", "times as far")
        return
    shell("run card.toml")
    shell("run card.toml -o fresh.h5")
    assert_same_result("card.h5", "fresh.h5")
    Path("card.toml").write_text(card.format(""))
    shell.refuses("run card.toml", "sweeps", "times as far")
    assert mcrel.load("card.h5").attrs["fraction_done"] == 1


def test_a_walker_keeps_its_books_and_can_be_cut_anywhere():
    walker = estimate_recipe(read_couplings(*GLASS), None, 4, 0, "").tasks[0]
    whole, cut = walker.step(walker.start(), 30)[0], walker.step(walker.step(walker.start(), 7)[0], 23)[0]
    np.testing.assert_equal(whole, cut)
    energies, state = naive.energies(*GLASS), (whole.spins < 0) @ 2 ** np.arange(10)
    np.testing.assert_array_equal(2 * whole.steps, energies[state ^ 2 ** np.arange(10)] - energies[state])


def test_too_short_a_run_says_so():
    with pytest.warns(ReliabilityWarning, match="raise sweeps"):
        spectrum = spins.estimate(spins.square_lattice(100), sweeps=20, replicas=4, rng=0)
    with pytest.warns(ReliabilityWarning, match="not converged"):
        assert not spectrum.curve(0.4).converged


NEEDLE = [(tuple(range(12)), 40)] + [((i, i + 1), 1) for i in range(12, 19)]


def test_a_term_that_holds_in_one_state_of_10_to_the_11_is_found():
    estimated = spins.estimate(NEEDLE, q=10, sweeps=100_000, rng=0)
    curve = estimated.curve([0.3, 1])
    exact = np.log(1e12 + 10 * np.expm1(40 * curve.beta)) + np.log(10 * (np.exp(curve.beta) + 9) ** 7)
    assert estimated.replicas.converged and estimated.energy[0] == -47
    assert (abs(curve.log_z - exact) < 4 * curve.log_z_error).all() and curve.log_z_error.max() < 0.1


@pytest.mark.parametrize("energy_bin", [None, 0.9001])
@pytest.mark.slow
def test_rare_terms_that_overlap_and_are_frustrated(energy_bin):
    terms = [(range(5), 9), (range(2, 7), -6), ((0, 1), -2), ((4, 6), 1), ((1, 5, 6), 2)]
    found = spins.estimate(terms, q=30, energy_bin=energy_bin, sweeps=300_000, rng=0)
    exact = spins.potts(terms, 30, energy_bin=energy_bin)
    assert found.replicas.converged
    np.testing.assert_allclose(found.energy, exact.energy)
    walk = mcrel.Spectrum(found.energy, found.log_degeneracy, generic=False, replicas=found.replicas)
    assert np.abs(scores(walk, exact, [-2, 0.5, 2])).max() < 5


def test_replicas_that_all_miss_a_known_state_have_not_converged(monkeypatch):
    monkeypatch.setattr("mcrel.spins.term_walker._RAREST_UNGUIDED", 10**20)
    with pytest.warns(ReliabilityWarning, match="extreme states"):
        found = spins.estimate(NEEDLE, q=10, sweeps=50_000, replicas=4, target_error=1, rng=0)
    assert not found.replicas.converged


@pytest.mark.parametrize("seed", range(5))
def test_a_hidden_ground_state_is_known_without_a_walk(seed):
    rng = np.random.default_rng(seed)
    hidden, groups = rng.choice([-1, 1], 200), [rng.permutation(200)[:3] for _ in range(600)]
    model = read_model([(group, hidden[group].prod()) for group in groups])
    walker = estimate_recipe(model, None, 4, 0, "").tasks[0]
    assert walker.ladder.energies(walker.graph.levels)[walker.known_range].tolist() == [-600, 600]


@pytest.mark.slow
def test_a_card_can_be_extended(shell):
    card = 'kind="spins"\nbeta=[0.2, 0.4]\nsweeps={}\n[models.a]\nmodel="square_lattice"\nside=4\nmethod="estimate"'
    Path("card.toml").write_text(card.format(100))
    assert "NOT CONVERGED" in shell("run card.toml").out
    Path("card.toml").write_text(card.format(50_000))
    assert "NOT CONVERGED" not in shell("run card.toml").out
    shell("run card.toml -o fresh.h5 --workers 1")
    assert_same_result("card.h5", "fresh.h5")
    direct = spins.estimate(spins.square_lattice(4), sweeps=50_000, rng=0, name="a")
    assert mcrel.load_spectrum("card.h5").to_dataset().equals(direct.to_dataset())
