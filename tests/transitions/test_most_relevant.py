import numpy as np
import pytest

from mcrel import partitions, tilted

pytestmark = pytest.mark.transitions


@pytest.mark.parametrize("mu", [0.5, 1.0, 2.0])
def test_the_best_profiles_are_power_laws(mu):
    best = partitions.most_relevant(10**6, mu)
    common = best.m >= 20
    assert np.polyfit(np.log(best.k[common]), np.log(best.m[common]), 1)[0] == pytest.approx(
        -1 - mu, abs=0.01
    )


@pytest.mark.parametrize("mu", [0.5, 1.0])
def test_a_growing_tilt_leads_to_the_best_profile(mu):
    best, shortfalls = partitions.most_relevant(100, mu), []
    for tilt in (0.3, 3, 30):
        draws = tilted.sample(tilted.NML(100, 200), mu * tilt, relevance_tilt=tilt, draws=300, rng=0)
        shortfalls.append(
            best.relevance + mu * best.resolution - (draws.relevance + mu * draws.resolution).mean()
        )
    assert shortfalls[0] > shortfalls[1] > shortfalls[2] > -1e-12 and shortfalls[2] < 0.002


def test_resolution_plus_relevance_peaks_at_zipfs_law():
    frontier = partitions.frontier(5000)
    assert frontier.mu[(frontier.resolution + frontier.relevance).argmax("vertex")] == pytest.approx(
        1, abs=0.01
    )
