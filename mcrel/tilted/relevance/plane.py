"""One point of the (β, λ) plane for one class of states, as a task: the `recursion`, in short legs.

It keeps every term that could matter beside a lower bound on Z. That comes from dives, which follow a few
cells to the end.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import logsumexp, softmax

from mcrel.core.checks import Floats
from mcrel.core.errors import InputError
from mcrel.engine.states import Arrays, copied
from mcrel.engine.tasks import FLOAT_BYTES, Task
from mcrel.tilted.ensembles import Ensemble
from mcrel.tilted.relevance import recursion
from mcrel.tilted.relevance.recursion import (
    COLUMNS,
    LOG_WEIGHT,
    MEANS,
    POINTS,
    STATES,
    VARIANCES,
    Prices,
    ProfileTerms,
)
from mcrel.tilted.solver.moments import log_untilted

# The largest n, and the largest n · min(n, M): of any solution, and of one that is made unasked.
LIMITS, AFFORDABLE = (10**5, 10**8), (2 * 10**4, 10**7)
# Correctness: fewer than n² min(n, M) terms are dropped, and together they are at most this share of Z.
_TOLERANCE = 1e-7
# The rest bears only on speed. A dive keeps so many cells, and is made whenever the cells have grown by this factor.
_DIVE_WIDTH, _GROWTH_TO_DIVE, _ALL = 64, 3, 2**62
_PRICES = 6  # that are kept from one leg to the next
# A leg, after which new prices are sought, ends once k has fallen to this share, or after so many terms a point.
_SHARE_OF_K, _TERMS_A_POINT = 0.8, 400
_SCATTER = 7919  # a prime, which picks a cell from k
# Fitted to the dearest points, at which λ is near 0 and the counts are broadly spread.
_SECONDS_A_SQUARE, _CELLS_A_POINT = 3e-7, 200

Keep = Callable[[int, Floats], None]
"""It is shown the cells before each count."""


def is_within(ensemble: Ensemble, limits: tuple[int, int]) -> bool:
    n = ensemble.n
    return len(ensemble.urn().sizes) == 1 and n <= limits[0] and n * min(n, ensemble.n_states) <= limits[1]


def check_solvable(ensemble: Ensemble) -> None:
    if (classes := len(ensemble.urn().sizes)) > 1:
        raise InputError(
            f"with a tilt of the relevance, only one class of equal states is solved exactly, and this has "
            f"{classes:,}; sample it"
        )
    if not is_within(ensemble, LIMITS):
        raise InputError(
            f"n = {ensemble.n:,} on {ensemble.n_states:,} states is past the limit of the exact solution with a "
            f"tilt of the relevance: n ≤ {LIMITS[0]:,} and n · min(n, n_states) ≤ {LIMITS[1]:,}; sample it"
        )


def most_seconds(ensemble: Ensemble) -> float:
    """About what the dearest point takes on one thread. A strong tilt can be a hundred times as quick."""
    return _SECONDS_A_SQUARE * ensemble.n**2


def cells_memory(ensemble: Ensemble) -> int:
    return FLOAT_BYTES * COLUMNS * ensemble.n * min(ensemble.n_states, _CELLS_A_POINT)


class ProfileSum(Task[Arrays]):
    """Over the profiles whose counts are at most `largest`. Once it has ended, its other iterations do nothing.

    Its last state has a `curve` as in `Solved`, and the mean and the variance of the `relevance`.
    """

    def __init__(
        self, key: str, about: dict[str, Any], ensemble: Ensemble, tilts: tuple[float, float], largest: int
    ) -> None:
        super().__init__(key, about, ensemble.n)
        self._ensemble, self._largest = ensemble, largest
        self._beta, self._relevance_tilt = tilts

    @property
    def kept_memory(self) -> int:
        return cells_memory(self._ensemble)

    def terms(self) -> ProfileTerms:
        return recursion.terms_of(self._ensemble, self._beta, self._relevance_tilt)

    def start(self) -> Arrays:
        terms = self.terms()
        # At this θ no count is likely to occur, so every sum of the bound is small.
        theta = -np.max((terms.log_state[1:] + terms.log_ways[1]) / np.arange(1, len(terms.log_state)))
        values = np.array([[theta, terms.log_ways[1]]])
        prices = Prices(values, _log_sums(terms, values[0], self._largest)[None], np.ones(1, np.int64))
        scalars = {"k": self._largest, "least_log_z": -math.inf, "cells_at_dive": 0}
        arrays = {name: np.array(value) for name, value in scalars.items()}
        return arrays | prices._asdict() | {"cells": np.zeros((1, COLUMNS))}

    def restore(self, stored: Arrays) -> Arrays:
        return stored

    def iterations_left(self, state: Arrays) -> int:
        """The work is about even in ln k."""
        if "curve" in state:
            return 0
        k = int(state["k"])
        legs_a_share = 1 + k * len(state["cells"]) / (_TERMS_A_POINT * self._ensemble.n)
        return math.ceil(legs_a_share * math.log(k) / -math.log(_SHARE_OF_K))

    def step(self, state: Arrays, budget: int) -> tuple[Arrays, Arrays]:
        if "curve" not in state:
            terms, state = self.terms(), copied(state)
            while budget and "curve" not in state:
                state, budget = self.leg(terms, state), budget - 1
        return state, {}

    def leg(self, terms: ProfileTerms, state: Arrays, keep: Keep | None = None) -> Arrays:
        k, cells, prices = int(state["k"]), state["cells"], Prices(*(state[name] for name in Prices._fields))
        if len(cells) >= _GROWTH_TO_DIVE * state["cells_at_dive"]:
            state["least_log_z"][...] = _dive(terms, prices, cells, k, float(state["least_log_z"]))
            state["cells_at_dive"][...] = max(len(cells), _DIVE_WIDTH)
        n = self._ensemble.n
        threshold = float(state["least_log_z"]) + math.log(_TOLERANCE / (n * n * len(terms.log_ways)))
        prices, last = _renewed(terms, prices, cells, k, threshold), _end_of_leg(k)
        if keep:
            while k >= last:
                keep(k, cells)
                cells, k = recursion.recurse(terms, prices, cells, (k, k), threshold, (_ALL, _ALL))
        else:
            cells, k = recursion.recurse(
                terms, prices, cells, (k, last), threshold, (_TERMS_A_POINT * n, _ALL)
            )
        if k > 1:
            return state | prices._asdict() | {"cells": cells, "k": np.array(k)}
        if keep:
            keep(1, cells)
        logs, sums = with_singletons(terms, cells)
        return self._result(cells, softmax(logs), sums, float(logsumexp(logs)))

    def _result(self, cells: Floats, shares: Floats, sums: Floats, log_z: float) -> Arrays:
        n, mean = self._ensemble.n, shares @ sums
        variances = shares @ (cells[:, VARIANCES:] + (sums - mean) ** 2) / n**2
        entropies = np.maximum(math.log(n) - mean / n, 0)
        log_z += log_z_offset(self._ensemble, self._beta + self._relevance_tilt)
        return {
            "curve": np.array([[self._beta, log_z, entropies[0], variances[0]]]),
            "relevance": np.array([entropies[1], variances[1]]),
        }


def log_z_offset(ensemble: Ensemble, concentration: float) -> float:
    """From ln of a sum of weights at this β + λ, to ln of the mean of exp(n (β H[s] + λ H[k])) without a tilt."""
    return concentration * ensemble.n * math.log(ensemble.n) - log_untilted(ensemble)


def with_singletons(terms: ProfileTerms, cells: Floats) -> tuple[Floats, Floats]:
    """They take the points that are left. Gives ln of each cell's part of Z, and the means of both of its sums."""
    most = len(terms.log_ways) - 1
    m = len(terms.log_state) - 1 - cells[:, POINTS].astype(np.int64)
    states = cells[:, STATES].astype(np.int64) + m
    log_ways = np.where(states <= most, terms.log_ways[np.minimum(states, most)], -np.inf)
    m = np.minimum(m, most)
    log_term = m * terms.log_state[1] - terms.log_factorials[m] - terms.crowding * terms.m_log_m[m]
    sums = cells[:, MEANS:VARIANCES] + np.outer(terms.m_log_m[m], [0, 1])
    return cells[:, LOG_WEIGHT] + log_term + log_ways, sums


