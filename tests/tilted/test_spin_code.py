"""The NML code of interacting spins."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import entr, gammaln

import mcrel
from mcrel import InputError, tilted
from mcrel.core.streams import stream
from mcrel.tilted.spin_code import moves
from mcrel.tilted.spin_code.chain import code_for
from tests.common import assert_follows, reference
from tests.jobs.runs import assert_same_result, carry_on
from tests.naive import spins as naive


@given(st.integers(0, 10**6), st.integers(1, 5), st.integers(1, 3), st.sampled_from([0.02, 0.3, 5]))
def test_the_least_cost_is_that_of_a_general_optimiser_from_any_start(seed, n_spins, order, evenness):
    rng, ensemble = np.random.default_rng(seed), tilted.SpinNML(200, n_spins, order)
    code, guess = code_for(ensemble, 0), np.zeros(len(ensemble.masks))
    for _ in range(2):  # the second fit starts where the first may have diverged
        counts = rng.multinomial(200, rng.dirichlet(np.full(2**n_spins, evenness)))
        assert moves.least_cost(code, counts, guess) == pytest.approx(
            naive.least_cost(counts, ensemble.masks), abs=1e-6
        )
        guess = code.spare_theta.copy()


@pytest.mark.parametrize("beta", [-0.3, 0.6])
@pytest.mark.parametrize("move", [moves.gift, lambda code, sample, words: moves.leap(code, sample, 3, words)])
@pytest.mark.slow
def test_a_move_keeps_the_exact_distribution(move, beta):
    ensemble, rng, words = tilted.SpinNML(7, 2, 1), np.random.default_rng(0), stream(0, "move")
    listed = np.array([counts for counts in np.ndindex(8, 8, 8, 8) if sum(counts) == 7])
    costs = np.array([naive.least_cost(counts, ensemble.masks) for counts in listed])
    weights = np.exp(7 * (beta * entr(listed / 7).sum(axis=1) - costs) - gammaln(listed + 1).sum(axis=1))
    code, after, changes = code_for(ensemble, beta), [], 0
    for place in rng.choice(len(listed), 6000, p=weights / weights.sum()):
        sample = moves.blank_sample(4, 2)
        sample.counts[:], sample.cost[0] = listed[place], costs[place]
        for _ in range(3):
            move(code, sample, words)
        after.append(tuple(sample.counts))
        changes += after[-1] != tuple(listed[place])
    assert changes > 1500
    assert_follows(after, dict(zip(map(tuple, listed), weights, strict=True)))


def assert_meets(summary, name, exact):
    assert summary.converged.all()
    assert (abs(summary[name] - exact) < 5 * summary[f"{name}_error"]).all()


@pytest.mark.parametrize("case", reference("spin_inference")["nml"], ids=lambda c: f"{c['n']}-{c['model']}")
@pytest.mark.slow
def test_reference_rows(case):
    ensemble = tilted.SpinNML(case["n"], case["n_spins"], 1 if case["model"] == "fields" else 2)
    summary = tilted.summarize(
        tilted.sample(ensemble, [row["beta"] for row in case["rows"]], draws=1500, rng=0)
    )
    for name in ("resolution", "relevance"):
        assert_meets(summary, name, [row[name] for row in case["rows"]])


@pytest.mark.slow
def test_with_every_term_it_is_the_code_of_all_states():
    beta = [-1, -0.1, -0.005, 0, 0.05, 2]
    summary = tilted.summarize(tilted.sample(tilted.SpinNML(1000, 3, 3), beta, draws=1500, rng=0))
    assert_meets(summary, "resolution", tilted.exact(tilted.NML(1000, 8), beta).resolution)


@pytest.mark.slow
def test_with_fields_alone_it_meets_the_exact_draws():
    summary = tilted.summarize(tilted.sample(tilted.SpinNML(1000, 6, 1), 0, draws=2000, rng=0))
    exact = tilted.nml_spins(1000, 6, draws=4000, rng=0).relevance
    assert abs(summary.relevance - exact.mean()) < 4 * np.hypot(
        summary.relevance_error, exact.std() / 4000**0.5
    )


@pytest.mark.slow
def test_a_card_is_cut_and_gives_the_bits_of_the_function(shell, monkeypatch):
    card = 'kind = "tilted"\nbeta = [0, 0.1]\ndraws = 400\ncheckpoint_seconds = 0.01\nkeep_profiles = true\n'
    Path("card.toml").write_text(card + '[ensembles.a]\nsource = "spin_nml"\nn = 50\nn_spins = 3')
    while carry_on(monkeypatch, units=10) is None:
        pass
    shell("run card.toml -o whole.h5", figure=True)
    assert_same_result("card.h5", "whole.h5")
    direct = tilted.sample(tilted.SpinNML(50, 3), [0, 0.1], draws=400, rng=0, name="a")
    np.testing.assert_array_equal(mcrel.load("card.h5")["posterior"].relevance[0], direct.relevance)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda code: tilted.exact(code, 0), "no exact solution"),
        (lambda code: tilted.transition(code), "no exact solution"),
        (lambda code: tilted.tail(code, resolution=1, side="below"), "no tails"),
        (lambda code: tilted.sample(code, 0, draws=5, relevance_tilt=1), "no tilt of the relevance"),
        (lambda code: tilted.sample(code, 0, draws=5, method="metropolis"), "its own chain"),
        (lambda code: tilted.SpinNML(10, 11), "limit of 10"),
        (lambda code: tilted.SpinNML(10, 8, 3), "lower the order"),
    ],
)
def test_refusals(call, cause):
    with pytest.raises(InputError, match=cause):
        call(tilted.SpinNML(10, 3))
