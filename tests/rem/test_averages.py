import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcrel import InputError, ReliabilityWarning, rem
from tests.common import reference, within
from tests.naive import rem as naive

REFERENCE = reference("rem")
NAMES = ["log_z", "resolution", "specific_heat"]
pytestmark = pytest.mark.filterwarnings("error")


def values(result, names=NAMES):
    return result[names].to_dataarray().values.squeeze()


@pytest.mark.parametrize(("n", "gamma"), [(1, 1), (8, 1), (8, 2), (6, 0.5)])
@pytest.mark.parametrize("ratio", [0, 0.5, 1, 3])
@pytest.mark.slow_past(6)
def test_the_exact_relevance_is_the_mean_over_realisations(n, gamma, ratio):
    delta = ratio * rem.critical_delta(n, gamma)
    drawn = naive.level_entropies(n, gamma, delta, 8000, np.random.default_rng(n))
    assert abs(standardised(drawn[None], rem.quenched(n, gamma, delta).level_entropy.item())) < 4


def test_well_below_freezing_the_relevance_is_the_annealed_one():
    assert rem.quenched(200, 1, 0.5).level_entropy.item() == pytest.approx(1 + math.log(2), abs=1e-8)


def standardised(draws, exact):
    return (draws.mean(axis=1) - exact) / (draws.std(axis=1, ddof=1) / math.sqrt(draws.shape[1]))


@pytest.mark.parametrize("method", ["quenched", "annealed"])
def test_reference_averages(method):
    for row in REFERENCE["averages"]:
        delta = row["delta_over_critical"] * rem.critical_delta(row["n"], row["gamma"])
        found = getattr(rem, method)(row["n"], row["gamma"], delta)
        assert values(found) == within([row[method][name] for name in NAMES], 1e-9)


def test_reference_peaks_and_fits():
    for row in REFERENCE["specific_heat_peak"]:
        ratio = rem.specific_heat_peak(row["n"], row["gamma"]) / rem.critical_delta(row["n"], row["gamma"])
        assert ratio == within(row["delta_over_critical"], 1e-4)
    for row in REFERENCE["fit"]:
        ratio = rem.fit(row["resolution"], row["n"], row["gamma"]) / rem.critical_delta(
            row["n"], row["gamma"]
        )
        assert ratio == within(row["delta_over_critical"], 1e-6)


@pytest.mark.slow
def test_two_states_match_a_double_integral():
    assert values(rem.quenched(1, 1.5, 3.0)) == within(naive.two_states(1.5, 3.0), 1e-7)


@pytest.mark.parametrize(
    ("n", "gamma", "ratio"), [(1, 0.5, 1), (3, 0.7, 2), (8, 1, 1), (9, 2, 0.7), (7, 3.5, 4)]
)
def test_quadrature_matches_explicit_realisations(n, gamma, ratio):
    delta = ratio * rem.critical_delta(n, gamma)
    draws = naive.realisations(n, gamma, delta, 8000, np.random.default_rng(n))
    assert np.abs(standardised(draws, values(rem.quenched(n, gamma, delta)))).max() < 4


@pytest.mark.parametrize(
    ("n", "gamma", "ratio"), [(1, 2, 1), (6, 1, 1), (13, 0.6, 1), (25, 2, 0.8), (2000, 2, 1)]
)
@pytest.mark.slow
def test_sampled_realisations_match_the_quadrature(n, gamma, ratio):
    delta = ratio * rem.critical_delta(n, gamma)
    draws = values(rem.sample(n, gamma, delta, realisations=3000, rng=n))
    assert np.abs(standardised(draws, values(rem.quenched(n, gamma, delta)))).max() < 4


def test_samples_depend_on_the_seed_alone():
    many = rem.sample(40, 1, [0, 0.5, 1, 2], realisations=6, rng=3, workers=2)
    few = rem.sample(40, 1, [2], realisations=2, rng=3, workers=1)
    assert few.equals(many.isel(realisation=[0, 1], delta=[3]))
    assert many.resolution.sel(delta=0).values == within(40 * math.log(2), 1e-12)


@pytest.mark.parametrize(("n", "gamma", "delta"), [(6, 0.6, 0.3), (20, 1, 1.2), (12, 1.7, 4), (9, 5, 0)])
def test_annealed_matches_plain_quadrature(n, gamma, delta):
    found = values(rem.annealed(n, gamma, delta), [*NAMES, "level_entropy"])
    assert found == within(naive.annealed(n, gamma, delta), 1e-7)


@given(st.sampled_from([1, 2, 7, 30, 500, 10**4]), st.floats(0.25, 12), st.floats(-4, 4))
def test_thermodynamic_identities(n, gamma, log_ratio):
    """H = ln Z - Δ d ln Z / dΔ and C = -Δ dH / dΔ tie three separate integrals together."""
    step = 1e-3 / n
    delta = rem.critical_delta(n, gamma) * np.exp(log_ratio + step * np.array([-1, 0, 1]))
    log_z, resolution, heat = values(rem.quenched(n, gamma, delta))
    assert log_z[1] - resolution[1] == within((log_z[2] - log_z[0]) / (2 * step), 1e-5)
    assert heat[1] == within((resolution[0] - resolution[2]) / (2 * step), 1e-3)


@given(st.integers(1, 600), st.floats(0.4, 5), st.floats(0.001, 0.999))
@pytest.mark.slow
def test_fit_inverts_the_entropy(n, gamma, share):
    resolution = share * n * math.log(2)
    assert rem.quenched(n, gamma, rem.fit(resolution, n, gamma)).resolution.item() == within(resolution, 1e-6)


def test_fit_says_when_it_means_little():
    assert rem.fit(8 * math.log(2), 8, 2) == 0
    with pytest.warns(ReliabilityWarning, match="no finite delta"):
        assert rem.fit(0, 8, 2) == math.inf
    with pytest.warns(ReliabilityWarning, match="saturated"):
        rem.fit(math.log(4990), 250, 1, sample_size=5000)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: rem.quenched(10, 0, 1), "gamma must be positive"),
        (lambda: rem.critical_delta(10, -1), "gamma must be positive"),
        (lambda: rem.annealed(10, 1, [1, -1]), "delta must be at least 0"),
        (lambda: rem.sample(0, 1, 1), "n must be at least 1"),
        (lambda: rem.quenched(10, 1, 1e12), "past the limit"),
        (lambda: rem.fit(7, 10, 1), "above n ln 2"),
        (lambda: rem.fit(1e-3, 1, 0.1), "too close to 0"),
        (lambda: rem.phase_boundary(2, 0), "nu must be positive"),
        (lambda: rem.clamped([0, 1], 5, 1, 0), "delta_t must be positive"),
    ],
)
def test_bad_input(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


def test_a_peak_near_the_limit_on_delta():
    peak = rem.specific_heat_peak(5, 0.1)
    assert rem.quenched(5, 0.1, peak * np.array([0.9, 1, 1.1])).specific_heat.values.argmax() == 1
    with pytest.raises(InputError, match="peaks past"):
        rem.specific_heat_peak(2, 0.1)
