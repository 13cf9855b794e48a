"""Every reason not to trust a point reaches every outlet, and every result says what it is and what it holds."""

import io
import subprocess
import sys
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

import mcrel
from mcrel import ReliabilityWarning, analysis, machines, partitions, spins, studies, tilted
from mcrel.core import status
from mcrel.tilted.mcmc import finish, measurements
from tests.common import ROOT

FIXTURES = ROOT / "tests" / "fixtures"
DIE = 'ensembles.a = {source = "nml", n = 12, n_states = 3}'
CHAINS = f'kind = "tilted"\nbeta = 0\nexact = false\n{DIE}\n'
TAIL = f'kind = "tail"\nside = "above"\nexact = false\n{DIE}\n'
WALK = 'kind = "spins"\nbeta = 1\nmodels.a = {model = "square_lattice", side = 4, method = "estimate", replicas = 4}\n'
GLASS = 'kind = "spins"\nbeta = 2\nmodels.a = {model = "matrix", path = "glass.txt", energy_bin = %s}\n'
NETWORK = 'kind = "machines"\nimages.path = "%s.npy"\nnetworks.a = {layers = [30], epochs = 0}'
NML, LATTICE = tilted.NML(12, 3), spins.lattice((4, 4))
COUPLINGS = np.triu(np.random.default_rng(0).normal(size=(6, 6)), 1)
COUPLINGS += COUPLINGS.T
TABLE = np.random.default_rng(0).poisson(np.linspace(0.1, 1, 12), (300, 12))
TEXTS = {
    "ones.txt": "1\n" * 6,
    "plots.csv": "plot,a,b,c\nx,9,4,1\ny,2,1,0\n",
    "spikes.csv": "unit,time\na,1\na,2\na,5\nb,3\n",
    "late.txt": "50.5\n60.5\n70.5\n",
    "walk.csv": "t,x\n0,0\n1,1\n2,0\n",
}
IMAGES = {"noise": np.random.default_rng(0).integers(2, size=(8, 400)), "alike": np.tile([0, 1], (8, 4))}


class Case(NamedTuple):
    given: str  # a card or a command
    call: object = None  # the same from Python
    tamper: object = None  # for what no small case brings about


def with_verdict(reason):
    verdict = measurements.Verdict(0.0, 0.0, status.REASONS[reason])
    return lambda patch: patch.setattr(measurements, "verdict_on", lambda *_: verdict)


def with_wrong_solution(patch):
    solved = finish._solved
    patch.setattr(finish, "_solved", lambda *given: solved(*given).fillna(0))


def summary_of(**options):
    return tilted.summarize(tilted.sample(NML, 0, rng=0, **options))


CASES = {
    "not converged": Case(CHAINS + "draws = 20", lambda: summary_of(draws=20)),
    "off exact": Case(CHAINS + "draws = 500", tamper=with_wrong_solution),
    "short of target": Case(
        CHAINS + "draws = 500\ntarget_error = 1e-5", lambda: summary_of(draws=500, target_error=1e-5)
    ),
    **{
        reason: Case(
            CHAINS + "draws = 20\nrelevance_tilt = 1",
            lambda: summary_of(draws=20, relevance_tilt=1),
            with_verdict(reason),
        )
        for reason in status.REASONS
        if reason.startswith("unverified")
    },
    "unbounded": Case(
        "collapse ones.txt --against ones.txt", lambda: tilted.fit(NML, mcrel.Profile([12], [1]), rng=0)
    ),
    "out of reach": Case(
        TAIL + "relevance = 1.095", lambda: tilted.tail(NML, relevance=1.095, side="above", rng=0)
    ),
    "not converged: large error": Case(
        TAIL + "resolution = 1\ndraws = 10\ntarget_error = 1e-4",
        lambda: tilted.tail(NML, resolution=1, side="above", draws=10, target_error=1e-4, rng=0),
    ),
    "uncertain error": Case(
        'kind = "partitions"\nn = 90\nbins = 20\nmethod = "estimate"\nreplicas = 4',
        lambda: partitions.estimate_density(90, bins=20, replicas=4, rng=0),
    ),
    "not converged: few crossings": Case(
        WALK + "sweeps = 1", lambda: spins.estimate(LATTICE, sweeps=1, rng=0).curve(1)
    ),
    "unresolved": Case(GLASS % 1e-4, lambda: spins.from_couplings(COUPLINGS, energy_bin=1e-4)),
    "too coarse": Case(
        GLASS % 1 + "bin_width = 0.1",
        lambda: spins.from_couplings(COUPLINGS, energy_bin=1).curve(2, bin_width=0.1),
    ),
    "not converged or unresolved": Case(
        'kind = "spin_scaling"\nsweeps = 1\n'
        'series.a = {model = "square_lattice", n = 64, method = "estimate", replicas = 4}'
    ),
    "generic energies": Case("", lambda: mcrel.Spectrum(np.sqrt([0, 1, 2, 3]), np.zeros(4)).curve([0, 1])),
    "not converged: diverging couplings": Case("fit twins.txt"),
    "all distinct": Case("measure ones.txt --counts", lambda: analysis.measure(mcrel.Profile([1], [6]))),
    "too small": Case(
        "measure plots.csv --table --size 10", lambda: analysis.measure_table([[9, 4, 1], [2, 1, 0]], size=10)
    ),
    "too few spikes": Case(
        "msr spikes.csv", lambda: analysis.rank_units({"a": [1, 2, 5.0], "b": [3.0]}, rng=0)
    ),
    "untracked": Case(
        "msr late.txt --positions walk.csv",
        lambda: analysis.rank_units([[50.5, 60.5, 70.5]], positions=[[0, 0], [1, 1], [2, 0]], rng=0),
    ),
    "not converged: lone optimum": Case(
        "select table.txt --size 6 --restarts 1 --steps 20 --compare none",
        lambda: analysis.select_variables(TABLE, 6, restarts=1, steps=20, rng=0),
    ),
    "saturated": Case(NETWORK % "noise", lambda: machines.fit_layers([IMAGES["noise"]])),
    "zero": Case(NETWORK % "alike", lambda: machines.fit_layers([IMAGES["alike"]])),
}


