from pathlib import Path

import pytest

from tests.jobs.runs import assert_same_result, write_card


def test_more_draws_and_more_beta_give_the_bits_of_a_fresh_run(shell):
    write_card(exact="true")
    shell("run card.toml")
    write_card(draws=450, beta=[0.3, -0.4, 0, 0.1], exact="true")
    shell("run card.toml --workers 1")
    shell("run card.toml -o fresh.h5")
    assert_same_result("card.h5", "fresh.h5")


def test_a_finished_run_is_left_alone(shell):
    write_card()
    shell("run card.toml")
    before = Path("card.h5").read_bytes()
    write_card(checkpoint_seconds="9  # a comment")
    assert "already finished" in shell("run card.toml").out
    assert Path("card.h5").read_bytes() == before


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"seed": 4}, "seed changed from 3 to 4"),
        ({"n": 81}, "ensembles.a.n changed from 80 to 81"),
        ({"draws": 200}, "draws fell from 300 to 200"),
        ({"beta": [0.1, 0.2]}, "beta lost [-0.4]"),
        ({"thin": 2}, "thin"),
    ],
)
@pytest.mark.slow
def test_other_changes_are_refused_by_name(shell, change, cause):
    write_card()
    shell("run card.toml")
    before = Path("card.h5").read_bytes()
    write_card(**change)
    shell.refuses("run card.toml", cause)
    assert Path("card.h5").read_bytes() == before
    shell("run card.toml --overwrite")


def test_a_changed_input_file_is_refused(shell):
    Path("card.toml").write_text(
        'kind="tilted"\nbeta=0\ndraws=50\n[ensembles.a]\nsource="counts"\npath="c.txt"'
    )
    Path("c.txt").write_text("3\n1\n")
    shell("run card.toml")
    Path("c.txt").write_text("3\n2\n")
    shell.refuses("run card.toml", "the file c.txt changed")


@pytest.mark.slow
def test_a_linked_result_is_extended_where_it_lies(shell):
    Path("scratch").mkdir()
    Path("card.h5").symlink_to("scratch/real.h5")
    for draws in (100, 300):
        write_card(draws=draws)
        shell("run card.toml")
    shell("run card.toml -o fresh.h5")
    assert Path("card.h5").is_symlink()
    assert_same_result("scratch/real.h5", "fresh.h5")


@pytest.mark.slow
def test_a_figure_older_than_its_result_is_drawn_again(shell):
    write_card()
    shell("run card.toml", figure=True)
    old = Path("card.png").read_bytes()
    write_card(beta=[-0.4, 0, 0.1])
    shell("run card.toml -o wider.h5")
    shell("merge wider.h5 -o card.h5 --overwrite")
    shell("run card.toml", figure=True)
    assert Path("card.png").read_bytes() != old
