import math
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcrel import InputError, Profile, tilted
from mcrel.tilted.solver import series
from tests.common import assert_follows, within
from tests.naive import tilted as naive
from tests.tilted.cases import KNOWN, REFERENCE, UNLIKE, counted


def assert_solves(ensemble, beta, log_z, resolution, variance):
    solved = tilted.exact(ensemble, beta)
    assert solved.log_z.item() == within(log_z, 1e-8)
    assert solved.resolution.item() == within(resolution, 1e-8)
    assert solved.resolution_var.item() == pytest.approx(variance, rel=1e-6, abs=1e-28)


@pytest.mark.parametrize("name", KNOWN)
@pytest.mark.slow_past(8)
def test_reference_rows(name):
    ensemble, rows = KNOWN[name]
    for row in rows:
        assert_solves(ensemble, row["beta"], row["log_z"], row["resolution"], row["resolution_var"])


@pytest.mark.parametrize("row", REFERENCE["enumerated"])
def test_enumerated_rows(row):
    ensemble = counted(row["counts"], n_states=row["n_states"], prior=row["prior"])
    assert_solves(ensemble, row["beta"], row["log_z"], row["resolution"], row["resolution_var"])


@pytest.mark.parametrize("name", UNLIKE)
@pytest.mark.slow_past(2)
def test_equals_the_full_product(name):
    for beta in (-30, -5, -1, -0.4, -0.2, 0, 1, 5):
        assert_solves(UNLIKE[name], beta, *naive.exact(UNLIKE[name], beta))


small_ensembles = st.one_of(
    st.builds(tilted.NML, st.integers(1, 80), st.integers(1, 200)),
    st.builds(
        lambda counts, unseen, prior, n: counted(counts, n_states=len(counts) + unseen, prior=prior, n=n),
        st.lists(st.integers(1, 40), min_size=1, max_size=12),
        st.sampled_from([0, 1, 7, 100, 10**6]),
        st.sampled_from([1e-4, 0.01, 0.5, 1, 30]),
        st.integers(1, 100),
    ),
)
tilts = st.one_of(st.integers(-100, 30), st.integers(-500, 500)).map(lambda hundredths: hundredths / 100)


@given(small_ensembles, tilts)
def test_random_ensembles_equal_the_full_product(ensemble, beta):
    assert_solves(ensemble, beta, *naive.exact(ensemble, beta))


@given(small_ensembles, tilts)
def test_the_sampler_agrees_with_the_solver(ensemble, beta):
    summary = tilted.summarize(tilted.sample(ensemble, beta, draws=1500, rng=0))
    miss = summary.resolution.item() - tilted.exact(ensemble, beta).resolution.item()
    assert abs(miss) <= 5 * summary.resolution_error.item() + 1e-12


@pytest.mark.parametrize(("name", "beta"), [("all distinct", -0.4014), ("tied top", -0.25), ("nml", 0.0)])
@pytest.mark.filterwarnings("ignore::mcrel.ReliabilityWarning")
@pytest.mark.slow
def test_standardised_errors_have_unit_variance(name, beta):
    exact, seeds = tilted.exact(UNLIKE[name], beta), 120
    runs = [tilted.summarize(tilted.sample(UNLIKE[name], beta, draws=500, rng=seed)) for seed in range(seeds)]
    scores, of_variance = (
        np.array([((run[mean] - exact[mean]) / run[f"{mean}_error"]).item() for run in runs])
        for mean in ("resolution", "resolution_var")
    )
    assert abs(scores.mean()) < 4 / math.sqrt(seeds)
    assert abs(scores.var() - 1) < 4 * math.sqrt(2 / seeds)
    assert np.abs(of_variance).max() < 5 and np.mean(of_variance**2) < 1 + 4 * math.sqrt(2 / seeds)


def test_moby_dick_size():
    ensemble = tilted.Predictive(Profile.zipf(200_000))
    assert tilted.exact(ensemble, 0).resolution.item() == within(naive.resolution_at_zero(ensemble), 1e-8)


@pytest.mark.parametrize("case", REFERENCE["nml"])
def test_stochastic_complexity(case):
    assert tilted.stochastic_complexity(tilted.NML(case["n"], case["n_states"])) == within(
        case["complexity"], 1e-8
    )


