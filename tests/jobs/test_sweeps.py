"""Any number of a table may be an axis, and a run grows along it without doing old work again."""

import io
import re
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tomli_w

import mcrel
from mcrel import Profile, spins, tilted
from mcrel.cards.axes import Range, axis_values, size_values
from mcrel.store.stored import StoredRun
from tests.jobs.runs import assert_same_result
from tests.promises.test_stored_runs import FIXTURES, copy

SCAN = """
kind = "tilted"
beta = [-0.3, 0]
draws = 100
exact = false
[ensembles.scan]
source = "power_law"
n = { start = 20, stop = 80, num = 3, log = true }
mu = [1, 2.5]
[ensembles.plain]
source = "zipf"
n = 30
"""
TILTED = 'kind = "tilted"\nbeta = 0.1\ndraws = 50\n'
IMAGES = (
    f'[images]\npath = "{FIXTURES / "cards" / "images.txt"}"\n[training]\nepochs = 2\nbatch = 4\nchains = 4\n'
)
# Each <old|new> stands for what a card says at first, and then once it has grown.
GROWTHS = {
    "one size": TILTED + '[ensembles.a]\nsource = "uniform"\nn = <30|[20, 30]>',
    "a default": TILTED
    + 'exact = false\n[ensembles.a]\nsource = "zipf"\nn = 30\n<|prior = [1, 0.1]\nn_states = [60, 99]>',
    "a table": TILTED
    + 'exact = false\n<|[spins.s]\nn = 9\nn_spins = 2\n[ensembles.b]\nsource = "counts"\npath = "c.txt"\n>'
    + '[ensembles.a]\nsource = "nml"\nn = 9\nn_states = 3',
    "tail": 'kind = "tail"\nresolution = 1\nside = "below"\nexact = false\n[ensembles.a]\nsource = "dirichlet"\n'
    "n = 20\nn_states = 9\nprior = <2|[0.5, 2]>",
    "finite_size": 'kind = "finite_size"\nn = <20|[10, 20]>\n[ensembles.a]\nsource = "power_law"\nmu = <2|[2, 3]>',
    "spins": 'kind = "spins"\nsweeps = 9000\n[models.a]\nmodel = "square_lattice"\nside = <3|[2, 3]>\n'
    'method = "estimate"\nreplicas = 4\n<|[models.b]\nmodel = "star"\nn = 8\nl = { start = 2, stop = 4, num = 2 }>',
    "spin_scaling": 'kind = "spin_scaling"\n[series.a]\nmodel = "ferromagnet"\nn = <8|[4, 8]>\nn_beta = <1|[1, 2]>',
    "rem": 'kind = "rem"\nn = <5|[5, 6]>\ngamma = <1|[2, 1]>\ndelta_over_critical = [0.5, 1]\nrealisations = 1',
    "machines": f'kind = "machines"\n{IMAGES}[networks.a]\nlayers = [4, <3|[2, 3]>]\nepochs = <2|[1, 2]>',
}
WIDENINGS = {
    "rem": 'kind = "rem"\nn = 5\ngamma = 1\ndelta_over_critical = <1|[0.5, 1]>\nrealisations = 1',
    "machines": f'kind = "machines"\ngamma = <1|[1, 2]>\n<|beta = [0.5, 1]>\n{IMAGES}[networks.a]\nlayers = [3]',
    "optimal_machine": 'kind = "optimal_machine"\nclass_sizes = [1, 4]\nmu = <1|[1, 2]>\nbeta = <1|[1, 2]>',
    "phase_diagram": 'kind = "phase_diagram"\ngamma = <1|[1, 2]>\nnu = 1\ncut_nu = 1\n'
    "cuts = [{ gamma = 2, ratio = 1 }<|, { gamma = 1, ratio = 1 }>]",
}


def seconds_by_task():
    with StoredRun(Path("card.h5")) as run:
        return {key: record.seconds for key, record in run.work.records.items()}


def grow(shell, template):
    """Gives the seconds of each task before and after."""
    Path("c.txt").write_text("3\n1\n")
    seconds = []
    for choice in (r"\1", r"\2"):
        Path("card.toml").write_text(re.sub(r"<([^|]*)\|([^>]*)>", choice, template))
        shell("run card.toml")
        seconds.append(seconds_by_task())
    shell("run card.toml -o fresh.h5")
    assert_same_result("card.h5", "fresh.h5")
    return seconds


def test_axes_mix_ranges_and_values():
    assert axis_values("x", [Range(0, 1, 3), 0.25, Range(1, 2, 2), 0.5]).tolist() == [0, 0.25, 0.5, 1, 2]
    assert size_values("n", Range(1, 10, 8, log=True)) == [1, 2, 3, 4, 5, 7, 10]
    assert axis_values("x", [3, 1]).tolist() == [3, 1]


