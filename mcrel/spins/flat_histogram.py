"""The density of states by Monte Carlo, with errors from independent replicas."""

import math
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from mcrel.base import checks
from mcrel.base.errors import InputError, ReliabilityWarning
from mcrel.base.recipe import Recipe
from mcrel.base.states import Arrays
from mcrel.base.streams import Seed, seed_of
from mcrel.base.tasks import check_target
from mcrel.base.work import Work
from mcrel.spectrum import Replicas, Spectrum, jackknife_error
from mcrel.spins.couplings import Couplings, read_couplings
from mcrel.spins.degeneracies import fit_degeneracies
from mcrel.spins.levels import Ladder
from mcrel.spins.walker import TRIALS_AN_ITERATION, Graph, Walker, has_crossed, marks_of

MAX_CELLS = 2**23
LEAST_CROSSINGS = 6
DEFAULT_REPLICAS = 16
NOT_CONVERGED = (
    f"not every replica crossed the whole range of energies {LEAST_CROSSINGS} times, so levels may be missing "
    "and errors too small; raise sweeps"
)
SHORT_OF_TARGET = "the error of ln Z is above the target; raise sweeps"
REPLICAS_RANGE = (4, 1024)
_STEPS_OF_GRID = 50  # of β on each side of 0, at which the error is compared with a target
_WHILE_UNCONVERGED = 3.0  # a guess at the factor by which the work must then grow
_MOST_FLIPS_COUNTED = 10**15  # correctness: sums over replicas must fit 64 bits
# By default a replica makes so many trials times n², and at least so many. But its work is capped, where a trial
# costs this much and one for each neighbour.
_TRIALS_A_PAIR, _FEWEST_TRIALS, _DEFAULT_WORK, _TRIAL_COST = 5000, 10**7, 1.4e9, 4


def estimate(
    couplings: Any,
    *,
    fields: ArrayLike | None = None,
    sweeps: int | None = None,
    replicas: int = DEFAULT_REPLICAS,
    target_error: float | None = None,
    rng: Seed = None,
    workers: int | None = None,
    name: str = "",
) -> Spectrum:
    """Flat-histogram Monte Carlo for couplings, dense or sparse, that are multiples of one unit.

    Each replica makes `sweeps` trials for each spin; by default they take at most about a CPU minute together.
    The spectrum's `curve` has errors. If `spectrum.replicas.converged` is false, a warning says so. With a
    card's seed as `rng` and its model's `name`, the result is that of the card.

    With a `target_error`, they stop once they have converged and ln Z has at most that error at every β. `sweeps` is
    then the most that they make, and a warning says if it was not enough.
    """
    given = read_couplings(couplings, fields)
    spectrum = estimate_recipe(given, sweeps, replicas, seed_of(rng), name, target_error).run(workers)
    if spectrum.replicas and not spectrum.replicas.converged:
        warnings.warn(NOT_CONVERGED, ReliabilityWarning, stacklevel=2)
    elif target_error is not None and largest_error(spectrum) > target_error:
        warnings.warn(SHORT_OF_TARGET, ReliabilityWarning, stacklevel=2)
    return spectrum


class Replica(Walker):
    """A walker that is judged together with the others."""

    def shortfall(self, point: Work) -> float:
        if not _have_converged(list(point.states())):
            return _WHILE_UNCONVERGED
        return (largest_error(estimated_spectrum(point)) / point.target) ** 2


def estimate_recipe(
    couplings: Couplings,
    sweeps: int | None,
    replicas: int,
    seed: int,
    name: str,
    target_error: float | None = None,
) -> Recipe[Spectrum]:
    graph, n = _graph(couplings), couplings.n
    replicas = checks.integer("replicas", replicas, low=REPLICAS_RANGE[0], high=REPLICAS_RANGE[1])
    trials = min(
        max(_TRIALS_A_PAIR * n * n, _FEWEST_TRIALS), _DEFAULT_WORK / (_TRIAL_COST + couplings.matrix.nnz / n)
    )
    if sweeps is not None:
        trials = n * checks.integer("sweeps", sweeps, high=_MOST_FLIPS_COUNTED // n**2)
    iterations = math.ceil(trials / TRIALS_AN_ITERATION)
    energy_up = -couplings.matrix.sum() / 2 - couplings.fields.sum()
    ladder = Ladder(float(couplings.unit or 1), float(energy_up - 2 * graph.level_up), 2)
    walkers = [
        Replica(graph, ladder, name, index, seed, iterations, check_target(target_error))
        for index in range(replicas)
    ]
    return Recipe(walkers, estimated_spectrum)


def estimated_spectrum(walkers: Work) -> Spectrum:
    states = list(walkers.states())
    n, pooled = len(states[0]["spins"]), np.zeros_like(states[0]["flips"])
    for state in states:
        pooled += state["flips"]
    logs = fit_degeneracies(pooled, n)
    found = np.isfinite(logs)
    jackknife = np.array([fit_degeneracies(pooled - state["flips"], n, found)[found] for state in states])
    energy, replicas = (
        Ladder(*walkers.shared("ladder")).energies(len(logs)),
        Replicas(jackknife, _have_converged(states)),
    )
    return Spectrum(energy[found], logs[found], generic=False, replicas=replicas)


def largest_error(spectrum: Spectrum) -> float:
    """Of ln Z in an estimate, from the highest level to the lowest."""
    assert spectrum.replicas
    mirrored = Spectrum(-spectrum.energy, spectrum.log_degeneracy, generic=False)
    beta = np.append(spectrum.beta_grid(_STEPS_OF_GRID), -mirrored.beta_grid(_STEPS_OF_GRID))
    log_z = [logsumexp(spectrum.replicas.jackknife - value * spectrum.energy, axis=1) for value in beta]
    return float(jackknife_error(np.transpose(log_z)).max())


def _have_converged(states: list[Arrays]) -> bool:
    marks = [marks_of(state["marks"])[0] for state in states]
    same_range = len({(mark.lowest, mark.highest) for mark in marks}) == 1
    return same_range and all(has_crossed(mark, LEAST_CROSSINGS) for mark in marks)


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
