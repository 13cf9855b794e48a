"""The exact solution with a tilt of the relevance, and the draws that come from it."""

import math
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import mcrel
from benchmarks.truth.profile_sums import exact_values, over_all_counts, plain_recursion
from mcrel import InputError, Profile, tilted
from mcrel.core.streams import stream
from mcrel.tilted.relevance.exact_draws import draw_table, stages_of
from mcrel.tilted.relevance.plane import ProfileSum
from mcrel.tilted.solver.curve import plane_recipe
from tests.common import assert_follows
from tests.jobs.runs import assert_same_result, carry_on
from tests.tilted.cases import EVERY_ROW, NAMES
from tests.tilted.tables import as_pairs, table_distribution

SIZES = st.tuples(st.integers(1, 150), st.sampled_from([1, 2, 3, 7, 40, 1000, 10**12]))
ENSEMBLES = st.one_of(
    SIZES.map(lambda sizes: tilted.NML(*sizes)),
    SIZES.map(lambda sizes: tilted.Multinomial(sizes[0], [1], [sizes[1]])),
    st.builds(lambda sizes, power: tilted.Dirichlet(*sizes, 10.0**power), SIZES, st.integers(-20, 6)),
)
TILTS = st.builds(lambda sign, power: sign * 10**power, st.sampled_from([-1, 1]), st.floats(-3, 2))


def assert_same_values(found, expected):
    for name in NAMES:
        assert found[name].item() == pytest.approx(expected[name], rel=1e-9, abs=1e-8), name


@EVERY_ROW
@pytest.mark.slow_past(1)
def test_reference_rows(ensemble, row):
    assert_same_values(tilted.exact(ensemble, row["beta"], relevance_tilt=row["relevance_tilt"]), row)


def test_the_plain_recursion_is_a_sum_over_all_counts():
    ensemble = tilted.Dirichlet(14, 5, 0.3)
    np.testing.assert_allclose(plain_recursion(ensemble, -0.4, 0.7), over_all_counts(ensemble, -0.4, 0.7))


@given(ENSEMBLES, TILTS, TILTS)
def test_pruning_drops_nothing_that_counts(ensemble, beta, relevance_tilt):
    found = tilted.exact(ensemble, beta, relevance_tilt=relevance_tilt)
    assert_same_values(found, exact_values(ensemble, beta, relevance_tilt))


def test_the_variances_are_the_slopes_of_the_means():
    step, ensemble = 1e-5, tilted.NML(200, 40)
    found = tilted.exact(ensemble, [-step, 0, step], relevance_tilt=[0.1 - step, 0.1, 0.1 + step])
    for name, means in (("resolution", found.resolution[:, 1]), ("relevance", found.relevance[1])):
        slope = (means[2] - means[0]).item() / (2 * step)
        assert ensemble.n * found[f"{name}_var"][1, 1].item() == pytest.approx(slope, rel=1e-5)


@pytest.mark.slow
def test_at_no_tilt_of_the_relevance_both_solvers_agree_at_a_large_size():
    ensemble = tilted.Multinomial(20_000, [1], [200])
    plane = tilted.exact(ensemble, [0.5, -1.5], relevance_tilt=0)
    assert plane.relevance.dims == ("beta", "relevance_tilt")
    curve = tilted.exact(ensemble, [0.5, -1.5])
    xr.testing.assert_allclose(plane[list(curve)].squeeze(drop=True), curve, rtol=1e-7, atol=1e-12)


def test_a_point_can_be_cut_anywhere():
    [task] = plane_recipe(tilted.Dirichlet(300, 600), [-0.3], [0.02]).tasks
    state, steps = task.start(), 0
    while "curve" not in state:
        state, steps = task.restore(task.step(state, 1)[0]), steps + 1
    assert steps > 10
    np.testing.assert_equal(state, task.step(task.start(), task.length)[0])


