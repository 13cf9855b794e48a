import numpy as np
import pytest

from mcrel import partitions

pytestmark = pytest.mark.transitions


@pytest.mark.parametrize("mu", [0.5, 1.0, 2.0])
def test_the_best_profiles_are_power_laws(mu):
    best = partitions.most_relevant(10**6, mu)
    common = best.m >= 20
    assert np.polyfit(np.log(best.k[common]), np.log(best.m[common]), 1)[0] == pytest.approx(
        -1 - mu, abs=0.01
    )


def test_resolution_plus_relevance_peaks_at_zipfs_law():
    frontier = partitions.frontier(5000)
    assert frontier.mu[(frontier.resolution + frontier.relevance).argmax("vertex")] == pytest.approx(
        1, abs=0.01
    )
