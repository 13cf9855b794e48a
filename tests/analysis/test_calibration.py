"""Intervals of 95% cover at least 88% of the time, and tests at 5% reject at most 8% of true nulls."""

import warnings

import numpy as np
import pytest

from mcrel import Profile, ReliabilityWarning, analysis
from mcrel.analysis import resampling
from mcrel.analysis.groups import p_value_of_clumping
from mcrel.analysis.measurement import placed
from mcrel.profile import GroupedProfile

POPULATIONS = {
    "zipf": 1 / np.arange(1, 3001),
    "steep": 1 / np.arange(1, 301) ** 2.0,
    "geometric": 0.95 ** np.arange(200),
    "sparse uniform": np.ones(2000),
    "dense uniform": np.ones(30),
}
TOPICS = 1 / np.arange(1, 31)
SIZES = [300, pytest.param(3000, marks=pytest.mark.slow)]


def drawn(population, n, rng):
    return Profile.from_counts(rng.multinomial(n, POPULATIONS[population] / POPULATIONS[population].sum()))


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("population", POPULATIONS)
@pytest.mark.slow
def test_the_errors_of_the_entropies_cover(population, n):
    rng = np.random.default_rng(0)
    truth = np.mean(
        [(one.resolution, one.relevance) for one in (drawn(population, n, rng) for _ in range(1000))], axis=0
    )
    found = np.array(
        [resampling.at_size(drawn(population, n * (1 + trial % 2), rng), n, rng) for trial in range(150)]
    )
    coverage = (abs(found[:, 0, :2] - truth) <= 1.96 * found[:, 1, :2]).mean(axis=0)
    assert (coverage >= 0.88).all(), coverage


@pytest.mark.slow
@pytest.mark.parametrize("population", POPULATIONS)
def test_position_covers_and_chance_is_seldom_significant(population):
    rng = np.random.default_rng(0)
    found = [
        placed(600, *resampling.at_size(drawn(population, 600, rng), 600, rng), trial) for trial in range(200)
    ]
    position, error, p_value = np.array(
        [(one["position"], one["position_error"], one["p_value"]) for one in found]
    ).T
    if population in ("steep", "sparse uniform"):  # there, uniform draws come near the frontier by chance
        assert np.isnan(position).mean() > 0.9
    else:
        assert np.isfinite(position).mean() > 0.9
        assert np.mean(abs(position - np.nanmean(position)) > 1.96 * error) <= 0.12
    if "uniform" in population:
        assert np.mean(p_value <= 0.05) <= 0.08
    elif population != "steep":  # on as few states as that has in effect, uniform draws seldom tie either
        assert np.mean(p_value <= 0.05) > 0.5


@pytest.mark.slow
@pytest.mark.parametrize("sizes", [(300, 300), (200, 2000)])
@pytest.mark.parametrize("population", POPULATIONS)
def test_two_samples_of_one_population_seldom_differ(population, sizes, monkeypatch):
    rng = np.random.default_rng(0)
    p_values = p_values_of(([drawn(population, n, rng) for n in sizes] for _ in range(200)), monkeypatch)
    assert ((p_values <= 0.05).mean(axis=0) <= 0.08).all()


def test_both_ways_to_bootstrap_agree(monkeypatch):
    profile, rng = Profile.zipf(3000), np.random.default_rng(0)
    by_state = resampling.bootstrapped(profile, 2000, rng)
    monkeypatch.setattr(resampling, "_STATES_A_LEVEL", 1)
    by_level = resampling.bootstrapped(profile, 2000, rng)
    assert (abs(by_state.mean(0) - by_level.mean(0)) < 4 * by_state.std(0) * (2 / len(by_state)) ** 0.5).all()


@pytest.mark.parametrize(
    ("train", "options"),
    [
        (lambda rng: rng.uniform(0, 300, 400), {}),
        (
            lambda rng: (t := rng.uniform(0, 300, 900))[t % 6 < 2],
            {"epochs": np.arange(0, 300, 6)[:, None] + [0, 2]},
        ),
        (lambda rng: (t := rng.uniform(0, 300, 900))[t % 6 < 2], {"null": "intervals"}),
        (lambda rng: np.cumsum(rng.gamma(0.3, 2, 400)), {"null": "intervals"}),
    ],
    ids=["poisson", "gaps and epochs", "gaps and intervals", "bursts and intervals"],
)
@pytest.mark.slow
def test_the_nulls_of_msr_are_seldom_beaten(train, options):
    rng = np.random.default_rng(0)
    found = [
        analysis.rank_units([train(rng)], null_draws=19, rng=rng, workers=1, **options).p_value.item()
        for _ in range(300)
    ]
    assert np.mean(np.array(found) <= 0.05) <= 0.08


@pytest.mark.slow
def test_spikes_that_ignore_the_place_have_no_corrected_information():
    rng, clock = np.random.default_rng(0), np.arange(0, 200, 0.05)
    track = np.column_stack([clock, np.cumsum(rng.normal(0, 0.02, (len(clock), 2)), axis=0) % 1])
    bursts = [np.add.outer(rng.uniform(0, 199, 20), rng.uniform(0, 0.5, 5)).ravel() for _ in range(400)]
    with warnings.catch_warnings(action="ignore", category=ReliabilityWarning):
        found = analysis.spatial_information(bursts, track)
    assert (found.spatial_p_value <= 0.05).mean() <= 0.08
    assert (
        abs(found.corrected_information.mean())
        < 4 * found.corrected_information.std() / 20
        < found.spatial_information.mean() / 10
    )


