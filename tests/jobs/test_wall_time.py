import time
from pathlib import Path

import pytest

import mcrel
from mcrel import studies
from mcrel.engine.states import arrays_of, copied
from mcrel.engine.tasks import Loop
from mcrel.runner.wall_time import WallTime, parse_duration
from mcrel.spins import finish as spins
from mcrel.store import journal, manifest
from mcrel.tilted.mcmc import finish as tilted
from tests.jobs.runs import ENDLESS, StoppedError, assert_same_result, draws_done, write_card


@pytest.mark.parametrize(
    ("text", "seconds"),
    {"90": 90, "1h30m": 5400, "5:30": 330, "1:02:03": 3723, "1-12": 129_600, "1-12:30": 131_400}.items(),
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["0", "1-", "-1", "1:2:3:4", "soon"])
def test_what_is_no_duration(text):
    with pytest.raises(mcrel.InputError, match="duration"):
        parse_duration(text)


def test_a_bare_number_and_a_stale_end_are_named(shell, monkeypatch):
    write_card(draws=50)
    monkeypatch.setenv("SLURM_JOB_END_TIME", "1000")
    told = shell("run card.toml --walltime 6000").err
    assert "6000 means seconds" in told and "SLURM_JOB_END_TIME=1000 passed" in told


@pytest.mark.parametrize("slurm", [False, True])
@pytest.mark.slow
def test_wall_time_leaves_one_file_that_carries_on(shell, monkeypatch, slurm):
    write_card("warm.toml")
    shell("run warm.toml")
    write_card(**ENDLESS)
    done = 0
    for _ in range(2):
        if slurm:
            monkeypatch.setenv("SLURM_JOB_END_TIME", str(int(time.time()) + 6))
        told = shell("run card.toml" + " --walltime 5s" * (not slurm), 75).err
        assert "out of wall time (" + ("SLURM_JOB_END_TIME" if slurm else "--walltime 5s") in told
        assert not Path("card.h5.parts").exists()
        before, done = done, draws_done()
        assert done > before


def test_without_progress_it_fails_and_says_what_is_needed(shell):
    write_card(**ENDLESS)
    shell.refuses("run card.toml --walltime 0.001s", "no progress", "needs a wall time of about")
    process = shell.start("run card.toml --walltime 0.3s")  # it is cut off in its imports
    assert "no progress" in process.communicate()[1] and process.returncode == 2


@pytest.mark.slow
def test_a_long_summary_does_not_starve_the_work(shell, monkeypatch):
    write_card("warm.toml")
    shell("run warm.toml")
    write_card(**ENDLESS)
    monkeypatch.setattr(studies.job_type("tilted"), "seconds_to_finish", lambda *_: 1000.0)
    began = time.monotonic()
    shell("run card.toml --walltime 3s", 75)
    assert time.monotonic() - began >= 0.7 * 3
    assert draws_done() > 0 and Path("card.h5.parts").exists()


def test_the_margin_leaves_most_of_any_wall_time():
    for seconds in (0.1, 3, 10, 3600, 10**6):
        assert 0.84 * seconds < WallTime(0, seconds).exit_by < seconds


SPINS = 'kind = "spins"\nsweeps = 200\n[models.a]\nmodel = "ferromagnet"\nn = 50\n'
SPINS += '[models.b]\nmodel = "square_lattice"\nside = 4\nmethod = "estimate"\nreplicas = 4\n'


@pytest.mark.parametrize("kind", ["tilted", "spins"])
@pytest.mark.slow
def test_an_assembly_that_is_cut_again_and_again_ends_with_the_same_bits(shell, monkeypatch, kind):
    write_card(beta=[-0.4, 0, 0.1]) if kind == "tilted" else Path("card.toml").write_text(SPINS)
    shell("run card.toml -o straight.h5")
    monkeypatch.setattr(journal, "_FIRST_PIECES_SECONDS", 0)
    monkeypatch.setattr(spins, "_LEVELS_AT_ONCE", 2000)
    owner, name = (tilted, "summarize_chains") if kind == "tilted" else (mcrel.Spectrum, "curve")
    make, calls = getattr(owner, name), []

    def only_one_a_run(first, *arguments, **options):
        if kind == "spins" or first.is_finished:
            calls.append(None)
            if len(calls) > 1:
                raise StoppedError
        return make(first, *arguments, **options)

    monkeypatch.setattr(owner, name, only_one_a_run)
    cuts = 0
    while cuts < 100:
        try:
            shell("run card.toml --workers 1")
            break
        except StoppedError:
            calls.clear()
            cuts += 1
    assert cuts >= 2 and not Path("card.h5.parts").exists()
    assert_same_result("card.h5", "straight.h5")


LOOPS = {
    "spin samples": 'kind = "tilted"\nbeta = 0\ndraws = 10\n[ensembles.a]\nsource = "zipf"\nn = 20\n'
    "[spins.s]\nn = 100\nn_spins = 5\ndraws = 3",
    "replicas": 'kind = "partitions"\nn = 210\nbins = 5\nmethod = "estimate"\nreplicas = 4',
    "machine samples": 'kind = "machine_samples"\nclass_sizes = [3, 30, 300]\nmu = 1\nn = 1000\ndraws = 4',
    "rem": 'kind = "rem"\nn = 8\ngamma = 1\ndelta_over_critical = [0.5, 1, 2]',
}


@pytest.mark.parametrize("name", LOOPS)
def test_a_loop_may_be_stored_after_any_turn(shell, name):
    Path("card.toml").write_text(LOOPS[name])
    task = next(task for task in studies.job_from_file(Path("card.toml")).tasks if isinstance(task, Loop))
    state = task.start()
    for _ in range(task.length):
        before = copied(state)
        after = task.step(state, 1)[0]
        assert manifest.pack(state) == manifest.pack(before)
        state = task.restore(manifest.unpack(manifest.pack(arrays_of(after))))
    assert task.length > 2
    assert manifest.pack(state) == manifest.pack(arrays_of(task.step(task.start(), task.length)[0]))
