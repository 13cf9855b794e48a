from pathlib import Path

import numpy as np
import pytest

import mcrel
from mcrel import rem

AVERAGES = """
kind = "rem"
seed = 4
n = [8, 30]
gamma = [1, 2]
delta_over_critical = [0.5, 2]
annealed = true
realisations = 2
"""
DIAGRAM = """
kind = "phase_diagram"
gamma = [0.5, 2]
nu = 1
cut_nu = [0.5, 2]
cuts = [{ gamma = 2, ratio = 1 }]
"""


def test_a_card_gives_what_the_functions_give(shell):
    for realisations in (2, 3):
        Path("card.toml").write_text(AVERAGES.replace("ons = 2", f"ons = {realisations}"))
        assert "annealed curves are the papers' approximation" in shell("run card.toml").out
    tree, deltas = mcrel.load("card.h5"), np.array([0.5, 2]) * rem.critical_delta(30, 2)
    for group, expected in (
        ("summary", rem.quenched(30, 2, deltas)),
        ("annealed", rem.annealed(30, 2, deltas)),
        ("realisations", rem.sample(30, 2, deltas, realisations=3, rng=4)),
    ):
        for name in expected:
            np.testing.assert_array_equal(tree[group][name].sel(n=30, gamma=2), expected[name])


def test_the_phase_diagram_labels_both_forms(shell):
    Path("card.toml").write_text(DIAGRAM)
    out = shell("run card.toml").out
    assert "Gumbel form" in out and "argmax problem" in out
    tree = mcrel.load("card.h5")
    assert tree["summary"].ratio.sel(gamma=0.5, nu=1, form=["gumbel", "argmax"]).values == pytest.approx(
        [2, 3]
    )
    assert tree["cuts"].entropy_fraction.sel(nu=0.5, form="argmax").item() == 0.25


@pytest.mark.parametrize(
    ("card", "old", "new", "cause"),
    [
        (AVERAGES, "[1, 2]", "[-1]", "gamma must be positive"),
        (AVERAGES, "[0.5, 2]", "[-0.5]", "at least 0"),
        (AVERAGES, "[8, 30]", "[1e7]", "limit"),
        (DIAGRAM, "nu = 1", "nu = 0", "nu must be positive"),
        (DIAGRAM, "ratio = 1", "ratio = 0", "cuts: ratio"),
    ],
)
def test_a_bad_card_is_refused(shell, card, old, new, cause):
    Path("card.toml").write_text(card.replace(old, new))
    shell.refuses("run card.toml", cause)