@pytest.fixture
def inputs(shell):
    np.savetxt("glass.txt", COUPLINGS)
    np.savetxt("twins.txt", [[0, 0], [1, 1]] * 10, "%d")
    np.savetxt("table.txt", TABLE, "%d")
    for name, text in TEXTS.items():
        Path(name).write_text(text)
    for name, images in IMAGES.items():
        np.save(name, images)


def text_of(figure):
    figure.savefig(svg := io.StringIO(), format="svg")
    return svg.getvalue()


@pytest.mark.parametrize("reason", status.REASONS)
@pytest.mark.slow_past(4)
def test_a_reason_reaches_every_outlet(shell, inputs, monkeypatch, reason):
    (given, call, tamper), remedy = CASES[reason], status.REASONS[reason]
    if tamper:
        tamper(monkeypatch)
    if call:
        with pytest.warns(ReliabilityWarning) as caught:
            found = call()
        assert any(remedy in str(warning.message) for warning in caught)
        if not isinstance(found, mcrel.Spectrum):
            assert reason in found.status
        if not given:
            assert reason in text_of(mcrel.plot(found, panel="resolution"))
    if given.startswith("kind"):
        Path("card.toml").write_text(given)
        with pytest.warns(ReliabilityWarning) as caught:
            mcrel.run("card.toml", figure=False)
        assert any(remedy in str(warning.message) for warning in caught)
    elif given:
        with warnings.catch_warnings(record=True, action="always") as caught:
            assert remedy in shell(f"{given} -o card.h5").out
        assert not any(remedy in str(warning.message) for warning in caught)  # it is said once
    if given:
        shown = shell("show card.h5").out
        assert remedy in shown and status.mark_of(reason) in shown
        assert reason in pd.read_csv(io.StringIO(shell("export card.h5").out)).status.values
        assert reason in text_of(mcrel.plot("card.h5"))


def test_the_manual_has_every_reason():
    text = (ROOT / "docs" / "file-format.md").read_text(encoding="utf-8")
    assert [r for r in status.REASONS if f"`{r}`" not in text and not r.startswith("unverified")] == []


@pytest.mark.parametrize(
    "stored", sorted(FIXTURES.glob("format_*/*/*.h5")), ids=lambda path: f"{path.parts[-3]}-{path.stem}"
)
def test_a_loaded_result_has_its_kind_its_status_and_its_long_names(stored):
    tree = mcrel.load(stored, draws=False)
    assert tree["summary"].attrs["kind"] == tree.attrs["kind"]
    assert set(np.unique(tree["summary"].status)) <= {status.OK, status.UNFINISHED, *status.REASONS}
    assert not (tree.attrs["complete"] and status.UNFINISHED in tree["summary"].status)
    variables = {
        (name, key): one for name, node in tree.children.items() for key, one in node.variables.items()
    }
    assert [name for name, one in variables.items() if "long_name" not in one.attrs] == []


@pytest.mark.parametrize(
    "reason", ["not converged", "short of target", status.TIES, "out of reach", "uncertain error"]
)
@pytest.mark.filterwarnings("ignore::mcrel.ReliabilityWarning")
def test_a_call_and_a_card_give_the_same_variables(shell, reason):
    Path("card.toml").write_text(CASES[reason].given)
    assert set(mcrel.run("card.toml", figure=False)["summary"].data_vars) == set(
        CASES[reason].call().data_vars
    )


def test_showing_any_kind_imports_neither_numba_nor_matplotlib():
    stored = sorted(map(str, FIXTURES.glob("format_*/kinds/*.h5")))
    assert {Path(path).stem for path in stored} | {"tilted"} == set(studies.KINDS)
    program = (
        "import sys; from mcrel import cli\n"
        "assert not any([cli.exit_status(['show', path]) for path in sys.argv[1:]])\n"
        "assert not {'numba', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run(
        [sys.executable, "-c", program, *stored, FIXTURES / "format_1" / "finished.h5"],
        check=True,
        stdout=subprocess.DEVNULL,
    )
