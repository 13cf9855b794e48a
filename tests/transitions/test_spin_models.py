import math

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.signal import find_peaks

from mcrel import machines, spins
from mcrel.spins.catalogue import MODELS
from tests.common import reference

pytestmark = pytest.mark.transitions
ONSAGER = math.log(1 + math.sqrt(2)) / 2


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
@pytest.mark.slow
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


@pytest.mark.slow
def test_the_three_colour_potts_model():
    """The shift of the peak is a series in L^(-1/ν), with ν = 5/6."""
    sides = np.array([4, 5, 6, 7])
    peaks = [spins.potts(spins.lattice((side, side)), 3).peak("specific_heat").beta.item() for side in sides]
    assert np.polyfit(sides ** (-6 / 5), peaks, 2)[-1] == pytest.approx(math.log(1 + math.sqrt(3)), abs=0.002)


@pytest.mark.slow
def test_the_ten_colour_potts_model_has_two_peaks():
    """At the transition the ten ordered phases together weigh ten times the disordered one (Borgs and Janke)."""
    spectrum = spins.potts(spins.lattice((6, 6)), 10)
    beta = [spectrum.peak("specific_heat").beta.item(), math.log(1 + math.sqrt(10))]
    # Near the ground state only some energies are possible, so levels are pooled four at a time.
    pools = (spectrum.energy - spectrum.energy[0]).astype(int) // 4
    at_peak, at_transition = (
        np.bincount(pools, row) for row in spectrum.probability(beta).probability.values
    )
    ordered, disordered = find_peaks(at_peak)[0]
    valley = ordered + at_peak[ordered:disordered].argmin()
    assert at_peak[valley] < 0.6 * at_peak[[ordered, disordered]].min()
    assert at_transition[:valley].sum() + at_transition[valley] / 2 == pytest.approx(10 / 11, abs=0.02)


@pytest.mark.parametrize("sides", [(3, 6), pytest.param((6, 9), marks=pytest.mark.slow)])
def test_the_baxter_wu_model(sides):
    """The shift of the peak falls as L^(-1/ν), with ν = 2/3."""
    peaks = [
        spins.from_terms(MODELS["baxter_wu"].make(side)).peak("specific_heat").beta.item() for side in sides
    ]
    assert np.polyfit(np.power(sides, -1.5), peaks, 1)[1] == pytest.approx(
        math.log(1 + math.sqrt(2)) / 2, abs=0.002
    )


@pytest.fixture(scope="module")
def square_peaks():
    sides = np.array([32, 48, 64, 96, 128])
    spectra = [spins.from_couplings(spins.square_lattice(side)) for side in sides]
    return sides, {name: [one.peak(name) for one in spectra] for name in ("relevance", "specific_heat")}


@pytest.mark.parametrize("quantity", ["relevance", "specific_heat"])
def test_onsagers_critical_point(square_peaks, quantity):
    """The shift of a peak is a series in 1/L, as ν = 1."""
    sides, peaks = square_peaks
    beta = np.polyfit(1 / sides, [peak.beta.item() for peak in peaks[quantity]], 2)[-1]
    assert beta == pytest.approx(ONSAGER, abs=1e-4)


def test_the_specific_heat_peaks_as_the_logarithm_of_the_side(square_peaks):
    """Per spin it grows by (8/π) β_c² for each e-fold (Ferdinand and Fisher)."""
    sides, peaks = square_peaks
    heights = [peak.specific_heat.item() for peak in peaks["specific_heat"]] / sides**2
    slope = np.linalg.lstsq(np.transpose([np.log(sides), sides**0, 1 / sides]), heights)[0][0]
    assert slope == pytest.approx(8 / math.pi * ONSAGER**2, rel=2e-3)


@pytest.mark.parametrize("sides", [(5, 6), pytest.param((7, 8), marks=pytest.mark.slow)])
def test_the_binder_cumulants_cross_at_the_critical_point(sides):
    """Their value there tends to 0.61069 (Kamieniarz and Blöte). Its correction falls as L^(-7/4)."""
    small, large = (spins.joint_spectrum(spins.square_lattice(side)) for side in sides)
    beta = brentq(lambda beta: (large.curve(beta).binder - small.curve(beta).binder).item(), 0.4, 0.5)
    assert beta == pytest.approx(ONSAGER, abs=0.2 / sides[0] ** 2)
    values = [table.curve(ONSAGER).binder.item() for table in (small, large)]
    assert np.polyfit(np.power(sides, -7 / 4), values, 1)[1] == pytest.approx(0.61069, abs=1e-3)


@pytest.mark.slow
def test_the_ground_state_energy_of_the_binary_glass():
    """For each spin it tends to -1.4018 (Palmer and Adler). On a torus the correction falls as 1/n."""
    random, means, errors = np.random.default_rng(0), [], []
    for side, count in (12, 200), (6, 400):
        glasses = (MODELS["edwards_anderson"].make("binary", random, side=side) for _ in range(count))
        energies = [spins.from_terms(glass).energy[0] / side**2 for glass in glasses]
        means.append(np.mean(energies))
        errors.append(np.std(energies, ddof=1) / math.sqrt(count))
    limit, error = (4 * means[0] - means[1]) / 3, math.hypot(4 * errors[0], errors[1]) / 3
    assert abs(limit + 1.4018) < 4 * error < 0.02
