"""The fitted prior, the tilt of an observed sample, and `mcrel collapse`."""

import json
import math
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import gammaln

import mcrel
from mcrel import InputError, Profile, ReliabilityWarning, readers, studies, tilted
from mcrel.profile import GroupedProfile
from tests.common import ROOT, within

ZIPF = tilted.Predictive(Profile.zipf(600), prior="fit")
FLAT = tilted.Predictive(Profile([1, 2, 3], [366, 93, 16]))
CARD = 'kind = "tilted"\nbeta = 0\nexact = false\ndraws = {}\n[ensembles.a]\nsource = "counts"\npath = "counts.txt"\n'


def evidence(profile, n_states, prior):
    total = prior * n_states
    return (
        gammaln(total)
        - gammaln(total + profile.n)
        + profile.m @ (gammaln(profile.k + prior) - gammaln(prior))
    )


def drawn(ensemble, beta, count, seed=0):
    draws = tilted.sample(ensemble, beta, draws=count // 4, thin=100, keep_profiles=True, rng=seed)
    return list(tilted.profiles(draws))


def moby_dick():
    return studies.job_from_file(ROOT / "runs" / "moby_dick.toml").ensembles.popitem()[1]


@given(st.lists(st.integers(1, 60), min_size=1, max_size=25), st.integers(0, 500))
def test_no_prior_has_more_evidence(counts, unseen):
    profile, n_states = Profile.from_counts(counts), len(counts) + unseen
    prior = tilted.Predictive(profile, n_states=n_states, prior="fit").prior
    best = max(evidence(profile, n_states, other) for other in np.geomspace(1e-7, 1e5, 200))
    assert 0 < prior < math.inf
    assert evidence(profile, n_states, min(prior, 1e5)) > best - 1e-4


def test_known_priors():
    assert moby_dick().prior == within(0.0121523, 1e-7)
    assert tilted.Predictive(Profile.zipf(1338), prior="fit").prior == within(0.0337240, 1e-7)
    assert tilted.Predictive(Profile.zipf(1338)).prior == 1


def test_even_counts_give_the_multinomial():
    ensemble = tilted.Predictive(Profile([5], [40]), n_states=40, prior="fit")
    expected = tilted.exact(tilted.Multinomial(200, [1], [40]), [-0.5, 0]).resolution.values
    assert tilted.exact(ensemble, [-0.5, 0]).resolution.values == within(expected, 1e-5)


def test_the_likeliest_tilt_has_the_samples_resolution():
    [sample, *_] = drawn(ZIPF, -0.05, 200)
    found = tilted.fit(ZIPF.profile, sample, rng=0)
    exact = tilted.exact(ZIPF, found.beta.item())
    assert exact.resolution.item() == within(sample.resolution, 1e-4)
    assert found.beta_error.item() == pytest.approx(1 / (600 * exact.resolution_var.item() ** 0.5))
    assert (found.beta_c, found.prior, found.status) == (tilted.transition(ZIPF).beta, ZIPF.prior, "ok")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ensemble", "offset"),
    [(ZIPF, -0.1), (ZIPF, 0.2), (FLAT, -0.1), (FLAT, -0.015), (FLAT, 0.015), (FLAT, 0.3)],
)
def test_intervals_cover_and_the_test_seldom_rejects(ensemble, offset):
    beta = tilted.transition(ensemble).beta + offset
    fits = [
        tilted.fit(ensemble, one, rng=seed, workers=1) for seed, one in enumerate(drawn(ensemble, beta, 240))
    ]
    covered = np.mean([abs(one.beta - beta) < 1.96 * one.beta_error for one in fits])
    rejected = np.mean([one.p_value < 0.05 for one in fits])
    assert covered >= 0.88
    assert rejected <= 0.08


@pytest.mark.parametrize("seed", range(3))
def test_a_sample_without_its_rare_states_is_rejected(seed):
    counts = np.sort(np.repeat(ZIPF.profile.k, ZIPF.profile.m))[-40:]
    sample = Profile.from_counts(np.random.default_rng(seed).multinomial(600, counts / counts.sum()))
    assert tilted.fit(ZIPF, sample, rng=seed).p_value < 0.05


