"""The estimated map, against enumeration and the two sum rules."""

import math
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import mcrel
from mcrel import InputError, partitions
from tests.jobs.runs import assert_same_result


@pytest.mark.parametrize(("n", "bins"), [(1, 3), (2, 3), (9, 4), (60, 30), (100, 20)])
def test_it_finds_every_cell_within_its_error(n, bins):
    exact, found = partitions.density(n, bins=bins), partitions.estimate_density(n, bins=bins, rng=0)
    for name in ("n_partitions", "w_m"):
        xr.testing.assert_equal(found[f"log_{name}"].notnull(), exact[name] > 0)
        scores = (found[f"log_{name}"] - np.log(exact[name].where(exact[name] > 0))) / found[
            f"log_{name}_error"
        ]
        assert abs(scores).max() < 5 and (scores**2).mean() < 1.5


def test_both_sum_rules_hold_past_enumeration():
    found = partitions.estimate_density(250, bins=20, replicas=8, rng=0)
    for name, exact in (("log_n_partitions", partitions.number_of_partitions(250)), ("log_w_m", 2**249)):
        shares = np.exp(found[name] - math.log(exact))
        assert abs(shares.sum() - 1) < 3 * (shares * found[f"{name}_error"]).sum() < 0.5
    assert 0 < (found.log_w_m.notnull() & ~found.log_w_m_trusted).sum() < found.log_w_m.count() / 2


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


def test_months_of_enumeration_are_refused_unless_sharded(shell):
    with pytest.raises(InputError, match=r"months.*estimate_density"):
        partitions.density(300)
    Path("card.toml").write_text('kind = "partitions"\nn = 300\nbins = 10')
    shell.refuses("run card.toml", "months", "--shard")
    assert not Path("card.h5").exists()
    shell.refuses("run card.toml --shard 1/500 --walltime 0.001s", "no progress")
    assert Path("card.shard-1-of-500.h5").exists()


@pytest.mark.parametrize("options", [{"n": 2001}, {"n": 50, "replicas": 1}, {"n": 50, "bins": 0}])
def test_bad_sizes(options):
    with pytest.raises(InputError, match=list(options)[-1]):
        partitions.estimate_density(**options)
