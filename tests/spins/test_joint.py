"""g(E, M), and the uniform fields that it answers."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import gammaln, softmax

import mcrel
from mcrel import InputError, spins
from mcrel.spins import models
from tests.common import reference, within
from tests.naive import spins as naive
from tests.spins.test_cards import write
from tests.spins.test_exact import assert_counts, symmetric
from tests.spins.test_lattices import assert_same, glass


def assert_table(found, couplings):
    pairs = zip(found.energy.tolist(), found.magnetisation.tolist(), strict=True)
    assert dict(zip(pairs, np.exp(found.log_degeneracy), strict=True)) == pytest.approx(
        naive.joint(couplings)
    )


@given(
    st.integers(1, 11), st.integers(0, 10**6), st.sampled_from([(-1, 1), (0, 0, 1), (-1.5, 0, 0.5, 1), (0,)])
)
def test_the_table_and_its_curve_equal_a_sum_over_states(n, seed, values):
    random = np.random.default_rng(seed)
    couplings, field, beta = (
        symmetric(random.choice(values, (n, n))),
        random.integers(-12, 12) / 10,
        random.normal(),
    )
    found = spins.joint_spectrum(couplings)
    assert_table(found, couplings)
    energies = naive.energies(couplings, field)
    assert_counts(found.at_field(field), energies)
    law, m = softmax(-beta * energies), -naive.energies(0 * couplings, 1)
    expected = {
        "magnetisation": law @ m / n,
        "abs_magnetisation": law @ abs(m) / n,
        "susceptibility": beta * (law @ m**2 - (law @ m) ** 2) / n,
        "binder": 1 - law @ m**4 / (3 * (law @ m**2) ** 2),
        "relevance": naive.curve(energies.round(9), beta)[2],
    }
    curve = found.curve(beta, field)
    assert {name: curve[name].item() for name in expected} == pytest.approx(expected, rel=1e-9, abs=1e-10)


@pytest.mark.parametrize("case", reference("lattices")["magnets"])
def test_the_reference_magnets(case):
    curve = spins.joint_spectrum(spins.lattice(case["shape"])).curve(case["beta"], case["field"])
    for name in "log_z", "magnetisation", "abs_magnetisation", "binder":
        assert curve[name].item() == within(case[name], 1e-10)


SIZES = {
    "ferromagnet": lambda: (np.ones((120, 120)), spins.ferromagnet(120)),
    "star": lambda: (models.star_couplings(120, 30), spins.star(120, 30)),
    "nested": lambda: (models.nested_couplings(120), spins.nested(120)),
    "dense": lambda: (
        dense := symmetric(np.random.default_rng(0).choice([-1, 1], (30, 30))),
        spins.from_couplings(dense),
    ),
    "glass": lambda: (glass((6, 7), True), spins.from_couplings(glass((6, 7), True))),
    "lattice": lambda: (spins.square_lattice(8), spins.from_couplings(spins.square_lattice(8))),
}


@pytest.mark.parametrize("name", SIZES)
@pytest.mark.slow_past(5)
def test_both_margins_of_a_large_table(name):
    couplings, spectrum = SIZES[name]()
    found, n = spins.joint_spectrum(couplings), couplings.shape[0]
    assert_same(found.at_field(0), spectrum, 1e-10)
    by_magnetisation = mcrel.Spectrum(found.magnetisation, found.log_degeneracy, generic=False)
    ups = np.arange(n + 1)
    assert by_magnetisation.log_degeneracy == within(
        gammaln(n + 1) - gammaln(ups + 1) - gammaln(n - ups + 1), 1e-10
    )


def test_any_uniform_field_is_exact():
    lattice = spins.square_lattice(4)
    for field in 0.501, np.pi:
        assert_counts(spins.from_couplings(lattice, fields=field), naive.energies(lattice.toarray(), field))
    assert len(spins.from_couplings(spins.square_lattice(6), fields=0.501).energy) == 482


def test_a_nested_matrix_is_recognised():
    order = np.random.default_rng(0).permutation(90)
    assert_same(spins.from_couplings(models.nested_couplings(90)[order][:, order]), spins.nested(90))


def test_what_has_no_table_is_refused():
    with pytest.raises(InputError, match="multiples of one unit"):
        spins.joint_spectrum(symmetric(np.random.default_rng(0).normal(size=(5, 5))))
    with pytest.raises(InputError, match="out of reach"):
        spins.joint_spectrum(spins.square_lattice(20))


def test_a_sweep_of_the_field_counts_once_and_can_grow(shell):
    sweep = {"model": "square_lattice", "side": 6, "fields": {"start": 0, "stop": 0.501, "num": 2}}
    others = {
        "star": {"model": "star", "n": 20, "l": 5, "fields": 0.25, "joint": True},
        "glass": {"model": "edwards_anderson", "side": 4, "disorder": "binary", "joint": True},
    }
    write(beta=[0.3, 0.5], realisations=3, models={"torus": sweep} | others)
    shell("run card.toml")
    write(
        beta=[0.3, 0.5], realisations=3, models={"torus": sweep | {"fields": [sweep["fields"], 2]}} | others
    )
    shell("run card.toml")
    shell("plot card.h5 -o card.png")
    result, table = mcrel.load("card.h5"), spins.joint_spectrum(spins.square_lattice(6))
    for field in 0, 0.501, 2:
        stored = result["summary"].sel(model=f"torus (fields={field})")
        for name in "relevance", "magnetisation", "binder":
            assert stored[name].values == within(table.curve([0.3, 0.5], field)[name].values, 1e-12)
    assert result["joint"].sizes["joint"] == 5
    assert len(spins.JointSpectrum.from_dataset(result["joint"].to_dataset().isel(joint=0)).energy) == 482
    assert (result["summary"].binder_error.sel(model="glass") > 0).all()
    assert_same(
        mcrel.load_spectrum("card.h5", "star"),
        spins.from_couplings(models.star_couplings(20, 5), fields=0.25),
    )
    assert Path("card.png").exists()
