import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from scipy.special import log_softmax, softmax

from mcrel import InputError, Profile, partitions, readers
from mcrel.core.streams import stream
from mcrel.partitions import rivals, tail_search
from tests.common import assert_follows, real_data


def plain_tail(counts, low):
    """μ and the distance, from the law of every count."""
    k, seen = np.arange(low, counts.sum() + 1), counts[counts >= low]
    alpha = optimize.brentq(lambda a: softmax(-a * np.log(k)) @ np.log(k) - np.log(seen).mean(), -50, 500)
    law = np.cumsum(softmax(-alpha * np.log(k)))
    return alpha - 1, np.abs(law - np.sort(seen).searchsorted(k, "right") / len(seen)).max()


@given(st.integers(0, 10**6), st.sampled_from([2.0, 2.6]), st.integers(0, 3))
def test_the_search_equals_a_plain_one(seed, alpha, offset):
    counts = np.minimum(np.random.default_rng(seed).zipf(alpha, 300), 2000) + offset
    lows = [low for low in np.unique(counts)[:-1] if np.sum(counts >= low) >= tail_search.FEWEST_STATES]
    plain = {low: plain_tail(counts, low) for low in lows}
    profile = Profile.from_counts(counts)
    closest = tail_search.best_tail(profile.k * 1.0, profile.m * 1.0, float(profile.n), 0, np.inf)
    assert plain[closest.low][1] < min(distance for _, distance in plain.values()) + 1e-4
    found = partitions.exponent(profile)
    assert found.k_min == closest.low or found.k_min >= 2 * closest.low
    assert found.mu == pytest.approx(plain[found.k_min][0], abs=1e-6)


def test_synthetic_counts_follow_the_body_and_the_law():
    k, m, words = np.array([1.0, 2, 3, 9]), np.array([30, 10, 50, 10]), stream(0, "")
    drawn = [
        tail_search.synthetic(k, m, 400.0, tail_search.TailFit(2, 3, 1.4, 0.0), words) for _ in range(400)
    ]
    law = dict(zip(range(3, 401), 0.6 * softmax(-1.4 * np.log(np.arange(3, 401))), strict=True))
    assert_follows(np.concatenate([np.repeat(k, m.astype(int)) for k, m in drawn]), law | {1: 0.3, 2: 0.1})


def test_the_rivals_are_at_their_best():
    counts = np.ceil(np.random.default_rng(0).lognormal(2, 0.8, 500)).astype(int)
    found, seen, k = (
        partitions.exponent(Profile.from_counts(counts), k_min=4),
        counts[counts >= 4],
        np.arange(4, counts.sum() + 1),
    )
    laws = {
        "exponential": lambda x: -x[0] * k / 20,
        "poisson": lambda x: stats.poisson.logpmf(k, np.exp(x[0])),
        "lognormal": lambda x: x[0] * np.log(k) - x[1] * np.log(k) ** 2,
    }
    own = log_softmax(-(1 + found.mu) * np.log(k))[seen - 4].sum()
    for name, law in laws.items():
        best = optimize.minimize(
            lambda x, law=law: -log_softmax(law(x))[seen - 4].sum(), [2, 1], method="Nelder-Mead"
        )
        assert found.rivals[name].log_ratio == pytest.approx(own + best.fun, abs=0.05)
    assert found.verdict == "not a power law"


def test_the_shifted_law_is_at_its_best():
    counts = np.random.default_rng(0).geometric(np.random.default_rng(1).beta(1.5, 1, 3000))
    seen, k = counts[counts >= 2], np.arange(2, counts.sum() + 1)

    def cost(x):
        return x[1] ** 2 / 2 - log_softmax(-x[0] * np.log(k - 2 + 2 * np.exp(x[1])))[seen - 2].sum()

    mu, error = rivals.shifted_power_law(*np.unique(seen, return_counts=True), 2, counts.sum(), 2.0)
    assert abs(1 + mu - optimize.minimize(cost, [2, 0], method="Nelder-Mead").x[0]) < 0.05 * error


def test_the_default_is_the_tail_and_the_line_takes_all_counts():
    found = partitions.exponent(Profile.zipf(10**6))
    assert found.is_power_law and abs(found.mu - 1) < 0.01 < found.error < 0.1
    assert partitions.exponent(Profile.zipf(10**4), method="line").k_min == 1


def yule_simon(mu, states):
    return lambda rng: rng.geometric(rng.beta(mu, 1, states))


