"""The flat-histogram walker for terms of any order, colours, and real couplings.

It keeps the energy in fixed point, so that a level may be a bin. The step of a change then depends on where in the bin
the state lies, and no tally of all changes can be kept. So it counts those that it proposes.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from mcrel.core.checks import Floats, Integers
from mcrel.core.errors import InputError
from mcrel.core.streams import Stream, stream
from mcrel.core.sweep import without_numbers
from mcrel.engine.states import Arrays, copied
from mcrel.jit import hot_kernel, inline, kernel, variates
from mcrel.spins.enumeration import FRACTION_BITS
from mcrel.spins.terms import Ladder, Terms, members_of
from mcrel.spins.walker import (
    MARKS,
    MAX_CELLS,
    TRIALS_AN_ITERATION,
    Walker,
    marks_of,
    next_increment,
    note_end,
)

# Steps past the reach are made but not counted. It is so many times their root mean square at infinite temperature, or
# as much as fits, but no less than the second number. A shorter one could leave the ground state unlinked.
_AMPLE_REACH, _LEAST_REACH = 6, 2
# Correctness: a Potts term that holds in fewer than one of so many states is not left to be found by chance.
_RAREST_UNGUIDED = 10**4
_MOST_DESCENTS = 100  # sweeps; it bears on how much `descend` finds


class TermGraph(NamedTuple):
    """A variable has a *link* for each of its terms. A broken term adds its weight, and level = height >> shift."""

    starts: NDArray[np.uint32]  # of each variable's links
    # By (link, place), the term's other variables, padded so that its value stays the same.
    others: NDArray[np.uint32]
    weights: Integers  # by link
    colours: int
    is_ising: bool
    first_height: int  # with all variables at colour 0
    shift: int
    levels: int
    reach: int


class TermWalkerState(NamedTuple):
    spins: NDArray[np.int32]  # colours, and after them one that stays 0
    height: Integers  # one number
    log_weights: Floats
    flips: Integers  # (level, step): proposals
    seen: Integers
    marks: Integers
    stream: Stream


def term_graph(terms: Terms, energy_bin: float | None) -> tuple[TermGraph, Ladder]:
    unit, shift = terms.unit or 1.0, FRACTION_BITS if energy_bin else 0
    in_levels = terms.strengths * (unit * terms.spacing / energy_bin if energy_bin else 1)
    levels, by_variable = int(np.abs(in_levels).sum()) + 3, terms.members.T.tocsr()
    typical = math.sqrt((by_variable @ in_levels**2).max())
    longest = math.ceil((by_variable @ np.abs(in_levels)).max())
    reach = min(longest, math.ceil(_AMPLE_REACH * typical), (MAX_CELLS // levels - 1) // 2)
    if reach < min(longest, _LEAST_REACH * typical):
        raise InputError(
            f"{levels:,} levels times {math.ceil(2 * _LEAST_REACH * typical):,} sizes of a flip are past the limit of "
            f"{MAX_CELLS:,}; give a {'coarser ' if energy_bin else ''}energy_bin"
        )
    depth, energy = -float(np.minimum(in_levels, 0).sum()), -float(terms.strengths.sum())
    if energy_bin:
        lowest = math.floor(energy * unit / energy_bin - depth)
        ladder, height = Ladder(energy_bin, lowest, 1), energy * unit / energy_bin - lowest + 0.5
    else:
        ladder, height = Ladder(float(unit), energy - terms.spacing * depth, terms.spacing), depth
    weights = np.rint(in_levels * 2**shift).astype(np.int64) * (terms.orders > (terms.q is not None))
    links = by_variable.indptr.astype(np.uint32), _others(terms, by_variable), weights[by_variable.indices]
    return TermGraph(
        *links, terms.colours, terms.q is None, round(height * 2**shift), shift, levels, reach
    ), ladder


def guided_graph(terms: Terms, graph: TermGraph) -> TermGraph | None:
    """A graph whose walk is led to the Potts terms that hardly ever hold. None if there are none, or no room.

    Each gets a chain of pair terms through its variables. A broken link adds `graph.levels` to the level, so the walk
    is flat in the number of those as well as in the energy, and the true level is the remainder.
    """
    is_rare = (terms.orders > 2) & ((terms.orders - 1) * math.log(terms.colours) > math.log(_RAREST_UNGUIDED))
    if graph.is_ising or not is_rare.any():
        return None
    rare = terms.members[is_rare]
    links = np.delete(np.c_[rare.indices[:-1], rare.indices[1:]], rare.indptr[1:-1] - 1, axis=0)
    links = np.unique(links, axis=0)
    levels = graph.levels * (len(links) + 1)
    reach = graph.reach + graph.levels * int(np.bincount(links.ravel()).max())
    if levels * (2 * reach + 1) > MAX_CELLS:
        return None
    members = sparse.vstack(
        [terms.members, members_of(np.full(len(links), 2), links.ravel(), terms.n)], "csr"
    )
    by_variable = members.T.tocsr()
    weights = np.full(by_variable.nnz, graph.levels << graph.shift)
    weights[by_variable.indices < len(terms.strengths)] = graph.weights
    return graph._replace(
        starts=by_variable.indptr.astype(np.uint32),
        others=_others(terms._replace(members=members), by_variable),
        weights=weights,
        levels=levels,
        reach=reach,
    )


def _others(terms: Terms, by_variable: Any) -> NDArray[np.uint32]:
    """Ising terms are padded with the spin that stays up, and Potts terms with their first variable again."""
    owners, width = np.repeat(np.arange(terms.n), np.diff(by_variable.indptr)), terms.orders.max(initial=2)
    padded = np.full((len(terms.orders), width), terms.n)
    padded[np.arange(width) < terms.orders[:, None]] = terms.members.indices
    rows = padded[by_variable.indices]
    others = rows[rows != owners[:, None]].reshape(-1, width - 1)
    return (np.where(others == terms.n, others[:, :1], others) if terms.q else others).astype(np.uint32)


@dataclass(frozen=True, eq=False)
class TermWalker(Walker):
    graph: Any
    energy_bin: float | None = None

    first_budget = 1

    @property
    def about(self) -> dict[str, Any]:
        log_states = (len(self.graph.starts) - 1) * math.log(self.graph.colours)
        return super().about | {"log_states": log_states, "energy_bin": self.energy_bin}

    def start(self) -> Any:
        graph = self.graph
        state = TermWalkerState(
            np.zeros(len(graph.starts), np.int32),
            np.array([graph.first_height]),
            np.zeros(graph.levels),
            np.zeros((graph.levels, 2 * graph.reach + 1), np.int64),
            np.zeros(graph.levels, np.int64),
            np.zeros(1, MARKS).view(np.int64),
            stream(self.seed, without_numbers(self.key)),
        )
        _scramble(graph, state, marks_of(state.marks))
        return state

    def step(self, state: Any, budget: int) -> tuple[Any, Arrays]:
        state = copied(state)
        _walk(self.graph, state, marks_of(state.marks), budget)
        return state, {}


@inline
def _rise(graph: TermGraph, spins: NDArray[np.int32], site: int, new: int) -> int:
    """What the height gains if this variable takes a new colour."""
    old, rise = spins[site], 0
    for link in range(graph.starts[site], graph.starts[site + 1]):
        # The term holds if the variable has the `wanted` colour. For a Potts term there may be none.
        wanted = spins[graph.others[link, 0]]
        for place in range(1, graph.others.shape[1]):
            colour = spins[graph.others[link, place]]
            wanted = wanted ^ colour if graph.is_ising else wanted if colour == wanted else -1
        rise += graph.weights[link] * (int(old == wanted) - int(new == wanted))
    return rise


@kernel
def descend(graph: TermGraph, start: Integers, sign: int, colours: int) -> int:
    """The level at which no change to one of the first `colours` lowers `sign` times the energy any further."""
    spins, height = np.zeros(len(graph.starts), np.int32), graph.first_height
    for site in range(len(start)):
        height += _rise(graph, spins, site, start[site])
        spins[site] = start[site]
    for _ in range(_MOST_DESCENTS):
        before = height
        for site in range(len(start)):
            for colour in range(colours):
                rise = _rise(graph, spins, site, colour)
                if sign * rise < 0:
                    spins[site] = colour
                    height += rise
        if height == before:
            break
    return height >> graph.shift


@hot_kernel
def _scramble(graph: TermGraph, state: TermWalkerState, records: Any) -> None:
    for site in range(len(graph.starts) - 1):
        colour = variates.below(state.stream, graph.colours)
        state.height[0] += _rise(graph, state.spins, site, colour)
        state.spins[site] = colour
    marks = records[0]
    marks.level = marks.lowest = marks.highest = state.height[0] >> graph.shift


@hot_kernel
def _walk(graph: TermGraph, state: TermWalkerState, records: Any, iterations: int) -> None:
    marks, spins, log_weights, n = records[0], state.spins, state.log_weights, len(graph.starts) - 1
    height, level = state.height[0], marks.level
    for _ in range(iterations):
        increment = next_increment(state, marks)
        state.seen[level] = marks.halvings + 1
        for _ in range(TRIALS_AN_ITERATION):
            log_weights[level] += increment
            site, new = variates.below(state.stream, n), 0
            if graph.colours > 2:
                new = variates.below(state.stream, graph.colours - 1)
            new += new >= spins[site]
            rise = _rise(graph, spins, site, new)
            there = (height + rise) >> graph.shift
            state.flips[level, graph.reach + (there - level) * (abs(there - level) <= graph.reach)] += 1
            if not state.seen[there]:  # late increments could not build its weight up from 0
                log_weights[there] = log_weights[level] - math.log(n * (graph.colours - 1))
            excess = log_weights[there] - log_weights[level]
            if excess > 0 and variates.uniform(state.stream) > math.exp(-excess):
                continue
            spins[site], height, level = new, height + rise, there
            state.seen[level] = marks.halvings + 1
            if level <= marks.lowest or level >= marks.highest:
                note_end(marks, level)
    state.height[0], marks.level = height, level
