import math
from bisect import bisect_right
from collections import Counter
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcrel import InputError, Profile
from tests.common import reference, within
from tests.naive.tilted import entropies


@given(st.lists(st.integers(0, 30), min_size=1, max_size=40).filter(any))
def test_entropies_follow_their_definitions(counts):
    profile, n = Profile.from_counts(counts), sum(counts)
    resolution, relevance = entropies(counts)
    assert (profile.n, profile.n_observed) == (n, np.count_nonzero(counts))
    assert [profile.resolution, profile.relevance, profile.noise] == within(
        [resolution, relevance, resolution - relevance], 1e-12
    )
    assert profile.max_parameters == within(2 * n * relevance / math.log(n) if n > 1 else 0, 1e-12)


@pytest.mark.parametrize(
    "labels",
    [
        "abab" + "ac",
        [1, "1", 1, "1", 1, None],
        np.array([5, 0, 5, 0, 5, 1]),
        np.array([-5, 2**60, -5, 2**60, -5, 1]),
        np.array([np.nan, 0.0, np.nan, -0.0, np.nan, 1.0]),
        np.array([[0, 1], [1, 0], [0, 1], [1, 0], [0, 1], [1, 1]]),
        [["a", "bc"], ["ab", "c"], ["a", "bc"], ["ab", "c"], ["a", "bc"], ["", "abc"]],
        pd.DataFrame({"a": list("xyxyxx"), "b": [1, 1, 1, 1, 1, 2]}),
        pd.Series(list("xyxyxz"), dtype="category"),
    ],
)
def test_labels_of_any_kind(labels):
    assert Profile.from_labels(labels) == Profile([1, 2, 3], [1, 1, 1])


def test_counts_from_a_counter_and_unordered_tables():
    assert Profile.from_counts(Counter("aabbc")) == Profile([2, 0, 1, 2, 7], [1, 9, 1, 1, 0])


def test_zipf_profiles_are_those_of_the_reference():
    for case in reference("tilted")["predictive"]:
        if case["sample"] == "zipf":
            assert Profile.zipf(case["n"]) == Profile(case["k"], case["m"])


@pytest.mark.parametrize("mu", [0.25, 0.5, 1, 1.5, 2, 3])
@pytest.mark.parametrize("n", [1, 2, 17, 1000, 4096])
def test_a_power_law_is_the_largest_that_fits(n, mu):
    top, bottom = Fraction(mu).as_integer_ratio()

    def counts(largest):
        """floor(C r^(-1/μ)) is the greatest k with k^μ r ≤ C^μ, which whole numbers decide exactly."""
        found, k = [], largest
        while k and sum(found) <= n:
            if k**top * (len(found) + 1) ** bottom <= largest**top:
                found.append(k)
            else:
                k -= 1
        return found

    fitting = counts(bisect_right(range(1, n + 1), n, key=lambda largest: sum(counts(largest))))
    assert Profile.power_law(n, mu) == Profile.from_counts(fitting + [1] * (n - sum(fitting)))


@pytest.mark.parametrize(("n", "n_states"), [(300, 600), (10**5, 2 * 10**5), (10**6, 10**5), (50, 10**6)])
def test_uniform_samples_see_as_many_states_as_expected(n, n_states):
    profiles = [Profile.uniform(n, n_states, rng=seed) for seed in range(200)]
    assert {profile.n for profile in profiles} == {n}
    empty, two_empty = (math.exp(n * math.log1p(-states / n_states)) for states in (1, 2))
    variance = n_states * (empty - two_empty) + n_states**2 * (two_empty - empty**2)
    deviation = np.mean([profile.n_observed for profile in profiles]) - n_states * (1 - empty)
    assert abs(deviation) < 4 * math.sqrt(variance / 200) + 1 / 200


@pytest.mark.parametrize(
    ("counts", "cause"),
    [([3, -1], "-1"), ([2.5], "2.5"), ([np.nan], "nan"), ([], "empty"), ([0], "empty"), ([2**60], "limit")],
)
def test_bad_counts_are_named(counts, cause):
    with pytest.raises(InputError, match=cause):
        Profile.from_counts(counts)


@pytest.mark.parametrize("dtype", ["S2", ">f8", ">i4", "i4,i4"])
def test_labels_in_any_numpy_type(dtype):
    labels = np.array([1, 22, 1]).astype(dtype)
    assert Profile.from_labels(labels) == Profile.from_counts([2, 1])


def test_a_mapping_is_not_measured_by_its_keys():
    with pytest.raises(InputError, match="from_counts"):
        Profile.from_labels(Counter("abracadabra"))


@pytest.mark.parametrize("mixer", [0, 0x9E3779B97F4A7C15])
@pytest.mark.parametrize("values", [[False, True], [-1, 1], [-128, 0, 127], [-(2**63), 5, 2**63 - 1]])
def test_rows_are_counted_exactly_even_if_their_hashes_collide(monkeypatch, mixer, values):
    monkeypatch.setattr("mcrel.core.labels._MIXER", np.uint64(mixer))
    random = np.random.default_rng(0)
    rows = random.choice(values, (40, 70))[random.integers(40, size=300)]
    rows[:, 8:] = rows[0, 8:]
    assert Profile.from_labels(rows) == Profile.from_labels(list(map(tuple, rows.tolist())))
