"""The mixture of greatest evidence, and the counts and optima of very large samples."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr

from mcrel import Profile, partitions
from mcrel.partitions import knapsack
from mcrel.partitions.counting import bounded_partitions
from tests.common import within


def set_partitions(items):
    if not items:
        yield []
        return
    for classes in set_partitions(items[1:]):
        yield [items[:1], *classes]
        for at, joined in enumerate(classes):
            yield [*classes[:at], items[:1] + joined, *classes[at + 1 :]]


def evidence(classes, prior):
    total = prior * len(classes)
    own = sum(
        math.lgamma(sum(one) + prior) - math.lgamma(prior) - sum(one) * math.log(len(one)) for one in classes
    )
    return own + math.lgamma(total) - math.lgamma(total + sum(map(sum, classes)))


@given(st.lists(st.integers(1, 120), min_size=1, max_size=7), st.sampled_from([0.1, 0.5, 1.0]))
def test_no_set_partition_has_more_evidence(counts, prior):
    found = partitions.best_mixture(Profile.from_counts(counts), prior=prior)
    labels = found.class_of.sel(k=counts).values
    classes = [np.compress(labels == label, counts).tolist() for label in range(found.n_classes.item())]
    assert found.log_evidence.item() == within(evidence(classes, prior), 1e-9)
    assert found.log_evidence.item() == within(
        max(evidence(one, prior) for one in set_partitions(counts)), 1e-9
    )


@pytest.mark.parametrize(
    ("counts", "n_classes", "log_evidence"),
    [([90, 41, 37, 12, 9, 3, 2, 1, 1], 4, -297.487952), ([10, 11, 9, 12, 8, 10, 9], 1, -134.267800)],
)
def test_known_mixtures(counts, n_classes, log_evidence):
    found = partitions.best_mixture(Profile.from_counts(counts))
    assert (found.n_classes, found.log_evidence) == (n_classes, within(log_evidence, 1e-6))


def test_classes_grow_with_the_relevance_of_broad_samples_only():
    broad = [Profile.power_law(10**5, mu) for mu in (0.3, 0.6, 1, 1.5, 2, 3)]
    classes = [partitions.best_mixture(one).n_classes.item() for one in broad]
    assert spearmanr(classes, [one.relevance for one in broad]).statistic > 0.9
    even = Profile.uniform(10**5, 100, rng=0)
    assert even.relevance > 3.9 > broad[0].relevance
    assert partitions.best_mixture(even).n_classes < classes[0]


def test_numbers_of_partitions_past_enumeration():
    assert [partitions.number_of_partitions(n) for n in range(1, 301)] == bounded_partitions(300).diagonal()[
        1:
    ].tolist()
    assert partitions.number_of_partitions(1000) == 24061467864032622473692149727991
    assert str(partitions.number_of_partitions(10**4)).startswith("36167251325636293988820471890953695495")


@pytest.mark.parametrize("mu", [-0.5, 0, 0.5, 1, 2, 50])
def test_a_billion_points_come_within_the_bound(mu):
    best, (resolution, relevance) = partitions.most_relevant(10**9, mu), knapsack.relaxed_optimum(10**9, mu)
    assert best.n == 10**9
    assert -1e-11 < relevance - best.relevance + mu * (resolution - best.resolution) < 1e-7


@pytest.mark.parametrize("mu", [-0.99, -0.9, -0.8])
def test_without_a_proof_a_flat_profile_is_as_good_as_the_proven_one(monkeypatch, mu):
    proven = partitions.most_relevant(10**5, mu)
    monkeypatch.setattr(knapsack, "MAX_SOLVED", 0)
    monkeypatch.setattr(knapsack, "_MOST_CELLS", 0.0)
    found = partitions.most_relevant(10**5, mu)
    assert found.n == 10**5
    assert found.relevance + mu * found.resolution == within(proven.relevance + mu * proven.resolution, 1e-6)
