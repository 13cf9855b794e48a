"""A share of the way from no structure to the frontier is given only where it means something."""

import math
import re
from pathlib import Path

import numpy as np
import pytest

from mcrel import Profile, analysis, partitions

COUNTS = [
    [500, 500],
    [50] * 4,
    [30, 30, 20, 20],
    [5] * 100,
    [2] * 10,
    [1] * 50 + [2],
    [99, 1],
    [90, 41, 37, 12, 9, 3],
]


@pytest.mark.parametrize("counts", COUNTS)
def test_no_position_without_meaning_is_printed(shell, counts):
    assert not analysis.measure(Profile.from_counts(counts)).position_error > 0.5
    Path("labels.txt").write_text("".join(f"s{state}\n" * count for state, count in enumerate(counts)))
    for share, error in re.findall(r"(\S+)% ± (\S+)% of the way", shell("measure labels.txt").out):
        assert 0 <= float(share) <= 100 and float(error) <= 50


def test_a_position_with_meaning_is_printed(shell):
    zipf = Profile.zipf(2000)
    np.savetxt("labels.txt", np.arange(zipf.n_observed).repeat(zipf.k.repeat(zipf.m)), "s%d")
    assert "% of the way" in shell("measure labels.txt").out


def test_there_is_no_position_where_chance_reaches_the_frontier():
    assert math.isnan(partitions.place(Profile.from_counts([50] * 4)).position)