@pytest.mark.slow
def test_swept_keys_are_coordinates_and_columns(shell):
    Path("card.toml").write_text(SCAN)
    shell("run card.toml", figure=True)
    tree = mcrel.load("card.h5")
    assert tree["summary"].ensemble.values[[0, 3, 6]].tolist() == [
        "scan (n=20, mu=1)",
        "scan (n=40, mu=2.5)",
        "plain",
    ]
    for group in ("summary", "posterior", "occupancy", "transition"):
        assert tree[group].n.values.tolist() == [20, 20, 40, 40, 80, 80, 30]
        assert tree[group].table.values.tolist() == ["scan"] * 6 + ["plain"]
    rows = pd.read_csv(io.StringIO(shell("export card.h5").out))
    np.testing.assert_array_equal(rows.mu, np.repeat([1, 2.5] * 3 + [np.nan], 2))
    direct = tilted.sample(
        tilted.Predictive(Profile.power_law(40, 2.5)), [-0.3, 0], draws=100, rng=0, name="scan"
    )
    np.testing.assert_array_equal(tree["posterior"].resolution[3], direct.resolution)


def test_nearly_equal_ensembles_get_independent_draws():
    first, second = (
        tilted.sample(tilted.Dirichlet(50, 2, prior), 0, draws=2000, rng=0).largest.values.ravel()
        for prior in (1, 1.0001)
    )
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.1


def test_a_plain_list_of_fields_has_one_for_each_spin_and_a_range_is_an_axis(shell):
    model = 'model = "square_lattice"\nside = 2\nfields = '
    Path("card.toml").write_text(
        f'kind = "spins"\n[models.a]\n{model}[1, 0, 0, 2]\n[models.b]\n{model}{{ start = 0, stop = 1, num = 2 }}'
    )
    shell("run card.toml", figure=True)
    for name, fields in (("a", [1, 0, 0, 2]), ("b (fields=1)", 1)):
        exact = spins.from_couplings(spins.square_lattice(2), fields=fields)
        np.testing.assert_array_equal(mcrel.load_spectrum("card.h5", name).energy, exact.energy)


@pytest.mark.parametrize("name", GROWTHS)
@pytest.mark.slow
def test_growth_gives_the_bits_of_the_larger_card_and_does_only_the_new_work(shell, name):
    before, after = grow(shell, GROWTHS[name])
    assert before.items() < after.items()


@pytest.mark.parametrize("name", WIDENINGS)
@pytest.mark.slow_past(1)
def test_an_axis_that_lies_within_tasks_grows_too(shell, name):
    before, after = grow(shell, WIDENINGS[name])
    assert before.keys() == after.keys()


def test_a_run_of_the_release_grows_into_a_sweep(shell):
    card = copy(FIXTURES / "format_1" / "runs" / "tilted.finished.h5")
    before = mcrel.load("run.h5")["posterior"].resolution
    table = tomllib.loads(card.read_text())
    name, section = next(iter(table["ensembles"].items()))
    section["prior"] = [0.123, section.get("prior", 1)]
    Path("card.toml").write_text(tomli_w.dumps(table))
    shell("run card.toml -o run.h5")
    after = mcrel.load("run.h5")
    np.testing.assert_array_equal(after["posterior"].resolution[1], before.sel(ensemble=name))
    assert after.attrs["complete"] and after["posterior"].resolution[0].notnull().all()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[1, 2.5]", "[1, 3]", "ensembles.scan.mu lost [2.5]"),
        ("n = 30", "n = 30\nprior = 2", "ensembles.plain.prior changed from nothing to 2.0"),
        ('[ensembles.plain]\nsource = "zipf"\nn = 30', "", "ensembles.plain is gone"),
        ('"zipf"', '"uniform"', "ensembles.plain.source changed"),
    ],
)
@pytest.mark.slow_past(1)
def test_what_would_drop_work_is_refused_by_name(shell, old, new, cause):
    Path("card.toml").write_text(SCAN)
    shell("run card.toml")
    Path("card.toml").write_text(SCAN.replace(old, new))
    shell.refuses("run card.toml", cause)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[1, 2.5]", "[]", "mu is empty"),
        ("[1, 2.5]", "[1, 1.0]", "more than once"),
        ("[1, 2.5]", "[1, -2]", "ensembles.scan (n=20, mu=-2)"),
        ("[1, 2.5]", "{ start = 1, stop = 2, num = 9000 }", "past the limit of 20,000"),
        ("[-0.3, 0]", "{ start = 1, stop = 2, num = 90000 }", "past the limit of 250,000"),
        ("n = 30", "n = [30, 30.5]", "30.5"),
        ("draws = 100", "target_error = 0", "target_error must be positive"),
        ("ensembles.plain", "ensembles.'scan (n=20, mu=1)'", "rename a table"),
    ],
)
def test_a_bad_sweep_is_refused_before_any_work(shell, old, new, cause):
    Path("card.toml").write_text(SCAN.replace(old, new))
    shell.refuses("run card.toml", cause)
    assert [path.name for path in Path().iterdir()] == ["card.toml"]
