"""A long call from Python shows how far it is, and Ctrl-C ends it without waiting for a kernel."""

import pkgutil
import signal
import sys
import threading
from concurrent.futures import CancelledError
from pathlib import Path

import numpy as np
import pytest

import mcrel
from mcrel import Profile, tilted
from mcrel.engine import progress
from mcrel.engine.scheduler import Scheduler
from mcrel.engine.threads import parallel_map, stop_if_abandoned
from tests.jobs.runs import ENDLESS, write_card


@pytest.fixture(autouse=True)
def usual_ctrl_c():
    """A shell's background job starts with Ctrl-C ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def press_ctrl_c():
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)


def test_ctrl_c_does_not_wait_for_a_step_and_then_the_step_gives_up():
    released, gave_up = threading.Event(), threading.Event()

    def step(_):
        press_ctrl_c()
        released.wait(60)
        try:
            stop_if_abandoned()
        except CancelledError:
            gave_up.set()

    with pytest.raises(KeyboardInterrupt):
        parallel_map(step, [0], 1)
    released.set()
    assert gave_up.wait(60)


def test_ctrl_c_in_a_run_commits_its_work(shell, monkeypatch):
    write_card(checkpoint_seconds=600, **ENDLESS)
    collect, before = Scheduler._collect, signal.getsignal(signal.SIGINT)
    monkeypatch.setattr(Scheduler, "_collect", lambda *given: press_ctrl_c() or collect(*given))
    with pytest.raises(KeyboardInterrupt):
        mcrel.run(Path("card.toml"))
    assert mcrel.load("card.h5").attrs["fraction_done"] > 0
    assert signal.getsignal(signal.SIGINT) is before


@pytest.mark.parametrize("in_notebook", [False, True])
def test_progress_is_drawn_only_for_someone_who_watches(capsys, monkeypatch, in_notebook):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "_REDRAW_SECONDS", 0.001)
    if in_notebook:
        monkeypatch.setitem(sys.modules, "ipykernel", sys)
    tilted.sample(tilted.NML(100, 10), 0, draws=20_000, rng=0)
    out, err = capsys.readouterr()
    assert not out and ("% done" in err and err.endswith(" \r") if in_notebook else not err)


def test_reprs_are_short():
    profile, p = Profile.zipf(10**7), np.arange(1.0, 1000)
    for value in (
        profile,
        tilted.Predictive(profile),
        tilted.Multinomial(5, p),
        tilted.Dirichlet(5, len(p), p),
    ):
        assert len(repr(value)) < 240


@pytest.mark.filterwarnings("ignore::mcrel.ReliabilityWarning")
def test_a_handler_that_was_set_from_c_is_left_alone(shell, monkeypatch):
    monkeypatch.setattr(signal, "getsignal", lambda number: None)
    monkeypatch.setattr(signal, "signal", lambda *_: pytest.fail("it could not be put back"))
    write_card(draws=50)
    assert mcrel.run("card.toml", figure=False).attrs["complete"]


@pytest.mark.parametrize(
    ("slow", "said"),
    [
        ("mcrel.studies.job_from_file", "reading the card"),
        ("mcrel.runner.run.compact", "starting"),
        ("mcrel.results.load", "drawing the result"),
    ],
)
@pytest.mark.slow
def test_every_stage_of_a_run_shows_life(shell, monkeypatch, slow, said):
    plain, sentence, shown = pkgutil.resolve_name(slow), progress._sentence, threading.Event()

    def noting(*given):
        if said in (text := sentence(*given)):
            shown.set()
        return text

    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "_sentence", noting)
    monkeypatch.setattr(slow, lambda *given, **named: shown.wait(60) and plain(*given, **named))
    write_card(draws=50)
    assert said in shell("run card.toml").err


def test_progress_never_runs_backwards(monkeypatch):
    shown = []
    monkeypatch.setattr(progress._Lines, "show", lambda self, news: shown.append(news.fraction))
    with progress.display(also_in_logs=True) as show:
        for fraction in (0.1, 0.5, 0.2, 0.6):
            show(progress.Progress(fraction))
    fractions = [fraction for fraction in shown if fraction is not None]
    assert fractions == sorted(fractions) and set(fractions) == {0.1, 0.5, 0.6}
