"""Sparse models, terms of any order and colours, by each exact method and by the walker."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import gammaln

from mcrel import InputError, ReliabilityWarning, Spectrum, spins
from mcrel.spins import elimination, elimination_cost, methods
from mcrel.spins.dense_terms import dense_recipe
from mcrel.spins.flat_histogram import estimate_recipe
from mcrel.spins.terms import read_model, terms_of
from tests.common import reference, within
from tests.naive import spins as naive
from tests.spins.test_exact import assert_counts

pytestmark = pytest.mark.filterwarnings("ignore:nearly every state")
seeds = st.integers(0, 10**6)


def random_terms(seed, n, orders=(1, 4), *, is_real=False):
    rng = np.random.default_rng(seed)
    groups = [
        rng.permutation(n)[: rng.integers(*orders, endpoint=True)] for _ in range(rng.integers(1, 3 * n))
    ]
    return [(group, rng.normal() if is_real else rng.integers(-3, 4) / 2) for group in groups]


def shuffled(matrix, seed=0):
    order = np.random.default_rng(seed).permutation(matrix.shape[0])
    return sparse.csr_array(matrix)[order][:, order]


def summing(terms, order=None, energy_bin=None):
    chosen = (
        elimination_cost.cheapest_order(terms) if order is None else elimination_cost._with_cost(terms, order)
    )
    return elimination.elimination_recipe(terms, chosen, energy_bin, "", 2)


@given(seeds, st.sampled_from([None, None, 2, 3, 7]), st.booleans())
def test_summing_out_in_any_order_equals_a_sum_over_states(seed, q, in_logs):
    listed = random_terms(seed, {None: 11, 2: 9, 3: 7, 7: 5}[q], (2 if q else 1, 4))
    terms = terms_of(read_model(listed, q=q))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(elimination, "needs_logs", lambda _: in_logs)
        patch.setattr(elimination, "_CELLS_A_CHUNK", 500)
        for order in (None, np.random.default_rng(seed).permutation(terms.n)):
            assert_counts(summing(terms, order).run(1), naive.term_energies(listed, q))


@given(seeds, st.integers(2, 14), st.sampled_from([(1, 5), (2, 2), (4, 4)]), st.booleans())
def test_transforms_equal_a_sum_over_states(seed, n, orders, is_real):
    listed, energy_bin = random_terms(seed, n, orders, is_real=is_real), 0.25 if is_real else None
    energies = naive.term_energies(listed)
    expected = np.rint(energies * 4) / 4 if is_real else energies
    assert_counts(dense_recipe(terms_of(read_model(listed)), energy_bin, "").run(1), expected)
    assert_counts(spins.from_terms(listed, energy_bin=energy_bin), expected)


@pytest.mark.parametrize("case", reference("sparse_spins")["cases"], ids=lambda case: case["name"])
@pytest.mark.slow_past(6)
def test_reference_rows_in_any_numbering(case):
    names = np.random.default_rng(0).permutation(case["n"])
    terms = [(names[variables], strength) for variables, strength in case["terms"]]
    spectrum = spins.potts(terms, case["q"]) if case["q"] else spins.from_terms(terms)
    assert (len(spectrum.energy), spectrum.energy[0]) == (case["levels"], case["ground_energy"])
    assert math.exp(spectrum.log_degeneracy[0]) == within(case["ground_degeneracy"], 1e-12)
    for row in case["rows"]:
        assert {name: spectrum.curve(row["beta"])[name].item() for name in row} == within(row, 1e-9)


@pytest.mark.parametrize("shape", [(5, 8), (8, 8), pytest.param((10, 10), marks=pytest.mark.slow)])
def test_the_periodic_ferromagnet_equals_kaufmans_solution(shape):
    beta = [0.2, 0.44, 1.0]
    found = spins.from_couplings(shuffled(spins.lattice(shape))).curve(beta).log_z.values
    np.testing.assert_allclose(found, [naive.kaufman(*shape, value) for value in beta], rtol=0, atol=1e-10)


@pytest.mark.parametrize("n", [64, 2000, 2400, pytest.param(10_000, marks=pytest.mark.slow)])
def test_a_ring_has_binomial_degeneracies_however_large(n):
    spectrum, broken = spins.from_couplings(shuffled(spins.lattice(n))), np.arange(0, n + 1, 2)
    np.testing.assert_array_equal(spectrum.energy, 2 * broken - n)
    exact = math.log(2) + gammaln(n + 1) - gammaln(broken + 1) - gammaln(n - broken + 1)
    np.testing.assert_allclose(spectrum.log_degeneracy, exact, rtol=0, atol=1e-9)


def test_the_order_is_as_narrow_as_the_best_by_hand():
    def width(matrix):
        return elimination_cost.cheapest_order(terms_of(read_model(shuffled(matrix)))).width

    children = np.arange(1, 1023)
    tree = sparse.coo_array((np.ones(1022), (children, (children - 1) // 2)), (1023, 1023))
    assert width(spins.lattice((18, 18), periodic=False)) == 18
    assert width(spins.lattice((10, 10))) <= 20
    assert width(spins.lattice((40, 9), periodic=(False, True))) == 9
    assert width(tree + tree.T) <= 10


def test_the_cheapest_method_is_picked():
    def method(couplings):
        return methods.exact_recipe(read_model(couplings), None).tasks[0].key.split("/")[0]

    glass = naive.signs(36, lambda i, j: (i * j + j) % 5 < 2)
    triples = [(group, 1) for group in itertools.combinations(range(32), 3)]
    found = map(method, (np.ones((500, 500)), spins.lattice((3, 3, 4)), glass, triples))
    assert list(found) == ["levels", "sums", "states", "transforms"]


def test_summing_out_can_be_cut_anywhere_and_keeps_its_state():
    task = summing(terms_of(read_model(spins.lattice((13, 13), periodic=False), 1))).tasks[0]
    first = task.step(task.start(), 3)[0]
    before = first.table.copy()
    cut, whole = task.step(first, task.length - 3)[0], task.step(task.start(), task.length)[0]
    np.testing.assert_equal((cut, first.table), (whole, before))


@pytest.mark.slow
def test_real_couplings_are_summed_out_to_within_their_bin():
    strengths = np.random.default_rng(0).normal(size=199)
    chain = spins.from_terms([((i, i + 1), J) for i, J in enumerate(strengths)], energy_bin=0.1)
    exact = math.log(2) + np.log(2 * np.cosh(np.outer([0.5, 1], strengths))).sum(axis=1)
    assert chain.energy_bin == 0.1 and np.allclose(chain.energy / 0.1, np.rint(chain.energy / 0.1))
    np.testing.assert_allclose(chain.curve([0.5, 1]).log_z, exact, atol=0.1 / 2)


def test_terms_come_in_many_forms():
    expected = naive.term_energies([((0, 1, 3), 2), ((1,), -1), ((), 5)])
    for terms in (
        {(0, 1, 3): 2, (1,): -1, (): 5},
        iter([[[3, 1, 0], 1], [{0, 1, 3}, 1.0], [[1], -1], [[], 5]]),
    ):
        assert_counts(spins.from_terms(terms), expected)
    with pytest.warns(ReliabilityWarning, match="no field"):
        assert spins.potts([((0, 1), 1), ((0,), 2)], 3).energy.tolist() == [-3, -2]


def test_lattices():
    assert (spins.lattice((4, 4)) != spins.square_lattice(4)).nnz == 0
    assert np.flatnonzero(spins.lattice((3, 4), periodic=False).toarray()[5]).tolist() == [1, 4, 6, 9]
    assert set(spins.lattice((3, 4, 5, 1)).sum(axis=1)) == {6}


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: spins.from_terms([((0, 1), 1), ((2, 0, 2), 1)]), "term 1: the variable 2 is repeated"),
        (lambda: spins.from_terms([((0, -1), 1)]), "index must be at least 0, got -1"),
        (lambda: spins.from_terms([((0, 1.5), 1)]), "whole number"),
        (lambda: spins.from_terms([((0, 1), math.nan)]), "J must be a finite"),
        (lambda: spins.from_terms([(0, 1, 1.0), (1, 2, 1.0), (0, 2, 1.0)]), r"a term is \(variables, J\)"),
        (lambda: spins.from_terms([]), "at least one term"),
        (lambda: spins.from_terms(None), "terms"),
        (lambda: spins.potts([((0, 1), 1)], 1), "q must be at least 2"),
        (lambda: spins.estimate(spins.lattice(5), q=3, fields=1), "no fields"),
        (lambda: spins.potts(spins.lattice((12, 12)), 5), "GB.*estimate"),
        (
            lambda: spins.from_couplings(spins.lattice((34, 34), periodic=False), fields=1),
            "keeps 35 at once.*estimate",
        ),
        (lambda: spins.lattice((3, 0)), "at least 1"),
        (lambda: spins.lattice((3, 3), periodic="no"), "periodic"),
        (lambda: spins.lattice((10**4, 10**4)), "limit"),
    ],
)
def test_refusals(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


@pytest.mark.parametrize(("q", "energy_bin"), [(None, None), (None, 0.3), (4, None), (3, 0.3)])
@pytest.mark.slow_past(1)
def test_an_estimate_meets_the_sum_over_states(q, energy_bin):
    listed = random_terms(3, 8 if q else 14, (2 if q else 1, 3), is_real=bool(energy_bin))
    energies, beta = naive.term_energies(listed, q), [-1, 0.3, 1, 2]
    energies = np.rint(energies / energy_bin) * energy_bin if energy_bin else energies
    found = spins.estimate(listed, q=q, energy_bin=energy_bin, sweeps=50_000, rng=0)
    np.testing.assert_allclose(found.energy, np.unique(energies), atol=1e-9)
    # The sum over states is binned alike, so the errors to meet are those of the walk alone.
    unbinned = Spectrum(found.energy, found.log_degeneracy, generic=False, replicas=found.replicas)
    curve, exact = unbinned.curve(beta), np.transpose([naive.curve(energies, value) for value in beta])
    for name, values in zip(("log_z", "resolution", "relevance", "specific_heat"), exact, strict=True):
        assert (abs(curve[name] - values) < 5 * curve[f"{name}_error"]).all()


def test_the_walker_of_terms_can_be_cut_anywhere():
    walker = estimate_recipe(read_model(random_terms(0, 9, is_real=True)), None, 4, 0, "", None, 0.2).tasks[0]
    whole, cut = walker.step(walker.start(), 9)[0], walker.step(walker.step(walker.start(), 2)[0], 7)[0]
    np.testing.assert_equal(cut, whole)


@pytest.mark.slow
def test_a_gaussian_glass_of_64_spins_converges_to_its_high_temperature_series():
    upper, beta = np.triu(np.random.default_rng(0).normal(size=(64, 64)), 1) / 8, 0.2
    spectrum = spins.estimate(upper + upper.T, energy_bin=0.1, rng=0)
    bonds, curve = np.tanh(beta * (upper + upper.T)), spectrum.curve(beta)
    series = 64 * math.log(2) + np.log(np.cosh(beta * upper)).sum() + np.trace(bonds @ bonds @ bonds) / 6
    assert spectrum.replicas.converged
    assert abs(curve.log_z.item() - series) < 5 * curve.log_z_error.item() + beta**4
