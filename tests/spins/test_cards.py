"""Cards for lattices, files of terms, and random families."""

import math
from pathlib import Path

import numpy as np
import pytest
import tomli_w

import mcrel
from mcrel import spins, studies
from mcrel.core.streams import generator
from mcrel.spins import catalogue
from tests.jobs.runs import assert_same_result, carry_on
from tests.naive import spins as naive
from tests.spins.test_exact import assert_counts

GLASS = {"model": "edwards_anderson", "side": 4, "disorder": "binary"}


def write(kind="spins", **keys):
    Path("card.toml").write_text(tomli_w.dumps({"kind": kind} | keys))


def test_lattices_and_colours(shell):
    write(
        models={
            "cube": {"model": "lattice", "side": 3, "dimension": 3, "periodic": False},
            "strip": {"model": "lattice", "shape": [4, 20], "periodic": [True, False], "fields": 1},
            "potts": {"model": "potts", "side": 4, "q": [3, 5]},
            "triples": {"model": "baxter_wu", "side": 6},
        }
    )
    shell("run card.toml")
    for name, expected in {
        "cube": spins.from_couplings(spins.lattice((3, 3, 3), periodic=False)),
        "strip": spins.from_couplings(spins.lattice((4, 20), periodic=(True, False)), fields=1),
        "potts (q=5)": spins.potts(spins.lattice((4, 4)), 5),
    }.items():
        assert mcrel.load_spectrum("card.h5", name).to_dataset().equals(expected.to_dataset())
    assert mcrel.load("card.h5")["summary"].levels.sel(model="triples") == 33


@pytest.mark.parametrize(
    ("keys", "text"),
    [
        ({"model": "terms"}, "# a model\n0 1 0.5\n1 2 3 -1  # three spins\n\n2 1.5\n"),
        ({"model": "terms"}, "i,j,k,J\r\n0,1,,0.5\r\n1,2,3,-1\r\n2,,,1.5\r\n"),
        ({"model": "terms", "first_index": 1}, "\ufeff1;2;0,5\n2;3;4;-1\n3;1,5\n"),
    ],
)
@pytest.mark.slow_past(1)
def test_terms_from_a_file_are_stored_with_the_run(shell, keys, text):
    Path("model.txt").write_text(text, encoding="utf-8")
    Path("edges.csv").write_text("source,target\n0,1\n1,2\n0,2\n")
    write(models={"a": keys | {"path": "model.txt"}, "b": {"model": "edges", "path": "edges.csv", "q": 3}})
    shell("run card.toml")
    assert_counts(
        mcrel.load_spectrum("card.h5", "a"),
        naive.term_energies([((0, 1), 0.5), ((1, 2, 3), -1), ((2,), 1.5)]),
    )
    assert mcrel.load_spectrum("card.h5", "b").energy.tolist() == [-3, -1, 0]


@pytest.mark.parametrize(
    ("keys", "text", "cause"),
    [
        ({"model": "edges"}, "0 1 1\n1 2 1\n1 0 1\n", "line 3: line 1 has the same variables"),
        ({"model": "edges", "first_index": 1}, "0 2 1\n2 3 1\n", "at least 1"),
        ({"model": "edges"}, "0 1 2 1\n2 3 4 1\n", "there are 4"),
        ({"model": "terms"}, "0 1 1\n2 2 3 1\n", "line 2: the variable 2 is repeated"),
        ({"model": "terms"}, "0 -1 1\n", "line 1: a variable's index must be at least 0"),
        ({"model": "terms"}, "0 1 1\n1 x 1\n", "line 2, column '1': 'x'"),
        ({"model": "terms"}, "i,j,k,J\n0,1,2,\n", "line 2 has nothing in the last column"),
        ({"model": "terms"}, "0,1,2,#N/A\n", "line 1, column '3': '#N/A'"),
        ({"model": "terms"}, "J i j\n2 0 1\n", "'J' must be the last"),
        ({"model": "edges"}, "weight,a,b\n2,0,1\n3,1,2\n", "'weight' must be the last"),
        ({"model": "terms", "q": 1}, "0 1 1\n", "q must be at least 2"),
        ({"model": "lattice", "side": 40, "fields": 1}, "", "estimate"),
        ({"model": "lattice"}, "", "side"),
        ({"model": "sk", "n": 8}, "", "needs the key disorder"),
        ({"model": "sk", "n": 8, "disorder": "gaussian"}, "", "energy_bin"),
    ],
)
def test_refusals(shell, keys, text, cause):
    Path("model.txt").write_text(text)
    write(models={"a": keys | ({"path": "model.txt"} if text else {})})
    [line] = shell("run card.toml", 2).err.splitlines()
    assert cause in line


