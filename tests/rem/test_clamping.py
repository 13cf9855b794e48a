import numpy as np
import pytest

from mcrel import rem
from tests.common import assert_follows, reference, within

ZIPF = -np.log(np.arange(1, 17))


def test_reference_distributions():
    for row in reference("rem")["clamped"]:
        delta = rem.critical_delta(row["n_t"], row["gamma"]) / row["beta"]
        distribution = rem.clamped(ZIPF, row["n_t"], row["gamma"], delta).probability
        assert distribution.sel(form="argmax").values[[0, -1]] == within(
            [row["q_first"], row["q_last"]], 1e-9
        )
        powers = np.exp(row["beta"] * ZIPF)
        assert distribution.sel(form="gumbel").values == within(powers / powers.sum(), 1e-12)


@pytest.mark.parametrize(("n_t", "gamma"), [(1, 0.4), (2, 1), (4, 3)])
def test_distribution_matches_explicit_maximisation(n_t, gamma):
    u = np.array([0, -0.3, 0, -0.9, -0.1])
    v = 1.5 * np.random.default_rng(n_t).weibull(gamma, (100_000, len(u), 2**n_t))
    distribution = rem.clamped(u, n_t, gamma, 1.5).probability.sel(form="argmax").values
    assert distribution.sum() == within(1, 1e-9)
    assert_follows((u + v.max(axis=2)).argmax(axis=1).tolist(), dict(enumerate(distribution)))


@pytest.mark.parametrize("gamma", [0.4, 0.8, 1, 1.5, 3])
@pytest.mark.parametrize("ratio", [0.3, 0.9, 1.4, 6])
def test_argmax_entropy_matches_a_search_over_levels(gamma, ratio):
    """A level z_s holds e^(L (1 - z_s^γ)) states, and their best z_t uses up the entropy that is left."""
    used = np.linspace(0, 1, 100_001)
    for nu in (0.2, 0.7, 3):
        best = used[np.argmax(ratio * used ** (1 / gamma) + (1 + nu - used) ** (1 / gamma))]
        found = rem.clamped_entropy(gamma, ratio, nu).entropy_fraction.sel(form="argmax").item()
        assert found == within(1 - best, 2e-5)
