"""The walk-throughs of docs/development.md: what is added in one place works everywhere."""

import itertools
import math
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import mcrel
from mcrel import tilted
from mcrel.studies.tilted import card, ensembles
from mcrel.tilted.ensembles import Ensemble, Urn
from mcrel.tilted.mcmc.observables import OBSERVABLES
from tests.common import ROOT, within
from tests.jobs.runs import write_card
from tests.naive import tilted as naive


@dataclass(frozen=True)
class Loaded(Ensemble):
    """Throws of a die on which one face is three times as likely as each of the others."""

    n: int
    n_states: int

    def urn(self):
        return Urn(pseudo_counts=np.array([3.0, 1.0]), sizes=np.array([1, self.n_states - 1]))


def test_a_new_ensemble_is_one_class(shell, monkeypatch):
    beta, sums = -0.6, np.zeros(2)
    for throws in itertools.product(range(4), repeat=6):
        resolution = naive.entropies(np.bincount(throws).tolist())[0]
        weight = 3 ** throws.count(0) / 6**6 * math.exp(beta * 6 * resolution)
        sums += weight, weight * resolution
    solved = tilted.exact(Loaded(6, 4), beta)
    assert (solved.log_z.item(), solved.resolution.item()) == within(
        (math.log(sums[0]), sums[1] / sums[0]), 1e-10
    )

    source = ensembles.Source(("n", "n_states"), (), lambda section: Loaded(section.n, section.n_states))
    monkeypatch.setitem(ensembles.SOURCES, "loaded", source)
    Path("card.toml").write_text(
        'kind = "tilted"\nbeta = [-0.6, -0.1, 0.5]\n[ensembles.die]\nsource = "loaded"\nn = 300\nn_states = 20'
    )
    shell("run card.toml")
    summary = mcrel.load("card.h5")["summary"]
    assert summary.converged.all() and (abs(summary.deviation) < 5).all()


@pytest.mark.slow
def test_a_run_with_fewer_observables_than_today_opens_and_carries_on(shell, monkeypatch):
    write_card(draws=100)
    with monkeypatch.context() as patch:
        patch.setattr(card, "OBSERVABLES", dict(list(OBSERVABLES.items())[:-1]))
        shell("run card.toml")
    write_card(draws=600)
    shell("run card.toml")
    shell("run card.toml -o fresh.h5")
    older, fresh = (mcrel.load(name)["posterior"].to_dataset() for name in ("card.h5", "fresh.h5"))
    assert set(fresh) - set(older) == {[*OBSERVABLES][-1]}
    assert older.relevance.variable.equals(fresh.relevance.variable)


SINGLETONS = """
@inline
def _singletons(sample: PooledProfile) -> float:
    for level in range(len(sample.k)):
        if sample.k[level] == 1:
            return sample.m[level]
    return 0


OBSERVABLES["singletons"] = Observable(_singletons, "i8", float, {"long_name": "states seen once", "units": "1"})


class Observation("""


@pytest.mark.slow
def test_a_new_observable_is_one_entry(shell):
    """The code with it reads and resumes older runs, and the code without it reads a newer one."""
    shutil.copytree(ROOT / "mcrel", "mcrel", ignore=shutil.ignore_patterns("__pycache__"))
    table = Path("mcrel/tilted/mcmc/observables.py")
    table.write_text(table.read_text().replace("\nclass Observation(", SINGLETONS))
    write_card(draws=100)
    shell("run card.toml -o older.h5")
    write_card(draws=600)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(Path("cache").resolve())}
    for command in ("show older.h5", "run card.toml -o older.h5", "run card.toml -o newer.h5"):
        subprocess.run([sys.executable, "-m", "mcrel", *command.split()], check=True, env=environment)
    older, newer = mcrel.load("older.h5"), mcrel.load("newer.h5")
    assert older["posterior"].resolution.variable.equals(newer["posterior"].resolution.variable)
    assert newer["summary"].singletons.values == within(newer["occupancy"].m_k.sel(k=1).values, 1e-12)
    assert "singletons" in shell("show newer.h5").out
