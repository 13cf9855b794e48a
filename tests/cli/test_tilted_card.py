import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mcrel
from mcrel.engine.threads import parallel_map
from mcrel.tilted.mcmc import summary

CARD = """
kind = "tilted"
seed = 3
beta = [-0.4, 0.1]
draws = 600
[ensembles.small]
source = "zipf"
n = 80
"""


@pytest.fixture
def card(shell):
    def write(*changes):
        text = CARD
        for old, new in changes:
            text = text.replace(old, new)
        Path("card.toml").write_text(text)

    write()
    return write


def test_run_show_plot_export_load(shell, card):
    ran = shell("run card.toml", figure=True)
    assert "2 of 2 points have converged" in ran.out
    assert "100% done" in ran.err
    assert sorted(path.name for path in Path().iterdir()) == ["card.h5", "card.png", "card.toml"]

    tree = mcrel.load("card.h5")
    assert (tree.attrs["complete"], tree.attrs["card"]) == (1, CARD)
    ensemble = mcrel.tilted.Predictive(mcrel.Profile.zipf(80))
    direct = mcrel.tilted.sample(ensemble, [-0.4, 0.1], draws=600, rng=3, name="small")
    np.testing.assert_array_equal(tree["posterior"].resolution[0], direct.resolution)
    np.testing.assert_array_equal(tree["occupancy"].m_k[0], direct.m_k)
    for move in ("jump", "transfer"):
        rates = tree["summary"][f"{move}_acceptance"].values[0]
        np.testing.assert_array_equal(rates, direct[f"{move}_acceptance"])
        assert all(f"{rate:.3f}" in shell("show card.h5").out for rate in rates)

    means = tree["summary"].resolution.values
    assert "/posterior (ensemble: 1, beta: 2, chain: 4, draw: 600)" in shell("show card.h5").out
    assert json.loads(shell("show card.h5 --json").out)["summary"]["resolution"] == means.tolist()
    shell("export card.h5 -o card.csv")
    assert pd.read_csv("card.csv").resolution.tolist() == pytest.approx(means[0])
    shell.refuses("export card.h5 -o card.csv", "exists")
    shell("plot card.h5 -o figure.svg")
    assert "<svg" in Path("figure.svg").read_text()


@pytest.mark.slow
def test_an_unconverged_point_is_marked_everywhere(shell, card):
    card(("draws = 600", "draws = 20"))
    assert shell("run card.toml").out.count("NOT CONVERGED") == 3
    assert not mcrel.load("card.h5")["summary"].converged.any()
    shell("plot card.h5 -o figure.svg")
    assert "not converged" in Path("figure.svg").read_text()


@pytest.mark.parametrize(
    ("source", "text"), [("counts", "word,count\na,3\nb,1\n"), ("labels", "a\nb\na\na\n")]
)
@pytest.mark.slow_past(1)
def test_a_card_reads_the_users_file(shell, card, source, text):
    Path("mine.txt").write_text(text)
    card(('"zipf"', f'"{source}"'), ("n = 80", 'path = "mine.txt"'))
    assert "mine.txt" in shell("run card.toml").err
    assert mcrel.load("card.h5")["inputs"].k.values.tolist() == [[1, 3]]


def test_a_label_stays_text(shell, card):
    card(("ensembles.small", "ensembles.'=$a^/[red]$β'"))
    assert "=$a^/[red]$" in shell("run card.toml").out
    assert "\n'=$a^/[red]$β," in shell("export card.h5").out


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("draws", "drawz", "drawz"),
        ("n = 80", "n = 80\nprior = -1", "-1"),
        ("n = 80", "n = 80\nn_states = 3", "n_states = 3"),
        ("n = 80", "n = 1e12", "limit"),
        ("n = 80", "n = 80.5", "80.5"),
        ("0.1]", "nan]", "nan"),
        ('"zipf"\nn = 80', '"counts"\npath = "gone.txt"', "gone.txt"),
        ('"zipf"\nn = 80', '"profile"\nk = [1, -2]\nm = [1, 1]', "-2"),
        ('"tilted"', '"tilt"', "tilt"),
        ("seed = 3", "seed = ", "line 3"),
    ],
)
def test_a_bad_card_is_refused_before_any_work(shell, card, old, new, cause):
    card((old, new))
    shell.refuses("run card.toml", cause)
    assert [path.name for path in Path().iterdir()] == ["card.toml"]


