"""Choosing the cheapest exact method for a model, or saying why there is none."""

import math
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

import numpy as np

from mcrel.core import checks
from mcrel.core.errors import InputError
from mcrel.engine.recipe import Recipe
from mcrel.engine.resources import machine_memory
from mcrel.engine.tasks import Task
from mcrel.spectrum import Spectrum
from mcrel.spins.blocks import Blocks, block_levels, find_blocks, in_one_step
from mcrel.spins.couplings import Couplings
from mcrel.spins.dense_terms import dense_recipe
from mcrel.spins.elimination import Elimination, elimination_recipe
from mcrel.spins.elimination_cost import MAX_SUMMED, SECONDS_A_ROW, EliminationOrder, cheapest_order
from mcrel.spins.enumeration import MAX_ENUMERATED, MAX_LEVELS, enumeration_recipe
from mcrel.spins.ordering import WIDEST
from mcrel.spins.terms import Hamiltonian, Terms, on_grid, terms_of

# These choose a method, and so bear on speed, on memory and on the keys of stored tasks.
# So many states take as long as one combination of blocks, and so many of those can be listed.
_STATES_PER_COMBINATION, _MOST_LISTED = 500, 2**24
_SECONDS_A_STATE_OF_PAIRS, _SECONDS_A_STATE_OF_TERMS, _SECONDS_A_COMBINATION = 2e-10, 3e-9, 1e-7
_QUICK_SECONDS, _MEMORY_IF_AVOIDABLE = 0.1, 2e9
# Correctness: rounding real couplings to a grid moves no state's energy by more than this share of a bin.
_LARGEST_SHIFT = 0.25
# Each of these smaller shares is taken if its forecast is within so many seconds. They bear on stored tasks' keys.
_SECONDS_BY_SHIFT = {0.1: 20.0, 0.02: 3.0, 0.002: 1.0}
_LONG_SECONDS = 1  # from which the cost is told
_ADVICE = 'use spins.estimate, or method = "estimate" in a card'


def exact_recipe(
    model: Hamiltonian, energy_bin: float | None, name: str = "", threads: int = 1, stored: str | None = None
) -> Recipe[Spectrum]:
    """`threads` are those that one task may use. A run that has `stored` tasks of some role goes on with those."""
    energy_bin = checked_bin(model, energy_bin)
    is_pairs = isinstance(model, Couplings)
    can_enumerate = model.n <= MAX_ENUMERATED and (isinstance(model, Couplings) or model.q is None)
    seconds = math.inf  # of the cheapest method so far
    if can_enumerate:
        seconds = 2**model.n * (_SECONDS_A_STATE_OF_PAIRS if is_pairs else _SECONDS_A_STATE_OF_TERMS)
    blocks = _blocks_if_cheaper(model, energy_bin) if isinstance(model, Couplings) else None
    if blocks:
        seconds = blocks.combinations * _SECONDS_A_COMBINATION
    # Summing out must round real couplings, so it takes those only where nothing else can.
    may_gain = stored in (None, "sums") and model.unit and _QUICK_SECONDS < seconds < math.inf
    if seconds == math.inf or (may_gain and _least_seconds(model) < seconds):
        terms, order = _whole_terms(terms_of(model), energy_bin if seconds == math.inf else None)
        if seconds == math.inf:
            return elimination_recipe(
                terms, _checked_order(order, terms, energy_bin), energy_bin, name, threads
            )
        if order and order.total_seconds < seconds and order.memory < _MEMORY_IF_AVOIDABLE:
            return elimination_recipe(terms, order, energy_bin, name, threads)
    if blocks:
        unit = model.unit or 1.0
        memory = blocks.memory(_span(model) * (unit / energy_bin if energy_bin else 0.5))
        return in_one_step(name, block_levels, blocks, unit, energy_bin, memory=memory, energy_bin=energy_bin)
    if isinstance(model, Couplings):
        return enumeration_recipe(model, energy_bin, name)
    return dense_recipe(model, energy_bin, name)


