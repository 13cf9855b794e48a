"""Sequential conditional sampling against plain multinomials, and its chains against the solver."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest
from scipy.stats import multinomial

from mcrel import Profile, tilted
from mcrel.core.streams import stream
from mcrel.tilted.mcmc.proposal.conditional import CountPool, allot, conditionals_for, empty_allotment
from mcrel.tilted.mcmc.table_chain import SetUp
from tests.common import assert_follows

POOLS = [
    CountPool(0, 9, [0, 2, 1], np.array([0.2, 0.25, 0.5]), 0.05),
    CountPool(1, 14, [3, 2, 1, 0], np.array([0.1, 0.15, 0.3, 0.4]), 0.05),
]


def allotments(pool, states):
    """Each way, by rising count, with its points and its probability among free states."""
    counts, probabilities = (
        sorted(pool.counts),
        pool.probabilities[np.argsort(pool.counts)] / pool.probabilities.sum(),
    )
    for held in itertools.product(range(states + 1), repeat=len(counts)):
        if sum(held) == states:
            yield held, np.dot(held, counts), multinomial.pmf(held, states, probabilities)


@pytest.mark.parametrize("points", [12, 22, 30])
@pytest.mark.slow_past(1)
def test_conditional_sampling_knows_the_probability_of_each_of_its_allotments(points):
    conditionals, allotment = conditionals_for(POOLS, 2), empty_allotment()
    allotment.pooled[:2] = pooled = 8, 13
    words, distribution = tuple(stream(points, "")), {}
    for first, second in itertools.product(*map(list, map(allotments, POOLS, pooled))):
        if first[1] + second[1] == points:
            allotment.held[:7] = way = first[0] + second[0]
            distribution[way] = (
                first[2] * second[2] / math.exp(allot(words, conditionals, allotment, points, False)[1])
            )
    drawn, failures, tries = [], 0, 40_000
    for _ in range(tries):
        words, log_ratio = allot(tuple(map(np.uint64, words)), conditionals, allotment, points, True)
        failures += log_ratio == -math.inf
        drawn += [tuple(allotment.held[:7].tolist())] * (log_ratio > -math.inf)
    assert_follows(drawn, distribution)
    failure = 1 - sum(distribution.values())
    assert abs(failures / tries - failure) < 5 * math.sqrt(failure / tries)
    assert len(Counter(drawn)) > 20


@pytest.mark.parametrize(
    ("ensemble", "beta"),
    [
        (tilted.Predictive(Profile.zipf(2000)), 0.1),
        (tilted.Predictive(Profile([1, 2, 3, 4, 5], [815, 208, 30, 3, 1])), -0.28),
        (tilted.NML(300, 100), 1.0),
        (tilted.Multinomial(10**5, [1], [3000]), 0.0),
        (tilted.Multinomial(10**6, [1], [10**10]), -0.5),
        (tilted.Dirichlet(400, 60, 50.0), 3.0),
    ],
)
@pytest.mark.slow_past(3)
def test_conditional_chains_agree_with_the_solver(ensemble, beta):
    found = tilted.summarize(tilted.sample(ensemble, beta, draws=20_000, rng=1))
    exact = tilted.exact(ensemble, beta)
    assert found.converged.item()
    assert abs(found.resolution - exact.resolution).item() < 4.5 * found.resolution_error.item()
    assert abs(found.resolution_var - exact.resolution_var).item() < 4.5 * found.resolution_var_error.item()


@pytest.mark.parametrize("warmup", [0, 200])
def test_chains_leave_first_tables_that_conditional_sampling_would_never_make(warmup):
    drawn = tilted.sample(tilted.Multinomial(10**5, [1], [3000]), 0, draws=50, warmup=warmup, rng=1)
    assert ((drawn.largest[..., 25:] > 40) & (drawn.largest[..., 25:] < 100)).all()


def test_the_usual_samples_are_sampled_conditionally_through_many_counts():
    move = SetUp(tilted.Predictive(Profile.zipf(2000)), 0.1, 0.0).moves()[0]
    assert len(move._mixture.conditionals.pools) > 1 and len(move._mixture.conditionals.steps) > 5