def p_values_of(pairs, monkeypatch):
    """Of the relevance and of the resolution, for each (a, b) or (a, b, groups)."""
    blanks = dict.fromkeys(("curve_resolution", "curve_relevance"), ("step", [np.nan]))
    monkeypatch.setattr("mcrel.analysis.comparison._curves", lambda *_: blanks)
    found = [analysis.compare(*pair, rng=trial) for trial, pair in enumerate(pairs)]
    return np.array([(one.p_value, one.resolution_p_value) for one in found])


@pytest.mark.slow
@pytest.mark.parametrize(("states", "n"), [(2, 100), (2, 1000), (3, 30), (4, 1000), (6, 10_000)])
def test_few_equally_likely_states_seldom_differ(states, n, monkeypatch):
    rng = np.random.default_rng(0)
    pairs = ([Profile.uniform(n, states, rng=rng) for _ in "ab"] for _ in range(120))
    p_values = p_values_of(pairs, monkeypatch)
    assert ((p_values <= 0.05).mean(axis=0) <= 0.08).all() and (
        (p_values <= 0.01).mean(axis=0) <= 0.025
    ).all()


@pytest.mark.parametrize(
    ("probabilities", "n"),
    [([0.99, 0.01], 100), ([0.99] + [0.001] * 10, 300), ([0.5, 0.5], 20), ([0.5, 0.5], 10**5)],
)
@pytest.mark.slow
def test_the_errors_cover_on_few_states(probabilities, n):
    rng = np.random.default_rng(0)
    samples = [Profile.from_counts(counts) for counts in rng.multinomial(n, probabilities, 4000)]
    truth = np.mean([(one.resolution, one.relevance) for one in samples], axis=0)
    found = np.array([resampling.at_size(one, n, rng) for one in samples[:80]])
    assert ((abs(found[:, 0, :2] - truth) <= 1.96 * found[:, 1, :2]).mean(axis=0) >= 0.88).all()


def markov_text(n, rng):
    """Each word is a step of a chain that stays within one of 30 topics for 25 words on average."""
    topics = rng.choice(30, n, p=TOPICS / TOPICS.sum())[np.cumsum(rng.random(n) < 0.04) % n]
    return topics * 20 + np.minimum(rng.geometric(1 / (1.5 + topics % 5)), 20) - 1


def prose(n, rng):
    return GroupedProfile.from_text(markov_text(n, rng))


def sequences(n, rng):
    groups = np.arange(n) // 50
    return GroupedProfile.from_codes(np.concatenate([markov_text(50, rng) for _ in range(n // 50)]), groups)


def subjects(n, rng):
    """Groups of unlike sizes, each with a distribution of its own."""
    groups = np.cumsum(rng.random(n) < 0.005)
    return GroupedProfile.from_codes(rng.geometric(rng.uniform(0.03, 0.5, n)[groups]), groups)


DEPENDENT = pytest.mark.parametrize("draw", [prose, sequences, subjects])


@DEPENDENT
@pytest.mark.slow
def test_the_errors_of_groups_cover_and_are_not_idle(draw):
    rng = np.random.default_rng(0)
    samples = [draw(3000, rng) for _ in range(300)]
    values = np.array([(one.resolution, one.relevance) for one in samples])
    errors = np.array([resampling.at_size(one, one.n, rng)[1][:2] for one in samples[:60]])
    assert ((abs(values[:60] - values.mean(axis=0)) <= 1.96 * errors).mean(axis=0) >= 0.88).all()
    assert (np.median(errors, axis=0) < 2 * values.std(axis=0)).all()


@pytest.mark.slow
@DEPENDENT
@pytest.mark.parametrize("sizes", [(3000, 3000), (2000, 9000)])
def test_a_generator_is_seldom_told_from_itself(draw, sizes, monkeypatch):
    rng = np.random.default_rng(0)
    p_values = p_values_of(([draw(n, rng) for n in sizes] for _ in range(60)), monkeypatch)
    assert ((p_values <= 0.05).mean(axis=0) <= 0.08).all()


@pytest.mark.slow
def test_generators_that_differ_are_told_apart(monkeypatch):
    rng = np.random.default_rng(0)
    pairs = ((prose(5000, rng), GroupedProfile.from_text(markov_text(5000, rng) // 5)) for _ in range(10))
    assert ((p_values_of(pairs, monkeypatch) <= 0.05).mean(axis=0) >= 0.8).all()


def test_clumps_of_equally_likely_states_are_seldom_significant():
    rng = np.random.default_rng(0)
    clumps = (
        GroupedProfile.from_codes(
            rng.integers(states, size=2000)[np.cumsum(rng.random(2000) < 0.1)], np.arange(2000) // 100
        )
        for states in [5, 50, 500] * 100
    )
    assert np.mean([p_value_of_clumping(one) <= 0.05 for one in clumps]) <= 0.08
    assert p_value_of_clumping(prose(5000, rng)) < 0.001
