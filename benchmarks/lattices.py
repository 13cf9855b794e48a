"""The polynomial methods for lattices against release 0.2.0, which sums spins out, and `curve` against NumPy."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.special import logsumexp

from benchmarks.common import LATEST_RELEASE, SOURCE, Figure, peak_gigabytes, released_source, seconds_in_turn
from mcrel import Spectrum

MODELS = """
import time
import numpy as np
from scipy import sparse
from mcrel import spins

def glass(side, periodic=False):
    upper = sparse.triu(spins.lattice((side, side), periodic=periodic), 1, "csr")
    upper.data = np.random.default_rng(side).choice([-1.0, 1.0], upper.nnz)
    return upper + upper.T
"""
# The smaller glass leaves compilation out.
TIMING = """
spins.from_couplings(glass(14), workers=1)
couplings, began = {}, time.process_time()
spins.from_couplings(couplings, workers=1)
print(time.process_time() - began)
"""


def cpu_seconds(couplings: str, folder: object = SOURCE) -> float:
    command = [sys.executable, "-c", MODELS + TIMING.format(couplings)]
    return float(subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout)


def in_numpy(spectrum: Spectrum, beta: np.ndarray) -> tuple:
    logs = spectrum.log_degeneracy - beta[:, None] * spectrum.energy
    log_z = logsumexp(logs, axis=1)
    law = np.exp(logs := logs - log_z[:, None])
    mean = law @ spectrum.energy
    return log_z, log_z + beta * mean, -(law * logs).sum(axis=1), law @ spectrum.energy**2 - mean**2


def figures() -> Iterator[Figure]:
    theirs = cpu_seconds("glass(20)", released_source(LATEST_RELEASE))
    for name, couplings, floor in (
        ("open 20 × 20 glass", "glass(20)", 30),
        ("open 32 × 32 glass", "glass(32)", 2),
        ("periodic 20 × 20 glass", "glass(20, True)", None),
        ("ferromagnet of side 256", "spins.square_lattice(256)", 20),
        ("ferromagnet of side 1024", "spins.square_lattice(1024)", None),
    ):
        title = f"{name}, times the release on the open 20 × 20 glass"
        yield Figure.ratio(title, theirs, cpu_seconds(couplings), floor, "1:1")
    memory = peak_gigabytes(MODELS + "spins.from_couplings(glass(20), workers=1)")
    yield Figure("peak memory of the open 20 × 20 glass, GB", memory, ceiling=0.5)
    for levels, betas, floor in ((5, 100, None), (5, 1000, None), (5, 10_000, 1), (10**5, 100, 5)):
        spectrum = Spectrum(
            np.arange(levels) / levels, np.random.default_rng(0).uniform(0, 5, levels), generic=False
        )
        beta = np.linspace(0, 3, betas)
        plain, ours = seconds_in_turn(partial(in_numpy, spectrum, beta), partial(spectrum.curve, beta))
        yield Figure.ratio(
            f"curve of {levels:,} levels at {betas:,} β, times NumPy", plain, ours, floor, "1:1"
        )
