import numpy as np
import pytest

from mcrel import Profile, tilted
from tests.common import reference
from tests.tilted.cases import KNOWN, REFERENCE, predictive

pytestmark = pytest.mark.transitions


@pytest.mark.parametrize("case", [case for case in REFERENCE["predictive"] if "beta_c" in case])
def test_a_uniform_sample_collapses_at_first_order(case):
    found = tilted.transition(predictive(case))
    assert found.first_order
    assert found.beta == pytest.approx(case["beta_c"], abs=1e-5)
    # Two sharp phases of equal weight have a variance of a quarter of their distance squared.
    assert (found.resolution_high - found.resolution_low) ** 2 / 4 == pytest.approx(
        found.resolution_var, rel=0.05
    )


@pytest.mark.parametrize("case", [case for case in reference("large_n")["cases"] if "beta_c" in case])
def test_it_does_so_up_to_a_hundred_million(case):
    found = tilted.transition(predictive(case))
    assert found.first_order
    assert found.beta == pytest.approx(case["beta_c"], abs=1e-8)


@pytest.mark.parametrize("case", [case for case in REFERENCE["predictive"] if "beta_peak" in case])
def test_a_zipf_sample_collapses_smoothly(case):
    found = tilted.transition(predictive(case))
    assert not found.first_order
    assert found.beta == pytest.approx(case["beta_peak"], abs=3e-3)


@pytest.mark.parametrize(
    ("sample", "heights", "tolerance"),
    [("uniform", {1338: 2357, 2924: 5968, 6348: 14417}, 1), ("zipf", {1338: 23.9, 2924: 28.3}, 0.1)],
)
def test_only_the_uniform_samples_variance_peak_grows_like_n(sample, heights, tolerance):
    for n, height in heights.items():
        ensemble = KNOWN[f"{sample}-{n}-1.0"][0]
        # The known heights were taken at β rounded to five places, which is a little off the narrowest peak.
        beta = round(tilted.transition(ensemble).beta, 5)
        assert n * tilted.exact(ensemble, beta).resolution_var.item() == pytest.approx(height, abs=tolerance)


@pytest.mark.parametrize(
    ("name", "peak"), [("zipf-1338-0.01", 0.125), ("zipf-6348-0.01", 0.075), ("zipf-1338-1.0", -0.15)]
)
def test_the_relevance_of_a_zipf_sample_peaks(name, peak):
    summary = tilted.summarize(
        tilted.sample(KNOWN[name][0], peak + np.array([-0.06, 0, 0.06]), draws=5000, rng=0)
    )
    relevance, error = summary.relevance.values, summary.relevance_error.values
    assert ((relevance[1] - relevance[::2]) / np.hypot(error[1], error[::2]) > 5).all()


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize("n", [10**4, 10**5, slow(10**6), slow(10**7)])
def test_the_zipf_samples_steepest_point_goes_to_zero_like_one_over_ln_n(n):
    found = tilted.transition(tilted.Predictive(Profile.zipf(n)))
    assert not found.first_order
    assert found.beta == pytest.approx(-2.49 / (np.log(n) + 2.3), rel=0.005)


@pytest.mark.parametrize(
    ("mu", "n", "beta", "first_order"),
    [
        (2, 200, -0.36117, False),
        (2, 1338, -0.26301, True),
        (2, 10**6, -0.12949, True),
        (1.5, 10**5, -0.15699, False),
        slow(1.5, 10**6, -0.12941, True),
        slow(1.5, 10**7, -0.10933, True),
        slow(1.25, 10**6, -0.13565, False),
    ],
)
def test_a_power_law_collapses_at_first_order_once_it_is_large_enough(mu, n, beta, first_order):
    found = tilted.transition(tilted.Predictive(Profile.power_law(n, mu)))
    assert found.first_order == first_order
    assert found.beta == pytest.approx(beta, abs=1e-5)


def test_the_nml_collapse_approaches_zero():
    beta = np.array([tilted.transition(tilted.NML(n, 100)).beta for n in (100, 1000, 3000, 10**4)])
    assert (np.diff([*beta, 0]) > 0).all() and beta[2] > -0.01
    assert beta[[1, 3]] == pytest.approx([-0.0235, -0.0025], abs=5e-5)
    means = tilted.exact(tilted.NML(10**4, 100), [0, -0.005]).resolution.values
    assert means == pytest.approx([3.85, 1.09], abs=0.01)
