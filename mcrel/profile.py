"""A sample, reduced to how many states were seen how many times."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Mapping, ValuesView
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mcrel.core import checks
from mcrel.core.checks import Integers
from mcrel.core.errors import InputError
from mcrel.core.labels import row_keys
from mcrel.core.streams import Seed, generator, seed_of

MAX_GENERATED_SIZE, MAX_GENERATED_STATES = 10**9, 2**62
# Speed: so many states are drawn one by one. Poisson counts aim so many standard deviations short of n.
_MOST_LISTED_STATES, _SHORTFALL = 2**16, 4
# Correctness: a count passes its mean by so many standard deviations, and so many more, too seldom to matter.
_REACH_IN_SPREADS, _FURTHER_REACH = 12, 30
_MOST_SHOWN, _SHOWN_AT_AN_END = 12, 3
# Correctness: fewer blocks would make errors noisy, and shorter ones would miss how long a topic lasts.
_LONGEST_NGRAM = 100
_BLOCKS_OF_A_TEXT = 20
_JUST_OVER_ONE = 1 + 1e-13  # correctness: a power that should be a whole number is not rounded down below it


class Profile:
    """`m[i]` states were each seen `k[i]` times. Entropies are in nats (Marsili & Roudi, Eqs. 10-13).

    Equal values of `k` are merged and zeros are ignored, so `k` is increasing and `m` positive.

    Parameters
    ----------
    k
        The counts, which are whole numbers.
    m
        The number of states that have each count.

    Attributes
    ----------
    n
        The number of points.
    n_observed
        The number of states seen.
    resolution
        H[s], the entropy of the states' frequencies.
    relevance
        H[k], the entropy of the count of a random point's state.
    noise
        Their difference.
    max_parameters
        The most parameters that the sample can support (Eq. 20).

    Examples
    --------
    >>> from mcrel import Profile
    >>> profile = Profile.from_labels("abracadabra")
    >>> profile
    Profile(k=[1, 2, 5], m=[2, 2, 1])
    >>> round(profile.resolution, 4), round(profile.relevance, 4)
    (1.4143, 1.0362)
    """

    __slots__ = ("k", "m")
    k: Integers
    m: Integers

    def __init__(self, k: ArrayLike, m: ArrayLike) -> None:
        k, m = checks.counts("k", k), checks.counts("m", m)
        if len(k) != len(m):
            raise InputError(f"k and m must have the same length, got {len(k)} and {len(m)}")
        size = float(np.sum(k.astype(float) * m))
        if size == 0:
            raise InputError("the sample is empty: no count is above 0")
        if size >= checks.LARGEST_EXACT_INTEGER:
            raise InputError(f"the sample's size, {size:.3g}, is past the limit of 2^53")
        seen = (k > 0) & (m > 0)
        distinct, position = np.unique(k[seen], return_inverse=True)
        _fill(self, distinct, np.bincount(position, weights=m[seen]).astype(np.int64))

    @classmethod
    def from_counts(cls, counts: ArrayLike | Mapping[Any, int] | ValuesView[int]) -> Self:
        """From the number of times each state was seen: a list, or a mapping such as a `Counter`.

        Parameters
        ----------
        counts
            Whole numbers, one for each state. Zeros are ignored. A mapping's keys are compared as in `from_labels`.

        Returns
        -------
        Profile
            The sample.

        Examples
        --------
        >>> from mcrel import Profile
        >>> Profile.from_counts([5, 2, 2, 0])
        Profile(k=[2, 5], m=[2, 1])
        """
        if isinstance(counts, Mapping):
            from mcrel.core.labels import label_codes

            # A Counter of tensors has a key for each object.
            counts = np.bincount(label_codes(list(counts))[0], checks.counts("counts", list(counts.values())))
        listed = list(counts) if isinstance(counts, ValuesView) else counts
        return cls(*np.unique(checks.counts("counts", listed), return_counts=True))

    @classmethod
    def from_labels(cls, labels: Iterable[Any]) -> Self:
        """From the observations themselves. A row of a two-dimensional array or data frame is one state.

        Labels are compared by value, tensors too, and objects that have no value to compare are refused. Missing values
        (NaN) are all one label. Text is compared in the Unicode normal form NFC.

        Parameters
        ----------
        labels
            A list, an array, a tensor, a data frame, or a text whose characters are the labels. A generator must
            yield single values or tuples: lists and arrays could be chunks as well as rows, and are refused.

        Returns
        -------
        Profile
            The sample.

        Examples
        --------
        >>> from mcrel import Profile
        >>> Profile.from_labels(["oak", "ash", "oak"])
        Profile(k=[1, 2], m=[1, 1])
        """
        return cls.from_counts(_count_labels(labels))

    @classmethod
    def zipf(cls, n: int) -> Self:
        """Counts floor(C/r) for r = 1..C, with the largest C that fits in `n`, and the rest as singletons.

        Parameters
        ----------
        n
            The number of points in the sample.

        Returns
        -------
        Profile
            A sample that follows Zipf's law, without randomness.

        Notes
        -----
        n is at most 10^9.

        Examples
        --------
        >>> from mcrel import Profile
        >>> Profile.zipf(20)
        Profile(k=[1, 2, 4, 8], m=[4, 2, 1, 1])
        """
        return cls.power_law(n, 1)

    @classmethod
    def power_law(cls, n: int, mu: float) -> Self:
        """`n` points whose m_k falls as k^(-1-`mu`), without randomness. `mu` = 1 is Zipf's law.

        The state of rank r is seen floor(C r^(-1/mu)) times, with the largest whole C that fits in `n`. The points
        left over are singletons.

        Parameters
        ----------
        n
            The number of points in the sample.
        mu
            The exponent, which is positive.

        Returns
        -------
        Profile
            The sample.

        Notes
        -----
        n is at most 10^9.

        Examples
        --------
        >>> from mcrel import Profile
        >>> Profile.power_law(20, 2)
        Profile(k=[1, 2, 3], m=[15, 1, 1])
        """
        n, mu = checks.integer("n", n, high=MAX_GENERATED_SIZE), checks.real("mu", mu, positive=True)
        tops = range(1, int(n ** min(1, 1 / mu) * _JUST_OVER_ONE) + 1)
        top = bisect_right(tops, n, key=lambda top: np.dot(*_power_law_table(top, mu)))
        k, m = _power_law_table(top, mu)
        return cls(np.append(k, 1), np.append(m, n - k @ m))

    @classmethod
    def uniform(cls, n: int, n_states: int, *, rng: Seed = None) -> Self:
        """`n` independent draws from `n_states` equally likely states.

        Parameters
        ----------
        n
            The number of points in the sample.
        n_states
            The number of states.
        rng
            A seed, or anything else that `numpy.random.default_rng` takes.

        Returns
        -------
        Profile
            The sample.

        Notes
        -----
        n is at most 10^9.

        Examples
        --------
        >>> from mcrel import Profile
        >>> Profile.uniform(1000, 3, rng=0).n_observed
        3
        """
        n = checks.integer("n", n, high=MAX_GENERATED_SIZE)
        n_states = checks.integer("n_states", n_states, high=MAX_GENERATED_STATES)
        return cls(*uniform_occupancy(n, n_states, generator(seed_of(rng), "uniform sample")))

    @property
    def n(self) -> int:
        """The sample's size."""
        return int(self.k @ self.m)

    @property
    def n_observed(self) -> int:
        """The number of distinct states seen."""
        return int(self.m.sum())

    @property
    def resolution(self) -> float:
        """H[s] = -Σ m_k (k/n) ln(k/n)."""
        return self._mean_surprise(self.k)

    @property
    def relevance(self) -> float:
        """H[k] = -Σ (k m_k/n) ln(k m_k/n)."""
        return self._mean_surprise(self.k * self.m)

    @property
    def noise(self) -> float:
        """H[s|k] = H[s] - H[k]."""
        return float((self.k * self.m) @ np.log(self.m) / self.n)

    @property
    def max_parameters(self) -> float:
        """2 n H[k] / ln n: the most parameters that the sample can support (Eq. 20)."""
        return 2 * self.n * self.relevance / math.log(self.n) if self.n > 1 else 0.0

    def _mean_surprise(self, sizes: Integers) -> float:
        n = self.n
        return float((self.k * self.m) @ np.log(n / sizes) / n)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Profile) and np.array_equal((self.k, self.m), (other.k, other.m))

    def __hash__(self) -> int:
        return hash((self.k.tobytes(), self.m.tobytes()))

    def __repr__(self) -> str:
        if len(self.k) <= _MOST_SHOWN:
            return f"Profile(k={self.k.tolist()}, m={self.m.tolist()})"
        return f"<Profile: {self.n:,} points in {self.n_observed:,} states, k={brief(self.k)}, m={brief(self.m)}>"


