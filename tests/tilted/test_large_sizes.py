"""The solver's contour integrals, and the sums over nodes that they and the sampler stand on."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import entr, gammaln, logsumexp, softmax, xlogy
from scipy.stats import binom

from mcrel import InputError, Profile, tilted
from mcrel.tilted import bands, nodes
from mcrel.tilted.solver import summing
from mcrel.tilted.solver.band_sum import multiply_band
from mcrel.tilted.solver.contour import integrate_band
from mcrel.tilted.weights import weights_of
from tests.common import assert_follows, reference, within
from tests.naive import tilted as naive
from tests.tilted.cases import UNLIKE, counted, large

LARGE = reference("large_n")["cases"]


@pytest.mark.parametrize("case", LARGE, ids=lambda case: f"{case['sample']}-{case['n']}")
@pytest.mark.slow_past(4)
def test_reference_rows(case):
    solved = tilted.exact(large(case), [row["beta"] for row in case["rows"]])
    assert solved.log_z.values == pytest.approx([row["log_z"] for row in case["rows"]], rel=1e-10)
    assert solved.resolution.values == pytest.approx([row["resolution"] for row in case["rows"]], abs=1e-6)


@pytest.mark.parametrize("name", sorted(set(UNLIKE) - {"one state"}))
@pytest.mark.slow_past(1)
def test_integrals_alone_equal_the_full_product(name, monkeypatch):
    monkeypatch.setattr(summing, "CHEAP_PRODUCTS", 0)
    monkeypatch.setattr(summing, "_QUICK_PRODUCTS", 0)
    for beta in (-1, -0.3, 0, 1):
        log_z, resolution, variance = naive.exact(UNLIKE[name], beta)
        solved = tilted.exact(UNLIKE[name], beta)
        assert solved.log_z.item() == within(log_z, 1e-8)
        assert solved.resolution.item() == within(resolution, 1e-8)
        assert solved.resolution_var.item() == pytest.approx(variance, rel=1e-6, abs=1e-12)


@pytest.mark.parametrize(
    ("ensemble", "beta"),
    [
        (tilted.Predictive(Profile.zipf(5000)), -0.22),
        (tilted.Predictive(Profile.uniform(20_000, 40_000, rng=0)), -0.193),
        (tilted.NML(5000, 30), -0.001),
        (tilted.Dirichlet(5000, 10**12, 1e-11), 0.0),
        (tilted.Multinomial(20_000, [5, 2, 1], [1, 10, 300]), -0.8),
    ],
)
def test_each_integral_is_within_its_stated_error_of_the_series(ensemble, beta):
    landscape, compared = summing.SolverLandscape(weights_of(ensemble, beta)), 0
    for band in landscape.descending(landscape.split_after):
        series = multiply_band(landscape, band, band.log_bound - 60)
        integral = integrate_band(landscape, band, -math.inf, -32.0)
        rounding = 1e-15 * ensemble.n * math.log(ensemble.n)
        miss = abs(math.expm1(integral.log_weight - series.log_weight))
        assert miss <= math.exp(integral.log_lost - series.log_weight) + 10 * rounding
        if (compared := compared + 1) == 3:
            break
    assert compared


@pytest.mark.parametrize("n", [10**6, 10**8])
def test_a_coin_equals_the_binomial_sum(n):
    heads = np.arange(0.3 * n - 10 * n**0.5, 0.3 * n + 10 * n**0.5).round()
    probability, resolution = softmax(binom.logpmf(heads, n, 0.3)), entr(heads / n) + entr(1 - heads / n)
    solved = tilted.exact(tilted.Multinomial(n, [3, 7]), 0)
    assert solved.resolution.item() == within(probability @ resolution, 1e-9)
    assert solved.resolution_var.item() == pytest.approx(
        probability @ (resolution - probability @ resolution) ** 2, rel=1e-5
    )


@pytest.mark.parametrize(("n", "states"), [(300_000, 1000), (10**6, 5)])
def test_few_states_with_many_points_follow_the_recursion_of_the_complexity(n, states):
    """C(K + 2) = C(K + 1) + n C(K) / K, of Kontkanen and Myllymäki."""
    q = np.arange(n + 1)
    log_terms = xlogy(q, q / n) - gammaln(q + 1)
    logs = [0.0, logsumexp(log_terms + log_terms[::-1]) + gammaln(n + 1)]
    for k in range(1, states - 1):
        logs.append(np.logaddexp(logs[-1], logs[-2] + math.log(n / k)))
    assert tilted.stochastic_complexity(tilted.NML(n, states)) == pytest.approx(logs[-1], abs=1e-6)


def test_the_distribution_of_the_largest_count_and_the_rate_function_at_a_hundred_million():
    case = next(case for case in LARGE if case["n"] == 10**8)
    distribution = tilted.largest_count_law(large(case), case["beta_c"], bins=10)
    assert distribution.probability.values[[0, -1]] == pytest.approx([0.5, 0.5], abs=1e-3)
    assert distribution.probability_error.sum() < 1e-4
    curve = tilted.rate_function(large(case), [case["beta_c"], 0])
    assert curve.envelope.values.tolist() == [True, False]


def test_where_no_method_is_right_and_affordable_the_size_that_works_is_named(monkeypatch):
    def spoiled(*arguments):
        part = integrate_band(*arguments)
        return part._replace(log_lost=part.log_weight)

    monkeypatch.setattr(summing, "integrate_band", spoiled)
    with pytest.raises(InputError, match="n = 300,000 would work"):
        tilted.exact(tilted.NML(10**8, 1000), 0.0)


@pytest.mark.parametrize(
    ("ensemble", "beta"),
    [
        (tilted.NML(10**6, 5), 0.0),
        (tilted.Dirichlet(10**7, 10**12, 1e-11), 0.0),
        (counted([2, 1], n=10**8), 1e-8),
    ],
)
@pytest.mark.slow_past(2)
def test_the_sampler_agrees_where_it_draws_counts_in_blocks(ensemble, beta):
    exact, means = (
        tilted.exact(ensemble, beta),
        tilted.summarize(tilted.sample(ensemble, beta, draws=2500, rng=0)),
    )
    for name in ("resolution", "resolution_var"):
        assert abs(means[name] - exact[name]) < 5 * means[f"{name}_error"]


def test_counts_drawn_in_blocks_follow_their_distribution():
    """With a flat prior on two states, the first holds any count with the same probability until it is tilted."""
    n, beta = 10**6, 3e-5
    q = np.arange(n + 1)
    probabilities = softmax(-beta * (xlogy(q, q) + xlogy(n - q, n - q)))
    largest = tilted.sample(tilted.Dirichlet(n, 2), beta, draws=25_000, thin=10, rng=0).largest.values.ravel()
    assert_follows(largest // 1000, dict(enumerate(np.bincount(np.maximum(q, n - q) // 1000, probabilities))))


@given(
    st.sampled_from(
        [tilted.NML(50_000, 3), tilted.Dirichlet(50_000, 3, 0.01), tilted.Dirichlet(50_000, 3, 300)]
    ),
    st.sampled_from([-0.3, -1e-3, -1e-5, 0.0, 1e-5, 1e-3, 2.0]),
    st.integers(1, 50_000),
    st.sampled_from([0, 0.001, 0.02]),
)
def test_a_sum_over_nodes_equals_the_sum_over_counts(ensemble, beta, flat_at, frequency):
    q, weights = np.arange(ensemble.n + 1), weights_of(ensemble, beta)
    logs = naive.log_weights(ensemble, weights.pseudo_counts[0], beta)
    theta = logs[flat_at - 1] - logs[flat_at]
    logs += theta * q
    found, grain = nodes.empty_nodes(weights), nodes.Grain(40.0, float(frequency), 64, nodes.MOST_CHANGE)
    size, log_peak = nodes.fill_nodes(weights, 0, theta, (0, ensemble.n), grain, found)
    masses = found.heights[:size] * found.widths[:size]
    assert log_peak + math.log(masses.sum()) == pytest.approx(logsumexp(logs), abs=1e-7)
    waves = masses @ np.exp(1j * frequency * found.counts[:size]) / masses.sum()
    assert waves == pytest.approx(softmax(logs) @ np.exp(1j * frequency * q), abs=1e-7)


@pytest.mark.parametrize("beta", [-0.3, -0.17, 0.1])
def test_merged_classes_only_start_the_search_for_the_fugacity(beta, monkeypatch):
    ensemble = tilted.Predictive(Profile.zipf(10**6))
    assert bands.Landscape(weights_of(ensemble, beta))._coarse
    merged = tilted.exact(ensemble, beta)
    monkeypatch.setattr(bands.Landscape, "_coarse", None)
    plain = tilted.exact(ensemble, beta)
    assert merged.log_z.item() == pytest.approx(plain.log_z.item(), rel=1e-12)
    assert merged.resolution.item() == within(plain.resolution.item(), 1e-9)


def test_a_few_large_states_beside_small_ones_have_their_transition_at_the_largest_size():
    """At large n the states' shares x maximise Σ x (ln p - (1 + β) ln x), so they go as p^(1/(1 + β))."""
    p = np.repeat([1, 0.5, 0.1], [1, 2, 5])
    ensemble = tilted.Multinomial(10**8, [1, 0.5, 0.1], [1, 2, 5])

    def resolution(beta):
        return entr(softmax(np.log(p) / (1 + beta))).sum()

    assert tilted.exact(ensemble, -0.85).resolution.item() == within(resolution(-0.85), 1e-6)
    grid = np.linspace(-0.9, -0.7, 2001)
    steepest = grid[np.gradient([resolution(beta) for beta in grid]).argmax()]
    assert tilted.transition(ensemble).beta == within(steepest, 2e-4)


def test_a_band_is_not_carried_past_n_into_a_higher_hill():
    ensemble = tilted.Predictive(Profile.from_counts([5 * 10**6, 3 * 10**6, 10**6]), n_states=4)
    drawn = tilted.summarize(tilted.sample(ensemble, -0.36328, draws=500, rng=1))
    exact = tilted.exact(ensemble, -0.36328).resolution.item()
    assert abs(drawn.resolution.item() - exact) < 4 * drawn.resolution_error.item()
