import math

import numpy as np
import pytest

from mcrel import machines, spins
from tests.common import reference

pytestmark = pytest.mark.transitions


def test_curie_weiss():
    n = 10**5
    assert n * spins.ferromagnet(n).peak().beta.item() == pytest.approx(1, abs=0.005)


def test_the_relevance_grows_fastest_at_the_critical_point():
    small, large = (
        spins.ferromagnet(n).curve(np.array([0.5, 1, 2]) / n).relevance.values for n in (10**5, 10**6)
    )
    assert (large - small) / math.log(10) == pytest.approx([1 / 2, 3 / 4, 1 / 2], abs=0.005)


def test_the_order_of_the_five_curves():
    models = spins.ferromagnet(120), *(spins.star(120, l) for l in (10, 30, 60)), spins.nested(120)
    peaks = [model.peak().relevance.item() for model in models]
    assert peaks == pytest.approx([3.815, 5.809, 6.467, 6.675, 7.534], abs=1e-3)


@pytest.mark.parametrize("index", [0, pytest.param(1, marks=pytest.mark.slow)], ids=["side 8", "side 16"])
def test_the_two_dimensional_ising_peak(index):
    case = reference("spectra")["square_lattice"][index]
    spectrum = spins.estimate(spins.square_lattice(case["side"]), rng=0)
    assert spectrum.replicas.converged
    assert spectrum.peak("specific_heat").beta.item() == pytest.approx(case["beta_peak"], abs=0.005)
    for row in case["rows"]:
        found = spectrum.curve(row["beta"])
        assert found.log_z.item() == pytest.approx(row["log_z"], abs=0.05)
        for name in ("log_z", "resolution", "specific_heat"):
            assert abs(found[name].item() - row[name]) < 5 * found[f"{name}_error"].item()


def test_the_optimal_machine_is_most_relevant_at_zipfs_law():
    relevance = [
        machines.optimal(2 ** np.arange(20), mu).curve(1).relevance.item() for mu in (0.999, 1, 1.001)
    ]
    assert max(relevance) == relevance[1] == pytest.approx(math.log(20), abs=1e-12)