class GroupedProfile(Profile):
    """A Profile that keeps its observations, as only whole groups of them are independent.

    `states` numbers the state of each observation from 0, group after group, and the groups have these `sizes`.
    `is_text` says that the groups are consecutive blocks of one sequence.
    """

    __slots__ = ("is_text", "sizes", "states")

    def __init__(self, states: Integers, sizes: Integers, *, is_text: bool = False) -> None:
        super().__init__(*np.unique(np.bincount(states), return_counts=True))
        self.states, self.sizes, self.is_text = states, sizes, is_text

    @classmethod
    def from_codes(cls, states: NDArray[Any], groups: NDArray[Any]) -> Self:
        """Each has a key for each observation, which is equal where the states or the groups are."""
        if len(groups) != len(states):
            raise InputError(
                f"groups must have a label for each of the {len(states):,} observations, got {len(groups):,}"
            )
        sizes = np.unique(groups, return_counts=True)[1]
        if len(sizes) < 2:
            raise InputError("there must be at least two groups, as errors come from how they differ")
        return cls(np.unique(states, return_inverse=True)[1][np.argsort(groups, kind="stable")], sizes)

    @classmethod
    def from_text(cls, states: Integers) -> Self:
        blocks = np.arange(len(states)) * min(_BLOCKS_OF_A_TEXT, len(states)) // len(states)
        return cls(states, np.bincount(blocks), is_text=True)

    def ngrams(self, length: int) -> Self:
        """The sample of all runs of this many consecutive observations of a text. The runs overlap."""
        length = checks.integer("the length of an n-gram", length, high=min(_LONGEST_NGRAM, self.n - 1))
        runs = np.lib.stride_tricks.sliding_window_view(self.states, length)
        return self.from_text(np.unique(row_keys(runs), return_inverse=True)[1])