def _end_of_leg(k: int) -> int:
    return max(int(_SHARE_OF_K * k), 2)


def _dive(terms: ProfileTerms, prices: Prices, cells: Floats, k: int, least_log_z: float) -> float:
    """A lower bound on ln Z that is at least the one given."""
    threshold = least_log_z + math.log(_TOLERANCE)
    while k > 1 and len(cells):
        prices = _renewed(terms, prices, cells, k, threshold)
        cells, k = recursion.recurse(
            terms, prices, cells, (k, _end_of_leg(k)), threshold, (_ALL, _DIVE_WIDTH)
        )
    return float(np.logaddexp.reduce(with_singletons(terms, cells)[0], initial=-math.inf).clip(least_log_z))


def _log_sums(terms: ProfileTerms, price: Floats, k: int) -> Floats:
    log_sums = np.empty(k + 1)
    recursion.sum_at_price(terms, price[0], price[1], log_sums)
    return log_sums


def _renewed(terms: ProfileTerms, prices: Prices, cells: Floats, k: int, threshold: float) -> Prices:
    """The prices that were used most, and new ones for the cell with the highest bound and for one other."""
    bounds, best = recursion.bounds_of(terms, prices, cells, k)
    alive, new = np.flatnonzero(bounds > threshold), []
    for i in sorted({bounds.argmax(), alive[_SCATTER * k % len(alive)]} if len(alive) else ()):
        left, used = len(terms.log_state) - 1 - int(cells[i, POINTS]), int(cells[i, STATES])
        old = prices.values[best[i]]
        price = recursion.better_price(terms, k, left, used, old, threshold - cells[i, LOG_WEIGHT])
        new += [np.array(price)] * (price != tuple(old))
    kept = np.argsort(-prices.uses, kind="stable")[: min(_PRICES, np.count_nonzero(prices.uses))]
    log_sums = np.vstack([prices.log_sums[kept, : k + 1], *(_log_sums(terms, price, k) for price in new)])
    return Prices(np.vstack([prices.values[kept], *new]), log_sums, np.zeros(len(log_sums), np.int64))
