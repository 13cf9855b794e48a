"""Choosing the cheapest exact method for a model, or saying why there is none."""

import math
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

import numpy as np

from mcrel.core import checks
from mcrel.core.checks import Integers
from mcrel.core.errors import InputError, warn
from mcrel.engine.recipe import Recipe
from mcrel.engine.resources import machine_memory
from mcrel.engine.tasks import Task
from mcrel.spectrum import Spectrum, common_unit
from mcrel.spins.blocks import Blocks, block_levels, find_blocks, in_one_step
from mcrel.spins.couplings import Couplings
from mcrel.spins.dense_terms import dense_recipe
from mcrel.spins.elimination import Elimination, elimination_recipe
from mcrel.spins.elimination_cost import MAX_SUMMED, SECONDS_A_ROW, EliminationOrder, cheapest_order
from mcrel.spins.enumeration import MAX_ENUMERATED, MAX_LEVELS, enumeration_recipe
from mcrel.spins.kaufman import torus_levels
from mcrel.spins.ordering import WIDEST
from mcrel.spins.peeling import MAX_PEELED, peeled, peeled_recipe
from mcrel.spins.planar import MAX_DEGREE, MAX_PLANAR, Planar, Residues, as_planar, drawn, planar_recipe
from mcrel.spins.surfaces import torus_of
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
_FEWEST_BY_TRANSFORM, _BYTES_A_SITE = 31, 300  # a smaller torus is counted in an instant
_LONG_SECONDS, _LONG_CALL_SECONDS = 1, 600  # from which the cost is told, by a card and by a call
_ADVICE = 'use spins.estimate, or method = "estimate" in a card'


def exact_recipe(
    model: Hamiltonian, energy_bin: float | None, name: str = "", threads: int = 1, stored: str | None = None
) -> Recipe[Spectrum]:
    """`threads` are those that one task may use. A run that has `stored` tasks of some role goes on with those."""
    energy_bin = checked_bin(model, energy_bin)
    is_pairs = isinstance(model, Couplings)
    if isinstance(model, Couplings) and stored in (None, "levels") and (shape := _uniform_torus(model)):
        coupling, memory = model.matrix.data[0] * (model.unit or 1), _BYTES_A_SITE * model.n
        return in_one_step(name, torus_levels, shape, coupling, memory=memory, energy_bin=energy_bin)
    can_enumerate = model.n <= MAX_ENUMERATED and (isinstance(model, Couplings) or model.q is None)
    seconds = math.inf  # of the cheapest method so far
    if can_enumerate:
        seconds = 2**model.n * (_SECONDS_A_STATE_OF_PAIRS if is_pairs else _SECONDS_A_STATE_OF_TERMS)
    blocks = _blocks_if_cheaper(model, energy_bin) if isinstance(model, Couplings) else None
    if blocks:
        seconds = blocks.combinations * _SECONDS_A_COMBINATION
    planar = None
    if isinstance(model, Couplings) and seconds > _QUICK_SECONDS:
        if seconds == math.inf and stored in (None, "levels") and len(signs := peeling_of(model)):
            return peeled_recipe(signs, name, model.unit or 1.0, model.fields[0], energy_bin)
        planar = as_planar(model) if stored in (None, "residues") else None
    if planar and planar.seconds < seconds:
        seconds = planar.seconds
    # Summing out must round real couplings, so it takes those only where nothing else can.
    may_gain = stored in (None, "sums") and model.unit and _QUICK_SECONDS < seconds < math.inf
    if seconds == math.inf or (may_gain and _least_seconds(model, planar) < seconds):
        terms, order = _whole_terms(terms_of(model), energy_bin if seconds == math.inf else None)
        if seconds == math.inf:
            return elimination_recipe(
                terms, _checked_order(order, model, energy_bin), energy_bin, name, threads
            )
        if order and order.total_seconds < seconds and order.memory < _MEMORY_IF_AVOIDABLE:
            return elimination_recipe(terms, order, energy_bin, name, threads)
    if planar and planar.seconds == seconds:
        return planar_recipe(planar, model.unit or 1.0, energy_bin, name)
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
    """What the tasks will cost whose time can be told beforehand, if that is much."""
    costs = [(task.seconds, task.memory) for task in tasks if isinstance(task, Elimination | Residues)]
    if (seconds := sum(seconds for seconds, _ in costs)) < long_seconds:
        return None
    return (
        f"Counting the states will take roughly {timedelta(seconds=round(seconds))} of CPU time, "
        f"and up to {max(memory for _, memory in costs) / 1e9:.2g} GB for each task under way."
    )


