import itertools
import json
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import null_space
from scipy.optimize import linprog
from scipy.special import logsumexp, softmax
from scipy.stats import norm

import mcrel
from mcrel import InputError, ReliabilityWarning, readers, spins
from tests.common import real_data, reference, within
from tests.naive import spins as naive

ROWS = np.array([[1, 1]] * 400 + [[0, 0]] * 300 + [[0, 1]] * 200 + [[1, 0]] * 100)


def all_states(n):
    return 1 - 2 * (np.arange(2**n)[:, None] >> np.arange(n) & 1)


@pytest.mark.parametrize(
    "row", reference("spin_inference")["scotus"], ids=lambda row: f"order {row['order']}"
)
def test_the_supreme_court(row):
    model = spins.fit(readers.read_binary(real_data("scotus_n9_N895.txt"))[0], row["order"])
    curve = model.spectrum().curve(1, bin_width=0.1)
    for name in row.keys() - {"order"}:
        assert (curve[name].item() if name in curve else getattr(model, name)) == within(row[name], 1e-8)
    assert int(model.max_parameters) == 626


@pytest.mark.filterwarnings("ignore:the data lie on the boundary")
@given(st.integers(0, 10**6), st.integers(1, 5), st.integers(1, 3), st.sampled_from([3, 12, 40, 300]))
def test_the_likelihood_is_the_supremum_and_the_boundary_is_told(seed, n, order, rows):
    rng = np.random.default_rng(seed)
    counts = rng.multinomial(rows, rng.dirichlet(np.ones(2**n)))
    model = spins.fit(np.repeat(all_states(n), counts, axis=0), order)
    masks = np.array([sum(1 << spin for spin in group) for group, _ in model.terms])
    assert -model.log_likelihood / rows == within(naive.least_cost(counts, masks), 1e-6)
    # The data are inside the model if a positive distribution has their means. Maximise its least probability.
    signs = 1 - 2.0 * (np.bitwise_count(np.append(0, masks)[:, None] & np.arange(2**n)) % 2)
    least = -linprog([0] * 2**n + [-1], A_eq=np.c_[signs, signs.sum(axis=1)], b_eq=signs @ counts).fun
    assert bool(model.diverging) == (least < 1e-9) == math.isnan(model.log_evidence)


@pytest.mark.filterwarnings("ignore:the data lie on the boundary")
@given(st.integers(0, 10**6), st.integers(2, 6), st.integers(1, 4), st.sampled_from([1, 3, 12, 60, 20_000]))
def test_every_coupling_that_the_data_leave_free_is_listed(seed, n, order, rows):
    rng, states, size = np.random.default_rng(seed), all_states(n), 2**n
    counts = rng.multinomial(rows, rng.dirichlet(np.full(size, rng.choice([0.03, 1]))))
    model = spins.fit(np.repeat(states, counts, axis=0), order)
    groups = [group for group, _ in model.terms]
    signs = np.array([states[:, list(group)].prod(axis=1) for group in [(), *groups]])
    # A state stays possible if some measure with the means of the observed states gives it weight.
    weights = linprog(
        [-1] * size + [0] * (size + 1),
        A_eq=np.c_[signs, signs, -signs @ (counts > 0)],
        b_eq=np.zeros(len(signs)),
        bounds=[(0, 1)] * size + [(0, None)] * (size + 1),
    ).x[:size]
    is_free = np.linalg.norm(null_space(signs.T[weights > 0.5])[1:], axis=1) > 1e-6
    assert set(model.diverging) == set(itertools.compress(groups, is_free))
    np.testing.assert_array_equal(np.isnan(model.errors), is_free)


@pytest.mark.parametrize(("n", "order"), [(8, 3), (10, 2), (7, 7)])
def test_one_repeated_row_determines_nothing(n, order):
    with pytest.warns(ReliabilityWarning, match="boundary"):
        model = spins.fit(np.zeros((4, n)), order)
    assert len(model.diverging) == model.n_parameters and model.log_likelihood == within(0, 1e-9)


