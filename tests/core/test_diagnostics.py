import math

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

from mcrel.tilted.mcmc.diagnostics import estimate


def diagnose(chains):
    return estimate([lambda start, stop, chain=chain: chain[start:stop] for chain in chains], chains.shape[1])


@pytest.mark.parametrize("draws", [20_000, 600_000])
def test_error_of_a_correlated_series(draws):
    result = diagnose(lfilter([1], [1, -0.8], np.random.default_rng(1).normal(size=(4, draws))))
    assert result.error == pytest.approx(1 / 0.2 / math.sqrt(4 * draws), rel=0.1)
    assert abs(result.mean / result.error) < 4
    assert result.mixed


@pytest.mark.parametrize("memory", [-0.9, 0, 0.5, 0.995])
@pytest.mark.parametrize("draws", [4, 6, 9, 12, 35, 500, 501])
@pytest.mark.parametrize("decimals", [0, 10])
def test_ess_and_rhat_are_those_of_arviz(draws, decimals, memory):
    noise = np.random.default_rng(2).standard_t(3, (4, draws)) * [[1], [1], [1], [2]]
    chains = lfilter([1], [1, -memory], noise).round(decimals)
    result = diagnose(chains)
    assert result.ess == pytest.approx(array_stats.ess(chains, method="bulk"), rel=1e-12)
    assert result.rhat == pytest.approx(array_stats.rhat(chains, method="rank"), rel=1e-12)
    if np.count_nonzero(chains != np.median(chains)) >= 50:  # or else the error is widened on purpose
        assert result.error == pytest.approx(array_stats.mcse(chains, method="mean"), rel=1e-12)


def test_a_stuck_chain_is_not_mixed():
    chains = np.random.default_rng(1).normal(size=(4, 2000))
    chains[3] += 1
    assert not diagnose(chains).mixed
