import math
from collections import Counter

import numpy as np
import pytest

from mcrel import InputError, Profile, Spectrum, machines, spins
from mcrel.machines.optimal_machine import differential_entropy, sampling_task
from tests.common import assert_follows


@pytest.mark.slow
def test_profiles_follow_a_sum_over_sequences():
    energies, distribution = np.array([0, 1, 1, 1, 2, 2]), Counter()
    for states in np.ndindex(6, 6, 6, 6, 6):
        distribution[Profile.from_counts(np.bincount(states))] += math.exp(
            -0.7 * energies[list(states)].sum()
        )
    spectrum = Spectrum([0, 1, 2], np.log([1, 3, 2]))
    assert_follows([spectrum.sample(5, 0.7, rng=seed) for seed in range(3000)], distribution)


@pytest.mark.parametrize("log_states", [8, 25, 38, 40])
def test_coincidences_are_right_however_many_states_a_level_has(log_states):
    n, states = min(round(4 * math.exp(log_states / 2)), 10**9), math.exp(log_states)
    repeats = [n - Spectrum([0], [log_states]).sample(n, rng=seed).n_observed for seed in range(60)]
    exact = math.comb(n, 2) / states - math.comb(n, 3) / states**2 + math.comb(n, 4) / states**3
    assert abs(np.mean(repeats) - exact) < 4 * math.sqrt(exact / 60)


def test_a_model_past_the_range_of_floats():
    ferromagnet = spins.ferromagnet(5000)
    assert ferromagnet.sample(1000, 0, rng=0) == Profile([1], [1000])
    assert ferromagnet.sample(1000, rng=0).n_observed == 2
    with pytest.raises(InputError, match="limit"):
        ferromagnet.sample(10**10)


@pytest.mark.transitions
@pytest.mark.parametrize("mu", [0.5, 1, 2])
@pytest.mark.slow_past(1)
def test_samples_of_the_optimal_machine_follow_its_power_law(mu):
    task = sampling_task("", {}, machines.optimal(np.geomspace(20, 1e6, 240).round(), mu), 10**9, 2, 0)
    found = task.step(task.start(), task.length)[0]
    assert abs(found.exponent - mu) < 5 * found.exponent_error < 0.03


def test_zipfs_machine_has_a_flat_distribution_of_costs():
    assert differential_entropy(machines.optimal(2 ** np.arange(20), 1)) == pytest.approx(
        math.log(20 * math.log(2))
    )