@pytest.mark.parametrize(
    ("ensemble", "cause"),
    [
        (tilted.Predictive(Profile.zipf(100)), "only one class"),
        (tilted.NML(10**4 + 1, 10**6), "past the limit"),
        (tilted.NML(10**5 + 1, 2), "past the limit"),
        (tilted.SpinNML(10, 3), "no exact solution"),
    ],
)
def test_what_is_out_of_reach_is_refused(ensemble, cause):
    with pytest.raises(InputError, match=cause):
        tilted.exact(ensemble, 0, relevance_tilt=1)
    with pytest.raises(InputError, match=cause):
        tilted.transition(ensemble, relevance_tilt=1)


@pytest.mark.parametrize("ensemble", [tilted.Multinomial(200, [1], [400]), tilted.NML(150, 20)])
@pytest.mark.slow
def test_the_line_begins_at_the_transition_of_no_tilt(ensemble):
    line, start = tilted.transition(ensemble, relevance_tilt=1e-9), tilted.transition(ensemble)
    assert line.first_order == start.first_order
    assert (line.beta, line.resolution_var) == pytest.approx((start.beta, start.resolution_var), abs=1e-5)
    assert (line.resolution_low, line.resolution_high) == pytest.approx(start[2:4], abs=0.1)


@pytest.mark.parametrize(
    ("ensemble", "beta", "relevance_tilt"),
    [
        (tilted.NML(7, 4), 0.3, 0.4),
        (tilted.Predictive(Profile([1], [6]), n_states=6), -0.2, -0.3),
        (tilted.NML(3, 9), 0, 1),
    ],
)
@pytest.mark.slow
def test_exact_draws_follow_the_exact_distribution(ensemble, beta, relevance_tilt):
    (stages, _), table, words = (
        stages_of(ensemble, beta, relevance_tilt),
        np.empty((3, 9), int),
        stream(1, "exact"),
    )
    drawn = [as_pairs(table[:, : draw_table(stages, table, words)]) for _ in range(20_000)]
    assert len(Counter(drawn)) > 2
    assert_follows(drawn, table_distribution(ensemble, beta, relevance_tilt))


@EVERY_ROW
@pytest.mark.slow_past(1)
def test_the_sampler_meets_the_reference_rows(ensemble, row):
    means = tilted.summarize(
        tilted.sample(ensemble, row["beta"], relevance_tilt=row["relevance_tilt"], draws=2500, rng=0)
    )
    assert means.converged.item()
    for name in NAMES[not row["relevance_tilt"] :]:
        assert abs(means[name].item() - row[name]) <= 5 * means[f"{name}_error"].item(), name


CARD = """
kind = "tilted"
beta = [-0.5, -0.3]
relevance_tilt = [0, 0.02, 0.5]
draws = 300
exact = true
[ensembles.a]
source = "dirichlet"
n = 200
n_states = 400
"""


@pytest.mark.slow
def test_a_card_has_the_plane_and_the_line_however_it_is_cut(shell, monkeypatch):
    Path("card.toml").write_text(CARD)
    assert (
        "the first-order line has not ended by λ = 0.5"
        in shell("run card.toml -o straight.h5", figure=True).out
    )
    while carry_on(monkeypatch, units=70) is None:
        assert "unfinished" in shell("show card.h5").out
    assert_same_result("card.h5", "straight.h5")
    tree, ensemble = mcrel.load("card.h5"), tilted.Dirichlet(200, 400)
    direct = tilted.exact(ensemble, [-0.5, -0.3], relevance_tilt=[0, 0.02, 0.5])
    np.testing.assert_array_equal(tree["summary"].relevance_exact[0], direct.relevance)
    assert tree["line"].beta_c[0, 1] == tilted.transition(ensemble, relevance_tilt=0.02).beta
    assert (abs(tree["summary"].relevance_deviation) < 5).all()
    shell("plot card.h5 --beta -0.3 --relevance-tilt 0.5")


@pytest.mark.slow
def test_a_point_that_is_off_the_exact_relevance_is_marked(shell, monkeypatch):
    Path("card.toml").write_text(CARD.replace("exact = true", ""))
    solve = ProfileSum._result

    def shifted(*given):
        found = solve(*given)
        return found | {"relevance": found["relevance"] + [math.log(2), 0]}

    monkeypatch.setattr(ProfileSum, "_result", shifted)
    assert "Do not trust the 6 marked OFF EXACT" in shell("run card.toml", figure=True).out
    assert "line" not in mcrel.load("card.h5").children
