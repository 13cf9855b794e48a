"""The weight of a table under both tilts.

n H[k] = n ln n - S - C, with the concentration S = Σ m_k k ln k and the crowding C = Σ k m_k ln m_k. So the weight is
the untilted one times exp(-(β + λ) S - λ C). Only C is not a sum over states.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln

from mcrel.core.checks import Floats
from mcrel.jit import hot_kernel, inline
from mcrel.jit.entropy import log_rising, x_log_x
from mcrel.tilted.ensembles import Ensemble
from mcrel.tilted.mcmc.table import COUNT, GROUP, STATES
from mcrel.tilted.relevance.cells import SIZE, HashedTable
from mcrel.tilted.weights import Weights, log_weight, weights_of

# These bear only on speed.
_TABULATED_WEIGHTS, _TABULATED_FACTORIALS = 2**17, 2**14
_LOG_FACTORIALS = gammaln(np.arange(_TABULATED_FACTORIALS) + 1)


class Untilted(NamedTuple):
    weights: Weights  # at β = 0
    logs: Floats  # of them, by class and for the first counts


class Tilts(NamedTuple):
    concentration: float  # β + λ
    crowding: float  # λ


def tilts_of(beta: float, relevance_tilt: float) -> Tilts:
    return Tilts(float(beta + relevance_tilt), float(relevance_tilt))


def untilted_of(ensemble: Ensemble) -> Untilted:
    weights = weights_of(ensemble, 0.0, 0)
    counts = min(2 * ensemble.n + 1, _TABULATED_WEIGHTS // len(weights.sizes) + 2)
    untilted = Untilted(weights, np.empty((len(weights.sizes), counts)))
    _tabulate(untilted)
    return untilted


@hot_kernel
def _tabulate(untilted: Untilted) -> None:
    for group in range(untilted.logs.shape[0]):
        for count in range(untilted.logs.shape[1]):
            untilted.logs[group, count] = log_weight(untilted.weights, group, count)


@inline
def log_untilted_weight(untilted: Untilted, group: int, count: int) -> float:
    if count < untilted.logs.shape[1]:
        return untilted.logs[np.uint64(group), np.uint64(count)]
    return log_weight(untilted.weights, group, count)


@inline
def log_ways_to_pick(states: int, picked: int) -> float:
    """In order: ln of states! / (states - picked)!."""
    if states < _TABULATED_FACTORIALS:
        return _LOG_FACTORIALS[np.uint64(states)] - _LOG_FACTORIALS[np.uint64(states - picked)]
    return math.log(states) if picked == 1 else log_rising(states - picked + 1.0, picked)


@inline
def added_crowding(cells: HashedTable, count: int, states: int) -> float:
    """If so many more states held this count."""
    held = int(cells.pooled[np.uint64(count)])
    return count * (x_log_x(held + states) - x_log_x(held)) if count else 0.0


@hot_kernel
def sums_of(cells: HashedTable) -> tuple[float, float]:
    """S and C."""
    concentration = crowding = 0.0
    for column in range(cells.totals[SIZE]):
        count, states = cells.table[COUNT, column], cells.table[STATES, column]
        if count:
            held = int(cells.pooled[count])
            concentration += states * x_log_x(count)
            crowding += count * states * x_log_x(held) / held
    return concentration, crowding


def entropies_of(n: int, sums: ArrayLike) -> Floats:
    """H[s] and H[k], from S and C along the last axis."""
    return math.log(n) - np.cumsum(sums, axis=-1) / n


@hot_kernel
def log_table_weight(untilted: Untilted, tilts: Tilts, cells: HashedTable) -> float:
    """With the ways to give its counts to the states, so that it is one term of Z."""
    concentration, crowding = sums_of(cells)
    total = -tilts.concentration * concentration - tilts.crowding * crowding
    for size in untilted.weights.sizes:
        total += math.lgamma(size + 1.0)
    for column in range(cells.totals[SIZE]):
        group = cells.table[GROUP, column]
        count = cells.table[COUNT, column]
        states = cells.table[STATES, column]
        total += states * log_untilted_weight(untilted, group, count) - math.lgamma(states + 1.0)
    return total