def brief(values: ArrayLike) -> str:
    """A number or a list of them for a repr. Of a long list only the ends are shown."""
    shown = [
        f"{value:.6g}" if isinstance(value, float) else str(value) for value in np.ravel(values).tolist()
    ]
    if len(shown) > _MOST_SHOWN:
        shown[_SHOWN_AT_AN_END:-_SHOWN_AT_AN_END] = ["..."]
    return f"[{', '.join(shown)}]" if np.ndim(values) else shown[0]


def unchecked_profile(k: Integers, m: Integers) -> Profile:
    """From a kernel's own table, in which `k` rises and all is positive. The arrays are taken over."""
    return _fill(Profile.__new__(Profile), k, m)


def _fill(profile: Profile, k: Integers, m: Integers) -> Profile:
    k.flags.writeable = m.flags.writeable = False
    profile.k, profile.m = k, m
    return profile


def check_profile(profile: Profile) -> Profile:
    if not isinstance(profile, Profile):
        raise InputError(f"profile must be a Profile, got a {type(profile).__name__}")
    return profile


def _power_law_table(top: int, mu: float) -> tuple[Integers, Integers]:
    """The (k, m) of the counts floor(top · r^(-1/mu)), without listing every rank r."""

    def seen_at_least(k: Integers) -> Integers:
        return np.floor((top / k) ** mu * _JUST_OVER_ONE).astype(np.int64)

    # Up to this rank the counts are far apart, and past it they are below this number.
    few = np.arange(1, int(top ** (mu / (1 + mu))) + 2)
    near_large = (top * few ** (-1 / mu)).astype(np.int64)[:, None] + [-1, 0, 1]
    k = np.union1d(few, near_large.clip(1))
    return k, seen_at_least(k) - seen_at_least(k + 1)


def uniform_occupancy(n: int, n_states: int, rng: np.random.Generator) -> tuple[Integers, Integers]:
    """The (k, m) table of `n` uniform draws, in time that follows neither `n` nor `n_states`.

    Poisson counts with any total are uniform draws of that total. So draw a table that falls a little
    short, and add the missing points one at a time.
    """
    from scipy.special import gammaln, xlogy

    if n_states <= _MOST_LISTED_STATES:
        return np.unique(rng.multinomial(n, np.full(n_states, 1 / n_states)), return_counts=True)
    mean = max(n - _SHORTFALL * math.sqrt(n), 0) / n_states
    k = np.arange(int(mean + _REACH_IN_SPREADS * math.sqrt(mean) + _FURTHER_REACH))
    weights = np.exp(xlogy(k, mean) - gammaln(k + 1) - mean)[::-1]
    probabilities = weights / weights.sum()
    # From the top down: what is left over at the end is the commonest count when states are many.
    while (m := rng.multinomial(n_states, probabilities)[::-1]) @ k > n:
        pass
    m = np.append(m, np.zeros(_FURTHER_REACH, np.int64))
    missing = n - m[: len(k)] @ k
    hit_states = rng.integers(n_states, size=missing)
    states, extra = np.unique(hit_states, return_counts=True)
    before = np.searchsorted(np.cumsum(m), states, side="right")
    np.subtract.at(m, before, 1)
    np.add.at(m, before + extra, 1)
    return np.arange(1, len(m)), m[1:]


def _count_labels(labels: Iterable[Any]) -> ArrayLike:
    from mcrel.core.labels import label_keys

    keys = label_keys(labels)
    if keys.dtype.kind in "iu" and keys.size and keys.min() >= 0 and keys.max() <= len(keys):
        return np.bincount(keys.astype(np.intp, copy=False))
    return np.unique(keys, return_counts=True)[1]
