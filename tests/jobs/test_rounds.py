"""A plan whose rounds depend on earlier results, stopped after every stretch. The search for a transition is one."""

import tomllib
from pathlib import Path

import pytest

import mcrel
from mcrel import Profile, tilted
from mcrel.runner.run import Outcome
from mcrel.store.stored import StoredRun
from mcrel.tilted.solver import curve
from tests.jobs.runs import assert_same_result, carry_on

CARD = 'kind = "finite_size"\nn = [40]\n[ensembles.z]\nsource = "zipf"'


@pytest.fixture
def solved(shell, monkeypatch):
    """Each β that the solver is asked for."""
    Path("card.toml").write_text(CARD)
    asked, solve = [], curve.solve
    monkeypatch.setattr(curve, "solve", lambda ensemble, beta: asked.append(beta) or solve(ensemble, beta))
    return asked


def test_a_search_has_the_same_bits_however_it_is_cut(shell, solved, monkeypatch):
    shell("run card.toml -o straight.h5 --workers 2")
    cuts = 0
    while carry_on(monkeypatch, units=1) is not Outcome.FINISHED:
        cuts += 1
    assert cuts == len(set(solved)) > 10
    assert_same_result("card.h5", "straight.h5")
    direct = tilted.transition(tilted.Predictive(Profile.zipf(*tomllib.loads(CARD)["n"])))
    assert mcrel.load("card.h5")["summary"].beta_c.item() == direct.beta


def test_a_search_goes_on_from_its_checkpoint(shell, solved, monkeypatch):
    assert carry_on(monkeypatch, units=8) is None
    with StoredRun(Path("card.h5")) as run:
        [search] = run.work.where(role="transition").records.values()
        done = curve.solved_rows(run.work.where(role="search"))[:, 0]
    assert len(done) == 8 and {*done} <= {beta for decision in search.decisions for beta in decision}
    assert "unfinished" in shell("show card.h5").out
    solved.clear()
    shell("run card.toml")
    assert solved and not {*done} & {*solved}
