import math

import numpy as np
import pytest

from mcrel import rem
from tests.common import within

pytestmark = pytest.mark.transitions


def at(n, gamma, ratios, method=rem.quenched):
    return method(n, gamma, np.multiply(ratios, rem.critical_delta(n, gamma)))


@pytest.mark.parametrize(("gamma", "freezing"), [(0.5, 2), (1, 1), (2, 1), (3, 1)])
def test_entropy_is_extensive_until_the_model_freezes(gamma, freezing):
    ratios = freezing * np.array([0.5, 0.9, 1.1, 2])
    small, large, limit = (
        at(10**5, gamma, ratios),
        at(10**6, gamma, ratios),
        at(10**6, gamma, ratios, rem.limit),
    )
    assert (large.resolution.values / small.resolution.values) == within([10, 10, 1, 1], 0.01)
    for name in ("log_z", "resolution", "specific_heat"):
        assert large[name].values == within(limit[name].values, 0.002)


@pytest.mark.parametrize("gamma", [1, 2])
def test_frozen_limits(gamma):
    frozen = at(10**5, gamma, 2)
    assert frozen.resolution.item() == within(2 * math.log(2), 1e-4)
    assert frozen.specific_heat.item() == within(math.pi**2 / 4, 1e-4)


@pytest.mark.parametrize(("gamma", "power"), [(1, 2), (2, 1)])
def test_growth_of_the_critical_specific_heat(gamma, power):
    small, large = (at(n, gamma, 1).specific_heat.item() for n in (10**5, 10**6))
    assert math.log10(large / small) == pytest.approx(power, abs=0.02)


@pytest.mark.parametrize(("gamma", "drop"), [(2, 0.02), (0.5, 1)])
@pytest.mark.parametrize("nu", [0.5, 2])
def test_clamped_states_localise_smoothly_above_gamma_one_and_in_a_jump_below(gamma, drop, nu):
    """In the Gumbel form clamped states are a model of their own, with Δ = Δ_s Δ_t*/Δ_t."""
    n = 10**5
    ratios = rem.phase_boundary(gamma, nu).ratio.sel(form="gumbel").item() * np.array([0.99, 1.01])
    finite = rem.quenched(n, gamma, ratios * rem.critical_delta(int(nu * n), gamma)).resolution.values
    limit = [
        rem.clamped_entropy(gamma, ratio, nu).entropy_fraction.sel(form="gumbel").item() for ratio in ratios
    ]
    assert finite / (n * math.log(2)) == within(limit, 0.002)
    assert limit == within([drop, 0], 0.001)
