"""Where the user waits, against the latest release. Both sides take turns, and use the same number of threads."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from benchmarks.common import LATEST_RELEASE, SOURCE, Figure, released_source, seconds_in_turn
from benchmarks.sampler import BETAS, UNIFORM, N

# It evaluates each line that it is sent. The set-up of a point is made anew for each call.
SERVER = """
import json, sys, time
from arviz_stats.base import array_stats
from mcrel import Profile, partitions, tilted

def forget():
    for name, module in list(sys.modules.items()):
        for value in vars(module).values() if name.startswith("mcrel") else ():
            if hasattr(value, "cache_clear") and value.cache_parameters()["maxsize"]:
                value.cache_clear()

def sample(profile, beta, draws):
    began = time.process_time()
    drawn = tilted.sample(tilted.Predictive(profile), beta, draws=draws, rng=1, workers=1).resolution.values[0]
    return time.process_time() - began, float(array_stats.ess(drawn))

def partition_map():
    began = time.perf_counter()
    partitions.density(100, workers=2)
    return [time.perf_counter() - began]

for line in sys.stdin:
    forget()
    print(json.dumps(eval(line)), flush=True)
"""
_NO_SLOWER = 1.05  # within the scatter of a timing
PROFILES = {"Zipf": f"Profile.zipf({N})", "uniform": f"Profile({UNIFORM.k.tolist()}, {UNIFORM.m.tolist()})"}


def in_turns(servers: list[subprocess.Popen], call: str, repeats: int) -> list[list[float]]:
    """The fastest answer of each. The first round, which may compile, does not count."""

    def ask(server: subprocess.Popen) -> list[float]:
        print(call, file=server.stdin, flush=True)
        return json.loads(server.stdout.readline())

    rounds = [list(map(ask, servers)) for _ in range(1 + repeats)]
    return [min(answers) for answers in zip(*rounds[1:], strict=True)]


def share(name: str, ours: float, theirs: float, ceiling: float | None, threads: str) -> Figure:
    return Figure(
        name, ours / theirs, ceiling=ceiling, detail=f"{ours:.3g} s against {theirs:.3g} s", threads=threads
    )


def kernels() -> Iterator[Figure]:
    with ExitStack() as stack:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        servers = [
            stack.enter_context(subprocess.Popen([sys.executable, "-c", SERVER], cwd=folder, **pipes))
            for folder in (SOURCE, released_source(LATEST_RELEASE))
        ]
        for name, profile in PROFILES.items():
            answers = [in_turns(servers, f"sample({profile}, {beta}, 25_000)", 7) for beta in BETAS]
            gains = [(ess / spent) / (their_ess / theirs) for (spent, ess), (theirs, their_ess) in answers]
            detail = ", ".join(f"{gain:.2f} at {beta:g}" for beta, gain in zip(BETAS, gains, strict=True))
            title = f"effective draws, {name} sample, times the release"
            yield Figure(title, geometric_mean(gains), 1.4, detail=detail, threads="1:1")
            yield Figure("  at the β that gains least", min(gains), 1)
        # The difference of two lengths leaves out the set-up and the warm-up.
        short, long = (
            in_turns(servers, f"sample(Profile.zipf(10**7), 0, {draws})", 4) for draws in (10, 1010)
        )
        ours, theirs = ((more[0] - less[0]) / 4000 for less, more in zip(short, long, strict=True))
        yield share("a draw of the Zipf sample at n = 10^7", ours, theirs, _NO_SLOWER, "1:1")
        (ours,), (theirs,) = in_turns(servers, "partition_map()", 15)
        yield share("the map of the partitions of 100", ours, theirs, _NO_SLOWER, "2:2")


def commands() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.savetxt(folder / "labels.txt", np.random.default_rng(0).zipf(1.7, 2000), "%d")

        def both(command: str, repeats: int, is_first_use: bool = False) -> list[float]:
            def run(side: str, source: Path) -> None:
                arguments = command.format(folder=folder, result=folder / f"{side}.h5").split()
                if is_first_use:
                    shutil.rmtree(folder / side, ignore_errors=True)
                cache = os.environ | {"NUMBA_CACHE_DIR": str(folder / side)}
                subprocess.run(
                    [sys.executable, "-m", "mcrel", *arguments],
                    cwd=source,
                    env=cache,
                    check=True,
                    capture_output=True,
                )

            return seconds_in_turn(
                partial(run, "ours", SOURCE),
                partial(run, "theirs", released_source(LATEST_RELEASE)),
                repeats=repeats,
            )

        main_job = "run runs/mode_collapse.toml -o {result} --overwrite --workers 2"
        yield share("the card mode_collapse on first use", *both(main_job, 3, is_first_use=True), 1.25, "2:2")
        yield share("the same, compiled", *both(main_job, 5), 0.85, "2:2")
        yield share("show, on its result", *both("show {result}", 4), None, "1:1")
        yield share("measure, on 2,000 labels", *both("measure {folder}/labels.txt", 5), None, "1:1")


def nearness_to_collapse() -> Figure:
    book = tomllib.loads((SOURCE / "runs" / "moby_dick.toml").read_text())["ensembles"]["moby_dick"]
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(f"{folder}/book.txt", np.repeat(book["k"], book["m"]), "%d")
        sides = {
            f"collapse {folder}/book.txt --counts": SOURCE,
            "run runs/moby_dick.toml": released_source(LATEST_RELEASE),
        }
        output = ["-o", f"{folder}/book.h5", "--overwrite"]
        calls = (
            partial(
                subprocess.run,
                [sys.executable, "-m", "mcrel", *command.split(), *output],
                cwd=source,
                check=True,
                capture_output=True,
            )
            for command, source in sides.items()
        )
        return share(
            "collapse of Moby Dick, over its card in the release",
            *seconds_in_turn(*calls, repeats=3),
            1 / 4,
            "2:2",
        )


def figures() -> Iterator[Figure]:
    yield from kernels()
    yield from commands()
    yield nearness_to_collapse()
