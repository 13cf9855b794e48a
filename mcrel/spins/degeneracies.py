"""From counted flips to ln W.

Each flip has its reverse, so W(a) ⟨flips from a to b⟩ = W(b) ⟨flips from b to a⟩. Walkers that spent the time V(a)
at level a should therefore count flips a → b and b → a in the ratio V(a)/W(a) : V(b)/W(b). ln W is fitted so
that every level sends as many flips as these ratios predict (the model of Bradley and Terry).

Those equations are linear in the counts. A fit to their logarithms is not: with many levels each count is small,
and the bias of its logarithm adds up over all pairs while the noise averages out.

The likelihood is logistic, and its Hessian is a banded Laplacian over up to millions of levels. So Newton's method here
has nothing to share with that of `fitting`, whose Hessian is a dense covariance over all states.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import solveh_banded
from scipy.sparse.csgraph import connected_components
from scipy.special import expit, logsumexp

from mcrel.core.checks import Floats, Integers

# These bear on correctness.
_PRECISION = 1e-7  # of the last Newton step, which leaves about its square
_LONGEST_STEP = 2.0  # in the log odds of any pair; a longer one could overshoot
_MOST_STEPS = 100


class _LevelPairs(NamedTuple):
    """Pairs of levels with flips between them. Only levels that were visited are numbered."""

    lower: Integers
    upper: Integers
    forth: Floats  # flips from the lower to the upper
    back: Floats


def fit_degeneracies(flips: Integers, log_states: float, allowed: Any = True) -> Floats:
    """ln W from `flips` by (level, step). It is -inf where unknown, or not `allowed`."""
    visits = flips.sum(axis=1) * allowed
    known = _linked_levels(flips, visits)
    pairs = _pairs(flips, known)
    # `exposure` is ln(V/W). Pairs that were counted both ways give a first guess by least squares.
    counted = (pairs.forth > 0) & (pairs.back > 0)
    both_ways = _LevelPairs(
        pairs.lower[counted], pairs.upper[counted], pairs.forth[counted], pairs.back[counted]
    )
    stiffness = 1 / (1 / both_ways.forth + 1 / both_ways.back)
    exposure = _relax(both_ways, stiffness, stiffness * np.log(both_ways.forth / both_ways.back), len(known))
    total = pairs.forth + pairs.back
    for _ in range(_MOST_STEPS):
        log_odds = exposure[pairs.lower] - exposure[pairs.upper]
        forth_share, back_share = expit(log_odds), expit(-log_odds)
        surplus = pairs.forth * back_share - pairs.back * forth_share
        step = _relax(pairs, total * forth_share * back_share, surplus, len(known))
        longest = np.abs(step[pairs.lower] - step[pairs.upper]).max(initial=0)
        exposure += step * _LONGEST_STEP / max(longest, _LONGEST_STEP)
        if longest < _PRECISION:
            break
    logs = np.full(len(flips), -np.inf)
    logs[known] = np.log(visits[known]) - exposure
    return logs + (log_states - logsumexp(logs))


def _pairs(flips: Integers, levels: Integers) -> _LevelPairs:
    reach = flips.shape[1] // 2
    number = np.full(len(flips) + reach, -1)
    number[levels] = np.arange(len(levels))
    lower, step = np.nonzero(number[levels[:, None] + np.arange(1, reach + 1)] >= 0)
    start, step = levels[lower], step + 1
    forth, back = flips[start, reach + step].astype(float), flips[start + step, reach - step].astype(float)
    return _LevelPairs(*(values[forth + back > 0] for values in (lower, number[start + step], forth, back)))


def _linked_levels(flips: Integers, visits: Integers) -> Integers:
    """The most visited set of levels that flips counted both ways tie together."""
    visited = np.flatnonzero(visits)
    pairs = _pairs(flips, visited)
    tied = (pairs.forth > 0) & (pairs.back > 0)
    links = sparse.csr_array(
        (np.ones(tied.sum()), (pairs.lower[tied], pairs.upper[tied])), (len(visited),) * 2
    )
    part = connected_components(links, directed=False)[1]
    return visited[part == np.bincount(part, visits[visited]).argmax()]


def _relax(pairs: _LevelPairs, stiffness: Floats, push: Floats, size: int) -> Floats:
    """Where the levels come to rest if each pair is a spring that is pushed apart. The first level stays at 0."""
    if size == 1:
        return np.zeros(1)
    distance = pairs.upper - pairs.lower
    band = np.zeros((distance.max() + 1, size))
    band[0] = np.bincount(pairs.lower, stiffness, size) + np.bincount(pairs.upper, stiffness, size)
    band[distance, pairs.lower] = -stiffness
    band[0, 0] *= 2  # a spring to the origin, which no net force stretches
    force = np.bincount(pairs.lower, push, size) - np.bincount(pairs.upper, push, size)
    return solveh_banded(band, force, lower=True)
