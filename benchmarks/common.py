"""Timing, building the baselines, and printing a figure beside its bound."""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

SOURCE = Path(__file__).parent.parent
BASELINES = SOURCE / "benchmarks/baselines"
RELEASE = "5b8f95a"  # the commit of release 0.1.0
LATEST_RELEASE = "e8d17fd"  # 0.2.0
_WARMING_SIZE = 20_000
_BUILD = tempfile.TemporaryDirectory()


class Figure(NamedTuple):
    name: str
    value: float
    floor: float | None = None
    ceiling: float | None = None
    detail: str = ""
    threads: str = ""  # ours and the baseline's, as "2:1"

    @classmethod
    def ratio(
        cls, name: str, baseline_seconds: float, our_seconds: float, floor: float | None, threads: str = "1:1"
    ) -> "Figure":
        detail = f"{our_seconds:.3g} s against {baseline_seconds:.3g} s"
        return cls(name, baseline_seconds / our_seconds, floor, detail=detail, threads=threads)

    @property
    def passes(self) -> bool:
        return (self.floor is None or self.value >= self.floor) and (
            self.ceiling is None or self.value <= self.ceiling
        )

    def __str__(self) -> str:
        bound = f"≥ {self.floor:,g}" if self.floor else f"≤ {self.ceiling:,.3g}" if self.ceiling else ""
        if self.floor and self.ceiling:
            bound = f"{self.floor:g}-{self.ceiling:g}"
        value = f"{self.value:,.0f}" if self.value >= 100 else f"{self.value:.3g}"
        threads, verdict = f"threads {self.threads}" if self.threads else "", "" if self.passes else "MISSED "
        return f"{self.name:<66}{value:>9}  {bound:<11}{threads:<13}{verdict}{self.detail}"


def build(name: str) -> str:
    program = str(Path(_BUILD.name) / name)
    subprocess.run(["cc", "-O3", "-march=native", "-o", program, BASELINES / f"{name}.c", "-lm"], check=True)
    return program


@cache
def released_source(commit: str = RELEASE) -> Path:
    folder, archive = Path(_BUILD.name) / commit, Path(_BUILD.name) / "release.tar"
    subprocess.run(["git", "-C", SOURCE, "archive", "-o", archive, commit], check=True)
    shutil.unpack_archive(archive, folder)
    return folder


def fresh_seconds(call: str, n: int, *, released: bool = False, commit: str = RELEASE) -> float:
    """The CPU time of some Python code that uses `n`, in a new process of this mcrel or of the release.

    It is first run at a small n, which leaves compilation out, and lets nothing be remembered of the large one.
    """
    program = (
        f"import time\nfrom mcrel import *\nfor n in ({_WARMING_SIZE}, {n}):\n"
        f"    began = time.process_time()\n    {call}\nprint(time.process_time() - began)"
    )
    folder = released_source(commit) if released else SOURCE
    return float(
        subprocess.run([sys.executable, "-c", program], cwd=folder, check=True, capture_output=True).stdout
    )


def seconds(
    call: Callable[[], object], repeats: int = 3, clock: Callable[[], float] = time.perf_counter
) -> float:
    """The best of a few runs."""
    times = []
    for _ in range(repeats):
        began = clock()
        call()
        times.append(clock() - began)
    return min(times)


def seconds_in_turn(*calls: Callable[[], object], repeats: int = 7) -> list[float]:
    """The best time of each call. They take turns, so that a slow spell of the machine slows them all."""
    rounds = [[seconds(call, 1) for call in calls] for _ in range(repeats)]
    return [min(times) for times in zip(*rounds, strict=True)]


def peak_gigabytes(code: str) -> float:
    """The peak resident memory of a fresh Python process that runs `code`."""
    report = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))\n"
    status = subprocess.run(
        [sys.executable, "-c", report + code], check=True, capture_output=True, text=True
    ).stdout
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e9
