"""The numbers of samples and of partitions (Eqs. 21-24)."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from mcrel.core import checks
from mcrel.core.checks import Integers
from mcrel.jit.entropy import log_rising
from mcrel.partitions.pentagonal import count_partitions
from mcrel.profile import Profile, check_profile

MAX_ENUMERATED, MAX_PARTITIONED = 300, 10**5
MAX_EXACTLY_COUNTED = 250_000


class Counts(NamedTuple):
    """How many samples have one profile, as `counts` gives it (Eqs. 21-24).

    `w_s` counts the orders of the points, `w_k` those of their counts, and `w_s_given_k` is the ratio of the two. `w_m`
    counts the ways to give the counts to the states seen.
    """

    w_s: int  # n! / Π k!^m_k: orders of the sample's points
    w_k: int  # n! / Π (k m_k)!: orders of their counts
    w_s_given_k: int
    w_m: int  # M! / Π m_k!: ways to give the counts to the M states seen

    def __repr__(self) -> str:
        # Python refuses to print integers of more than a few thousand digits.
        shown = (str(count) if count < 10**100 else f"about 10^{math.log10(count):.3f}" for count in self)
        return f"Counts({', '.join(map('{}={}'.format, self._fields, shown))})"


class LogCounts(NamedTuple):
    """The natural logarithms of the fields of `Counts`, as `log_counts` gives them."""

    w_s: float
    w_k: float
    w_s_given_k: float
    w_m: float


def counts(profile: Profile) -> Counts:
    """W_s, W_k, W_s|k and W_m as exact integers.

    Parameters
    ----------
    profile
        The sample.

    Returns
    -------
    Counts
        `w_s`, `w_k`, `w_s_given_k` and `w_m`.

    Notes
    -----
    The sample may have 250,000 points. `log_counts` takes any.

    Examples
    --------
    >>> from mcrel import Profile
    >>> from mcrel.partitions import counts
    >>> counts(Profile.from_counts([2, 1, 1]))
    Counts(w_s=12, w_k=6, w_s_given_k=2, w_m=3)
    """
    checks.integer("n", check_profile(profile).n, high=MAX_EXACTLY_COUNTED, advice="use log_counts")
    k, m = profile.k.tolist(), profile.m.tolist()
    w_k = _multinomial((profile.k * profile.m).tolist())
    given = math.prod(math.factorial(a * b) // math.factorial(a) ** b for a, b in zip(k, m, strict=True))
    return Counts(w_k * given, w_k, given, _multinomial(m))


def log_counts(profile: Profile) -> LogCounts:
    """The natural logarithms of `counts`, for a sample of any size.

    Parameters
    ----------
    profile
        The sample.

    Returns
    -------
    LogCounts
        `w_s`, `w_k`, `w_s_given_k` and `w_m`.

    Examples
    --------
    >>> from mcrel import Profile, partitions
    >>> round(partitions.log_counts(Profile.from_counts([2, 1, 1])).w_s, 4)  # ln 12
    2.4849
    """
    k, m = check_profile(profile).k, profile.m
    w_k, given = _log_multinomial(k * m), float(np.sum(gammaln(k * m + 1) - m * gammaln(k + 1)))
    return LogCounts(w_k + given, w_k, given, _log_multinomial(m))


def number_of_partitions(n: int) -> int:
    """p(n): the number of different profiles of n points.

    Parameters
    ----------
    n
        The number of points in the sample.

    Returns
    -------
    int
        The exact number.

    Notes
    -----
    n is at most 10^5.

    Examples
    --------
    >>> from mcrel.partitions import number_of_partitions
    >>> number_of_partitions(100)
    190569292
    """
    return count_partitions(checks.integer("n", n, high=MAX_PARTITIONED))


def check_enumerable(n: int) -> int:
    advice = "estimate_density, frontier and most_relevant go further"
    return checks.integer("n", n, high=MAX_ENUMERATED, advice=advice)


@lru_cache(maxsize=4)
def bounded_partitions(n: int) -> Integers:
    """[r, k]: the number of partitions of r with no part above k."""
    table = np.zeros((n + 1, n + 1), np.int64)
    table[0] = 1
    for r in range(1, n + 1):
        k = np.arange(1, r + 1)
        table[r, 1 : r + 1] = np.cumsum(table[r - k, k])
        table[r, r:] = table[r, r]
    return table


def _multinomial(sizes: list[int]) -> int:
    return math.factorial(sum(sizes)) // math.prod(map(math.factorial, sizes))


def _log_multinomial(sizes: Integers) -> float:
    *others, largest = np.sort(sizes).tolist()
    return log_rising(largest + 1.0, sum(others)) - float(np.sum(gammaln(np.array(others) + 1)))
