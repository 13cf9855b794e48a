"""Points that stop once they are precise enough, and runs that are of use before they end."""

import math
from pathlib import Path

import numpy as np
import pytest

import mcrel
from mcrel import Profile, ReliabilityWarning, spins, tilted
from mcrel.runner.run import Outcome
from mcrel.spins.flat_histogram import largest_error
from tests.jobs.runs import assert_same_result, carry_on, write_card
from tests.tilted.cases import UNLIKE

ENSEMBLE = tilted.Predictive(Profile.zipf(80))
TARGET = {"target_error": 0.006, "draws": 10**9}


def test_a_card_stops_where_the_function_does_and_stores_only_what_it_drew(shell):
    write_card(**TARGET)
    assert "2 of 2 points have reached the target" in shell("run card.toml").out
    tree = mcrel.load("card.h5")
    summary = tree["summary"].to_dataset().squeeze()
    assert (
        summary.reached_target.all() and summary.converged.all() and summary.draws[0] > 2 * summary.draws[1]
    )
    assert max(summary.resolution_error.max(), summary.relevance_error.max()) <= 0.006
    direct = tilted.sample(ENSEMBLE, [-0.4, 0.1], **TARGET, rng=3, name="a")
    for name in ("resolution", "largest"):
        np.testing.assert_array_equal(tree["posterior"][name][0], direct[name])
    assert direct.largest.notnull().sum("draw").min("chain").values.tolist() == summary.draws.values.tolist()
    assert Path("card.h5").stat().st_size < 500_000 + 2 * 4 * 32 * summary.draws.sum()


@pytest.mark.slow
def test_cuts_shards_and_a_tightened_target_give_the_same_bits(shell, monkeypatch):
    write_card(target_error=0.02, draws=900)
    shell("run card.toml -o tightened.h5")
    write_card(**TARGET)
    shell("run card.toml -o tightened.h5 --workers 1")
    for shard in (1, 2):
        shell(f"run card.toml --shard {shard}/2 -o {shard}.h5")
    shell("merge 1.h5 2.h5 -o merged.h5")
    while carry_on(monkeypatch, units=11) is not Outcome.FINISHED:
        assert mcrel.load("card.h5")["posterior"].resolution.notnull().any()
    assert_same_result("card.h5", "tightened.h5")
    assert_same_result("card.h5", "merged.h5")
    write_card(target_error=0.01, draws=10**9)
    shell.refuses("run card.toml", "target_error rose from 0.006 to 0.01")


@pytest.mark.filterwarnings("ignore::mcrel.ReliabilityWarning")
@pytest.mark.slow
def test_a_point_that_falls_short_is_marked_everywhere(shell):
    write_card(target_error=0.006, draws=1000)
    with pytest.warns(ReliabilityWarning, match="SHORT OF TARGET"):
        tree = mcrel.run("card.toml")
    assert tree["summary"].reached_target.values.tolist() == [[False, True]]
    shell("plot card.h5 -o figure.svg")
    assert Path("card.png").exists() and "short of target" in Path("figure.svg").read_text()
    with pytest.warns(ReliabilityWarning, match=r"target error.*at beta = -0.4\)"):
        direct = tilted.sample(ENSEMBLE, [-0.4, 0.1], target_error=0.006, draws=1000, rng=3)
    assert tilted.summarize(direct).reached_target.values.tolist() == [False, True]


@pytest.mark.slow
def test_a_target_may_be_added_to_a_finished_run(shell):
    write_card(draws=1500)
    shell("run card.toml")
    before = mcrel.load("card.h5")["posterior"].resolution
    write_card(**TARGET)
    shell("run card.toml")
    after = mcrel.load("card.h5")
    assert after["summary"].reached_target.all()
    np.testing.assert_array_equal(after["posterior"].resolution[..., :1500], before)


# Beside the transition the draws are skewed, so that a small error goes with a wrong mean.
@pytest.mark.parametrize(
    ("beta", "target"), [(-0.385, 0.002), pytest.param(-0.4014, 0.02, marks=pytest.mark.slow)]
)
@pytest.mark.slow
def test_stopping_neither_biases_the_means_nor_shrinks_the_errors(beta, target):
    ensemble, seeds = UNLIKE["all distinct"], 80
    runs = [
        tilted.summarize(tilted.sample(ensemble, beta, draws=10**6, target_error=target, rng=seed))
        for seed in range(seeds)
    ]
    assert len({run.draws.item() for run in runs}) > 1
    exact = tilted.exact(ensemble, beta).resolution
    scores = np.array([((run.resolution - exact) / run.resolution_error).item() for run in runs])
    assert abs(scores.mean()) < 4 / math.sqrt(seeds)
    assert abs(scores.var() - 1) < 4 * math.sqrt(2 / seeds)


@pytest.mark.slow
def test_an_estimate_of_a_spectrum_stops_at_the_target_for_ln_z(shell):
    couplings, beta = spins.square_lattice(4), [-1, 0.2, 0.44, 3]
    found = spins.estimate(couplings, target_error=0.004, rng=0, name="a")
    curve, exact = found.curve(beta), spins.from_couplings(couplings).curve(beta)
    assert 0.002 < largest_error(found) <= 0.004 and (curve.log_z_error <= 0.004).all()
    assert (abs(curve.log_z - exact.log_z) < 5 * curve.log_z_error).all()
    card = 'kind = "spins"\ntarget_error = 0.004\n{}[models.a]\nmodel = "square_lattice"\nside = 4\nmethod = "estimate"'
    Path("card.toml").write_text(card.format("sweeps = 30000\n"))
    assert "SHORT OF TARGET" in shell("run card.toml").out
    Path("card.toml").write_text(card.format(""))
    assert "SHORT OF TARGET" not in shell("run card.toml").out
    np.testing.assert_array_equal(mcrel.load_spectrum("card.h5").log_degeneracy, found.log_degeneracy)


@pytest.mark.slow
def test_all_points_advance_together_and_fewer_draws_end_the_run_without_loss(shell, monkeypatch):
    keys = {"beta": [-0.4, -0.2, 0, 0.2], "chains": 2, "exact": "true"}
    write_card(draws=10**7, **keys)
    assert carry_on(monkeypatch, units=120) is None
    before = mcrel.load("card.h5", draws=False)
    done = before["progress"].draws_done
    assert (
        done.min() > 100
        and before["summary"].resolution_exact.notnull().all()
        and before["transition"].solved
    )
    write_card(draws=100, **keys)
    shell("run card.toml")
    after = mcrel.load("card.h5")
    assert after.attrs["complete"] and (after["posterior"].resolution.notnull().sum("draw") == done).all()
    assert "already finished" in shell("run card.toml").out
