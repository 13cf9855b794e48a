"""The Dirichlet mixture of greatest evidence (Section 3.2).

A model divides the observed states into Q classes of equally likely ones. If class q has m states and K points, then

    ln evidence = G(Q) + Σ_q [ln Γ(K + a) - ln Γ(a) - K ln m],      G(Q) = ln Γ(aQ) - ln Γ(aQ + n)

With a price on each class in place of G, a dynamic programme finds the best classes of neighbouring counts. G is
convex, so the best model is also the best at some price, and the prices are searched by branch and bound.
"""

from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy.special import gammaln

from mcrel.core import checks
from mcrel.core.checks import Floats, Integers
from mcrel.core.status import as_summary
from mcrel.jit.entropy import log_rising
from mcrel.profile import Profile, check_profile

MAX_DISTINCT = 20_000
_ROUNDING = 1e-13  # as a share of the evidence


class _Division(NamedTuple):
    starts: Integers  # of the classes, among the distinct counts
    total: float  # of the classes' own terms
    price: float  # at which it is the best


def best_mixture(profile: Profile, *, prior: float = 1.0) -> xr.Dataset:
    """The division of the observed states into classes of equally likely ones that has the greatest evidence.

    Parameters
    ----------
    profile
        The sample.
    prior
        The Dirichlet pseudo-count of each class.

    Returns
    -------
    xarray.Dataset
        `n_classes`, the `log_evidence` of the sample in its order, and over `k` the `class_of` each count. The classes
        are numbered from 0, by rising count.

    Notes
    -----
    A class is a range of counts. With a prior up to 2, no other division was better in any search of all set
    partitions. A strong prior favours classes of equal weight, which may part equal counts, and that is not tried.
    There may be 20,000 distinct counts.

    Examples
    --------
    >>> from mcrel import Profile, partitions
    >>> partitions.best_mixture(Profile.from_counts([90, 41, 37, 12, 9, 3, 2, 1, 1])).class_of.values
    array([0, 0, 0, 1, 1, 2, 2, 3])
    """
    prior = checks.real("prior", prior, positive=True)
    size = checks.integer("the number of distinct counts", len(check_profile(profile).k), high=MAX_DISTINCT)
    points, states = (np.append(0.0, np.cumsum(values)) for values in (profile.k * profile.m, profile.m))
    # By a class's last count, and then its first.
    terms = [
        _own_terms(points[end] - points[:end], states[end] - states[:end], prior)
        for end in range(1, size + 1)
    ]

    def evidence(n_classes: float, total: float) -> float:
        return total - log_rising(prior * n_classes, profile.n)

    def price_at(n_classes: int) -> float:
        return evidence(n_classes, 0) - evidence(n_classes + 1, 0)

    ends = _best_at(terms, price_at(1)), _best_at(terms, price_at(size))
    best, waiting = max(ends, key=lambda one: evidence(len(one.starts), one.total)), [ends]
    while waiting:
        few, many = waiting.pop()
        if (more := len(many.starts) - len(few.starts)) < 2 or few.price <= many.price:
            continue
        # No total lies above the two tangents, so no evidence lies above that at their crossing or at the ends.
        crossing = np.clip((many.total - few.total - many.price * more) / (few.price - many.price), 0, more)
        bound = evidence(len(few.starts) + crossing, few.total + few.price * crossing)
        if bound > evidence(len(best.starts), best.total) + _ROUNDING * abs(bound):
            middle = _best_at(terms, (many.total - few.total) / more)
            if len(few.starts) < len(middle.starts) < len(many.starts):
                best = max(best, middle, key=lambda one: evidence(len(one.starts), one.total))
                waiting += [(few, middle), (middle, many)]
    found = {
        "n_classes": len(best.starts),
        "log_evidence": evidence(len(best.starts), best.total),
        "class_of": ("k", np.searchsorted(best.starts, np.arange(size), "right") - 1),
    }
    return as_summary(xr.Dataset(found, {"k": profile.k}), "mixture")


def _own_terms(points: Floats, states: Floats, prior: float) -> Floats:
    return gammaln(points + prior) - gammaln(prior) - points * np.log(states)


def _best_at(terms: list[Floats], price: float) -> _Division:
    best, firsts = np.zeros(len(terms) + 1), []
    for end, own in enumerate(terms, 1):
        candidates = best[:end] + own
        firsts.append(int(candidates.argmax()))
        best[end] = candidates[firsts[-1]] - price
    starts = [firsts[-1]]
    while starts[-1]:
        starts.append(firsts[starts[-1] - 1])
    return _Division(np.array(starts[::-1]), float(best[-1] + price * len(starts)), price)
