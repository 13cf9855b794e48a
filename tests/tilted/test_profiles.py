"""Profiles that are kept with the draws."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import mcrel
from mcrel import InputError, Profile, tilted
from tests.jobs.runs import assert_same_result, carry_on, write_card

ENSEMBLE = tilted.Predictive(Profile.zipf(80))


@pytest.mark.parametrize("options", [{}, {"method": "metropolis"}, {"relevance_tilt": 0.5}], ids=str)
@pytest.mark.slow_past(1)
def test_profiles_are_those_of_the_draws_and_change_none(options):
    draws = tilted.sample(ENSEMBLE, [-0.1, 0.1], draws=200, keep_profiles=True, rng=1, **options)
    xr.testing.assert_identical(
        draws.drop_vars("profile"), tilted.sample(ENSEMBLE, [-0.1, 0.1], draws=200, rng=1, **options)
    )
    found = list(tilted.profiles(draws))
    assert all(profile.n == 80 and profile == Profile(profile.k, profile.m) for profile in found)
    np.testing.assert_allclose(
        [profile.relevance for profile in found], draws.relevance.values.ravel(), atol=1e-12
    )


def test_an_observed_function_gets_an_honest_error():
    draws = tilted.sample(ENSEMBLE, [-0.4, 0.1], draws=10**5, target_error=0.006, keep_profiles=True, rng=1)
    assert draws.resolution.isnull().any()
    means = tilted.summarize(tilted.observe(draws, own=lambda profile: profile.resolution))
    assert (abs(means.own - tilted.exact(ENSEMBLE, [-0.4, 0.1]).resolution) < 5 * means.own_error).all()
    assert sum(1 for _ in tilted.profiles(draws)) == draws.resolution.count()


@pytest.mark.parametrize(
    ("functions", "cause"),
    [
        ({"relevance": len}, "already have"),
        ({"x": 3}, "must be a function"),
        ({"x": lambda p: p.k}, "one real number"),
    ],
)
def test_bad_functions(functions, cause):
    with pytest.raises(InputError, match=cause):
        tilted.observe(tilted.sample(ENSEMBLE, 0, draws=5, chains=1, keep_profiles=True, rng=1), **functions)


def test_draws_without_profiles():
    with pytest.raises(InputError, match="keep_profiles"):
        tilted.profiles(tilted.sample(ENSEMBLE, 0, draws=5, chains=1, rng=1))


@pytest.mark.slow
def test_a_card_stores_them_compactly_however_it_is_cut(shell, monkeypatch):
    write_card(draws=3000)
    shell("run card.toml -o without.h5")
    write_card(draws=1000, keep_profiles="true")
    shell("run card.toml -o grown.h5")
    write_card(draws=3000, keep_profiles="true")
    shell("run card.toml -o grown.h5")
    while carry_on(monkeypatch, units=5) is None:
        tree = mcrel.load("card.h5")
        assert sum(1 for _ in tilted.profiles(tree)) == tree["progress"].draws_done.sum()
    assert_same_result("card.h5", "grown.h5")
    direct = tilted.sample(ENSEMBLE, [-0.4, 0.1], draws=3000, keep_profiles=True, rng=3, name="a")
    np.testing.assert_array_equal(mcrel.load("card.h5")["posterior"].profile[0], direct.profile)
    with xr.open_datatree("card.h5") as tree:
        assert next(tilted.profiles(tree)) == next(tilted.profiles(direct))
    assert Path("card.h5").stat().st_size - Path("without.h5").stat().st_size < 16 * direct.profile.size
    shell("export card.h5 --group posterior -o draws.csv")
    assert pd.read_csv("draws.csv").profile[0] == direct.profile.values.flat[0].decode()
