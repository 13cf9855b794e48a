import runpy
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import mcrel
from mcrel import InputError, Profile, analysis, cli, partitions, rem, spins, tilted
from mcrel.figures.canvas import Canvas
from mcrel.spins.terms import listed_terms
from tests.common import ROOT

ENSEMBLE = tilted.Predictive(Profile.zipf(60))
CARD = """kind = "tilted"
beta = [-0.8, -0.4, 0]
draws = 200
ensembles.zipf_40 = {source = "zipf", n = 40}
ensembles.zipf_80 = {source = "zipf", n = 80}
ensembles."$5_a$" = {source = "nml", n = 40, n_states = 9}
"""


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    card = tmp_path_factory.mktemp("plots") / "study.toml"
    card.write_text(CARD)
    cli.exit_status(["run", str(card), "--no-figure"])
    return card.with_suffix(".h5")


def legend_of(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


@pytest.mark.slow
def test_a_figure_is_fit_for_print(result, tmp_path):
    figure = mcrel.plot(result)
    assert figure.get_figwidth() * 2.54 == pytest.approx(17.8)
    assert [panel.get_title("left") for panel in figure.axes] == ["(a)", "(b)", "(c)"]
    entries = legend_of(figure)
    assert entries[:3] == ["zipf, $n$ = 40", "zipf, $n$ = 80", r"\$5_a\$"]
    assert {"frontier, $n$ = 40", "frontier, $n$ = 80"} <= set(entries)
    figure.savefig(tmp_path / "a.pdf")
    assert b"/Type3" not in (tmp_path / "a.pdf").read_bytes()


@pytest.mark.parametrize("limits", [(96_500, 106_500), (-0.0011, 0), (0, 700_000)])
def test_long_numbers_on_an_axis_do_not_overlap(limits):
    canvas = Canvas()
    for panel in canvas.panels("a", "b", "c"):
        panel.set(xlim=limits, ylabel="probability")
    figure = canvas.finish()
    figure.draw_without_rendering()
    for panel in figure.axes:
        boxes = [label.get_window_extent() for label in panel.get_xticklabels()]
        assert all(left.x1 < right.x0 for left, right in pairwise(boxes))


def test_one_panel_is_a_column_wide_and_has_the_results_numbers(result):
    tree = mcrel.load(result)
    figure = mcrel.plot(tree, panel="rate")
    assert len(figure.axes) == 1 and figure.get_figwidth() * 2.54 == pytest.approx(8.6)
    np.testing.assert_array_equal(figure.axes[0].lines[0].get_xdata(), tree["exact"].resolution[0])
    assert not any("frontier" in entry for entry in legend_of(figure))
    with pytest.raises(
        InputError, match="no panel 'heat'; this result has resolution, relevance, plane, rate"
    ):
        mcrel.plot(tree, panel="heat")


def test_results_are_overlaid_on_the_users_own_axes(result):
    own = Figure(figsize=(3, 2))
    left, right = own.subplots(1, 2)
    exact = tilted.exact(ENSEMBLE, [-0.5, 0])
    assert mcrel.plot(result, exact, panel="resolution", ax=right, labels=["run", "mine"]) is own
    assert not left.lines and own.axes == [left, right] and own.get_figwidth() == 3
    np.testing.assert_array_equal(right.lines[-1].get_ydata(), exact.resolution)
    assert {"run, zipf, $n$ = 40", "mine"} <= {text.get_text() for text in right.get_legend().get_texts()}
    with pytest.raises(InputError, match="cannot be overlaid"):
        mcrel.plot(exact, rem.quenched(5, 1, [0.5, 1]), panel="resolution")


@pytest.mark.slow
def test_the_view_of_a_point_is_the_same_from_a_file_and_from_a_tree(result):
    point = {"ensemble": "zipf_80", "beta": -0.4}
    tree = mcrel.load(result)
    for source in (result, tree):
        figure = mcrel.plot(source, point=point)
        assert len(figure.axes) == 6 and "exact" in legend_of(figure)
        np.testing.assert_array_equal(
            figure.axes[0].lines[3].get_ydata(), tree["posterior"].resolution.sel(point)[3]
        )
    with pytest.raises(InputError, match=r"beta, such as one of -0\.8, -0\.4, 0"):
        mcrel.plot(result, point=point | {"beta": -0.5})


@pytest.mark.slow
def test_the_command(shell, result):
    assert "study.overlay.png" in shell(f"plot {result} {result} --label a --label b --panel plane").out
    shell(f"plot {result} --ensemble zipf_40 --beta 0 --width 12 -o point.svg")
    assert 'width="340.1' in Path("point.svg").read_text()
    shell.refuses(f"plot {result} --beta 0", "choose the point's ensemble")
    shell.refuses(f"plot {result} --width wide", "column")


LABELS = np.random.default_rng(0).zipf(2, 200)
RETURNED = {
    "one point": lambda: tilted.sample(ENSEMBLE, 0, draws=50, rng=0),
    "draws": lambda: tilted.sample(ENSEMBLE, [-0.2, 0], draws=50, rng=0),
    "rate": lambda: tilted.rate_function(ENSEMBLE, [-0.2, 0]),
    "largest": lambda: tilted.largest_count_law(ENSEMBLE, -0.3),
    "tail": lambda: tilted.tail(ENSEMBLE, resolution=[2.5, 3], side="below", rng=0),
    "spins": lambda: tilted.nml_spins(30, 3, draws=5, rng=0),
    "profile": lambda: Profile.zipf(50),
    "spectrum": lambda: spins.ferromagnet(10),
    "energies": lambda: spins.ferromagnet(10).probability([0, 0.1]),
    "realisations": lambda: rem.sample(8, 1, [0.5, 1], realisations=3, rng=0),
    "boundary": lambda: rem.phase_boundary([0.5, 2], 1),
    "map": lambda: partitions.density(12, bins=5),
    "frontier": lambda: partitions.frontier(20),
    "table": lambda: partitions.table(6),
    "measure": lambda: analysis.measure(LABELS),
    "compare": lambda: analysis.compare(Profile.zipf(50), Profile.zipf(60), rng=0),
    "msr": lambda: analysis.multiscale_relevance(np.cumsum(LABELS) / 10),
    "units": lambda: analysis.rank_units({"a": np.cumsum(LABELS) / 10}, rng=0),
    "select": lambda: analysis.select_variables(LABELS.reshape(-1, 4), 2, rng=0),
    "linkages": lambda: analysis.compare_linkages(np.random.default_rng(0).random((20, 2))),
}


@pytest.mark.parametrize("name", RETURNED)
@pytest.mark.filterwarnings("ignore::mcrel.ReliabilityWarning")
@pytest.mark.slow_past(1)
def test_what_functions_return_can_be_drawn(name):
    figure = mcrel.plot(RETURNED[name]())
    assert all(panel.has_data() and panel.get_xlabel() and panel.get_ylabel() for panel in figure.axes)
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_the_example_of_clusterings_finds_separate_groups():
    from sklearn.datasets import make_blobs

    script = runpy.run_path(ROOT / "docs/examples/clusterings_and_truth.py")
    points, truth = make_blobs(60, random_state=0)
    near = script["nearness"](truth, [truth, np.arange(60) % 3])
    assert near[0] > near[1]
    _, agreement, at_best = script["compare"](points, truth)
    assert agreement.index.tolist() == [10, 20, 50] and len(at_best) == len(script["ALGORITHMS"])


@pytest.mark.slow
def test_the_example_of_decoding_finds_a_rat_from_its_place_cells():
    script, random = runpy.run_path(ROOT / "docs/examples/decoding.py"), np.random.default_rng(0)
    times = np.arange(0, 400, 0.1)
    track = np.column_stack([times, np.sin(times / 3.1), np.sin(times / 4.3)])
    distances = np.linalg.norm(track[:, 1:] - random.uniform(-1, 1, (40, 1, 2)), axis=2)
    errors = script["decoding_errors"](
        [times[random.random(4000) < np.exp(-8 * d**2)] for d in distances], track
    )
    assert np.nanmedian(np.concatenate(errors["all 40"])) < 0.25


def test_models_and_their_tables_are_drawn():
    rows = np.random.default_rng(0).integers(2, size=(200, 4))
    results = {
        "plane": mcrel.spins.fit(rows),
        "binder": mcrel.spins.joint_spectrum(mcrel.spins.lattice((3, 3))),
        "levels": mcrel.spins.ferromagnet(10).to_dataset(),
        "class_of": mcrel.partitions.best_mixture(mcrel.Profile.zipf(300)),
    }
    for panel, result in results.items():
        [axes] = mcrel.plot(result, panel=panel).axes
        assert len(axes.lines[0].get_xdata()) > 1, panel
    with pytest.raises(InputError, match="a Listing has no figure"):
        mcrel.plot(listed_terms([((0, 1), 1.0)]))


@pytest.mark.parametrize(("values", "has_scale"), [(3, False), (8, True)])
def test_a_few_swept_values_are_named_and_many_get_a_colour_scale(shell, values, has_scale):
    card = f'kind = "spins"\n[models.a]\nmodel = "ferromagnet"\nn = {list(range(10, 10 + values))}'
    Path("card.toml").write_text(card)
    figure = mcrel.plot(mcrel.run("card.toml"))
    assert any(axes.child_axes for axes in figure.axes) == has_scale
    assert ("$n$ = 12" in legend_of(figure)) != has_scale


def test_a_selection_is_drawn_against_the_entropy_of_each_column():
    found = mcrel.analysis.select_variables(["aab", "aab", "abb", "aba"], 2)
    [axes] = mcrel.plot(found).axes
    heights = {round(bar.get_center()[0]): bar.get_height() for bar in axes.patches}
    assert [heights[column] for column in range(3)] == pytest.approx(
        [0, np.log(2), np.log(4) - 0.75 * np.log(3)]
    )
