"""A drawn profile as text, such as "1:3830 2:970 5:1": each count k that occurs, rising, with its m_k."""

import numpy as np
from numpy.typing import NDArray

from mcrel.core.checks import Integers
from mcrel.jit import hot_kernel, inline
from mcrel.profile import Profile, unchecked_profile
from mcrel.tilted.mcmc.observables import Pooled

PROFILE = "profile"
ATTRIBUTES = {"long_name": "the drawn profile, as pairs k:m_k"}
_BITS_OF_M = 32  # a level is one integer, with k above m, so that sorting by k is sorting it
_COLON, _SPACE, _ZERO = b": 0"


@inline
def note_levels(sample: Pooled, levels: int, row: Integers) -> None:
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
