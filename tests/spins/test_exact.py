import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import logsumexp

import mcrel
from mcrel import InputError, ReliabilityWarning, spins
from mcrel.spins.blocks import block_levels, find_blocks
from mcrel.spins.couplings import read_couplings
from tests.common import reference, within
from tests.jobs.runs import assert_same_result
from tests.naive import spins as naive

sizes, seeds = st.integers(1, 14), st.integers(0, 10**6)


def assert_counts(spectrum, energies):
    levels, counts = np.unique(np.round(energies, 9), return_counts=True)
    np.testing.assert_allclose(spectrum.energy, levels, atol=1e-6)
    np.testing.assert_allclose(np.exp(spectrum.log_degeneracy), counts, rtol=1e-12)


def symmetric(matrix):
    return np.triu(matrix, 1) + np.triu(matrix, 1).T


def test_a_diagonal_that_may_hold_fields_is_not_dropped_in_silence():
    with pytest.warns(ReliabilityWarning, match="diagonal"):
        assert_counts(spins.from_couplings([[0.5, 1], [1, 2]]), [-1, -1, 1, 1])


@given(sizes, st.integers(0, 30))
def test_models_equal_a_sum_over_states(n, number):
    assert_counts(spins.ferromagnet(n), naive.energies(np.ones((n, n))))
    assert_counts(spins.star(n, 1 + number % n), naive.energies(naive.star(n, 1 + number % n)))
    assert_counts(spins.nested(n, number), naive.energies(naive.signs(n, lambda i, j: i + j <= number)))
    assert_counts(spins.nested(n), naive.energies(naive.signs(n, lambda i, j: i + j <= n / 2)))


@pytest.mark.filterwarnings("ignore:nearly every state")
@pytest.mark.filterwarnings("ignore::mcrel.ReliabilityWarning")
@given(
    sizes,
    seeds,
    st.sampled_from([1, 0.5, 1 / 7, 0.1, math.pi]),
    st.sampled_from([1, 3, 10**6]),
    st.booleans(),
)
def test_any_matrix_with_a_unit_equals_a_sum_over_states(n, seed, unit, largest, with_fields):
    random, unit = np.random.default_rng(seed), unit if largest < 10 else 1
    couplings = symmetric(random.integers(-largest, largest + 1, (n, n))) * unit
    fields = random.integers(-2, 3, n) * unit * with_fields
    spectrum = spins.from_couplings(couplings, fields=fields)
    assert_counts(spectrum, naive.energies(couplings, fields))
    assert not spectrum.approximate


@pytest.mark.parametrize(("density", "field"), [(1, 0), (1, 1), (0.1, 0), (0.1, 1), (0, 1)])
def test_spins_that_are_left_out_are_put_back(density, field):
    random = np.random.default_rng(0)
    couplings = symmetric(random.choice([-1.0, 1.0], (20, 20)) * (random.random((20, 20)) < density))
    fields = field * random.integers(-3, 4, 20)
    assert_counts(
        spins.from_couplings(sparse.csr_matrix(couplings), fields=fields), naive.energies(couplings, fields)
    )


@given(sizes, seeds)
def test_blocks_equal_a_sum_over_states(n, seed):
    random = np.random.default_rng(seed)
    block = random.integers(3, size=n)
    couplings, fields = (
        symmetric(random.integers(-2, 3, (3, 3)))[np.ix_(block, block)],
        random.integers(2, size=3)[block],
    )
    read = read_couplings(couplings, fields)
    assert len(find_blocks(read).sizes) <= 3
    assert_counts(
        mcrel.Spectrum(*block_levels(find_blocks(read), read.unit)), naive.energies(couplings, fields)
    )


@pytest.mark.filterwarnings("ignore:nearly every state")
@given(st.integers(3, 14), seeds, st.booleans())
def test_real_couplings_are_binned_only_on_request(n, seed, with_fields):
    random = np.random.default_rng(seed)
    couplings, fields = symmetric(random.normal(size=(n, n))), random.normal(size=n) * with_fields
    spectrum = spins.from_couplings(couplings, fields=fields, energy_bin=0.25)
    assert_counts(spectrum, np.rint(naive.energies(couplings, fields) * 4) / 4)
    assert spectrum.approximate
    with pytest.raises(InputError, match="energy_bin"):
        spins.from_couplings(couplings)


