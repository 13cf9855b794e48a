import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import mcrel
from mcrel import InputError, Profile, ReliabilityWarning, partitions
from mcrel.engine.recipe import Recipe
from mcrel.partitions import density_map, halves, pairing
from tests.common import reference, within
from tests.jobs.runs import assert_same_result, carry_on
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
    task = density_map.map_recipe(n, 20, ["MapBlock"]).tasks[-1]
    task = type(task)(n, task.stop - 900_000, task.stop, 20)
    state = task.start()
    for budget in (1, 2, 1234, 500_000, 398_763):
        state, _ = task.step(state, budget)
    np.testing.assert_array_equal(state.cells, task.step(task.start(), task.length)[0].cells)
    assert state.cells[:, 0].sum() == task.length and np.isfinite(state.cells).all()


@pytest.mark.parametrize(("n", "bins"), [(2, 1), (9, 4), (27, 30), (36, 100), (40, 7)])
@pytest.mark.parametrize("in_bulk", [False, True])
def test_heads_paired_with_tails_equal_a_plain_enumeration(monkeypatch, n, bins, in_bulk):
    if in_bulk:
        for name, value in {"_FEWEST_IN_BULK": 1, "_PAIRS_A_CELL": 0, "_HEADS_A_CUBE": 0.05}.items():
            monkeypatch.setattr(pairing, name, value)
    monkeypatch.setattr(halves, "_MOST_HEADS", 3)
    cells = np.zeros((bins**2, 2))
    pairing.add_groups(*halves.groups_of.__wrapped__(n), bins, cells)
    np.testing.assert_array_equal(cells.round().T.reshape(2, bins, bins), naive.density(n, bins))


@pytest.mark.parametrize(("n", "bins"), [(106, 20), (128, 100), (135, 250)])
@pytest.mark.slow_past(1)
def test_the_map_in_bulk_equals_that_of_the_walk(n, bins):
    recipe, walked = density_map.map_recipe(n, bins), density_map.map_recipe(n, bins, ["MapBlock"]).run(2)
    assert isinstance(recipe.tasks[0], density_map.Pairing)
    cells = recipe.run(2)
    np.testing.assert_array_equal(cells.n_partitions, walked.n_partitions)
    np.testing.assert_allclose(cells.w_m, walked.w_m, rtol=1e-10)


@pytest.mark.slow
def test_the_largest_groups_hold_every_partition_and_keep_their_counts_exact():
    census, groups = halves.groups_of(300)
    assert sum(one.heads * one.tails for one in groups) == partitions.number_of_partitions(300) > 2**53
    cells, largest = np.zeros((100**2, 2)), max(groups, key=lambda one: one.heads * one.tails)
    pairing.add_groups(census, [largest], 100, cells)
    assert cells[:, 0].astype(np.int64).sum() == largest.heads * largest.tails
    assert np.isfinite(cells).all()


@pytest.mark.slow
def test_a_card_in_bulk_is_cut_sharded_and_merged(shell, monkeypatch):
    Path("card.toml").write_text('kind = "partitions"\nn = 112\nbins = 30\ncheckpoint_seconds = 0.001')
    assert carry_on(monkeypatch, 20) is None
    shell("run card.toml")
    assert mcrel.load("card.h5")["summary"].to_dataset().equals(partitions.density(112, bins=30))
    for shard in (1, 2):
        shell(f"run card.toml --shard {shard}/2 -o {shard}.h5")
    shell("merge 1.h5 2.h5 -o merged.h5")
    assert_same_result("card.h5", "merged.h5")


def test_a_long_enumeration_is_told_its_time_first(shell, monkeypatch):
    Path("long.toml").write_text('kind = "partitions"\nn = 300')
    told = shell("run long.toml --walltime 0.001s --workers 3", 2).err
    assert "will take roughly 2:" in told and "on 3 threads" in told
    monkeypatch.setattr(Recipe, "run", lambda *_: None)
    with pytest.warns(ReliabilityWarning, match=r"will take roughly .* on 5 threads"):
        partitions.density(240, workers=5)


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
