"""What summing out variables would cost, and the search for the cheapest order."""

import itertools
import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mcrel.core.checks import Floats, Integers
from mcrel.spins.boundary import completions_for
from mcrel.spins.ordering import PLAIN_ORDERS, WIDEST, orders_for
from mcrel.spins.terms import Terms, members_of

MAX_SUMMED = 10**5  # variables
MOST_BITS = 2000  # of a count that a float can hold, if it starts far below 1
# Rough times on one thread. They choose the method and the order, and so bear on the keys of stored tasks.
SECONDS_A_ROW, _SECONDS_A_CELL, _SECONDS_A_LOG_CELL, _SECONDS_A_STEP = 1.5e-7, 1.5e-9, 2e-8, 1e-4
# The search takes about this share of the time that it could save, within limits.
_SEARCHING_SHARE, _LONGEST_SEARCH, _SECONDS_A_TRY, _SECONDS_A_LINK, _FEWEST_GREEDY = 0.05, 0.5, 3e-4, 3e-7, 8
_REMEMBERED_SEARCHES = 4
# The table being read, the one being written, and the state from which the steps began.
_TABLES_AT_ONCE, _BYTES_A_CELL = 3, 8


class EliminationOrder(NamedTuple):
    variables: Integers  # the first to be summed out comes first
    seconds: Floats  # of each step
    width: int  # of the widest boundary
    memory: float  # in bytes; an upper bound

    @property
    def table_bytes(self) -> float:
        return self.memory / _TABLES_AT_ONCE

    @property
    def total_seconds(self) -> float:
        return float(self.seconds.sum())


def needs_logs(terms: Terms) -> bool:
    return terms.n * math.log2(terms.colours) > MOST_BITS


def odd_terms(terms: Terms) -> Integers:
    """Those that change if every spin is flipped."""
    return np.flatnonzero((terms.orders % 2 == 1) & (terms.q is None))


def steps_of(terms: Terms, order: Integers) -> tuple[Integers, Integers]:
    """The step that adds each term, and by a variable's own step, the one at which it enters the boundary."""
    steps, is_proper = np.argsort(order)[terms.members.indices], terms.orders > 0
    added, enters = np.zeros(len(terms.strengths), np.int64), np.arange(terms.n)
    added[is_proper] = np.minimum.reduceat(steps, terms.members.indptr[:-1][is_proper])
    np.minimum.at(enters, steps, np.repeat(added, terms.orders))
    return added, enters


def cheapest_order(terms: Terms) -> EliminationOrder | None:
    """None if every order that was tried has too wide a boundary."""
    if terms.n > MAX_SUMMED or terms.orders.max(initial=0) > WIDEST:
        return None
    # The search sees one round strength in place of all, so that the realisations of a random model can share it.
    strength = 2.0 ** math.ceil(math.log2(1 + np.abs(terms.strengths).sum() / (1 + len(terms.strengths)))) / 2
    shape = (part.astype(np.int64).tobytes() for part in (terms.orders, terms.members.indices))
    found = _search(*shape, terms.n, terms.q, strength)
    return _with_cost(terms, found.variables) if found else None


@lru_cache(_REMEMBERED_SEARCHES)
def _search(
    orders: bytes, variables: bytes, n: int, q: int | None, strength: float
) -> EliminationOrder | None:
    members = members_of(np.frombuffer(orders, np.int64), np.frombuffer(variables, np.int64), n)
    terms = Terms(members, np.full(members.shape[0], strength), 1.0, q)
    best = None
    spent = 0.0
    for tried, sequence in zip(itertools.count(1), orders_for(terms.members)):
        for order in (
            (_with_cost(terms, sequence), _with_cost(terms, sequence[::-1])) if len(sequence) else ()
        ):
            if order and (not best or order.total_seconds < best.total_seconds):
                best = order
        spent += _SECONDS_A_TRY + _SECONDS_A_LINK * terms.members.nnz
        allowed = min(_SEARCHING_SHARE * best.total_seconds, _LONGEST_SEARCH) if best else 0.0
        if spent > allowed and tried >= PLAIN_ORDERS + _FEWEST_GREEDY:
            break
    return best


def _with_cost(terms: Terms, order: Integers) -> EliminationOrder | None:
    added, enters = steps_of(terms, order)
    steps = np.arange(terms.n)
    has_extra_spin = steps >= added[odd_terms(terms)].min(initial=terms.n)
    widths = np.cumsum(np.bincount(enters, minlength=terms.n)) - (steps + 1) + has_extra_spin
    if widths.max() > WIDEST:
        return None
    rows = completions_for(terms.colours)[widths, 0]
    cells = rows * (1 + np.cumsum(np.bincount(added, np.abs(terms.strengths), terms.n)))
    work = SECONDS_A_ROW * rows + (_SECONDS_A_LOG_CELL if needs_logs(terms) else _SECONDS_A_CELL) * cells
    seconds = _SECONDS_A_STEP + work * np.minimum(terms.colours, widths + 2) / 2
    return EliminationOrder(
        order, seconds, int(widths.max()), _TABLES_AT_ONCE * _BYTES_A_CELL * float(cells.max())
    )
