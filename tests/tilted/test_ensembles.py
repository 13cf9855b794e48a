"""The ensembles without a first sample."""

import math

import numpy as np
import pytest
from scipy.special import entr

from mcrel import InputError, partitions, tilted
from tests.common import within
from tests.naive import tilted as naive

SMALL = [
    tilted.Multinomial(6, [0.5, 0.3, 0.2]),
    tilted.Multinomial(5, [7, 0, 1], [1, 5, 3]),
    tilted.Dirichlet(6, 3, 0.2),
    tilted.Dirichlet(6, 3, [0.5, 4, 0.5]),
]


@pytest.mark.parametrize("ensemble", SMALL)
@pytest.mark.parametrize("beta", [-0.7, 0.4])
@pytest.mark.slow_past(5)
def test_solved_and_sampled_as_a_sum_over_sequences(ensemble, beta):
    distribution = naive.sequence_sum(ensemble, beta)
    weights, (resolution, relevance) = (
        np.array(list(distribution.values())),
        np.transpose([*map(naive.entropies, distribution)]),
    )
    probability = weights / weights.sum()
    exact = {
        "resolution": probability @ resolution,
        "resolution_var": probability @ (resolution - probability @ resolution) ** 2,
    }
    solved = tilted.exact(ensemble, beta)
    for name, value in (exact | {"log_z": math.log(weights.sum())}).items():
        assert solved[name].item() == within(value, 1e-10)
    for method in ("auto", "metropolis"):
        means = tilted.summarize(tilted.sample(ensemble, beta, draws=2000, method=method, rng=0))
        for name, value in (exact | {"relevance": probability @ relevance}).items():
            assert abs(means[name] - value) < 5 * means[f"{name}_error"]


def test_many_states_with_a_small_prior_follow_ewens_law():
    n, concentration, beta, total = 12, 3.0, -0.4, 0.0
    for profile in partitions.profiles(n):
        ways = math.prod(
            k**m * math.factorial(m) for k, m in zip(profile.k.tolist(), profile.m.tolist(), strict=True)
        )
        probability = math.factorial(n) * concentration**profile.n_observed / ways
        total += probability / np.prod(concentration + np.arange(n)) * math.exp(beta * n * profile.resolution)
    process = tilted.Dirichlet(n, 10**12, concentration / 10**12)
    assert tilted.exact(process, beta).log_z.item() == within(math.log(total), 1e-9)


def test_known_probabilities_tend_to_their_escort_distribution():
    p, beta = np.array([0.6, 0.3, 0.1]), 0.5
    escort = p ** (1 / (1 + beta)) / np.sum(p ** (1 / (1 + beta)))
    assert tilted.exact(tilted.Multinomial(10**8, p), beta).resolution.item() == within(
        entr(escort).sum(), 1e-7
    )


def test_the_same_distribution_is_the_same_ensemble():
    assert tilted.Multinomial(9, [2, 1, 1, 0]) == tilted.Multinomial(9, [0.25, 0.5], [2, 1])
    assert tilted.Dirichlet(9, 2, [3, 3]) == tilted.Dirichlet(9, 2, 3) != tilted.Dirichlet(9, 2, [3, 1])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: tilted.Multinomial(5, [0.5, -0.1]), "negative, got -0.1"),
        (lambda: tilted.Multinomial(5, [0.5, math.nan]), "nan"),
        (lambda: tilted.Multinomial(5, [0, 0]), "above 0"),
        (lambda: tilted.Multinomial(5, [1, 2], [3]), "same length"),
        (lambda: tilted.Multinomial(5, [1], [1.5]), "multiplicity"),
        (lambda: tilted.Multinomial(10**9, [1]), "limit"),
        (lambda: tilted.Dirichlet(5, 3, [1, 2]), "2 values"),
        (lambda: tilted.Dirichlet(5, 3, 0), "prior"),
    ],
)
def test_refusals(make, cause):
    with pytest.raises(InputError, match=cause):
        make()
