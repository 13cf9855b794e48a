"""Each move, and each whole chain, against a literal sum over sequences."""

import math
from collections import defaultdict
from functools import lru_cache

import numpy as np
import pytest

from mcrel import Profile, tilted
from mcrel.tilted.mcmc import table_chain
from mcrel.tilted.mcmc.moves import MOVES, NEVER
from mcrel.tilted.mcmc.observables import blank_observation, gauge_for, observe
from mcrel.tilted.mcmc.proposal import absorber, conditional, mixture
from mcrel.tilted.mcmc.proposal.bundles import Bundles
from mcrel.tilted.mcmc.recorder import Iterations, recorder_for
from mcrel.tilted.mcmc.table_chain import TableChain, advance_table
from mcrel.tilted.relevance import chain as relevance_chain
from mcrel.tilted.relevance.chain import RELEVANCE_MOVES, RelevanceChain
from tests.common import assert_follows, within
from tests.naive import tilted as naive
from tests.tilted.tables import as_pairs, as_table, table_distribution

TINY = pytest.mark.parametrize(
    ("ensemble", "beta"),
    [
        (tilted.Predictive(Profile.from_counts([4, 2, 1]), n_states=5, n=6), -0.8),
        (tilted.Predictive(Profile.from_counts([3, 3, 1]), n_states=3), -0.4),
        (tilted.Predictive(Profile.from_counts([1, 1]), n_states=6, prior=0.1, n=5), 0.7),
        (tilted.Predictive(Profile.from_counts([2]), n_states=12, prior=3, n=4), 0.0),
        (tilted.NML(7, 4), 0.0),
    ],
)


@TINY
@pytest.mark.parametrize(
    ("chain", "relevance_tilt", "tested"),
    [(TableChain, tilt, move) for move in MOVES for tilt in (0, 0.3)]
    + [(RelevanceChain, 0.3, move) for move in RELEVANCE_MOVES],
    ids=lambda value: getattr(value, "__name__", None),
)
def test_a_move_keeps_the_exact_distribution(ensemble, beta, chain, relevance_tilt, tested, monkeypatch):
    """Tables drawn from it still follow it after a few moves. Every move of both lists must pass."""
    monkeypatch.setattr(relevance_chain, "stages_of", lambda *_: None)  # or one class would need no moves
    distribution, rng = table_distribution(ensemble, beta, relevance_tilt), np.random.default_rng(1)
    tables, probabilities = list(distribution), np.array(list(distribution.values()))
    before = [tables[i] for i in rng.choice(len(tables), 5000, p=probabilities / probabilities.sum())]

    point = chain.set_up_type(ensemble, beta, relevance_tilt)
    period = 1 if tested.is_compiled else 4
    every = [period if move is tested else NEVER for move in point.move_types]
    state = chain(ensemble, "", beta, index=0, seed=1, draws=1, thin=1, warmup=0, target_error=None).start()
    iterations = Iterations(first=1, stop=5, warmup=0, thin=6)
    recorder, after = recorder_for(ensemble.n, iterations, state.occupancy, state.unseen), []
    for pairs in before:
        start = state._replace(sample=state.sample._replace(table=as_table(pairs)))
        after.append(as_pairs(advance_table(point, every, start, iterations, recorder).table))
    assert sum(old != new for old, new in zip(before, after, strict=True)) > 100
    assert_follows(after, distribution)
    attempts = [4 // period * len(before) * (move is tested) for move in point.move_types]
    if tested.name == "worm":  # each of its steps is an offer
        assert np.minimum(state.offers.offered, 4 * len(before)).tolist() == attempts
    else:
        assert state.offers.offered.tolist() == attempts


def one_bundle_a_state(weights, *_):
    """In a case small enough to sum, bundles would never be the cheaper way."""
    groups = np.repeat(range(len(weights.sizes)), weights.sizes)
    return Bundles(np.arange(len(groups) + 1), groups, np.ones_like(groups), np.zeros_like(groups))


@TINY
@pytest.mark.parametrize("method", ["auto", "conditional", "bundles", "metropolis"])
@pytest.mark.slow_past(1)
def test_a_chain_draws_profiles_from_the_exact_distribution(ensemble, beta, method, monkeypatch):
    monkeypatch.setattr(table_chain, "set_up", lru_cache(table_chain.set_up.__wrapped__))
    if method == "conditional":
        method, find = "auto", absorber._find_absorber
        monkeypatch.setattr(conditional, "LEAST_STATES", 0.05)
        monkeypatch.setattr(conditional, "MOST_ROUNDING", 100)
        monkeypatch.setattr(absorber, "_find_absorber", lambda *given: (find(*given)[0], 0.0, (0, -1)))
    if method == "bundles":
        method = "auto"
        monkeypatch.setattr(mixture, "_bundles_if_cheaper", one_bundle_a_state)
    distribution, m_k = defaultdict(float), np.zeros(ensemble.n + 1)
    for counts, weight in naive.sequence_sum(ensemble, beta).items():
        resolution, relevance = np.round(naive.entropies(counts), 8)
        distribution[resolution, relevance, max(counts), np.count_nonzero(counts)] += weight
        m_k += weight * np.bincount(counts, minlength=len(m_k))
    draws = tilted.sample(ensemble, beta, draws=2000, chains=20, thin=60, method=method, rng=1).squeeze()
    columns = [
        draws[name].values.ravel().round(8) for name in ("resolution", "relevance", "largest", "n_observed")
    ]
    assert_follows(zip(*columns, strict=True), distribution)
    assert (abs(draws.m_k - m_k[1:] / sum(distribution.values())) <= 5 * draws.m_k_error + 1e-4).all()


def test_the_acceptance_of_transfers_is_their_exact_probability():
    """Under the NML code on two states, [2, 0] has the weight 1 and each order of [1, 1] the weight 1/4."""
    moves_from_pair, moves_from_split = 1 / 2 * 1 / 4, 1 / 2
    exact = (2 * moves_from_pair + 2 / 4 * moves_from_split) / (2 + 2 / 4)
    for method in ("auto", "metropolis"):
        rates = [
            tilted.sample(tilted.NML(2, 2), 0, draws=2000, method=method, rng=seed).transfer_acceptance.item()
            for seed in range(12)
        ]
        assert abs(np.mean(rates) - exact) < 5 * np.std(rates, ddof=1) / math.sqrt(len(rates))


def test_a_table_is_measured_like_its_counts():
    counts = np.random.default_rng(1).geometric(0.2, 60) - 1
    seen = blank_observation(counts.sum())
    table = as_table([(i % 3, count) for i, count in enumerate(counts)])
    observe(table, table.shape[1], gauge_for(counts.sum()), seen)
    assert seen.values == within((*naive.entropies(counts), counts.max(), np.count_nonzero(counts)), 1e-12)
    np.testing.assert_array_equal(seen.occupancy[:31], np.bincount(counts, minlength=32)[1:32])


@pytest.mark.parametrize(
    "profile", [Profile.zipf(3000), Profile.uniform(3000, 6000, rng=1)], ids=["zipf", "uniform"]
)
def test_collapsed_proposals_are_nearly_all_accepted_and_give_the_exact_means(profile):
    ensemble, beta = tilted.Predictive(profile), [-1, -0.5, -0.3]
    means = tilted.summarize(tilted.sample(ensemble, beta, draws=5000, rng=1))
    exact = tilted.exact(ensemble, beta)
    assert (means.jump_acceptance > 0.85).all()
    for name in ("resolution", "resolution_var"):
        assert (abs(means[name] - exact[name]) < 4 * means[f"{name}_error"]).all()
