"""What a target error saves, what a large sweep costs, and whether the time left and Ctrl-C can be trusted."""

import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.common import Figure, seconds
from benchmarks.sampler import UNIFORM
from mcrel import tilted
from mcrel.cli.example import shipped

MCREL = [sys.executable, "-m", "mcrel"]
TARGET = 1e-3
_TIMED_SHARE = 20  # the common draws are timed at one part in so many, as their cost is in proportion
_SECONDS_TO_GET_GOING = 3
LONG_CALLS = {
    "exact": "tilted.exact(tilted.Predictive(Profile.zipf(10**8)), np.linspace(-0.2, -0.1, 50))",
    "sample": "tilted.sample(tilted.NML(10**7, 100), np.linspace(-1e-5, 0, 50), draws=10**5)",
    "from_couplings": "spins.from_couplings(np.kron([[1, 2, 3], [2, 5, -1], [3, -1, 7]], np.ones((600, 600))))",
    "rank_units": "analysis.rank_units([np.arange(1.0, 5000)] * 2, null_draws=10**6)",
}


def figures() -> Iterator[Figure]:
    yield _saving_of_a_target()
    with tempfile.TemporaryDirectory() as name:
        yield from _large_sweep(Path(name))
        for card in ("mode_collapse", "moby_dick", "collapse_phase_diagram"):
            yield _honesty_of_time_left(shipped()[card], Path(name) / "result.h5")
    for title, call in LONG_CALLS.items():
        yield Figure(f"seconds from Ctrl-C to Python's exit, {title}", _seconds_to_stop(call), ceiling=2)


def _saving_of_a_target() -> Figure:
    ensemble = tilted.Predictive(UNIFORM)
    beta, draws = [*np.linspace(-0.5, 0.3, 12), tilted.transition(ensemble).beta], []
    tilted.summarize(tilted.sample(ensemble, beta, draws=100, rng=0))

    def aim(tilts: list[float]) -> None:
        found = tilted.sample(ensemble, tilts, draws=10**7, target_error=TARGET, rng=1)
        assert found.reached_target.all()
        draws.append((found.sizes["draw"], tilted.summarize(found).resolution_error.max().item()))

    # One point at a time, so that the short chains are not padded to the length of the longest.
    aimed = sum(seconds(lambda value=value: aim([value]), 1, time.process_time) for value in beta)
    longest, error = max(draws)
    common = round(longest * (error / TARGET) ** 2)
    part = seconds(
        lambda: tilted.sample(ensemble, beta, draws=common // _TIMED_SHARE, rng=1), 1, time.process_time
    )
    return Figure.ratio(
        f"a target error, times the {common:,} common draws that reach it", _TIMED_SHARE * part, aimed, 5
    )


def _large_sweep(folder: Path) -> Iterator[Figure]:
    card, result = folder / "card.toml", folder / "card.h5"

    def start(priors: int, tilts: int) -> float:
        card.write_text(
            f'kind = "tilted"\nbeta = {{ start = -0.5, stop = 0.3, num = {tilts} }}\n[ensembles.scan]\n'
            f"source = 'zipf'\nn = 200\nprior = {{ start = 0.01, stop = 1, num = {priors}, log = true }}"
        )
        began = time.perf_counter()
        process = subprocess.Popen([*MCREL, "run", card, "--overwrite"], stderr=subprocess.PIPE)
        assert b"done" in process.stderr.readline()
        spent = time.perf_counter() - began
        time.sleep(_SECONDS_TO_GET_GOING)
        process.terminate()
        process.communicate()
        return spent

    small = start(10, 10)
    for priors, tilts in ((100, 100), (10_000, 1)):
        large, shape = start(priors, tilts), f"{priors:,} ensembles × {tilts} β"
        yield Figure(
            f"time to start {shape}, over 100 points",
            large / small,
            ceiling=10,
            detail=f"{large:.1f} s against {small:.1f} s",
        )
        for command in ("show", "plot"):
            spent = seconds(
                lambda command=command: subprocess.run(
                    [*MCREL, command, result], check=True, capture_output=True
                ),
                1,
            )
            yield Figure(f"  seconds for {command} on it", spent)


def _honesty_of_time_left(card: Path, result: Path) -> Figure:
    """The worst factor between the time said to be left and the true one, from a tenth of the way on."""
    process = subprocess.Popen(
        [*MCREL, "run", card, "-o", result, "--overwrite", "--no-figure"],
        stderr=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        text=True,
    )
    lines = [(time.perf_counter(), re.search(r"about (\d+):(\d+):(\d+)", line)) for line in process.stderr]
    began, ended = lines[0][0], time.perf_counter()
    ratios = [
        max(np.dot(list(map(int, said.groups())), [3600, 60, 1]), 0.5) / (ended - at) if said else np.inf
        for at, said in lines[:-1]
        if began + (ended - began) / 10 <= at < ended - 2
    ]
    worst = float(np.exp(np.abs(np.log(ratios)).max(initial=0)))
    return Figure(
        f"factor by which the time left is off, {card.stem}",
        worst,
        ceiling=2,
        detail=f"{len(ratios)} lines in {ended - began:.0f} s",
    )


def _seconds_to_stop(call: str) -> float:
    # A shell that starts the benchmark in the background hands down an ignored SIGINT.
    heeding = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    program = f"{heeding}\nimport numpy as np\nfrom mcrel import *\nprint(flush=True)\n{call}"
    process = subprocess.Popen(
        [sys.executable, "-c", program], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    process.stdout.readline()
    time.sleep(_SECONDS_TO_GET_GOING)
    process.send_signal(signal.SIGINT)
    spent = seconds(process.wait, 1)
    assert process.stderr.read().rstrip().endswith(b"KeyboardInterrupt")
    return spent
