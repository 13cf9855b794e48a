"""The profiles that `sample` keeps, and measurements of your own on them.

Each is kept as text, such as "1:3830 2:970 5:1": each count k that occurs, rising, with its m_k.
"""

from collections.abc import Callable, Iterator

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from mcrel.core.checks import Integers
from mcrel.core.errors import InputError
from mcrel.jit import hot_kernel, inline
from mcrel.profile import Profile, unchecked_profile
from mcrel.tilted.mcmc.observables import PooledProfile

PROFILE = "profile"
ATTRIBUTES = {"long_name": "the drawn profile, as pairs k:m_k"}
_BITS_OF_M = 32  # a level is one integer, with k above m, so that sorting by k is sorting it
_COLON, _SPACE, _ZERO = b": 0"


def profiles(draws: xr.Dataset | xr.DataTree) -> Iterator[Profile]:
    """The Profile of each draw, in the order of `draws.resolution.values.ravel()`, without the padding.

    Parameters
    ----------
    draws
        What `sample` gives with `keep_profiles=True`, the result of a card with that key, or a selection.

    Returns
    -------
    iterator of Profile
        They are made one by one.

    Examples
    --------
    >>> from mcrel.tilted import profiles
    >>> from mcrel import tilted
    >>> draws = tilted.sample(tilted.NML(50, 10), 0, draws=100, keep_profiles=True, rng=1)
    >>> [profile.n for profile in profiles(draws.sel(chain=0, draw=[0, 1]))]
    [50, 50]
    """
    return (profile_of(text) for text in _with_profiles(draws)[PROFILE].values.flat if text)


def observe(draws: xr.Dataset | xr.DataTree, **functions: Callable[[Profile], ArrayLike]) -> xr.Dataset:
    """The `draws`, with one more variable for each keyword: the value of that function on each kept `Profile`.

    A function gives one real number, or true or false. `summarize` then gives the mean and its error.

    Parameters
    ----------
    draws
        What `sample` gives with `keep_profiles=True`, the result of a card with that key, or a selection.
    **functions
        Functions of a Profile, by the names that their values are to have.

    Returns
    -------
    xarray.Dataset
        The draws with those variables.

    Examples
    --------
    >>> from mcrel.tilted import observe
    >>> from mcrel import tilted
    >>> draws = tilted.sample(tilted.NML(50, 10), 0, draws=1000, keep_profiles=True, rng=1)
    >>> means = tilted.summarize(observe(draws, distinct_counts=lambda profile: len(profile.k)))
    >>> round(means.distinct_counts.item()), bool(means.distinct_counts_error < 0.05)
    (5, True)
    """
    draws = _with_profiles(draws)
    for name, function in functions.items():
        if name in draws.variables or name in draws.dims:
            raise InputError(f"the draws already have {name}; give your function another name")
        if not callable(function):
            raise InputError(f"{name} must be a function of a Profile, got a {type(function).__name__}")
    texts = draws[PROFILE]
    values = np.full((len(functions), texts.size), np.nan)
    for place, text in enumerate(texts.values.flat):
        if text:
            profile = profile_of(text)
            values[:, place] = [_number(name, function(profile)) for name, function in functions.items()]
    return draws.assign(
        {name: (texts.dims, row.reshape(texts.shape)) for name, row in zip(functions, values, strict=True)}
    )


def _number(name: str, value: ArrayLike) -> float:
    number = np.asarray(value)
    if number.size != 1 or number.dtype.kind not in "biuf":
        raise InputError(f"{name} must give one real number for a Profile, got {value!r:.60}")
    return float(number.item())


def _with_profiles(draws: xr.Dataset | xr.DataTree) -> xr.Dataset:
    if isinstance(draws, xr.DataTree):
        draws = draws.children.get("posterior", draws).to_dataset()
    if not isinstance(draws, xr.Dataset) or PROFILE not in draws.variables:
        raise InputError("the draws have no profiles; give keep_profiles to sample, or set it in the card")
    return draws


@inline
def note_levels(sample: PooledProfile, levels: int, row: Integers) -> None:
    """The row gets their number, and then the levels."""
    row[0] = levels
    for level in range(levels):
        row[1 + level] = (sample.k[level] << _BITS_OF_M) + sample.m[level]


def as_text(rows: Integers, n: int) -> NDArray[np.bytes_]:
    """Of the rows that `note_levels` filled, where all else is 0."""
    levels = np.sort(rows[:, 1 : 1 + rows[:, 0].max(initial=1)], axis=1)
    letters = np.zeros((len(rows), 2 * (len(str(n)) + 1) * levels.shape[1]), np.uint8)
    longest = _write(levels, letters)
    return np.ascontiguousarray(letters[:, :longest]).view(f"S{longest}")[:, 0]


def profile_of(text: bytes | str) -> Profile:
    words = (text.decode() if isinstance(text, bytes) else text).replace(":", " ").split()
    k, m = np.array(words, np.int64).reshape(-1, 2).T.copy()
    return unchecked_profile(k, m)


@inline
def _write_number(number: int, letters: NDArray[np.uint8], start: int) -> int:
    """Gives the place after it."""
    stop, rest = start + 1, number // 10
    while rest:
        stop, rest = stop + 1, rest // 10
    for place in range(stop - 1, start - 1, -1):
        number, digit = divmod(number, 10)
        letters[place] = _ZERO + digit
    return stop


@hot_kernel
def _write(levels: Integers, letters: NDArray[np.uint8]) -> int:
    """Gives the length of the longest text."""
    longest = 1
    for row in range(len(levels)):
        text, place = letters[row], 0
        for level in levels[row]:
            if level:
                if place:
                    text[place], place = _SPACE, place + 1
                place = _write_number(level >> _BITS_OF_M, text, place)
                text[place] = _COLON
                place = _write_number(level % (1 << _BITS_OF_M), text, place + 1)
        longest = max(longest, place)
    return longest
