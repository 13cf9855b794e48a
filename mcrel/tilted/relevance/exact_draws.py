"""Independent draws for one class of states, by walking the cells of the exact recursion backwards."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from mcrel.core.checks import Floats, Integers
from mcrel.core.streams import Stream
from mcrel.engine.states import Arrays
from mcrel.engine.threads import stop_if_abandoned
from mcrel.jit import hot_kernel, variates
from mcrel.tilted.ensembles import Ensemble
from mcrel.tilted.mcmc.table import append
from mcrel.tilted.relevance.plane import AFFORDABLE, ProfileSum, is_within, with_singletons
from mcrel.tilted.relevance.recursion import LOG_WEIGHT, POINTS, STATES, ProfileTerms, log_term

MOST_CELLS = 2**23  # over all counts. With more, the point is left to the worm


class Stages(NamedTuple):
    """The cells before each count k are those from `starts[k]` to `starts[k + 1]`."""

    terms: ProfileTerms
    n_states: int
    starts: Integers
    keys: Integers  # K (n + 1) + t, rising
    log_weights: Floats
    cumulative: Floats  # probabilities of the cells before the count 1


def stages_of(ensemble: Ensemble, beta: float, relevance_tilt: float) -> tuple[Stages, Arrays] | None:
    """And the last state of the `ProfileSum`. None if there are several classes, or too many cells."""
    if not is_within(ensemble, AFFORDABLE):
        return None
    task, kept = ProfileSum("", {}, ensemble, (beta, relevance_tilt), ensemble.n), dict[int, Floats]()
    terms, state = task.terms(), task.start()

    def keep(k: int, cells: Floats) -> None:
        keys = cells[:, STATES] * (ensemble.n + 1) + cells[:, POINTS]
        shares = [softmax(with_singletons(terms, cells)[0])] if k == 1 else []
        kept[k] = np.array([keys, cells[:, LOG_WEIGHT], *shares])[:, np.argsort(keys)]

    while "curve" not in state:
        stop_if_abandoned()
        if sum(stage.shape[1] for stage in kept.values()) > MOST_CELLS:
            return None
        state = task.leg(terms, state, keep)
    stages = [kept[k] for k in sorted(kept)]
    starts = np.cumsum([0, 0, *(stage.shape[1] for stage in stages)])
    keys, log_weights = np.hstack([stage[:2] for stage in stages])
    return Stages(
        terms, ensemble.n_states, starts, keys.astype(np.int64), log_weights, kept[1][2].cumsum()
    ), state


@hot_kernel
def draw_table(stages: Stages, table: Integers, stream: Stream) -> int:
    """Gives its size. Each m_k is drawn by the share that its term has in the cell where the walk is."""
    n, k = len(stages.terms.log_state) - 1, 2
    cell = np.searchsorted(stages.cumulative, variates.uniform(stream) * stages.cumulative[-1], side="right")
    states, points = divmod(stages.keys[cell], n + 1)
    size = append(table, 0, 0, 0, stages.n_states - states - (n - points))
    size = append(table, size, 0, 1, n - points)
    while states > 1:
        first, stop = stages.starts[k], stages.starts[k + 1]
        log_total, share, taken = stages.log_weights[cell], variates.uniform(stream), 0
        for m in range(min(states, points // k) + 1):
            key = (states - m) * (n + 1) + points - k * m
            found = first + np.searchsorted(stages.keys[first:stop], key)
            if found < stop and stages.keys[found] == key:
                cell, taken = found, m
                share -= math.exp(stages.log_weights[found] + log_term(stages.terms, k, m) - log_total)
                if share < 0:
                    break
        size = append(table, size, 0, k, taken)
        states, points, k = states - taken, points - k * taken, k + 1
    return append(table, size, 0, points, states)
