"""Samples in which only whole groups of observations are independent."""

import math

import numpy as np
from scipy.special import chdtrc, ndtri, stdtrit

from mcrel.core.checks import Floats, Integers
from mcrel.profile import GroupedProfile, Profile

_UPPER_END = 0.975  # of an interval of 95%


class GroupDraws:
    """Draws the counts of `size` points of a sample, without breaking up what belongs together."""

    def __init__(self, profile: GroupedProfile, size: int, random: np.random.Generator) -> None:
        self.size, self._random = size, random
        self._states, self._sizes = profile.states, profile.sizes
        self._starts = np.cumsum(profile.sizes) - profile.sizes
        cells = _cells(profile)
        if not profile.is_text and np.count_nonzero(np.diff(cells)) + 1 == len(np.unique(cells)):
            # Each group is sorted by state, so an excerpt of it would be no fair part of it.
            self._states = self._states[np.lexsort((random.random(profile.n), cells // profile.n))]
        self._draws, self._taken, self._squares = 0, np.zeros(len(self._sizes)), 0.0

    def excerpt(self) -> Integers:
        """Consecutive points, as a shorter text would have. The end is joined to the beginning."""
        start = self._random.integers(len(self._states))
        return np.bincount(self._states[(start + np.arange(self.size)) % len(self._states)])

    def groups(self) -> Integers:
        """Whole groups in random order, and an excerpt of the last one."""
        order = self._random.permutation(len(self._sizes))
        ends = np.cumsum(self._sizes[order])
        chosen = order[: ends.searchsorted(self.size) + 1]
        taken, starts, spare = self._sizes[chosen], self._starts[chosen], ends[len(chosen) - 1] - self.size
        taken[-1] -= spare
        starts[-1] += self._random.integers(spare + 1)
        self._draws += 1
        self._taken[chosen] += taken
        self._squares += float(taken @ taken)
        places = np.repeat(starts - (np.cumsum(taken) - taken), taken) + np.arange(self.size)
        return np.bincount(self._states[places])

    def variance_ratio(self) -> float:
        """The variance of a mean over the whole sample, over its variance among the calls of `groups` so far.

        If a mean has the weight w on each of some independent groups, its variance goes as Σ w². Among draws from the
        same groups it goes as Σ var(w). For equal groups that are taken whole, the ratio is size / (n - size).
        """
        among_draws = (self._squares - self._taken @ self._taken / self._draws) / (self._draws - 1)
        return float(_shares(self._sizes) @ _shares(self._sizes) * self.size**2 / among_draws)


def effective_groups(profile: Profile) -> float:
    """The number of equal groups that would give as precise a mean. Independent points count as infinitely many."""
    if not isinstance(profile, GroupedProfile):
        return math.inf
    return float(1 / (_shares(profile.sizes) @ _shares(profile.sizes)))


def widening(profile: Profile) -> float:
    """The factor by which an error from few groups must grow for ± 1.96 errors to cover 95% (Student)."""
    if not isinstance(profile, GroupedProfile):
        return 1.0
    return float(stdtrit(max(effective_groups(profile) - 1, 1), _UPPER_END) / ndtri(_UPPER_END))


def p_value_of_clumping(profile: GroupedProfile) -> float:
    """The probability of counts as uneven, if each group favoured states of its own, chosen at random.

    The statistic is Σ (k - mean k)². Its mean and variance under a shuffle of the states within each group are exact,
    and a scaled χ² stands for its distribution. Leaving out the unseen states only raises the p-value.
    """
    states = profile.n_observed
    cells, counts = np.unique(_cells(profile), return_counts=True)
    of_groups = np.bincount(cells // profile.n, counts**2.0) - profile.sizes**2.0 / states
    mean = of_groups.sum()
    variance = 2 * (mean**2 - of_groups @ of_groups) / max(states - 1, 1)
    if variance <= 0:
        return 1.0
    observed = profile.m @ (profile.k - profile.n / states) ** 2
    return float(chdtrc(2 * mean**2 / variance, 2 * mean * observed / variance))


def _cells(profile: GroupedProfile) -> Integers:
    """For each observation, n times its group plus its state."""
    return np.repeat(np.arange(len(profile.sizes)), profile.sizes) * profile.n + profile.states


def _shares(sizes: Integers) -> Floats:
    return sizes / sizes.sum()
