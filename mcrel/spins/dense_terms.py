"""Counting all states of an Ising model with terms of any order.

Once the upper spins are fixed, each term is a product of lower spins with a known sign. One Walsh-Hadamard transform
then gives the levels of all states of the lower spins.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mcrel.core.checks import Integers
from mcrel.engine.recipe import Recipe
from mcrel.engine.states import Arrays
from mcrel.jit import hot_kernel, inline
from mcrel.jit.walsh import walsh_transform
from mcrel.spectrum import Spectrum
from mcrel.spins.enumeration import (
    FRACTION_BITS,
    Counted,
    Counting,
    check_levels,
    counted_spectrum,
    ranges_of_tasks,
)
from mcrel.spins.terms import Ladder, Terms

# The lower spins have about as many states as there are terms, within these bits. It bears on the keys of stored tasks.
_LOWER_BITS = (11, 18)


class _Sum(NamedTuple):
    """level = (constant + Σ weight · product of the spins in its mask) >> shift"""

    masks: Integers
    weights: Integers
    constant: int
    shift: int
    lower_spins: int


@dataclass(frozen=True, eq=False)
class _Transforms(Counting):
    """One iteration is one state of the upper spins."""

    total: _Sum

    @property
    def key(self) -> str:
        return f"transforms/{self.parameters['model']}/{self.first}-{self.stop}"

    def step(self, state: Counted, budget: int) -> tuple[Counted, Arrays]:
        counts, first = state.counts.copy(), int(state.round)
        _count(self.total, first, first + budget, np.empty(2**self.total.lower_spins, np.int64), counts)
        return Counted(np.array(first + budget), counts), {}


def dense_recipe(terms: Terms, energy_bin: float | None, name: str) -> Recipe[Spectrum]:
    unit, masks = terms.unit or 1.0, (terms.members @ 2.0 ** np.arange(terms.n)).astype(np.int64)
    check_levels(float(np.abs(terms.strengths).sum()), unit, energy_bin)
    if energy_bin:
        weights = -np.rint(terms.strengths * unit / energy_bin * 2**FRACTION_BITS).astype(np.int64)
        reach = (int(np.abs(weights).sum()) >> FRACTION_BITS) + 2
        constant, shift = (2 * reach + 1) << FRACTION_BITS - 1, FRACTION_BITS
        levels, ladder = 2 * reach + 1, Ladder(energy_bin, -reach, 1)
    else:
        weights = -terms.strengths.astype(np.int64)
        constant, shift = int(np.abs(weights).sum()), 1
        levels, ladder = constant + 1, Ladder(float(unit), -constant, 2)
    is_mirrored = not (terms.orders % 2).any()  # the last spin may then be held up
    free = terms.n - is_mirrored
    lower = min(int(np.clip(len(masks).bit_length(), *_LOWER_BITS)), free)
    parameters = {"model": name, "copies": 1 + is_mirrored, "ladder": list(ladder), "energy_bin": energy_bin}
    total = _Sum(masks, weights, constant, shift, lower)
    ranges = ranges_of_tasks(2 ** (free - lower), levels)
    return Recipe([_Transforms(parameters, levels, *ends, total) for ends in ranges], counted_spectrum)


@inline
def _sign(downs: int) -> int:
    """-1 for an odd number of bits."""
    for bits in (32, 16, 8, 4, 2, 1):
        downs ^= downs >> bits
    return 1 - 2 * (downs & 1)


@hot_kernel
def _count(total: _Sum, first: int, stop: int, values: Integers, counts: Integers) -> None:
    for upper in range(first, stop):
        values[:] = 0
        values[0] = total.constant
        for term in range(len(total.masks)):
            mask = total.masks[term]
            values[np.uint64(mask & len(values) - 1)] += total.weights[term] * _sign(
                mask >> total.lower_spins & upper
            )
        walsh_transform(values)
        for value in values:
            counts[np.uint64(value >> total.shift)] += 1