@pytest.mark.slow
def test_summing_out_goes_on_from_its_checkpoints(shell, monkeypatch):
    write(checkpoint_seconds=0.01, models={"a": GLASS | {"side": 14, "periodic": False, "fields": 1}})
    shell("run card.toml -o whole.h5")
    assert carry_on(monkeypatch, units=3) is None
    assert 0 < mcrel.load("card.h5").attrs["fraction_done"] < 1
    shell("run card.toml")
    assert_same_result("card.h5", "whole.h5")


def test_the_cost_is_told_first(shell):
    write(realisations=40, models={"a": GLASS | {"side": 18, "periodic": False}})
    assert "GB for each task" in studies.job_from_file(Path("card.toml")).forecast(2)


def test_a_table_that_no_checkpoint_could_hold_is_refused(shell, monkeypatch):
    monkeypatch.setattr("mcrel.spins.methods.machine_memory", lambda: 1e12)
    write(models={"a": GLASS | {"side": 23, "periodic": False, "fields": 1}})
    shell.refuses("run card.toml", "a checkpoint of this model", "from Python")


@pytest.mark.slow
def test_realisations_grow_and_give_means_with_errors(shell):
    models = {
        "glass": GLASS,
        "plain": {"model": "ferromagnet", "n": 9},
        "sk": {"model": "sk", "n": 9, "disorder": "binary"},
    }
    for realisations in (2, 6):
        write(beta=[0.5, 1], realisations=realisations, models=models)
        shell("run card.toml", figure=True)
    shell("run card.toml -o whole.h5")
    assert_same_result("card.h5", "whole.h5")
    row = mcrel.load("card.h5")["summary"].to_dataset().sel(model="glass")
    spectra = [mcrel.load_spectrum("card.h5", "glass", realisation=index) for index in range(6)]
    values = np.array([spectrum.curve([0.5, 1]).relevance for spectrum in spectra])
    np.testing.assert_allclose(
        [row.relevance, row.relevance_error], [values.mean(0), values.std(0, ddof=1) / 6**0.5]
    )
    grid = np.linspace(0.3, 1.5, 1201)
    heat = np.mean([spectrum.curve(grid).specific_heat for spectrum in spectra], axis=0)
    assert row.beta_of_peak_specific_heat == pytest.approx(grid[heat.argmax()], abs=0.002)
    write(beta=[0.5, 1], realisations=3, models=models)
    assert "realisations fell" in shell("run card.toml", 2).err


@pytest.mark.slow
def test_a_disorder_average_meets_its_exact_value(shell):
    """An open chain has ln Z = ln 2 + Σ ln 2 cosh(βJ)."""
    chain = GLASS | {"side": 8, "dimension": 1, "periodic": False, "disorder": "gaussian", "energy_bin": 0.02}
    write(beta=1, realisations=40, models={"chain": chain})
    shell("run card.toml")
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    exact = math.log(2) + 7 * np.average(np.log(2 * np.cosh(nodes)), weights=weights)
    summary = mcrel.load("card.h5")["summary"]
    assert abs(summary.log_z.item() - exact) < 4 * summary.log_z_error.item()


@pytest.mark.parametrize("p", [2, 3])
def test_a_p_spin_glass_has_the_usual_variance(p):
    strengths = catalogue.p_spin(60, p, "gaussian", generator(0, "")).strengths
    assert abs(strengths.var() * 2 * 60 ** (p - 1) / math.factorial(p) - 1) < 4 * math.sqrt(
        2 / len(strengths)
    )


@pytest.mark.slow
def test_scaling_takes_every_model(shell):
    series = {
        "potts": {"model": "potts", "q": 3, "n": [9, 16], "beta": 1},
        "walked": {"model": "potts", "q": 3, "n": [9, 16], "beta": 1, "method": "estimate"},
        "cube": {"model": "lattice", "dimension": 3, "n": [8, 27], "periodic": False},
        "square": {"model": "square_lattice", "n": [4, 9]},
        "triples": {"model": "baxter_wu", "n": 9},
        "glass": {"model": "edwards_anderson", "disorder": "binary", "n": [9, 16]},
        "p": {"model": "p_spin", "p": 3, "disorder": "binary", "n": [6, 9], "n_beta": 3},
    }
    for realisations in (2, 4):
        write("spin_scaling", sweeps=30_000, realisations=realisations, series=series)
        assert "NOT CONVERGED" not in shell("run card.toml", figure=True).out
    summary = mcrel.load("card.h5")["summary"].to_dataset().isel(size=1)
    exact, walked = summary.sel(series="potts"), summary.sel(series="walked")
    assert exact.relevance == spins.potts(spins.lattice((4, 4)), 3).curve(1).relevance.item()
    assert abs(walked.h_e - exact.h_e) < 5 * walked.h_e_error
    assert exact.relevance_error == 0 < summary.relevance_error.sel(series="p")
    write("spin_scaling", series={"a": {"model": "lattice", "n": 10}})
    assert "one has 9" in shell("run card.toml --overwrite", 2).err
