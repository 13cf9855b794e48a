"""Samples drawn from a sample: with replacement for errors, and without for a smaller size.

H[k] of a bootstrap sample is far too high, so only the spread of those is ever used. Each draw gives a row of
(resolution, relevance, states seen, the relevance lost to chance ties).
"""

import math
from collections.abc import Callable

import numpy as np

from mcrel.analysis.groups import GroupDraws, widening
from mcrel.core.checks import Floats, Integers
from mcrel.engine.threads import stop_if_abandoned
from mcrel.profile import GroupedProfile, Profile, unchecked_profile
from mcrel.spectrum import Spectrum

Row = tuple[float, float, int, float]
_RELEVANCE, _TIES = 1, 3  # places in a row
MAX_RAREFIED = 10**9 - 1  # NumPy's limit
# These bear on the precision of errors. The draws handle about so many states in all, but keep to this range.
_STATES_DRAWN, _FEWEST_DRAWS, _MOST_DRAWS = 2 * 10**6, 40, 200
# So many states cost as much one by one as a level costs whole; it bears only on speed.
_STATES_A_LEVEL = 1000
# Correctness: if fewer points than this lie outside the commonest state, their number says too little about its own
# scatter, and the bootstrap adds so many unseen states. Agresti and Coull do the same for a proportion.
_FEW_POINTS, _UNSEEN_STATES = 30, 2
_SMALLEST_SIZE = 3  # all samples of fewer points have H[k] = 0, and an error of 0 would pass for certainty
_POINTS_A_STATE = 10  # so many points of a group cost as much as a state; it bears only on speed


def bootstrapped(profile: Profile, size: int, random: np.random.Generator) -> Floats:
    """Rows for samples of `size` independent points, drawn with replacement."""
    if profile.n - profile.k[-1] < _FEW_POINTS:
        profile = Profile(np.append(profile.k, 1), np.append(profile.m, _UNSEEN_STATES))
    if (cost := _STATES_A_LEVEL * len(profile.k)) < profile.n_observed:
        population = Spectrum(-np.log(profile.k), np.log(profile.m), generic=False)
        return _repeated(lambda: _of_profile(population.sample(size, rng=random)), cost)
    probabilities = np.repeat(profile.k, profile.m) / profile.n
    return _repeated(lambda: _of_counts(random.multinomial(size, probabilities)), len(probabilities))


def rarefied(profile: Profile, size: int, random: np.random.Generator, *, is_rough: bool = False) -> Floats:
    """The same without replacement, and by whole groups if there are any. At the sample's own size there is one row."""
    if size == profile.n:
        return np.array([_of_profile(profile)])
    if isinstance(profile, GroupedProfile):
        draws = GroupDraws(profile, size, random)
        draw = draws.excerpt if profile.is_text else draws.groups
        return _repeated(lambda: _of_counts(draw()), _STATES_DRAWN if is_rough else size // _POINTS_A_STATE)
    counts = np.repeat(profile.k, profile.m)
    return _repeated(
        lambda: _of_counts(random.multivariate_hypergeometric(counts, size)),
        _STATES_DRAWN if is_rough else len(counts),
    )


def at_size(profile: Profile, size: int, random: np.random.Generator) -> tuple[Floats, Floats]:
    """The means over rarefactions of (resolution, relevance, states seen), and their standard errors.

    The mean over all subsets of a sample has at most size/n times the variance of one sample of that size (Hoeffding).
    """
    rows = rarefied(profile, size, random)
    means = rows.mean(axis=0)
    variances = bootstrapped(profile, max(size, _SMALLEST_SIZE), random).var(axis=0, ddof=1)
    variances[_RELEVANCE] = max(variances[_RELEVANCE], _variance_from_ties(profile, size))
    variances *= size / profile.n
    if isinstance(profile, GroupedProfile) and profile.n > 1:
        # A few groups may agree by chance, so they are never taken to beat independent points.
        variances = np.maximum(variances, _variances_of_groups(profile, size, random))
    variances += rows.var(axis=0) / len(rows)
    variances[_RELEVANCE] += means[_TIES] ** 2
    return means[:_TIES], np.sqrt(variances[:_TIES]) * widening(profile)


def _variances_of_groups(profile: GroupedProfile, size: int, random: np.random.Generator) -> Floats:
    """From random subsets of at most half of the sample.

    H[k] is rough, so a jackknife that leaves out one group at a time would multiply its variance many times over.
    Where states are sparse, the scatter comes from the pairs of groups that share one. Subsets of a share f of the
    sample show only 1 - f² of that variance, which is made up for.
    """
    draws = GroupDraws(profile, min(size, profile.n // 2), random)
    rows = _repeated(lambda: _of_counts(draws.groups()), draws.size // _POINTS_A_STATE)
    return rows.var(axis=0, ddof=1) * draws.variance_ratio() / (1 - (draws.size / profile.n) ** 2)


def _variance_from_ties(profile: Profile, size: int) -> float:
    """Of H[k], from ties between neighbouring counts, which may be too rare for the bootstrap to meet."""
    k = profile.k * (size / profile.n)
    # The difference of two counts has the variance of this sample and that of the next.
    sums = k[1:] + k[:-1]
    variances = sums * (1 + size / profile.n)
    probabilities = np.exp(-(np.diff(k) ** 2) / (2 * variances)) / np.sqrt(1 + 2 * math.pi * variances)
    return float(probabilities @ (math.log(2) * sums / size) ** 2)


def _lost_to_ties(k: Integers, m: Integers) -> float:
    """States that share a count lower H[k] by a jump, which is far beyond its spread if such ties are rare.

    Each jump is weighted by the probability that one of its states has a count of its own in another sample.
    """
    tied, states, below = k[m > 1], m[m > 1], np.append(0, np.cumsum(m))
    reach = np.sqrt(math.pi * tied)  # a box as high as the normal density of the difference of two counts
    others = below[k.searchsorted(tied + reach)] - below[k.searchsorted(tied - reach)] - 1
    jumps = tied * states * np.log(states) * np.exp(-others / (2 * reach))
    return math.sqrt(jumps @ jumps) / int(k @ m)


def _repeated(draw: Callable[[], Row], cost: int) -> Floats:
    rows = []
    for _ in range(min(max(_STATES_DRAWN // max(cost, 1), _FEWEST_DRAWS), _MOST_DRAWS)):
        stop_if_abandoned()
        rows.append(draw())
    return np.array(rows)


def _of_profile(profile: Profile) -> Row:
    return profile.resolution, profile.relevance, profile.n_observed, _lost_to_ties(profile.k, profile.m)


def _of_counts(counts: Integers) -> Row:
    return _of_profile(unchecked_profile(*np.unique(counts[counts > 0], return_counts=True)))
