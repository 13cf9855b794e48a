"""The polynomial methods: Kaufman's ferromagnet, and Pfaffians on the plane and the torus."""

import math
from pathlib import Path

import numpy as np
import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial import Delaunay
from scipy.special import logsumexp

import mcrel
from mcrel import InputError, spins
from mcrel.spins import kaufman, modular, planar
from mcrel.spins.couplings import read_couplings
from mcrel.spins.elimination import elimination_recipe
from mcrel.spins.elimination_cost import cheapest_order
from mcrel.spins.methods import exact_recipe
from mcrel.spins.terms import terms_of
from tests.common import reference, within
from tests.jobs.runs import carry_on
from tests.naive import spins as naive
from tests.spins.test_exact import assert_counts

LATTICES = reference("lattices")
seeds = st.integers(0, 10**6)


def with_couplings(graph, values, random):
    upper = sparse.triu(graph, 1, "csr").astype(float)
    upper.data = random.choice(values, upper.nnz).astype(float)
    upper.eliminate_zeros()
    return upper + upper.T


def glass(shape, periodic=False, seed=0):
    return with_couplings(spins.lattice(shape, periodic=periodic), [-1, 1], np.random.default_rng(seed))


def shuffled(matrix, random):
    order = random.permutation(matrix.shape[0])
    return matrix[order][:, order]


def triangulation(n, random):
    corners = Delaunay(random.random((n, 2))).simplices
    sides = sparse.csr_array(
        (np.ones(corners.size), (corners.ravel(), np.roll(corners, 1, 1).ravel())), (n, n)
    )
    return sides + sides.T