def by_rank(power, n):
    weights = np.arange(1, n + 1.0) ** -power
    return lambda rng: rng.multinomial(n, weights / weights.sum())


@pytest.mark.parametrize(
    ("draw", "mu"),
    [
        (yule_simon(2, 10**4), 2),
        (yule_simon(1.5, 2000), 1.5),
        (by_rank(1, 10**5), 1),
        (by_rank(1.5, 10**5), 2 / 3),
        (lambda rng: rng.zipf(2.5, 5000), 1.5),
    ],
)
@pytest.mark.slow
def test_the_error_covers_and_the_law_is_recognised(draw, mu):
    rng = np.random.default_rng(0)
    fits = [partitions.exponent(Profile.from_counts(draw(rng))) for _ in range(100)]
    assert np.mean([abs(fit.mu - mu) <= 1.96 * fit.error for fit in fits]) >= 0.85
    assert np.median([fit.error for fit in fits]) < 0.2 * mu
    assert np.mean([fit.is_power_law for fit in fits]) >= 0.8


@pytest.mark.parametrize(
    "parts", [{0.3: 500, 0.03: 30}, {0.5: 1000, 0.05: 50}, {0.5: 2000, 0.1: 200, 0.02: 20}]
)
@pytest.mark.slow_past(1)
def test_mixed_light_tails_are_seldom_called_power_laws(parts):
    rng, probabilities = np.random.default_rng(0), np.repeat(list(parts), list(parts.values()))
    fits = [partitions.exponent(Profile.from_counts(rng.geometric(probabilities))) for _ in range(60)]
    assert np.mean([fit.is_power_law for fit in fits]) <= 0.2


def test_moby_dick():
    found = partitions.exponent(
        readers.read_counts(real_data("moby_dick_word_counts.txt")).profile, k_min="auto"
    )
    assert (found.k_min, found.is_power_law) == (7, True) and found.mu == pytest.approx(0.953, abs=0.001)
    assert found.rivals["lognormal"].p_value > 0.1


@pytest.mark.parametrize("n", [10**3, 10**5, 10**7])
def test_zipfs_law_is_a_power_law(n):
    assert partitions.exponent(Profile.zipf(n), k_min="auto").is_power_law


@pytest.mark.parametrize(("alpha", "states", "k_min"), [(1.5, 300, "auto"), (2, 100, 1), (3, 1000, "auto")])
@pytest.mark.slow
def test_true_power_laws_are_seldom_rejected(alpha, states, k_min):
    rng = np.random.default_rng(0)
    fits = [
        partitions.exponent(Profile.from_counts(rng.zipf(alpha, states)), k_min=k_min, rng=rng)
        for _ in range(400)
    ]
    assert np.mean([fit.p_value <= 0.05 for fit in fits]) <= 0.08
    assert np.mean([fit.is_power_law for fit in fits]) > 0.7


@pytest.mark.parametrize("k_min", [1, "auto"])
@pytest.mark.slow
def test_light_tails_are_seldom_called_power_laws(k_min):
    rng = np.random.default_rng(0)
    for draw in (
        lambda: Profile.uniform(450, 2250, rng=rng),
        lambda: Profile.uniform(5000, 500, rng=rng),
        lambda: Profile.from_counts(rng.geometric(0.3, 3000)),
        lambda: Profile.from_counts(rng.geometric(0.2, 40)),
        lambda: Profile.from_counts(rng.geometric(0.02, 100)),
    ):
        assert sum(partitions.exponent(draw(), k_min=k_min).is_power_law for _ in range(40)) <= 4


@pytest.mark.parametrize(
    "counts", [[1], [5, 5], [1, 2], [1, 10**15], [10**12, 10**12 + 1] * 9, [1] * 99 + [10**6]]
)
def test_a_short_range_cannot_tell(counts):
    for k_min in (1, 3, "auto"):
        assert not partitions.exponent(Profile.from_counts(counts), k_min=k_min).is_power_law


def test_an_exponent_survives_pickling():
    found = pickle.loads(pickle.dumps(partitions.exponent(Profile.zipf(10**5), k_min="auto")))
    assert found == partitions.exponent(Profile.zipf(10**5))
    assert (found.is_power_law, found.k_min) == (True, 17)
    with pytest.raises(InputError, match="auto"):
        partitions.exponent(Profile.zipf(9), k_min="best")
