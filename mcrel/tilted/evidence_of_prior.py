"""The Dirichlet prior of greatest evidence for an observed sample.

On M states the evidence of the prior a is ln Γ(aM) - ln Γ(aM + n) + Σ [ln Γ(k + a) - ln Γ(a)]. It has one peak at most,
and its slope against ln a is S(aM, n) - Σ S(a, k), where S(a, k) = Σ_(j<k) j / (a + j).
"""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from scipy.special import digamma

from mcrel.core.checks import Floats
from mcrel.profile import Profile

# Where the evidence has no peak, the prior is so strong that it outweighs every count by this factor, or so weak that
# all states together have the inverse of it. Nothing then tells it from the limit.
_OVERWHELMING = 1e6
_SERIES_BELOW = 1e-3  # k/a, at which the digammas cancel to their last digits


def fitted_prior(profile: Profile, n_states: int) -> float:
    def slope(log_prior: float) -> float:
        prior = math.exp(log_prior)
        return float(_sums(prior * n_states, profile.n) - profile.m @ _sums(prior, profile.k))

    weakest, strongest = 1 / (_OVERWHELMING * n_states), _OVERWHELMING * float(profile.k[-1])
    if slope(math.log(strongest)) >= 0:  # the counts scatter no more than uniform draws
        return strongest
    if profile.n_observed == 1:
        return weakest
    return math.exp(brentq(slope, math.log(weakest), math.log(strongest), xtol=1e-12))


def _sums(a: float, counts: ArrayLike) -> Floats:
    k = np.asarray(counts, float)
    pairs = k * (k - 1) / 2
    series = pairs / a * (1 - (2 * k - 1) / (3 * a) + pairs / a**2)
    return np.where(k < _SERIES_BELOW * a, series, k - 1 - a * (digamma(a + k) - digamma(a + 1)))
