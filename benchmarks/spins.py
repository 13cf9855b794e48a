"""Enumeration against a plain Gray-code walk in C, the models' memory, and the cost of an estimate."""

import subprocess
import time
from collections.abc import Iterator

import numpy as np

from benchmarks.common import Figure, build, peak_gigabytes, seconds
from mcrel import spins

N = 28
EXACT_LOG_Z = {0.2: 188.0398879559832, 0.44: 238.3872472042396}  # side 16, from tests/reference/spectra.json


def figures() -> Iterator[Figure]:
    upper = np.triu(np.random.default_rng(0).choice([-1, 1], (N, N)), 1)
    couplings, command = upper + upper.T, [build("gray_code"), str(N)]
    text = " ".join(map(str, couplings.flat))
    runs = [subprocess.run(command, input=text, capture_output=True, text=True, check=True) for _ in range(3)]
    assert spins.from_couplings(couplings).energy.tolist() == list(map(float, runs[0].stdout.split()[::2]))
    plain = min(float(run.stderr) for run in runs)
    for workers, floor in ((2, 20), (1, None)):
        ours = seconds(lambda workers=workers: spins.from_couplings(couplings, workers=workers), 9)
        yield Figure.ratio(f"{N} spins, times gray_code.c", plain, ours, floor, f"{workers}:1")
    for call in ("ferromagnet(10**7)", "star(10**4, 5000)", "nested(400)"):
        began = time.perf_counter()
        memory = peak_gigabytes(f"import mcrel; mcrel.spins.{call}.curve([0, 1e-4])")
        yield Figure(
            f"peak memory of {call}, GB", memory, ceiling=2, detail=f"{time.perf_counter() - began:.0f} s"
        )
    began = time.process_time()
    curve = spins.estimate(spins.square_lattice(16), rng=1).curve(list(EXACT_LOG_Z))
    miss, detail = (
        np.abs(curve.log_z.values - list(EXACT_LOG_Z.values())).max(),
        f"{time.process_time() - began:.0f} CPU s",
    )
    yield Figure("error in ln Z of the side-16 lattice", miss, ceiling=0.05, detail=detail)
