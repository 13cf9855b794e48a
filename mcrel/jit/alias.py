"""Walker's alias tables, which give a draw from any discrete distribution for one random word and one read of memory.

All entries of a table are equally likely. Each gives its own index if a random fraction is below its threshold, and
else its alias. Many tables lie end to end in one `Aliases`.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcrel.core.checks import Floats, Integers
from mcrel.jit import hot_kernel, inline, variates
from mcrel.jit.bits import signed, unpredictable_choice, wide_product
from mcrel.jit.variates import Words

# Correctness: a table has at most 2^23 entries, so that an alias and so many bits of a threshold fill 32.
_COARSE_BITS = np.uint64(9)
_COARSE_MASK, _FINE_BITS = np.uint64(2**9 - 1), np.uint64(64 - 9)
_NEARLY_ALL_WORDS = math.nextafter(2.0**64, 0)


class Aliases(NamedTuple):
    # The alias, and below it the first bits of the threshold. They nearly always decide, and stay in the CPU's cache.
    coarse: NDArray[np.uint32]
    thresholds: NDArray[np.uint64]


def empty_aliases(entries: int) -> Aliases:
    return Aliases(np.empty(entries, np.uint32), np.empty(entries, np.uint64))


@hot_kernel
def fill_alias(tables: Aliases, first: int, width: int, probabilities: Floats, waiting: Integers) -> None:
    """Vose's method, for the entries from `first` on. It uses up `probabilities`, which need not add up to 1."""
    aliases, total = tables.coarse[first:], 0.0
    for i in range(width):
        total += probabilities[i]
    short, tall = 0, width  # short columns wait at the front of `waiting`, and tall ones at its back
    for i in range(width):
        probabilities[i], aliases[i] = probabilities[i] / total * width, i
        if probabilities[i] < 1:
            waiting[short] = i
            short += 1
        else:
            tall -= 1
            waiting[tall] = i
    while short > 0 and tall < width:
        filled, giver = waiting[short - 1], waiting[tall]
        aliases[filled] = giver
        probabilities[giver] -= 1 - probabilities[filled]
        if probabilities[giver] < 1:
            waiting[short - 1] = giver
            tall += 1
        else:
            short -= 1
    for i in range(width):
        threshold = tables.thresholds[first + i] = np.uint64(
            min(probabilities[i] * 2.0**64, _NEARLY_ALL_WORDS)
        )
        aliases[i] = np.uint64(aliases[i]) << _COARSE_BITS | threshold >> _FINE_BITS


@inline
def next_index(words: Words, tables: Aliases, first: Any, width: Any) -> tuple[Words, int]:
    """From 0 to `width` - 1, by the table that starts at `first`. Both are unsigned."""
    words, word = variates.next_word(words)
    own, fraction = wide_product(word, width)
    entry = np.uint64(tables.coarse[first + own])
    drawn, threshold = fraction >> _FINE_BITS, entry & _COARSE_MASK
    if drawn == threshold:
        drawn, threshold = fraction, tables.thresholds[first + own]
    return words, signed(unpredictable_choice(drawn < threshold, own, entry >> _COARSE_BITS))