@pytest.mark.parametrize("ensemble", [counted([4, 2, 1], n_states=4), tilted.NML(7, 3)])
def test_distribution_of_the_largest_count(ensemble):
    expected = defaultdict(float)
    for counts, weight in naive.sequence_sum(ensemble, -0.4).items():
        expected[max(counts)] += weight
    distribution = tilted.largest_count_law(ensemble, -0.4)
    assert distribution.largest.values.tolist() == sorted(expected)
    assert distribution.probability.values == pytest.approx(
        [expected[k] / sum(expected.values()) for k in sorted(expected)]
    )


def test_the_binned_distribution_holds_both_phases_in_the_samplers_proportion():
    ensemble, beta = KNOWN["uniform-1338-1.0"][0], -0.28038
    distribution = tilted.largest_count_law(ensemble, beta)
    assert distribution.probability.sum() == within(1, 1e-9)
    assert (distribution.probability * distribution.resolution).sum() == within(
        tilted.exact(ensemble, beta).resolution.item(), 1e-9
    )
    largest = tilted.sample(ensemble, beta, draws=1000, thin=10, rng=0).largest.values.ravel()
    assert_follows(
        np.searchsorted(distribution.largest, largest, "right") - 1,
        dict(enumerate(distribution.probability.values)),
    )


@pytest.mark.parametrize("name", sorted(set(UNLIKE) - {"one state"}))
@pytest.mark.slow_past(2)
def test_the_transition_is_the_highest_variance(name):
    found = tilted.transition(UNLIKE[name])
    grid = [*np.linspace(-3, 3, 121), found.beta - 1e-4, found.beta + 1e-4]
    assert tilted.exact(UNLIKE[name], grid).resolution_var.max() <= found.resolution_var
    assert found.resolution_low < tilted.exact(UNLIKE[name], found.beta).resolution < found.resolution_high


def test_rate_function():
    ensemble = UNLIKE["all distinct"]
    beta = tilted.transition(ensemble).beta + np.array([-0.3, -1e-4, 0, 1e-4, 0.2])
    curve = tilted.rate_function(ensemble, [*beta, 0])
    assert curve.envelope.values.tolist() == [False, True, True, True, False, False]
    assert "convex envelope" in curve.note
    assert curve.rate[-1] == 0
    assert np.diff(curve.rate[1:4:2]) / np.diff(curve.resolution[1:4:2]) == pytest.approx(beta[2], abs=1e-5)
    assert "note" not in tilted.rate_function(UNLIKE["tied top"], 0).attrs


def test_nml_spins_follow_a_sum_over_all_samples():
    n, n_spins, expected = 5, 2, defaultdict(float)
    for bits in np.ndindex(*[2] * (n * n_spins)):
        rows = np.reshape(bits, (n, n_spins))
        up = rows.mean(axis=0)
        expected[round(Profile.from_labels(rows).resolution, 9)] += np.prod(np.where(rows, up, 1 - up))
    assert_follows(tilted.nml_spins(n, n_spins, draws=3000, rng=0).resolution.values.round(9), expected)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: tilted.exact(tilted.NML(10, 5), math.nan), "beta"),
        (lambda: tilted.transition(UNLIKE["one state"]), "no transition"),
        (lambda: tilted.stochastic_complexity(UNLIKE["one state"]), "NML"),
    ],
)
def test_refusals(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


@pytest.mark.parametrize("lengths", [(1, 1), (1, 6), (2, 3), (7, 4), (513, 1024), (1100, 600)])
@pytest.mark.parametrize("part", [(0, 1), (0.3, 0.7), (0.5, 0.5), (1, 1)])
def test_the_product_of_series_is_a_convolution(lengths, part):
    a, b = (np.random.default_rng(length).random((3, length)) for length in lengths)
    plain = [
        np.convolve(a[0], b[0]),
        np.convolve(a[1], b[0]) + np.convolve(a[0], b[1]),
        np.convolve(a[2], b[0]) + 2 * np.convolve(a[1], b[1]) + np.convolve(a[0], b[2]),
    ]
    first, last = (round(share * (sum(lengths) - 2)) for share in part)
    _, peak, shift, scaled = series._convolve(a, b, first, last - first + 1, 0.0)
    ours = series._recentred(scaled, peak, -shift)
    np.testing.assert_allclose(ours, np.array(plain)[:, first : last + 1], rtol=1e-13)
