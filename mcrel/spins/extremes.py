"""Very low and very high states that are found without a walk. An estimate must reach as far as they do.

Replicas can agree on a range and all miss a state to which no slope leads. So states are built that satisfy the
strongest terms outright, and each is then improved one variable at a time.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from mcrel.core.checks import Floats, Integers
from mcrel.spins.term_walker import TermGraph, descend
from mcrel.spins.terms import Terms

# These bear on how much the search finds, and on its time.
_EQUATIONS_A_SPIN = 8
_MOST_COLOURS = 16


def known_range(terms: Terms, graph: TermGraph) -> list[int]:
    """The lowest and the highest level of the states that were found."""
    colours = min(terms.colours, _MOST_COLOURS)
    levels = [
        descend(graph, start, sign, colours)
        for sign in (1, -1)
        for start in _starts(terms, sign * terms.strengths, colours)
    ]
    return [min(levels), max(levels)]


def _starts(terms: Terms, strengths: Floats, colours: int) -> Iterator[Integers]:
    """States that should have a low energy under these strengths."""
    yield np.zeros(terms.n, np.int64)
    if terms.q is None:
        yield np.ones(terms.n, np.int64)
        yield _solve_parities(terms, strengths)
        return
    attractive = np.argsort(-strengths, kind="stable")[: np.count_nonzero(strengths > 0)]
    for doublings in range(len(attractive).bit_length() + 1):
        held = terms.members[attractive[: 2**doublings]]
        links = sparse.block_array([[None, held.T], [held, None]])
        yield connected_components(links, directed=False)[1][: terms.n].astype(np.int64) % colours


def _solve_parities(terms: Terms, strengths: Floats) -> Integers:
    """Each Ising term is a linear equation modulo 2. Satisfy all that contradict no stronger ones.

    This is Gaussian elimination, and gives the ground state of a model without frustration. Bit 0 of an equation is
    its right side, and bit i + 1 stands for spin i.
    """
    starts, variables = terms.members.indptr, terms.members.indices
    by_pivot: dict[int, int] = {}
    for term in np.argsort(-np.abs(strengths), kind="stable")[: _EQUATIONS_A_SPIN * terms.n]:
        spins = variables[starts[term] : starts[term + 1]].tolist()
        equation = sum(2 << spin for spin in spins) + int(strengths[term] < 0)
        while equation.bit_length() in by_pivot:
            equation ^= by_pivot[equation.bit_length()]
        if equation > 1:
            by_pivot[equation.bit_length()] = equation
    solution = 1
    for pivot, equation in sorted(by_pivot.items()):
        solution |= (equation & solution).bit_count() % 2 << pivot - 1
    return np.array([solution >> spin + 1 & 1 for spin in range(terms.n)])
