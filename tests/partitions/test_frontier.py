import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcrel import InputError, Profile, partitions
from mcrel.partitions.knapsack import relaxed_optimum
from tests.common import reference, within
from tests.naive import partitions as naive
from tests.naive.tilted import entropies

REFERENCE = reference("partitions")


def objective(n, mu):
    best = partitions.most_relevant(n, mu)
    assert best.n == n
    return best.relevance + mu * best.resolution


@pytest.mark.parametrize("case", REFERENCE["most_relevant"])
def test_reference_optima(case):
    for row in case["rows"]:
        assert objective(case["n"], row["mu"]) == within(row["objective"], 1e-9)


@settings(max_examples=150)
@given(st.integers(1, 400), st.one_of(st.floats(-1.2, 3), st.floats(-1, -0.9), st.floats(-5, 20)))
def test_the_optimum_equals_the_whole_recursion_and_is_under_the_relaxed_bound(n, mu):
    assert objective(n, mu) == within(naive.best_objective(n, mu), 1e-9)
    resolution, relevance = relaxed_optimum(n, mu)
    assert n == 1 or relevance + mu * resolution >= objective(n, mu) - 1e-9


@pytest.mark.parametrize("n", [1, 2, 3, 4, 9, 16, 25, 36])
def test_the_frontier_is_the_upper_hull(n):
    frontier = partitions.frontier(n)
    hull = naive.upper_hull({tuple(np.round(entropies(parts), 14)) for parts in naive.partitions(n)})
    np.testing.assert_allclose(np.transpose([frontier.resolution, frontier.relevance]), hull, atol=1e-12)
    for mu, resolution in zip(frontier.mu.values, frontier.resolution.values, strict=True):
        assert partitions.most_relevant(n, mu).resolution == resolution


def test_a_partial_frontier_is_within_its_stated_gap():
    whole, partial = partitions.frontier(1500), partitions.frontier(1500, vertices=20)
    assert (whole.all_vertices, partial.all_vertices, partial.sizes["vertex"]) == (1, 0, 20)
    shortfall = whole.relevance - np.interp(whole.resolution, partial.resolution, partial.relevance)
    assert shortfall.min() >= -1e-12 and 0 < shortfall.max() <= partial.gap


def test_past_the_limit_the_frontier_is_a_labelled_bound():
    assert partitions.frontier(10**9, vertices=8).method == "relaxed upper bound"
    resolution, relevance = relaxed_optimum(10**6, 1.0)
    best = objective(10**6, 1.0)  # it attains the bound, so the last bit may fall either way
    assert -4 * math.ulp(best) <= resolution + relevance - best < 1e-6
    for n, mu in ((10**10, 1), (100, math.nan)):
        with pytest.raises(InputError):
            partitions.most_relevant(n, mu)


@pytest.mark.parametrize("row", REFERENCE["poisson"])
def test_poisson_estimate(row):
    found = partitions.poisson_estimate(row["n"], row["mu"])
    assert (found.resolution.item(), found.relevance.item()) == within(
        (row["resolution"], row["relevance"]), 1e-6
    )


@pytest.mark.parametrize(("n", "n_states"), [(30, 7), (2000, 3), (3000, 10**5)])
def test_structureless_samples_against_literal_draws(n, n_states):
    random, draws = np.random.default_rng(0), 300
    samples = [np.unique(random.integers(n_states, size=n), return_counts=True)[1] for _ in range(draws)]
    literal = np.array([entropies(counts.tolist()) for counts in samples])
    mean, error = literal.mean(axis=0), literal.std(axis=0) / math.sqrt(draws)
    curve = partitions.structureless(n, n_states, draws=draws, rng=0)
    assert abs(curve.resolution.item() - mean[0]) < 4 * error[0]
    assert abs(curve.relevance.item() - mean[1]) < 4 * math.hypot(error[1], curve.relevance_error.item())


def test_placement():
    best = partitions.place(partitions.most_relevant(5000, 1.0))
    assert (best.closeness, best.position, best.frontier_mu) == pytest.approx((1, 1, 1), abs=0.02)
    assert abs(partitions.place(Profile.uniform(10**5, 10**4, rng=0)).position) < 0.05
    whole, zipf = partitions.frontier(1000), Profile.zipf(1000)
    assert partitions.place(zipf).frontier == within(
        np.interp(zipf.resolution, whole.resolution, whole.relevance), 1e-9
    )
    for extreme in (Profile([1], [1]), Profile([9], [1]), Profile([1], [9])):
        assert partitions.place(extreme).closeness == 1


@pytest.mark.parametrize("mu", [0.6, 1.0, 2.5])
def test_the_exponent_of_a_power_law(mu):
    fit = partitions.exponent(Profile.from_counts(np.random.default_rng(0).zipf(1 + mu, 20_000)))
    assert abs(fit.mu - mu) < 4 * fit.error and fit.is_power_law


def test_what_is_no_power_law_is_flagged():
    assert not partitions.exponent(Profile.uniform(10**4, 10**3, rng=0)).is_power_law
    assert math.isnan(partitions.exponent(Profile([1], [50])).mu)
    assert partitions.exponent(Profile([1, 2, 4], [16, 4, 1]), method="line").mu == within(1, 1e-12)
