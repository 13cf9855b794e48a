"""Samples drawn from a sample: with replacement for errors, and without for a smaller size.

H[k] of a bootstrap sample is far too high, so only the spread of those is ever used.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import entr

from mcrel.base.checks import Floats, Integers
from mcrel.base.threads import stop_if_abandoned
from mcrel.profile import Profile
from mcrel.spectrum import Spectrum

MAX_RAREFIED = 10**9 - 1  # NumPy's limit
# These bear on the precision of errors. The draws handle about so many states in all, but keep to this range.
_STATES_DRAWN, _FEWEST_DRAWS, _MOST_DRAWS = 2 * 10**6, 40, 200
_STATES_A_LEVEL = (
    1000  # so many states cost as much one by one as a level costs whole; it bears only on speed
)


def bootstrapped(profile: Profile, size: int, random: np.random.Generator) -> Floats:
    """Rows of (resolution, relevance, states seen), for samples of `size` points drawn with replacement."""
    if (cost := _STATES_A_LEVEL * len(profile.k)) < profile.n_observed:
        law = Spectrum(-np.log(profile.k), np.log(profile.m), generic=False)
        return _repeated(lambda: _of_profile(law.sample(size, rng=random)), cost)
    chances = np.repeat(profile.k, profile.m) / profile.n
    return _repeated(lambda: _of_counts(random.multinomial(size, chances)), len(chances))


def rarefied(profile: Profile, size: int, random: np.random.Generator, *, is_rough: bool = False) -> Floats:
    """The same without replacement. At the sample's own size there is one row."""
    if size == profile.n:
        return np.array([_of_profile(profile)])
    counts = np.repeat(profile.k, profile.m)
    return _repeated(
        lambda: _of_counts(random.multivariate_hypergeometric(counts, size)),
        _STATES_DRAWN if is_rough else len(counts),
    )


def at_size(profile: Profile, size: int, random: np.random.Generator) -> tuple[Floats, Floats]:
    """The means over rarefactions of (resolution, relevance, states seen), and their standard errors.

    The mean over all subsets of a sample has at most size/n times the variance of one sample of that size (Hoeffding).
    """
    rows, spread = rarefied(profile, size, random), bootstrapped(profile, size, random).std(axis=0, ddof=1)
    return rows.mean(axis=0), np.sqrt(spread**2 * size / profile.n + rows.var(axis=0) / len(rows))


def _repeated(draw: Callable[[], tuple[float, float, int]], cost: int) -> Floats:
    rows = []
    for _ in range(min(max(_STATES_DRAWN // cost, _FEWEST_DRAWS), _MOST_DRAWS)):
        stop_if_abandoned()
        rows.append(draw())
    return np.array(rows)


def _of_profile(profile: Profile) -> tuple[float, float, int]:
    return profile.resolution, profile.relevance, profile.n_observed


def _of_counts(counts: Integers) -> tuple[float, float, int]:
    (k, m), n = np.unique(counts[counts > 0], return_counts=True), counts.sum()
    return m @ entr(k / n), entr(k * m / n).sum(), m.sum()