def checked_bin(model: Hamiltonian, energy_bin: float | None) -> float | None:
    if not model.unit and energy_bin is None:
        raise InputError(
            "the couplings and fields are not multiples of one unit, so nearly every state is a level of its own; "
            "state the precision of the energy with energy_bin"
        )
    if model.unit and _span(model) >= checks.LARGEST_EXACT_INTEGER:
        raise InputError(f"the couplings add up to {_span(model):.3g} of their unit, past the limit of 2^53")
    return None if energy_bin is None else checks.real("energy_bin", energy_bin, positive=True)


def forecast(tasks: Iterable[Task[Any]], long_seconds: float = _LONG_SECONDS) -> str | None:
    """What the tasks that sum out variables will cost, if that is much."""
    orders = [task.order for task in tasks if isinstance(task, Elimination)]
    if (seconds := sum(order.total_seconds for order in orders)) < long_seconds:
        return None
    return (
        f"Summing out the variables will take roughly {timedelta(seconds=round(seconds))} of CPU time, "
        f"and up to {max(order.memory for order in orders) / 1e9:.2g} GB for each model under way."
    )


def _span(model: Hamiltonian) -> float:
    """A bound on the range of the energy."""
    if isinstance(model, Terms):
        return float(model.spacing * np.abs(model.strengths).sum())
    return float(abs(model.matrix).sum() + 2 * np.abs(model.fields).sum())


def _blocks_if_cheaper(couplings: Couplings, energy_bin: float | None) -> Blocks | None:
    """Than enumeration."""
    blocks, n = find_blocks(couplings), couplings.n
    too_fine = _span(couplings) * ((couplings.unit or 1) / energy_bin if energy_bin else 0.5) > MAX_LEVELS
    is_cheaper = blocks and (
        n > MAX_ENUMERATED
        or blocks.combinations * _STATES_PER_COMBINATION < 2**n
        or (too_fine and blocks.combinations <= _MOST_LISTED)
    )
    return blocks if is_cheaper else None


def _least_seconds(model: Hamiltonian) -> float:
    """Of summing out: some boundary is at least as wide as half the mean number of neighbours."""
    graph = model.matrix if isinstance(model, Couplings) else model.members.T @ model.members
    return float(SECONDS_A_ROW * 2 ** min(graph.nnz / model.n / 2 - 1, WIDEST))


def _whole_terms(terms: Terms, energy_bin: float | None) -> tuple[Terms, EliminationOrder | None]:
    """With a bin, on the finest grid that is cheap, or else on one that is just fine enough."""
    if energy_bin is None:
        return terms, cheapest_order(terms)
    chosen = on_grid(terms, _LARGEST_SHIFT * energy_bin)
    order = cheapest_order(chosen)
    for shift, seconds in _SECONDS_BY_SHIFT.items():
        if not order or order.total_seconds > seconds:
            break
        finer = on_grid(terms, shift * energy_bin)
        finer_order = cheapest_order(finer)
        if (
            not finer_order
            or finer_order.total_seconds > seconds
            or finer_order.memory > _MEMORY_IF_AVOIDABLE
        ):
            break
        chosen, order = finer, finer_order
    return chosen, order


def _checked_order(
    order: EliminationOrder | None, terms: Terms, energy_bin: float | None
) -> EliminationOrder:
    if terms.n > MAX_SUMMED:
        raise InputError(
            f"{terms.n:,} spins are past the limit of {MAX_SUMMED:,} for an exact spectrum; {_ADVICE}"
        )
    if order is None:
        raise InputError(
            f"these {terms.n:,} spins are too many to enumerate, and too densely coupled to be summed out; {_ADVICE}"
        )
    if order.memory > machine_memory():
        advice = f"give a coarser energy_bin, or {_ADVICE}" if energy_bin else _ADVICE
        raise InputError(
            f"summing out these {terms.n:,} spins keeps {order.width} at once, in up to {order.memory / 1e9:.3g} GB, "
            f"past the limit of this machine's {machine_memory() / 1e9:.3g} GB; {advice}"
        )
    return order
