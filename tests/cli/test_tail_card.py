from pathlib import Path

import numpy as np
import pytest

import mcrel
from mcrel import tilted
from tests.jobs.runs import assert_same_result

CARD = """
kind = "tail"
seed = 3
resolution = [1.0, 2.0]
side = "below"
[ensembles.process]
source = "dirichlet"
n = 60
n_states = 1e12
prior = 9e-11
"""


def write(*changes):
    text = CARD
    for old, new in changes:
        text = text.replace(old, new)
    Path("card.toml").write_text(text)


def test_it_gives_what_the_function_gives_and_lies_above_the_envelope(shell):
    write()
    assert "2 of 2 tails have reached" in shell("run card.toml").out
    ensemble, tree = tilted.Dirichlet(60, 10**12, 9e-11), mcrel.load("card.h5")
    direct = tilted.tail(ensemble, resolution=[1.0, 2.0], side="below", rng=3, name="process")
    np.testing.assert_array_equal(tree["summary"].log_probability[0, 0], direct.log_probability)
    exact = tree["exact"].to_dataset().isel(ensemble=0).dropna("node")
    assert (tree["summary"].rate[0, 0] > np.interp([1, 2], exact.resolution, exact.rate)).all()


@pytest.mark.slow
def test_shards_and_extension_give_the_bits_of_one_run(shell):
    write(("seed = 3", "seed = 3\nexact = false\ndraws = 4000"), ("[1.0, 2.0]", "2.0"))
    assert "NOT CONVERGED" in shell("run card.toml").out
    write(("seed = 3", "seed = 3\nexact = false"), ('"below"', '["below", "above"]'))
    shell("run card.toml")
    for shard in (1, 2):
        shell(f"run card.toml --shard {shard}/2 -o part{shard}.h5")
    shell("merge part1.h5 part2.h5 -o whole.h5")
    assert_same_result("card.h5", "whole.h5")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("2.0]", "5.0]", "outside the possible range"),
        ('"below"', "[]", "side is empty"),
        (
            '"dirichlet"\nn = 60\nn_states = 1e12\nprior = 9e-11',
            '"multinomial"\nn = 60\np = [1, -1]',
            "negative",
        ),
        ('"dirichlet"\nn = 60\nn_states = 1e12\nprior = 9e-11', '"multinomial"\nn = 60', "either p"),
    ],
)
def test_a_bad_card_is_refused_before_any_work(shell, old, new, cause):
    write((old, new))
    shell.refuses("run card.toml", cause)
    assert [path.name for path in Path().iterdir()] == ["card.toml"]


@pytest.mark.parametrize(
    ("threshold", "draws"),
    [("resolution = 2.0", 10**8), ("resolution = 2.0", 30_000), ("relevance = 1.2", 10**6)],
)
@pytest.mark.slow
def test_a_lower_target_gives_the_bits_of_a_run_that_had_it(shell, threshold, draws):
    def with_target(target):
        keys = f"{threshold}\nexact = false\ndraws = {draws}\ntarget_error = {target}"
        write(("resolution = [1.0, 2.0]", keys), ("n = 60", "n = 30"))

    with_target(0.2)
    shell("run card.toml")
    before = mcrel.load("card.h5")["summary"].draws.item()
    with_target(0.005)
    shell("run card.toml")
    shell("run card.toml -o straight.h5")
    assert mcrel.load("card.h5")["summary"].draws.item() > before
    assert_same_result("card.h5", "straight.h5")
    with_target(0.1)
    shell.refuses("run card.toml", "target_error rose")
