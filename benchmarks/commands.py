"""The automatic tail fit against the package powerlaw, and each analysis command at ten times its usual size.

With MCREL_DATA, the tail is that of moby_dick_word_counts.txt in that folder. Otherwise it is random counts like those.
"""

import os
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import powerlaw

from benchmarks.common import Figure, peak_gigabytes, seconds_in_turn
from mcrel import Profile, partitions


def _commands(folder: Path, times: int) -> dict[str, str]:
    """Write inputs of so many times the usual size, and give the command for each."""
    rng = np.random.default_rng(0)

    def saved(name: str, values: np.ndarray, fmt: str = "%d") -> str:
        np.save(folder / name, values) if name.endswith(".npy") else np.savetxt(
            folder / name, values, fmt, ","
        )
        return str(folder / name)

    words = [saved(f"{name}.txt", rng.zipf(1.3, 200_000 * times) % (20_000 * times)) for name in "ab"]
    plots = saved("plots.csv", rng.poisson(100 / np.arange(1, 226), (50 * times, 225)))
    spikes = np.column_stack(
        [rng.integers(65, size=200_000 * times), rng.uniform(0, 1250 * times, 200_000 * times)]
    )
    return {
        "measure": f"measure {words[0]}",
        "compare": f"compare {words[0]} {words[1]}",
        "measure --table": f"measure {plots} --table",
        "msr": f"msr {saved('spikes.npy', spikes)}",
        "select": f"select {saved('rows.npy', rng.geometric(0.4, (2000 * times, 112)))} --size 10 --compare none",
        "cluster": f"cluster {saved('points.npy', rng.normal(size=(1000 * times, 4)))}",
        "fit": f"fit {saved('votes.csv', rng.integers(2, size=(10_000 * times, 16)))}",
    }


def _cost(command: str) -> tuple[float, float]:
    began = time.perf_counter()
    memory = peak_gigabytes(f"from mcrel import cli; assert not cli.exit_status({command.split()})")
    return time.perf_counter() - began, memory


def figures() -> Iterator[Figure]:
    counts = np.random.default_rng(0).zipf(1.95, 18_855)
    if folder := os.environ.get("MCREL_DATA"):
        counts = np.loadtxt(Path(folder, "moby_dick_word_counts.txt"))
    with warnings.catch_warnings(action="ignore"):
        theirs, ours = seconds_in_turn(
            lambda: powerlaw.Fit(counts, discrete=True, verbose=False).power_law.alpha,
            lambda: partitions.exponent(Profile.from_counts(counts)),
        )
    yield Figure.ratio("tail fit with its bootstrap, times powerlaw's without", theirs, ours, 20)
    costs = []
    for times in (1, 1, 10):  # the first round compiles
        with tempfile.TemporaryDirectory() as scratch:
            costs.append({name: _cost(command) for name, command in _commands(Path(scratch), times).items()})
    for name, (spent, memory) in costs[2].items():
        detail = "{:.1f} s and {:.2f} GB, then {:.1f} s and {:.2f} GB".format(*costs[1][name], spent, memory)
        yield Figure(f"{name}: cost of ten times the size", spent / costs[1][name][0], detail=detail)
