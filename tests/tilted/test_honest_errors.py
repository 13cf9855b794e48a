"""No wrong mean may look converged: cases that once did, and a slice of the truth benchmark."""

import numpy as np
import pytest

from benchmarks.truth.literal import literal_means
from benchmarks.truth.tilted_points import judge_point, scores_of
from mcrel import Profile, tilted
from tests.naive import tilted as naive
from tests.tilted.cases import counted


def assert_honest(draws, name, exact):
    summary = tilted.summarize(draws)
    assert summary.converged.item()
    assert abs(summary[name].item() - exact) < 5 * summary[f"{name}_error"].item()
    return summary


@pytest.mark.parametrize(
    ("ensemble", "beta", "seeds"),
    [
        (tilted.NML(15989, 3480), -1.15, range(20)),
        (tilted.NML(30000, 400), -0.84, [1]),
        (tilted.Predictive(Profile.uniform(200_000, 400_000, rng=1)), -1.3, [1]),
        (tilted.Predictive(Profile.uniform(100_000, 200_000, rng=1)), -0.7, [1]),
    ],
)
@pytest.mark.slow
def test_deep_in_the_collapsed_phase(ensemble, beta, seeds):
    exact = tilted.exact(ensemble, beta)
    for seed in seeds:
        draws = tilted.sample(ensemble, beta, draws=2500, rng=seed)
        summary = assert_honest(draws, "resolution", exact.resolution.item())
        # Honest, and not by being vague: the error is that of a few thousand independent draws.
        assert summary.resolution_error.item() ** 2 < exact.resolution_var.item() / 2000
    distribution = tilted.largest_count_law(ensemble, beta)
    assert distribution.probability.sum() == pytest.approx(1, abs=1e-9)
    assert (distribution.probability * distribution.resolution).sum() == pytest.approx(
        exact.resolution.item(), rel=1e-6
    )


def test_the_value_deep_in_the_collapsed_phase():
    assert tilted.exact(tilted.NML(15989, 3480), -1.15).resolution.item() == pytest.approx(
        3.9637e-6, abs=1e-10
    )


def test_a_rare_tie():
    ensemble = counted([5200, 4800], n_states=2)
    exact = literal_means(ensemble, 0)
    assert exact["relevance"] == pytest.approx(0.692176, abs=1e-6)
    for seed in range(10):
        draws = tilted.sample(ensemble, 0, draws=2500, rng=seed)
        assert_honest(draws, "relevance", exact["relevance"])
        m_k = np.add.reduceat(exact["m_k"], draws.k.values - 1) / draws.k_width
        assert (abs(draws.m_k - m_k) < 5 * draws.m_k_error).all()


def test_a_tie_that_cannot_happen_costs_nothing():
    summary = tilted.summarize(tilted.sample(counted([53_000, 47_000], n_states=2), 0, draws=2500, rng=0))
    assert summary.relevance_error.item() == pytest.approx(summary.resolution_error.item(), rel=0.01)


def test_a_state_that_is_seldom_occupied_but_can_hold_much():
    ensemble = counted([1], n_states=2, prior=3e-5, n=20_000)
    exact = tilted.exact(ensemble, 0).resolution.item()
    for seed in range(10):
        assert_honest(tilted.sample(ensemble, 0, draws=2500, rng=seed), "resolution", exact)


@pytest.mark.parametrize(
    ("ensemble", "beta"),
    [
        (counted([2], n_states=4, prior=5.5e-28, n=9586), 0.00958),
        (counted([1], n_states=3, prior=3.8e-20, n=49_194), 0.001325),
    ],
)
@pytest.mark.filterwarnings("ignore::mcrel.ReliabilityWarning")
@pytest.mark.slow
def test_a_tilt_that_just_pays_for_a_second_occupied_state(ensemble, beta):
    exact = tilted.exact(ensemble, beta).resolution.item()
    runs = [tilted.summarize(tilted.sample(ensemble, beta, draws=2500, rng=seed)) for seed in range(10)]
    assert sum(run.converged.item() for run in runs) >= 5
    for run in runs:
        assert not run.converged or abs(run.resolution - exact) < 5 * run.resolution_error


def test_m_k_allows_for_a_phase_too_rare_to_be_visited():
    """Only the collapsed phase, of weight 10^-4, takes states from m_1, and it takes a thousand at once."""
    ensemble, beta = tilted.Predictive(Profile([1], [6000])), -0.224026
    precise = tilted.sample(ensemble, beta, draws=100_000, rng=100)
    for seed in range(5):
        found = tilted.sample(ensemble, beta, draws=2500, rng=seed)
        assert (abs(found.m_k - precise.m_k) < 5 * np.hypot(found.m_k_error, precise.m_k_error)).all()


def test_many_states_with_broad_distributions():
    """No one absorber can take up the scatter of their total, so the proposal is made of blocks."""
    ensemble = tilted.Predictive(Profile.uniform(6000, 500, rng=0), n_states=500)
    beta = [0.02, tilted.transition(ensemble).beta]
    for value, exact in zip(beta, tilted.exact(ensemble, beta).resolution.values, strict=True):
        assert_honest(tilted.sample(ensemble, value, draws=2500, rng=0), "resolution", exact)


@pytest.mark.parametrize("ensemble", [counted([3, 1, 1], n_states=5, prior=0.3, n=5), tilted.NML(6, 3)])
def test_the_literal_sum_equals_a_sum_over_sequences(ensemble):
    distribution = naive.sequence_sum(ensemble, -0.3)
    counts, probability = (
        np.array(list(distribution)),
        np.array(list(distribution.values())) / sum(distribution.values()),
    )
    found = literal_means(ensemble, -0.3)
    assert found["relevance"] == pytest.approx(
        probability @ [naive.entropies(row)[1] for row in distribution], rel=1e-12
    )
    assert found["largest"] == pytest.approx(probability @ counts.max(axis=1), rel=1e-12)
    assert found["m_k"] == pytest.approx(
        [probability @ (counts == k).sum(axis=1) for k in range(1, ensemble.n + 1)]
    )


@pytest.mark.slow
def test_a_slice_of_the_truth_benchmark():
    verdicts = [judge_point(index, largest=1000) for index in range(100)]
    assert sum(verdict.converged for verdict in verdicts) >= 99
    assert max(abs(score) for v in verdicts if v.converged for score in v.scores.values()) < 6
    assert 0.7 < scores_of(verdicts, "resolution", varying=True).std() < 1.2