@pytest.mark.slow
def test_one_half_of_a_book_is_untilted_against_the_other():
    book = moby_dick().profile
    counts = np.repeat(book.k, book.m)
    half = np.random.default_rng(0).multivariate_hypergeometric(counts, book.n // 2)
    assert abs(tilted.fit(Profile.from_counts(half), Profile.from_counts(counts - half), rng=0).beta) < 0.02


def test_a_tiny_sample_that_is_typical_is_not_rejected():
    assert tilted.fit(Profile([1, 2], [1, 1]), Profile([1, 2], [1, 1]), rng=0).p_value > 0.5


def test_bursts_widen_the_error():
    states = np.random.default_rng(0).zipf(1.7, 60).repeat(10)
    grouped = GroupedProfile.from_codes(states, np.arange(600) // 10)
    plain, wide = (tilted.fit(ZIPF, one, rng=0) for one in (Profile.from_labels(states), grouped))
    assert wide.beta == plain.beta
    assert wide.beta_error > 1.5 * plain.beta_error


def test_samples_at_the_edges_and_of_another_size():
    for sample, beta in (Profile([600], [1]), -math.inf), (Profile([1], [600]), math.inf):
        with pytest.warns(ReliabilityWarning, match="no finite β"):
            assert tilted.fit(ZIPF, sample, rng=0).beta == beta
    with pytest.raises(InputError, match="draws 600 points, but the sample has 5"):
        tilted.fit(ZIPF, Profile([1], [5]))


def test_the_command_places_a_text_on_the_curve_of_another(shell):
    random = np.random.default_rng(0)
    for name, exponent in ("human.txt", 1.3), ("model.txt", 2.0):
        Path(name).write_text(" ".join(f"w{word}" for word in random.zipf(exponent, 800) % 997))
    alone = json.loads(shell("collapse human.txt --words --json").out)
    ensemble = tilted.Predictive(readers.read_words("human.txt").profile, prior="fit")
    assert (alone["prior"], alone["beta_c"]) == (ensemble.prior, tilted.transition(ensemble).beta)
    shell("collapse model.txt --against human.txt --ngrams 2 -o pairs.h5", figure=True)
    summary = mcrel.load("pairs.h5")["summary"]
    assert summary.n == 799
    assert summary.beta < -3 * summary.beta_error
    assert "the sample's β" in shell("show pairs.h5").out


def test_ngrams_are_the_runs_of_a_text(shell):
    Path("text.txt").write_text("To be or not\nto be, or")
    assert readers.read_words("text.txt").profile.ngrams(2) == Profile([1, 2], [2, 2])
    assert json.loads(shell("measure text.txt --characters --ngrams 3 --json").out)["n"] == 13
    shell.refuses("measure text.txt --counts --ngrams 2", "--ngrams is for prose")


def test_a_card_fits_the_prior_of_a_file_and_keeps_it(shell):
    np.savetxt("counts.txt", np.repeat(ZIPF.profile.k, ZIPF.profile.m), "%d")
    for draws in 300, 400:
        Path("card.toml").write_text(CARD.format(draws))
        shell("run card.toml")
        assert mcrel.load("card.h5")["inputs"].prior.item() == ZIPF.prior
    Path("card.toml").write_text(CARD.format(500) + "prior = 1")
    shell.refuses("run card.toml", "the prior changed from")


def test_a_stored_run_keeps_the_prior_that_was_its_default(shell):
    shutil.copytree(ROOT / "tests" / "fixtures" / "default_prior", ".", dirs_exist_ok=True)
    before = mcrel.load("card.h5")["posterior"].resolution.values
    for card in CARD.format(30), CARD.format(40) + "prior = 1":
        Path("card.toml").write_text(card)
        shell("run card.toml")
        assert mcrel.load("card.h5")["inputs"].prior.item() == 1
    shell("run card.toml -o fresh.h5")
    after = mcrel.load("card.h5")["posterior"].resolution.values
    assert (after[..., :20] == before).all()
    fresh, added = mcrel.load("fresh.h5")["summary"], after[..., 20:]
    error = np.hypot(fresh.resolution_error.item(), added.std() / np.sqrt(added.size / 2))
    assert abs(added.mean() - fresh.resolution.item()) < 4 * error
