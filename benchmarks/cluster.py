"""Each kind of work on a local Dask cluster, against as many threads."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from distributed import LocalCluster

from benchmarks.common import Figure, seconds

WORKERS = 2
ZIPF = '\n[ensembles.a]\nsource = "zipf"'
# Each card, the size at which it only compiles, and the size that is timed.
CARDS = {
    "deep networks": (
        'kind = "machines"\nrepeats = 2\n[images]\ndataset = "mnist-5k"\n'
        "[networks.a]\nlayers = [500, 250, 120, 60, 30]\nepochs = {}",
        1,
        90,
    ),
    "long chains": (
        'kind = "tilted"\nbeta = [-0.3, 0]\ndraws = 1000\nexact = false\nthin = {}' + ZIPF + "\nn = 6348",
        1,
        2000,
    ),
    "short tasks": (
        'kind = "rem"\nn = 25\ngamma = 1\n'
        "delta_over_critical = {{start = 0.1, stop = 2, num = 100}}\nrealisations = {}",
        2,
        8000,
    ),
    "rounds of a search": (
        'kind = "finite_size"\nn = {{start = 1000, stop = 20000, num = {}}}' + ZIPF,
        2,
        80,
    ),
    "large states": (
        'kind = "spins"\n[models.a]\nmodel = "edwards_anderson"\ndisorder = "binary"\nperiodic = false\n'
        "fields = 1\nside = {}",
        8,
        19,
    ),
}


def figures() -> Iterator[Figure]:
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with tempfile.TemporaryDirectory() as folder:
        card = Path(folder, "card.toml")

        def run(option: str) -> None:
            command = [sys.executable, "-m", "mcrel", "run", card, "--overwrite", "--no-figure", option]
            subprocess.run(command, check=True, capture_output=True)

        for name, (text, small, large) in CARDS.items():
            card.write_text(text.format(small))
            run(f"--workers={WORKERS}")
            card.write_text(text.format(large))
            threads = seconds(partial(run, f"--workers={WORKERS}"), 1)
            with LocalCluster(n_workers=WORKERS, **local) as cluster:
                dask = seconds(partial(run, f"--scheduler={cluster.scheduler_address}"), 1)
            detail = f"{dask:.0f} s against {threads:.0f} s"
            yield Figure(
                f"time on Dask over threads, {name}",
                dask / threads,
                ceiling=1.5,
                detail=detail,
                threads=f"{WORKERS}:{WORKERS}",
            )