def test_a_constant_column_leaves_the_other_errors_as_they_are():
    with pytest.warns(ReliabilityWarning, match="boundary"):
        model = spins.fit(np.c_[ROWS, np.ones(len(ROWS))], 1)
    assert model.diverging == [(2,)] and model.errors[:2] == within(spins.fit(ROWS, 1).errors, 1e-8)


def test_couplings_are_recovered_within_their_errors():
    rng = np.random.default_rng(0)
    groups = [group for size in (1, 2) for group in itertools.combinations(range(12), size)]
    truth = list(zip(groups, rng.normal(0, 0.2, len(groups)), strict=True))
    model = spins.fit(rng.choice(all_states(12), 20_000, p=softmax(-naive.term_energies(truth))))
    scores = (np.array([J for _, J in model.terms]) - [J for _, J in truth]) / model.errors
    assert np.abs(scores).max() < 4 and 0.75 < scores.std() < 1.25
    binned, again = model.spectrum(0.1), spins.from_terms(model.terms, energy_bin=0.1)
    assert binned.to_dataset().equals(again.to_dataset())


@pytest.mark.parametrize("prior", [None, 0.05, 2])
def test_the_information_and_the_evidence_equal_their_integrals(prior):
    model, grid = spins.fit(ROWS[:, 1:], prior=prior), np.linspace(-1, 1, 4001)
    log_likelihood = 200 * grid - 1000 * np.log(2 * np.cosh(grid))
    joint = log_likelihood + norm.logpdf(grid, scale=prior or 1) + math.log(grid[1] - grid[0])
    assert model.log_evidence == pytest.approx(logsumexp(joint), abs=0.005)
    assert model.information == pytest.approx(softmax(joint) @ log_likelihood - logsumexp(joint), abs=0.005)


def test_the_boundary_is_named_and_a_prior_cures_it():
    rows = np.c_[ROWS, ROWS[:, 0]]
    with pytest.warns(ReliabilityWarning, match=r"couplings \(0, 2\) diverge.*give a prior"):
        assert spins.fit(rows).log_likelihood == within(spins.fit(ROWS).log_likelihood, 1e-9)
    assert math.isfinite(spins.fit(rows, prior=1).log_evidence)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ([[0, 1], [2, 1]], "binary.*row 1, column 0 .* holds 2"),
        ([[0, 1], [-1, 1]], "binary"),
        ([[0, math.nan]], "finite"),
        ([0, 1, 1], "a column for each spin"),
        (np.ones((3, 21)), "limit of 20"),
    ],
)
def test_refusals(data, cause):
    with pytest.raises(InputError, match=cause):
        spins.fit(data)


@pytest.mark.parametrize(
    ("header", "down", "up", "gap"),
    [
        ("", "0", "1", ""),
        ("", "-", "+", ""),
        ("", "-1", "+1", " "),
        ("a,b\n", "FALSE", "TRUE", ","),
        ("x;y\n", "0.0", "1.0", ";"),
    ],
)
def test_the_command_reads_binary_data_as_people_write_them(shell, header, down, up, gap):
    Path("rows.txt").write_text(header + "\n".join(gap.join(up if x else down for x in row) for row in ROWS))
    found = json.loads(shell("fit rows.txt --json").out)
    assert found["terms"]["coupling"] == within([J for _, J in spins.fit(ROWS).terms], 1e-12)


def test_the_command_stores_its_curves_and_says_what_diverges(shell):
    np.savetxt("rows.csv", np.c_[ROWS, ROWS[:, 0]], fmt="%d", delimiter=",")
    assert "(0, 2) diverge" in shell("fit rows.csv -o fit.h5").out
    assert {"relevance", "specific_heat"} <= set(mcrel.load("fit.h5")["curve"].data_vars)
    assert "diverge" not in shell("fit rows.csv --prior 1").out
    Path("rows.csv").write_text("0,1\n1,3\n")
    assert "rows.csv: data must be binary" in shell("fit rows.csv", 2).err
