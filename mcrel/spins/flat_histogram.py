"""The density of states by Monte Carlo, with errors from independent replicas."""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mcrel.base import checks
from mcrel.base.errors import InputError, ReliabilityWarning
from mcrel.base.streams import Seed, seed_of
from mcrel.base.tasks import Arrays
from mcrel.spectrum import Replicas, Spectrum
from mcrel.spins.couplings import Couplings, read_couplings
from mcrel.spins.degeneracies import fit_degeneracies
from mcrel.spins.recipe import Recipe
from mcrel.spins.walker import HIGHEST, LOWEST, TRIALS_AN_ITERATION, Graph, Walker, has_crossed

MAX_CELLS = 2**23
LEAST_CROSSINGS = 6
DEFAULT_REPLICAS = 16
NOT_CONVERGED = (
    f"not every replica crossed the whole range of energies {LEAST_CROSSINGS} times, so levels may be missing "
    "and errors too small; raise sweeps"
)
_DEFAULT_WORK = 1.4e9


def estimate(
    couplings: Any,
    *,
    fields: ArrayLike | None = None,
    sweeps: int | None = None,
    replicas: int = DEFAULT_REPLICAS,
    rng: Seed = None,
    workers: int | None = None,
    name: str = "",
) -> Spectrum:
    """Flat-histogram Monte Carlo for couplings, dense or sparse, that are multiples of one unit.

    Each replica makes `sweeps` trials for each spin; by default they take at most about a CPU minute together.
    The spectrum's `curve` has errors. If `spectrum.replicas.converged` is false, a warning says so. With a
    card's seed as `rng` and its model's `name`, the result is that of the card.
    """
    spectrum = estimate_recipe(
        read_couplings(couplings, fields), sweeps, replicas, seed_of(rng), name
    ).spectrum(workers)
    if spectrum.replicas and not spectrum.replicas.converged:
        warnings.warn(NOT_CONVERGED, ReliabilityWarning, stacklevel=2)
    return spectrum


def estimate_recipe(couplings: Couplings, sweeps: int | None, replicas: int, seed: int, name: str) -> Recipe:
    graph, n = _graph(couplings), couplings.n
    replicas = checks.integer("replicas", replicas, low=4, high=1024)
    trials = min(max(5000 * n * n, 10**7), _DEFAULT_WORK / (4 + couplings.matrix.nnz / n))
    if sweeps is not None:
        trials = n * checks.integer("sweeps", sweeps, high=10**15 // n**2)
    iterations = math.ceil(trials / TRIALS_AN_ITERATION)
    energy_up = -couplings.matrix.sum() / 2 - couplings.fields.sum()
    energy = (couplings.unit or 1) * (energy_up + 2 * (np.arange(graph.levels) - graph.level_up))

    def finish(states: Sequence[Arrays]) -> Spectrum:
        pooled = np.zeros_like(states[0]["flips"])
        for state in states:
            pooled += state["flips"]
        logs = fit_degeneracies(pooled, n)
        found = np.isfinite(logs)
        jackknife = np.array([fit_degeneracies(pooled - state["flips"], n, found)[found] for state in states])
        ranges = {(state["marks"][LOWEST], state["marks"][HIGHEST]) for state in states}
        converged = len(ranges) == 1 and all(has_crossed(state, LEAST_CROSSINGS) for state in states)
        return Spectrum(energy[found], logs[found], generic=False, replicas=Replicas(jackknife, converged))

    return Recipe([Walker(graph, name, index, seed, iterations) for index in range(replicas)], finish)


def _graph(couplings: Couplings) -> Graph:
    if not couplings.unit:
        raise InputError(
            "estimate needs couplings and fields that are multiples of one unit; round them first"
        )
    matrix, fields = couplings.matrix, couplings.fields
    levels = int(abs(matrix).sum() / 2 + np.abs(fields).sum()) + 1
    reach = int((abs(matrix).sum(axis=1) + np.abs(fields)).max())
    if levels * (2 * reach + 1) > MAX_CELLS:
        raise InputError(
            f"{levels:,} levels times {2 * reach + 1:,} sizes of a flip are past the limit of {MAX_CELLS:,}; "
            "round the couplings to a coarser unit"
        )
    level_up = -int(np.minimum(matrix.data, 0).sum() / 2 + np.minimum(fields, 0).sum())
    rows = matrix.indptr.astype(np.uint32), matrix.indices.astype(np.uint32), matrix.data.astype(np.int32)
    return Graph(*rows, fields.astype(np.int64), levels, level_up, reach)
