import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import mcrel
from mcrel import InputError, Profile, ReliabilityWarning, partitions
from mcrel.engine.recipe import Recipe
from mcrel.partitions import density_map
from tests.common import reference, within
from tests.jobs.runs import assert_same_result
from tests.naive import partitions as naive


def test_sum_rules_hold_in_integers():
    rows = [(partitions.counts(profile), profile.n_observed) for profile in partitions.profiles(10)]
    assert len(rows) == 42
    assert sum(counts.w_m for counts, _ in rows) == 2**9
    assert sum(Fraction(counts.w_s * counts.w_m, math.factorial(parts)) for counts, parts in rows) == 115_975
    assert sum(counts.w_s * counts.w_m for counts, _ in rows) == 102_247_563
    assert all(counts.w_s == counts.w_k * counts.w_s_given_k for counts, _ in rows)


def test_logarithms_of_counts():
    profile = Profile.zipf(5000)
    assert partitions.log_counts(profile) == within(tuple(map(math.log, partitions.counts(profile))), 1e-12)
    assert partitions.log_counts(Profile([1, 10**14], [1, 1])).w_k == within(math.log(10**14 + 1), 1e-12)


def test_number_of_partitions():
    for n, number in reference("partitions")["number_of_partitions"].items():
        assert partitions.number_of_partitions(int(n)) == number


@pytest.mark.parametrize("n", [1, 2, 7, 18])
def test_profiles_and_table_list_every_partition_in_one_order(n):
    expected = [Profile.from_counts(parts) for parts in naive.partitions(n)]
    assert list(partitions.profiles(n)) == expected
    assert [next(partitions.profiles(n, start=row)) for row in range(len(expected))] == expected
    rows = [(p.resolution, p.relevance, *partitions.log_counts(p), p.k[-1], p.n_observed) for p in expected]
    np.testing.assert_allclose(partitions.table(n).to_dataframe(), rows, atol=1e-12)


@pytest.mark.parametrize(("n", "bins"), [(1, 3), (2, 1), (4, 2), (16, 4), (27, 30), (36, 100), (40, 100)])
def test_the_map_equals_a_plain_enumeration(n, bins):
    cells = partitions.density(n, bins=bins)
    np.testing.assert_array_equal([cells.n_partitions, cells.w_m], naive.density(n, bins))


def test_the_map_of_100():
    cells = partitions.density(100, workers=2)
    assert cells.n_partitions.sum() == 190_569_292
    assert cells.w_m.sum() / 2.0**99 == within(1, 1e-12)
    assert cells.identical(partitions.density(100, workers=1))


@pytest.mark.parametrize("n", [60, 300])
def test_a_cut_changes_no_bit_and_nothing_overflows(n):
    task = density_map.map_recipe(n, 20).tasks[-1]
    task = type(task)(n, task.stop - 900_000, task.stop, 20)
    state = task.start()
    for budget in (1, 2, 1234, 500_000, 398_763):
        state, _ = task.step(state, budget)
    np.testing.assert_array_equal(state.cells, task.step(task.start(), task.length)[0].cells)
    assert state.cells[:, 0].sum() == task.length and np.isfinite(state.cells).all()


def test_a_long_enumeration_is_told_its_time_first(shell, monkeypatch):
    Path("long.toml").write_text('kind = "partitions"\nn = 270')
    told = shell("run long.toml --walltime 0.001s --workers 3", 2).err
    assert " days" in told and "on 3 threads" in told
    monkeypatch.setattr(Recipe, "run", lambda *_: None)
    with pytest.warns(ReliabilityWarning, match=r"will take about .* on 5 threads"):
        partitions.density(200, workers=5)


def test_card_with_shards(shell):
    Path("card.toml").write_text('kind = "partitions"\nn = 85\nbins = 30\ntable_n = 50')
    assert "30,167,357 of the 30,167,357" in shell("run card.toml").out
    tree = mcrel.load("card.h5")
    assert tree["table"].to_dataset().equals(partitions.table(50))
    assert tree["summary"].to_dataset().equals(partitions.density(85, bins=30))
    for shard in (1, 2):
        shell(f"run card.toml --shard {shard}/2 -o {shard}.h5")
    shell("merge 1.h5 2.h5 -o merged.h5")
    assert_same_result("card.h5", "merged.h5")


@pytest.mark.parametrize(
    "function", [partitions.profiles, partitions.table, partitions.density, partitions.frontier]
)
@pytest.mark.parametrize("n", [0, -1, 2.5, 10**13])
def test_bad_sizes_are_refused_at_once(function, n):
    with pytest.raises(InputError, match=str(n)):
        function(n)


def test_no_bins():
    with pytest.raises(InputError, match="bins"):
        partitions.density(10, bins=0)