def run_after_forecast(recipe: Recipe[Spectrum], workers: int | None, stacklevel: int = 3) -> Spectrum:
    if cost := forecast(recipe.tasks, _LONG_CALL_SECONDS):
        warn(f"{cost} A run card would keep checkpoints.", stacklevel)
    return recipe.run(workers)


def peeling_of(model: Couplings) -> Integers:
    """As `peeled` gives it."""
    may_be = model.unit and model.n <= MAX_PEELED and not np.ptp(model.fields)
    return peeled(model.matrix.toarray()) if may_be else np.empty(0, np.int64)


def _uniform_torus(model: Couplings) -> tuple[int, ...] | None:
    """Its shape, if the model is a periodic square lattice with one coupling and no field."""
    matrix = model.matrix
    if (
        model.n < _FEWEST_BY_TRANSFORM
        or matrix.nnz != 4 * model.n
        or np.ptp(matrix.data)
        or model.fields.any()
    ):
        return None
    return None if (grid := torus_of(matrix)) is None else grid.shape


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


def _least_seconds(model: Hamiltonian, planar: Planar | None) -> float:
    """Of summing out: some boundary is at least as wide as half the mean number of neighbours.

    On a planar graph it is about as wide as a third of the largest matrix, at a guess that spares a long search.
    """
    if planar:
        return (
            SECONDS_A_ROW * model.n * 2 ** min(planar.joins.largest / 3, WIDEST)
            if planar.seconds < 1
            else 0.0
        )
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
    order: EliminationOrder | None, model: Hamiltonian, energy_bin: float | None
) -> EliminationOrder:
    if model.n > MAX_SUMMED:
        cause = f"{model.n:,} spins are past the limit of {MAX_SUMMED:,} for an exact spectrum"
    elif order is None:
        cause = f"these {model.n:,} spins are too many to enumerate, and too densely coupled to be summed out"
    elif order.memory > machine_memory():
        cause = (
            f"summing out these {model.n:,} spins keeps {order.width} at once, in up to {order.memory / 1e9:.3g} GB, "
            f"past the limit of this machine's {machine_memory() / 1e9:.3g} GB"
        )
    else:
        return order
    coarser = "give a coarser energy_bin, or " if energy_bin and order else ""
    raise InputError(f"{cause}; it would be exact {_change_that_fits(model)}; otherwise {coarser}{_ADVICE}")


def _change_that_fits(model: Hamiltonian) -> str:
    if not isinstance(model, Couplings):
        return (
            "on a narrower lattice"
            if model.q
            else f"with at most {MAX_ENUMERATED} spins, or on a narrower lattice"
        )
    bare = model._replace(fields=0 * model.fields)
    changes = ["without fields"] if model.fields.any() else []
    if _uniform_torus(bare):
        return changes[0]
    if model.n > MAX_PLANAR:
        changes.append(
            f"as a periodic square lattice with one coupling, or a planar one of {MAX_PLANAR:,} spins"
        )
    elif not drawn(model.matrix):
        changes.append(f"on a planar graph or a square torus, or else with at most {MAX_ENUMERATED} spins")
    unit = common_unit(model.matrix.data)
    if not changes or not unit or abs(model.matrix).sum() / unit > 2 * max(MAX_DEGREE, model.matrix.nnz):
        changes.insert(
            0, f"with couplings rounded to small whole numbers, whose sizes add up to at most {MAX_DEGREE:,}"
        )
    return ", and ".join(changes)
