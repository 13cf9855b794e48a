import tomllib
import warnings

import numpy as np
import pytest
import xarray as xr

from mcrel import InputError, Profile, ReliabilityWarning, tilted
from mcrel.engine.states import join_rows
from mcrel.tilted.mcmc.sampling import sampling_recipe
from tests.common import ROOT
from tests.naive import tilted as naive
from tests.tilted.cases import KNOWN, REFERENCE, UNLIKE, counted


def summary_of(ensemble, beta):
    return tilted.summarize(tilted.sample(ensemble, beta, draws=2500, rng=1))


def assert_meets(summary, exact):
    assert summary.converged.all()
    assert (abs(summary.resolution - exact) <= 5 * summary.resolution_error).all()


@pytest.mark.parametrize("name", KNOWN)
@pytest.mark.slow_past(2)
def test_reference_rows(name):
    ensemble, rows = KNOWN[name]
    summary = summary_of(ensemble, [row["beta"] for row in rows])
    assert_meets(summary, [row["resolution"] for row in rows])
    for row, mean, error in zip(rows, summary.relevance, summary.relevance_error, strict=True):
        if "relevance_mc" in row:
            assert abs(mean - row["relevance_mc"]) < 5 * np.hypot(error, row["relevance_mc_se"])


def test_moby_dick():
    section = tomllib.loads((ROOT / "runs" / "moby_dick.toml").read_text())["ensembles"]["moby_dick"]
    ensemble = tilted.Predictive(Profile(section["k"], section["m"]), n_states=37_710)
    assert ensemble.n == 209_994
    assert_meets(summary_of(ensemble, 0), REFERENCE["moby_dick"]["resolution"])


@pytest.mark.parametrize("name", UNLIKE)
@pytest.mark.slow_past(1)
def test_unlike_inputs(name):
    beta = [-3, -1, -0.5, -0.3, -0.15, -0.03, 0, 0.4, 1.5, 5]
    assert_meets(summary_of(UNLIKE[name], beta), [naive.exact(UNLIKE[name], value)[1] for value in beta])


@pytest.mark.filterwarnings("ignore:the chains disagree")
@pytest.mark.parametrize("method", ["auto", "metropolis"])
@pytest.mark.filterwarnings("ignore::mcrel.ReliabilityWarning")
def test_bits_depend_on_neither_workers_nor_other_betas(method):
    options = {"draws": 200, "method": method, "rng": 7}
    both = tilted.sample(UNLIKE["tied top"], [0.1, 0.3], workers=1, **options)
    xr.testing.assert_identical(both, tilted.sample(UNLIKE["tied top"], [0.1, 0.3], workers=3, **options))
    xr.testing.assert_identical(both.isel(beta=[1]), tilted.sample(UNLIKE["tied top"], 0.3, **options))


@pytest.mark.parametrize("method", ["auto", "metropolis"])
def test_steps_can_be_cut_anywhere(method):
    options = {"seed": 1, "draws": 50, "chains": 1, "thin": 3, "warmup": 40, "method": method}
    [chain] = sampling_recipe({"": UNLIKE["all distinct"]}, [-0.38], **options).tasks
    whole_state, whole_rows = chain.step(chain.start(), chain.length)
    state, outputs = chain.start(), []
    for budget in (1, 30, 10, 2, 100, 47):
        state, rows = chain.step(state, budget)
        outputs.append(rows)
    np.testing.assert_equal((state, join_rows(outputs)), (whole_state, whole_rows))


def test_the_textbook_chain_is_caught_in_the_wrong_phase():
    with pytest.warns(ReliabilityWarning, match="disagree"):
        draws = tilted.sample(KNOWN["uniform-1338-1.0"][0], -0.29, draws=500, method="metropolis", rng=1)
    with pytest.warns(ReliabilityWarning, match="NOT CONVERGED"):
        assert not tilted.summarize(draws).converged.item()


def test_ten_million_points():
    ensemble = tilted.Predictive(Profile.uniform(10**7, 2 * 10**7, rng=1))
    assert_meets(summary_of(ensemble, 0), naive.resolution_at_zero(ensemble))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: counted([2, 1, 1], n_states=2), "n_states = 2 is fewer than the 3"),
        (lambda: counted([2], prior=0), "prior must be positive, got 0"),
        (lambda: counted([2], n=10**9), "limit"),
        (lambda: tilted.NML(0, 3), "n must be at least 1"),
        (lambda: tilted.sample(tilted.NML(5, 3), np.nan, draws=5), "beta must be finite, got nan"),
        (lambda: tilted.sample(tilted.NML(5, 3), 0, draws=0), "draws"),
        (lambda: tilted.sample(tilted.NML(5, 3), 0, draws=10**9), "run card"),
        (lambda: tilted.sample(tilted.NML(5, 3), 0, draws=5, method="gibbs"), "gibbs"),
    ],
)
def test_bad_input(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


@pytest.mark.slow
def test_summarizing_on_threads_leaves_warnings_on():
    drawn = tilted.sample(tilted.Predictive(Profile.zipf(100)), np.linspace(0, 0.4, 40), draws=5000, rng=1)
    tilted.summarize(drawn.isel(beta=[0]))  # its imports add filters
    filters = list(warnings.filters)
    tilted.summarize(drawn, workers=4)
    assert warnings.filters == filters


def test_the_wait_to_leave_the_start_does_not_set_the_cost_of_a_draw():
    ensemble = tilted.Predictive(Profile.zipf(50_000), n_states=10_000)
    options = {"seed": 1, "draws": 1, "chains": 8, "thin": 1, "warmup": None, "method": "auto"}
    for chain in sampling_recipe({"": ensemble}, [0.8], **options).tasks:
        waits, squares = chain.step(chain.start(), chain.warmup)[0].sample.memory["waits"]
        assert squares / waits < 5 * waits / chain.warmup  # twice the mean, for geometric waits


@pytest.mark.slow
def test_errors_allow_for_a_phase_too_rare_to_be_visited():
    """The collapsed phase has a weight near 10^-4, and moves the mean of the largest count by ten plain errors."""
    ensemble, beta = tilted.Predictive(Profile([1], [6000])), -0.224026
    distribution = tilted.largest_count_law(ensemble, beta, bins=10**4).probability.squeeze()
    exact = (distribution * distribution.largest).sum().item()
    for seed in range(10):
        found = tilted.summarize(tilted.sample(ensemble, beta, draws=2500, rng=seed))
        assert abs(found.largest.item() - exact) < 4 * found.largest_error.item()


@pytest.mark.filterwarnings("ignore::mcrel.ReliabilityWarning")
def test_summarize_goes_by_the_names_of_dimensions():
    draws = tilted.sample(tilted.NML(20, 5), [0, 1], draws=200, rng=0)
    assert tilted.summarize(draws.transpose("draw", "chain", ...)).equals(tilted.summarize(draws))
    with pytest.raises(InputError, match="chain and draw"):
        tilted.summarize(draws.isel(chain=0))