def test_a_very_fine_unit_is_not_silent():
    with pytest.warns(ReliabilityWarning, match="energy of its own"):
        spins.from_couplings(symmetric(np.random.default_rng(0).normal(size=(9, 9)).round(4)))


def test_single_precision_couplings_have_their_unit():
    couplings = naive.star(7, 3) * symmetric(np.random.default_rng(0).integers(1, 9, (7, 7))) / 10
    assert_counts(spins.from_couplings(couplings.astype(np.float32)), naive.energies(couplings))


def test_thirty_spins_equal_the_nested_recursion():
    couplings, expected = naive.signs(30, lambda i, j: i + j <= 31), spins.nested(30, 31)
    for workers in (1, 2):
        found = spins.from_couplings(couplings, workers=workers)
        np.testing.assert_array_equal(found.energy, expected.energy)
        np.testing.assert_allclose(found.log_degeneracy, expected.log_degeneracy, atol=1e-13)


@pytest.mark.parametrize("case", reference("spectra")["spins"])
def test_reference_rows(case):
    n = case["n"]
    spectra = [getattr(spins, case["model"])(n, *(case[key] for key in ("l", "threshold") if key in case))]
    if case["model"] != "nested":
        order = np.random.default_rng(0).permutation(n)
        spectra.append(spins.from_couplings(naive.star(n, case.get("l", 1))[np.ix_(order, order)]))
    for spectrum in spectra:
        assert (len(spectrum.energy), spectrum.energy[0]) == (case["levels"], case["ground_energy"])
        assert logsumexp(spectrum.log_degeneracy) == within(n * math.log(2), 1e-12)
        for row in case["rows"]:
            for name in ("resolution", "relevance", "specific_heat"):
                assert spectrum.curve(row["nJ"] / n)[name].item() == within(row[name], 1e-9)
        assert n * spectrum.peak().beta.item() == within(case["peak"]["nJ"], 1e-4)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: spins.from_couplings(np.ones((2, 3))), "square"),
        (lambda: spins.from_couplings([[0, 1], [2, 0]]), r"symmetric, but \[0, 1\] = 1"),
        (lambda: spins.from_couplings([[0, math.nan], [math.nan, 0]]), "finite"),
        (lambda: spins.from_couplings(np.ones((3, 3)), fields=[1, 2]), "fields"),
        (lambda: spins.from_couplings(spins.square_lattice(100), fields=1), "estimate"),
        (lambda: spins.estimate(symmetric(np.sqrt(np.arange(16).reshape(4, 4)))), "one unit"),
        (lambda: spins.star(5, 6), "l = 6"),
        (lambda: spins.nested(10**4), "limit"),
    ],
)
def test_refusals(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


@pytest.mark.slow
def test_a_card_reads_matrices_and_runs_in_shards(shell):
    couplings = naive.signs(27, lambda i, j: (i * j) % 3 == 1)
    np.save("big.npy", couplings)
    np.savetxt("small.csv", couplings[:9, :9] / 2, delimiter=",")
    sections = [f'[models."{name}"]\nmodel = "matrix"\npath = "{name}"' for name in ("big.npy", "small.csv")]
    Path("card.toml").write_text("\n".join(['kind = "spins"', *sections, "fields = 0.5"]))
    shell("run card.toml")
    assert_counts(mcrel.load_spectrum("card.h5", "small.csv"), naive.energies(couplings[:9, :9] / 2, 0.5))
    assert (
        mcrel.load_spectrum("card.h5", "big.npy")
        .to_dataset()
        .equals(spins.from_couplings(couplings).to_dataset())
    )
    for shard in (1, 2):
        shell(f"run card.toml --shard {shard}/2 -o {shard}.h5")
    unfinished = [name for name in ("1.h5", "2.h5") if "unfinished" in shell(f"show {name}").out]
    shell(f"plot {unfinished[0]}")
    shell("merge 1.h5 2.h5 -o merged.h5")
    assert_same_result("card.h5", "merged.h5")


def test_a_small_matrix_of_rounded_reals_warns():
    upper = np.triu(np.random.default_rng(0).normal(size=(6, 6)).round(4), 1)
    with pytest.warns(ReliabilityWarning, match="only repeats"):
        spins.from_couplings(upper + upper.T)
