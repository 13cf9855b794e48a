"""The estimated map, against enumeration and the two sum rules."""

import math
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import mcrel
from mcrel import InputError, partitions
from mcrel.core.status import REASONS
from mcrel.core.streams import stream
from mcrel.partitions.strata import Enumeration
from tests.jobs.runs import assert_same_result


@pytest.mark.parametrize(("n", "bins"), [(1, 3), (2, 3), (9, 4), (60, 30), (100, 20)])
@pytest.mark.filterwarnings("ignore::mcrel.ReliabilityWarning")
def test_it_finds_every_cell_within_its_error(n, bins):
    exact, found = partitions.density(n, bins=bins), partitions.estimate_density(n, bins=bins, rng=0)
    for name in ("n_partitions", "w_m"):
        xr.testing.assert_equal(found[f"log_{name}"].notnull(), exact[name] > 0)
        scores = (found[f"log_{name}"] - np.log(exact[name].where(exact[name] > 0))) / found[
            f"log_{name}_error"
        ]
        assert abs(scores).max() < 5 and (scores**2).mean() < 1.5


@pytest.mark.parametrize(("n", "bins", "replicas"), [(75, 30, 16), (100, 40, 16), (90, 20, 16), (75, 30, 4)])
@pytest.mark.filterwarnings("ignore::mcrel.ReliabilityWarning")
@pytest.mark.slow
def test_trusted_cells_are_within_their_errors(n, bins, replicas):
    """On a fixed grid of strata, cells of the first two were 12 and 52 errors off."""
    exact = partitions.density(n, bins=bins, workers=1)
    for seed in range(2, 7):
        found = partitions.estimate_density(n, bins=bins, replicas=replicas, rng=seed, workers=1)
        xr.testing.assert_equal(found.log_w_m.notnull(), found.log_n_partitions.notnull())
        for name in ("n_partitions", "w_m"):
            truth = np.log(exact[name].where(found[f"log_{name}_trusted"]))
            scores = (found[f"log_{name}"] - truth) / found[f"log_{name}_error"]
            assert scores.count() > 0.9 * (exact[name] > 0).sum()
            assert abs(scores).max() < 6 and 0.2 < (scores**2).mean() < 1.5


@pytest.mark.parametrize("by_number", [1.0, 0.5])
def test_either_enumeration_gives_both_maps(by_number):
    """With strata so fine that none holds two partitions, they are exact."""
    enumeration = Enumeration(12, 400, np.array([0.3, 0.9]), by_number, {})
    enumeration.add_parts(range(12, 2, -1), stream(0, "test"))
    exact = partitions.density(12, bins=3)
    number, w_m, heaviest = np.exp(enumeration.log_maps(3))
    np.testing.assert_allclose([number, w_m], [exact.n_partitions, exact.w_m])
    assert heaviest.max() == pytest.approx(max(partitions.counts(one).w_m for one in partitions.profiles(12)))


@pytest.mark.filterwarnings("ignore::mcrel.ReliabilityWarning")
def test_a_cell_that_one_enumeration_found_has_both_values():
    for seed in range(3):
        found = partitions.estimate_density(150, bins=20, replicas=4, rng=seed, workers=1)
        for name in ("log_w_m", "log_w_m_error", "log_n_partitions_error"):
            xr.testing.assert_equal(found[name].notnull(), found.log_n_partitions.notnull())


@pytest.mark.filterwarnings("ignore::mcrel.ReliabilityWarning")
def test_both_sum_rules_hold_past_enumeration():
    found = partitions.estimate_density(250, bins=20, replicas=8, rng=0)
    for name, exact in (("log_n_partitions", partitions.number_of_partitions(250)), ("log_w_m", 2**249)):
        shares = np.exp(found[name] - math.log(exact))
        assert abs(shares.sum() - 1) < 3 * (shares * found[f"{name}_error"]).sum() < 0.5
    assert 0 < (found.log_w_m.notnull() & ~found.log_w_m_trusted).sum() < found.log_w_m.count() / 2


@pytest.mark.filterwarnings("ignore::mcrel.ReliabilityWarning")
@pytest.mark.slow
def test_the_remedy_for_uncertain_errors_works():
    coarse, fine = (partitions.estimate_density(250, bins=bins, rng=0) for bins in (20, 40))
    shares = [(found.status == "uncertain error").sum() / found.log_w_m.count() for found in (coarse, fine)]
    assert "raise bins" in REASONS["uncertain error"] and shares[1] < shares[0] / 2


def test_a_card_is_sharded_and_extended_to_the_bits_of_the_function(shell):
    card = 'kind = "partitions"\nmethod = "estimate"\nn = 50\nbins = 12\nseed = 2\nreplicas = {}'
    for replicas in (4, 7):
        Path("card.toml").write_text(card.format(replicas))
        assert f"from {replicas} replicas" in shell("run card.toml").out
    for shard in (1, 2):
        shell(f"run card.toml --shard {shard}/2 -o {shard}.h5")
    shell("merge 1.h5 2.h5 -o merged.h5")
    assert_same_result("card.h5", "merged.h5")
    direct = partitions.estimate_density(50, bins=12, replicas=7, rng=2)
    xr.testing.assert_identical(mcrel.load("card.h5")["summary"].to_dataset(), direct)


def test_an_exact_map_past_its_limit_points_to_the_estimate():
    with pytest.raises(InputError, match=r"301.*estimate_density"):
        partitions.density(301)


@pytest.mark.parametrize("options", [{"n": 2001}, {"n": 50, "replicas": 1}, {"n": 50, "bins": 0}])
def test_bad_sizes(options):
    with pytest.raises(InputError, match=list(options)[-1]):
        partitions.estimate_density(**options)
