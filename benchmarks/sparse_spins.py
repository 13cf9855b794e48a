"""Summing out variables against a transfer matrix in NumPy, and the cost of the other methods for terms."""

import itertools
import time
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from benchmarks.baselines.transfer import density_of_states
from benchmarks.common import Figure, peak_gigabytes, seconds
from mcrel import Spectrum, spins
from mcrel.spins.methods import exact_recipe
from mcrel.spins.terms import read_terms


def glass(side: int) -> list:
    bonds = sparse.triu(spins.lattice((side, side), periodic=False), 1, "coo")
    signs = np.random.default_rng(side).choice([-1, 1], bonds.nnz).tolist()
    return list(zip(map(tuple, np.transpose(bonds.coords).tolist()), signs, strict=True))


def summed_out(terms: list, workers: int = 2) -> Spectrum:
    """A planar glass would be given to Pfaffians."""
    return exact_recipe(read_terms(terms), None, threads=workers, stored="sums").run(workers)


def plain(side: int) -> tuple:
    return density_of_states(side * side, [(pair, [[-J, J], [J, -J]]) for pair, J in glass(side)])


def _cost(call: str) -> tuple[float, float]:
    """Peak memory and seconds in a new process."""
    began = time.perf_counter()
    return peak_gigabytes(f"from benchmarks.sparse_spins import *; {call}"), time.perf_counter() - began


def figures() -> Iterator[Figure]:
    terms, began = glass(16), time.perf_counter()
    energy, counts = plain(16)
    theirs, found = time.perf_counter() - began, summed_out(terms)
    np.testing.assert_allclose([found.energy, np.exp(found.log_degeneracy)], [energy, counts], rtol=1e-12)
    for workers, floor in ((2, 20), (1, None)):
        ours = seconds(lambda workers=workers: summed_out(terms, workers=workers), 3)
        yield Figure.ratio("open 16 × 16 glass, times transfer.py", theirs, ours, floor, f"{workers}:1")
    (ours, _), (theirs, _) = _cost("summed_out(glass(16))"), _cost("plain(16)")
    yield Figure(
        "its peak memory over theirs", ours / theirs, ceiling=1, detail=f"{ours:.2f} against {theirs:.2f} GB"
    )
    for call in (
        "summed_out(glass(18))",
        "summed_out(glass(20))",
        "summed_out(spins.lattice((10, 10)))",
        "spins.from_couplings(spins.lattice(10_000))",
    ):
        memory, spent = _cost(call)
        yield Figure(f"peak memory of {call}, GB", memory, ceiling=8, detail=f"{spent:.0f} s")
    rng = np.random.default_rng(0)
    triples = [(group, rng.choice([-1, 1])) for group in itertools.combinations(range(32), 3)]
    yield Figure(
        "seconds for all triples of 32 spins", seconds(lambda: spins.from_terms(triples, workers=2), 1)
    )
