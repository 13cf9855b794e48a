"""The mean m_k and its error, from running sums: there are too many bins of k to keep every draw."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mcrel.core.checks import Floats, Integers
from mcrel.engine.states import Arrays
from mcrel.jit import inline
from mcrel.tilted.mcmc.table import bin_edges
from mcrel.tilted.mcmc.unseen import phase_variance

# These bear on the error of m_k, and not on its mean.
# A batch is far more draws than the few over which a converged chain is correlated.
_BATCH = 32
# A bin that was seldom or never filled may still be owed this many states, over all the draws: a few visits,
# each of which lasts a few draws.
_UNSEEN_STATES = 10.0
_BATCHES, _SUM, _SQUARES = range(3)  # the rows of `batch_moments`


class Occupancy(NamedTuple):
    """By bin of k."""

    occupancy: Integers  # Σ m_k over all draws
    before_batch: Integers  # the same when the current batch of draws began
    batch_moments: Floats  # rows: the number of finished batches, and Σ x and Σ x² of their sums x


def empty_occupancy(n: int) -> Occupancy:
    bins = len(bin_edges(n)) - 1
    return Occupancy(np.zeros(bins, np.int64), np.zeros(bins, np.int64), np.zeros((3, bins)))


@inline
def add_draw(sums: Occupancy, drawn: Integers, number: int) -> None:
    """`drawn` may leave out empty bins at the end. `number` counts the chain's draws from 1."""
    for k in range(len(drawn)):
        sums.occupancy[k] += drawn[k]
    if number % _BATCH == 0:
        for k in range(len(sums.occupancy)):
            batch = float(sums.occupancy[k] - sums.before_batch[k])
            sums.before_batch[k] = sums.occupancy[k]
            sums.batch_moments[_BATCHES, k] += 1
            sums.batch_moments[_SUM, k] += batch
            sums.batch_moments[_SQUARES, k] += batch * batch


def mean_profile(n: int, states: Sequence[Arrays], draws: Sequence[int]) -> tuple[Floats, Floats]:
    """The mean m_k in each bin of k, and its standard error.

    Batches, the scatter of the chains and the proposals towards rare phases each measure the variance of a draw.
    Each can miss something, so the largest is taken.
    """
    widths = np.diff(bin_edges(n))
    sums = np.array([state["occupancy"] for state in states]).reshape(-1, len(widths))
    total, kept = np.float64(sum(draws)), np.array(draws, float)[:, None]
    batches, first, second = sum((state["batch_moments"] for state in states), np.zeros((3, len(widths))))
    with np.errstate(all="ignore"):
        mean = sums.sum(axis=0) / total
        between_chains = np.nansum((sums - kept * mean) ** 2 / kept, axis=0) / (np.count_nonzero(draws) - 1)
        between_batches = (second - first**2 / batches) / (batches - 1) / _BATCH
        measured = np.fmax(between_chains, between_batches)
        variance = np.maximum(measured, phase_variance(states, "occupancy_crossings", len(widths)))
        return mean / widths, np.sqrt(variance / total + (_UNSEEN_STATES / total) ** 2) / widths
