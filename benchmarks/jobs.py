"""What checkpoints, large results and stopping cost."""

import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from benchmarks.common import Figure, peak_gigabytes, seconds
from mcrel import studies
from mcrel.engine.executors import Threads
from mcrel.runner.run import Run
from mcrel.store import commits

MCREL = [sys.executable, "-m", "mcrel"]


def card(path: Path, draws: int, n: int, thin: int = 1, interval: float = 60) -> Path:
    chains = f"beta = [0, 0.1, 0.2, 0.3]\ndraws = {draws}\nthin = {thin}\ncheckpoint_seconds = {interval}"
    path.write_text(f'kind = "tilted"\n{chains}\n[ensembles.a]\nsource = "zipf"\nn = {n}')
    return path


def commit_costs(path: Path) -> tuple[list[float], float, float]:
    """The CPU seconds of each commit, the seconds that all were under way, and those of the run.

    Sampling goes on while a commit waits for the disk, so only its CPU time is lost.
    """
    write_part, costs, elapsed = commits.write_part, [], []

    def timed(*given: object) -> None:
        began = time.perf_counter()
        costs.append(seconds(lambda: write_part(*given), 1, time.thread_time))
        elapsed.append(time.perf_counter() - began)

    with patch.object(commits, "write_part", timed):
        spent = seconds(Run(studies.job_from_file(path), path.with_suffix(".h5"), Threads(None)).carry_out, 1)
    return costs, sum(elapsed), spent


def command_memory(*arguments: object) -> float:
    return peak_gigabytes(f"from mcrel import cli; assert not cli.exit_status({list(map(str, arguments))})")


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        small, large = card(folder / "small.toml", 1000, 8), card(folder / "large.toml", 4_000_000, 8)
        command_memory("run", small)
        costs, elapsed, spent = commit_costs(card(folder / "timed.toml", 50_000, 6348, thin=100))
        detail = f"{len(costs)} commits in {spent:.0f} s"
        yield Figure(
            "checkpoints every 60 s, per cent of the wall time",
            100 * elapsed / spent,
            ceiling=2,
            detail=detail,
        )

        # Unthinned draws fill the buffer, and force a commit, every few seconds.
        costs, elapsed, spent = commit_costs(card(folder / "streaming.toml", 1_000_000, 6348))
        detail = f"{len(costs)} commits in {spent:.0f} s, under way for {elapsed:.1f} s"
        yield Figure("writing unthinned draws, per cent of one CPU", 100 * sum(costs) / spent, detail=detail)

        # One commit's cost varies severalfold, so a trend needs many.
        costs, _, _ = commit_costs(card(folder / "frequent.toml", 1_000_000, 6348, interval=0.2))
        third = len(costs) // 3
        ratio = statistics.median(costs[-third:]) / statistics.median(costs[:third])
        yield Figure(
            "cost of a late checkpoint over an early one", ratio, ceiling=1.25, detail=f"{len(costs)} commits"
        )

        drawing = "from mcrel import tilted; tilted.sample(tilted.NML(8, 4), 0, draws=25_000_000, rng=1)"
        yield Figure(
            "peak memory of sample with 10^8 draws, which fill 3.2 GB", peak_gigabytes(drawing), ceiling=4.5
        )

        memory = command_memory("run", large)
        result = large.with_suffix(".h5")
        yield Figure(
            f"peak memory of run, {result.stat().st_size / 1e9:.1f} GB result, GB", memory, ceiling=1
        )
        yield Figure("peak memory of show, GB", command_memory("show", result), ceiling=1)
        times = [
            seconds(lambda path=path: subprocess.run([*MCREL, "show", path], check=True, capture_output=True))
            for path in (result, small.with_suffix(".h5"))
        ]
        yield Figure("time of show, large over small", times[0] / times[1], ceiling=2)

        process = subprocess.Popen([*MCREL, "run", large, "--overwrite"], stderr=subprocess.DEVNULL)
        time.sleep(8)
        process.send_signal(signal.SIGTERM)
        yield Figure("seconds from SIGTERM to exit", seconds(process.wait, 1), ceiling=2)
        limited = [*MCREL, "run", large, "--walltime", "15s"]
        yield Figure(
            "seconds used of a wall time of 15",
            seconds(lambda: subprocess.run(limited, capture_output=True), 1),
            floor=10.5,
            ceiling=15,
        )