def honeycomb(side):
    upper = sparse.triu(spins.lattice((side, side), periodic=False), 1, "coo")
    upper.data *= (upper.col - upper.row == 1) | ((upper.row // side + upper.row % side) % 2 == 0)
    upper.eliminate_zeros()
    return upper + upper.T


def pfaffian_recipe(matrix):
    model = read_couplings(matrix, None)
    return planar.planar_recipe(planar.as_planar(model), model.unit, None, "")


def by_elimination(matrix):
    terms = terms_of(read_couplings(matrix, None))
    return elimination_recipe(terms, cheapest_order(terms), None, "", 1).run(1)


def assert_same(found, expected, tolerance=1e-12):
    np.testing.assert_array_equal(found.energy, expected.energy)
    np.testing.assert_allclose(found.log_degeneracy, expected.log_degeneracy, rtol=0, atol=tolerance)


def role_of(matrix):
    return exact_recipe(read_couplings(matrix, None), None).tasks[0].about["role"]


@given(seeds, st.integers(4, 12))
def test_a_pfaffian_equals_a_sum_over_states(seed, n):
    random = np.random.default_rng(seed)
    matrix = with_couplings(triangulation(n, random), [-3, -2, -1, 1, 2, 3], random)
    assert_counts(pfaffian_recipe(matrix).run(1), naive.energies(matrix.toarray()))


GRAPHS = {
    "triangular": lambda random: triangulation(45, random),
    "honeycomb": lambda random: honeycomb(8),
    "square": lambda random: spins.lattice((6, 9), periodic=False),
    "cylinder": lambda random: spins.lattice((4, 9), periodic=(True, False)),
    "disconnected": lambda random: sparse.block_diag([triangulation(20, random), [[0]], honeycomb(5)], "csr"),
}


@pytest.mark.parametrize("values", [[-1, 1], range(-3, 4), [-1, 0, 0, 1], [-2, 2, 4], [0.5, -1.5]], ids=str)
@pytest.mark.parametrize("name", GRAPHS)
def test_planar_graphs_equal_elimination_however_they_are_numbered(name, values):
    random = np.random.default_rng(list(GRAPHS).index(name))
    matrix = shuffled(with_couplings(GRAPHS[name](random), values, random), random)
    assert_same(pfaffian_recipe(matrix).run(1), by_elimination(matrix))


@pytest.mark.parametrize("shape", [(3, 3), (3, 8), (4, 4), (4, 7), (5, 5), (6, 5), (6, 6)], ids=str)
def test_a_torus_equals_elimination(shape):
    random = np.random.default_rng(shape)
    diluted = with_couplings(spins.lattice(shape), [-3, -2, -1, -1, 0, 1, 1, 2, 3], random)
    for matrix in diluted, shuffled(glass(shape, True), random) if min(shape) > 4 else glass(shape, True):
        assert_same(pfaffian_recipe(matrix).run(1), by_elimination(matrix))


def test_points_at_which_a_division_fails_are_replaced(monkeypatch):
    """With small primes that happens often."""
    monkeypatch.setattr(planar, "PRIMES_BELOW", 2**13)
    matrix = with_couplings(spins.lattice((8, 8), periodic=False), range(-2, 3), np.random.default_rng(0))
    assert_same(pfaffian_recipe(matrix).run(1), by_elimination(matrix))


@given(seeds, st.integers(1, 30))
def test_interpolation_and_powers_equal_whole_numbers(seed, n):
    random, p = np.random.default_rng(seed), next(planar._primes(1))
    points, coefficients = (
        (random.choice(p - 1, n, replace=False) + 1).tolist(),
        random.integers(p, size=n).tolist(),
    )
    values = [sum(c * x**k for k, c in enumerate(coefficients)) % p for x in points]
    assert (
        modular.interpolated(np.array(points, float), np.array(values, float), p) % p
    ).tolist() == coefficients
    assert (modular.power(np.array(points, float), seed, p) % p).tolist() == [pow(x, seed, p) for x in points]


@pytest.mark.parametrize("case", LATTICES["glasses"], ids=["side 20", "side 32"])
@pytest.mark.slow_past(1)
def test_the_reference_glasses_have_their_exact_integers(case):
    side = case["side"]
    sites = np.arange(side**2).reshape(side, side)
    ends = np.append(sites[:, :-1], sites[:-1]), np.append(sites[:, 1:], sites[1:])
    upper = sparse.csr_array(
        ([float(sign + "1") for sign in case["right"] + case["down"]], ends), (side**2,) * 2
    )
    recipe = exact_recipe(read_couplings(upper + upper.T, None), None)
    counts = recipe._replace(finish=planar.degeneracies).run(2)
    by_energy = {2 * d - upper.nnz: count for d, count in enumerate(counts) if count}
    assert len(by_energy) == case["levels"]
    for energy, value in case["some"]:
        assert (
            by_energy[energy] == int(value)
            if isinstance(value, str)
            else math.log(by_energy[energy]) == within(value, 1e-11)
        )


@pytest.mark.parametrize("sign", [1, -0.5])
@pytest.mark.parametrize(
    "shape",
    [(6, 6), (5, 7), (3, 40), (41, 3), (4, 41), (5, 61), (12, 15), (13, 16), (15, 15), (11, 25)],
    ids=str,
)
def test_the_ferromagnet_equals_its_pfaffians(shape, sign):
    matrix = sign * spins.lattice(shape)
    assert role_of(matrix) == "levels"
    assert_same(spins.from_couplings(matrix), pfaffian_recipe(matrix).run(2), 1e-10)


def test_beales_integers():
    found = spins.from_couplings(shuffled(spins.square_lattice(32), np.random.default_rng(0)))
    assert found.energy[:4].tolist() == [-2048, -2040, -2036, -2032]
    assert found.log_degeneracy[:14] == within(
        [math.log(int(count)) for count in LATTICES["beale_32"]], 1e-11
    )


@pytest.mark.parametrize("case", LATTICES["torus"], ids=lambda case: f"side {case['side']}")
@pytest.mark.slow_past(1)
def test_the_reference_tori(case):
    found, n = spins.from_couplings(spins.square_lattice(case["side"])), case["side"] ** 2
    tolerance = 1e-9 if case["side"] <= 64 else 1e-6
    assert len(found.energy) == n - 1
    assert found.log_degeneracy[:5] == within(
        np.log([2, 2 * n, 4 * n, n * (n + 9), 4 * n * (n + 6)]), tolerance
    )
    assert logsumexp(found.log_degeneracy) == within(n * math.log(2), tolerance)
    for row in case["rows"]:
        curve = found.curve(row["beta"])
        assert curve.log_z.item() == pytest.approx(row["log_z"], rel=1e-11)
        assert curve.relevance.item() == within(row["relevance"], 1e-6)


@pytest.mark.parametrize(
    ("shape", "tolerance"),
    [
        ((64, 64), 1e-9),
        ((63, 65), 1e-9),
        ((63, 64), 1e-9),
        ((3, 3001), 1e-8),
        ((9, 1001), 1e-8),
        ((1001, 8), 1e-8),
        ((7, 1000), 1e-8),
        ((255, 129), 1e-8),
        ((1024, 1024), 1e-6),
    ],
    ids=str,
)
@pytest.mark.slow_past(2)
def test_other_windows_give_the_same_degeneracies(monkeypatch, shape, tolerance):
    first = spins.from_couplings(spins.lattice(shape))
    for name, value in {"_STRIDE": 3.7, "_LONGEST_STRIDE": 0.33, "_WIDTH": 50, "_COSTLY_SLANT": 3}.items():
        monkeypatch.setattr(kaufman, name, value)
    assert_same(spins.from_couplings(spins.lattice(shape)), first, tolerance)


def test_the_cheapest_method_is_chosen():
    assert role_of(glass((20, 20))) == role_of(glass((12, 12), True)) == "residues"
    assert role_of(glass((3, 600))) == "sums"


@pytest.mark.parametrize(
    ("matrix", "keys", "change"),
    [
        (spins.square_lattice(24), {"fields": 1}, "exact without fields"),
        (glass((40, 40)), {"fields": np.arange(1600) % 2}, "exact without fields"),
        (glass((6, 6, 6)), {}, "on a planar graph"),
        (
            glass((40, 40)).multiply(np.sqrt(np.add.outer(*[np.arange(1600)] * 2))),
            {"energy_bin": 1},
            "rounded",
        ),
        (glass((150, 150)), {}, "planar one of 20,000 spins"),
    ],
)
def test_a_refusal_names_the_change_that_fits(matrix, keys, change):
    with pytest.raises(InputError, match=change):
        spins.from_couplings(matrix, **keys)


def test_a_planar_card_is_cut_sharded_and_merged(shell, monkeypatch):
    matrix = glass((14, 14))
    sparse.save_npz("glass.npz", matrix)
    card = {
        "kind": "spins",
        "beta": [1],
        "checkpoint_seconds": 0.001,
        "models": {"glass": {"model": "matrix", "path": "glass.npz"}},
    }
    Path("card.toml").write_text(tomli_w.dumps(card))
    for shard in 1, 2:
        shell(f"run card.toml --shard {shard}/2 -o part{shard}.h5")
    shell("merge part1.h5 part2.h5 -o merged.h5")
    assert carry_on(monkeypatch, 5) is None
    shell("run card.toml")
    for result in "merged.h5", "card.h5":
        assert_same(mcrel.load_spectrum(result, "glass"), spins.from_couplings(matrix), 0)