@pytest.mark.parametrize("name", ["card.h5", "card.png"])
@pytest.mark.slow
def test_an_output_is_replaced_only_when_asked(shell, card, name):
    Path(name).write_text("precious")
    shell.refuses("run card.toml", name)
    assert Path(name).read_text() == "precious"
    shell("run card.toml --overwrite", figure=True)


def test_no_figure_draws_none_and_leaves_a_picture_of_that_name_alone(shell, card):
    Path("card.png").write_text("precious")
    assert "Figure" not in shell("run card.toml --no-figure", figure=True).out
    assert Path("card.png").read_text() == "precious"


def test_the_summary_uses_no_more_threads_than_it_is_given(shell, card, monkeypatch):
    asked = []
    monkeypatch.setattr(
        summary, "parallel_map", lambda *given: asked.append(given[2]) or parallel_map(*given)
    )
    shell("run card.toml --workers 1")
    assert set(asked) == {1}


@pytest.mark.slow
def test_a_script_that_has_imported_xarray_can_call_the_command(card):
    program = "import xarray; xarray.Dataset(coords={'x': [1]}); from mcrel.cli import main; main()"
    ended = subprocess.run([sys.executable, "-c", program, "run", "card.toml", "--no-figure"], check=False)
    assert ended.returncode == 0


def test_help_imports_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "mcrel", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Commands" in done.stdout
    assert not any(library in done.stderr for library in ("numba", "xarray", "numpy"))


@pytest.mark.slow
def test_showing_a_finished_run_does_not_import_numba(shell, card):
    shell("run card.toml --no-figure")
    command = [sys.executable, "-X", "importtime", "-m", "mcrel", "show", "card.h5"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "small" in done.stdout
    assert " numba\n" not in done.stderr


def test_a_card_is_held_to_the_exact_solution(shell, card):
    card(
        ('"zipf"', '"profile"\nk = [1]\nm = [200]'),
        ("n = 80", "[spins.five]\nn = 50\nn_spins = 5"),
        ("-0.4", "-0.6"),
    )
    out = shell("run card.toml").out
    assert "small: first order at β = -0.4014, H from 4.5 to 2.5" in out and "five" in out
    tree = mcrel.load("card.h5")
    exact = mcrel.tilted.exact(mcrel.tilted.Predictive(mcrel.Profile([1], [200])), [-0.6, 0.1])
    np.testing.assert_array_equal(tree["summary"].resolution_exact[0], exact.resolution)
    assert (abs(tree["summary"].deviation) < 5).all()
    assert tree["exact"].envelope.any()


@pytest.mark.slow
def test_chains_that_all_stay_in_the_wrong_phase_are_exposed(shell, card):
    card(
        ("seed = 3", 'method = "metropolis"\nchains = 1'),
        ('"zipf"', '"uniform"'),
        ("n = 80", "n = 3000"),
        ("-0.4", "-0.27"),
    )
    assert "Do not trust the 1 marked OFF EXACT" in shell("run card.toml").out


def test_finite_size_card(shell):
    Path("sizes.toml").write_text('kind = "finite_size"\nn = [30, 60]\n[ensembles.z]\nsource = "zipf"')
    assert "smooth" in shell("run sizes.toml").out
    expected = mcrel.tilted.transition(mcrel.tilted.Predictive(mcrel.Profile.zipf(60)))
    assert mcrel.load("sizes.h5")["summary"].beta_c.sel(n=60).item() == expected.beta


def test_an_unsolved_transition_is_exported_as_unknown(shell, card):
    """A card does not solve an ensemble of so many classes unasked."""
    classes = f'[ensembles.large]\nsource = "multinomial"\nn = 20\np = {list(range(1, 2002))}'
    card(("draws = 600", "draws = 10"), ("n = 80", f"n = 80\n{classes}"))
    shell("run card.toml")
    shell("export card.h5 --group transition -o transition.csv")
    assert pd.read_csv("transition.csv", dtype=str).first_order.fillna("unknown").tolist() == [
        "False",
        "unknown",
    ]
