"""Each move, and each whole chain, against a literal sum over sequences."""

import math
from collections import Counter, defaultdict
from functools import lru_cache

import numpy as np
import pytest
from mcrel.tilted.blocks import Blocks, room_for
from mcrel.tilted.jump import log_importance, propose
from mcrel.tilted.proposals import mixture_for
from mcrel.tilted.table import blank_observation, gauge_for, observe
from mcrel.tilted.transfer import transfer

from mcrel import Profile, tilted
from mcrel.base.streams import stream
from mcrel.tilted import proposals, table_chain
from mcrel.tilted.weights import weights_of
from tests.common import assert_follows, within
from tests.naive import tilted as naive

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


def table_law(ensemble, beta):
    """The weight of each table, written as sorted (class, count) pairs."""
    sizes = ensemble.classes()[1]
    groups, law = np.repeat(range(len(sizes)), sizes).tolist(), defaultdict(float)
    for counts, weight in naive.sequence_sum(ensemble, beta).items():
        law[tuple(sorted(zip(groups, counts, strict=True)))] += weight
    return law


def as_table(pairs):
    columns = [(*pair, states) for pair, states in Counter(pairs).items()]
    table = np.zeros((3, 300), np.int64)
    table[:, : len(columns)] = np.transpose(columns)
    return table, len(columns)


def as_pairs(table, size):
    return tuple(
        sorted((group, count) for group, count, states in table.T[:size].tolist() for _ in range(states))
    )


def jump(weights, mixture, table, size, words, rng):
    offer = np.zeros_like(table)
    offer_size, offered = propose(weights, mixture, offer, room_for(mixture.blocks), words)
    if offer_size and math.log(rng.random()) < offered - log_importance(weights, mixture, table, size):
        return offer, offer_size
    return table, size


def local_move(weights, mixture, table, size, words, rng):
    return table, transfer(weights, table, size, words) or size


@TINY
@pytest.mark.parametrize("move", [jump, local_move])
def test_a_move_keeps_the_exact_law(ensemble, beta, move):
    law, rng, words = table_law(ensemble, beta), np.random.default_rng(1), stream(1, "test")
    weights = weights_of(ensemble, beta)
    mixture, tables, chances = mixture_for(weights), list(law), np.array(list(law.values()))
    before = [tables[i] for i in rng.choice(len(tables), 5000, p=chances / chances.sum())]
    after = []
    for pairs in before:
        table = as_table(pairs)
        for _ in range(4):
            table = move(weights, mixture, *table, words, rng)
        after.append(as_pairs(*table))
    assert sum(old != new for old, new in zip(before, after, strict=True)) > 100
    assert_follows(after, law)


def one_block_a_state(weights, *_):
    """In a case small enough to sum, blocks would never be the cheaper way."""
    groups = np.repeat(range(len(weights.sizes)), weights.sizes)
    return Blocks(np.arange(len(groups) + 1), groups, np.ones_like(groups), np.zeros_like(groups))


@TINY
@pytest.mark.parametrize("method", ["auto", "blocks", "metropolis"])
def test_a_chain_draws_profiles_from_the_exact_law(ensemble, beta, method, monkeypatch):
    monkeypatch.setattr(table_chain, "plan_for", lru_cache(table_chain.plan_for.__wrapped__))
    if method == "blocks":
        method = "auto"
        monkeypatch.setattr(proposals, "_blocks_if_cheaper", one_block_a_state)
    law, m_k = defaultdict(float), np.zeros(ensemble.n + 1)
    for counts, weight in naive.sequence_sum(ensemble, beta).items():
        resolution, relevance = np.round(naive.entropies(counts), 8)
        law[resolution, relevance, max(counts), np.count_nonzero(counts)] += weight
        m_k += weight * np.bincount(counts, minlength=len(m_k))
    draws = tilted.sample(ensemble, beta, draws=2000, chains=20, thin=60, method=method, rng=1).squeeze()
    columns = [
        draws[name].values.ravel().round(8) for name in ("resolution", "relevance", "largest", "n_observed")
    ]
    assert_follows(zip(*columns, strict=True), law)
    assert (abs(draws.m_k - m_k[1:] / sum(law.values())) <= 5 * draws.m_k_error + 1e-4).all()


def test_a_table_is_measured_like_its_counts():
    counts = np.random.default_rng(1).geometric(0.2, 60) - 1
    seen = blank_observation(counts.sum())
    observe(*as_table([(i % 3, count) for i, count in enumerate(counts)]), gauge_for(counts.sum()), seen)
    assert seen.values == within((*naive.entropies(counts), counts.max(), np.count_nonzero(counts)), 1e-12)
    np.testing.assert_array_equal(seen.occupancy[:31], np.bincount(counts, minlength=32)[1:32])
