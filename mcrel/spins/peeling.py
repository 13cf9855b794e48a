"""Models in which some spin has one coupling to all the others, and likewise once it is gone, as in those of Fig. 1.

The spins are peeled off, and added back while states are counted by their number of ups and their signed sum d of
broken bonds.
"""

import numpy as np

from mcrel.core.checks import Floats, Integers
from mcrel.engine.recipe import Recipe
from mcrel.engine.tasks import FLOAT_BYTES
from mcrel.jit import hot_kernel
from mcrel.spectrum import Spectrum
from mcrel.spins.blocks import ListedLevels, in_one_step

MAX_PEELED = 600


def peeled(matrix: Floats) -> Integers:
    """Each spin's coupling to those before it, in the order of adding back. Empty unless all are -1, 0 or 1."""
    sums, sizes, is_left = matrix.sum(axis=1), np.abs(matrix).sum(axis=1), np.ones(len(matrix), bool)
    signs = []
    for others in reversed(range(len(matrix))):
        is_even = is_left & ((np.abs(sums) == others) & (sizes == others) | (sizes == 0))
        if not is_even.any() or np.abs(matrix[spin := is_even.argmax()]).max() > 1:
            return np.empty(0, np.int64)
        signs.append(np.sign(sums[spin]))
        sums, sizes, is_left[spin] = sums - matrix[spin], sizes - np.abs(matrix[spin]), False
    return np.array(signs[::-1], np.int64)


def peeled_recipe(
    signs: Integers, name: str, unit: float = 1.0, field: float = 0.0, energy_bin: float | None = None
) -> Recipe[Spectrum]:
    """The uniform `field` is in that unit."""
    memory = FLOAT_BYTES * len(signs) ** 3 * (4 if field else 1) // 2
    return in_one_step(name, _levels, signs, unit, field, memory=memory, energy_bin=energy_bin)


def _levels(signs: Integers, unit: float, field: float) -> ListedLevels:
    n, bonds = len(signs), signs * np.arange(len(signs))
    origin = min(int(-bonds[bonds < 0].sum()), n * n // 4)
    counts = np.zeros((n + 1, origin + min(int(bonds[bonds > 0].sum()), n * n // 4) + 1))
    counts[0, origin] = 1
    _add_spins(signs, counts, np.full((n + 1, 2), origin), np.zeros(counts.shape[1]))
    counts = counts if field else counts.sum(axis=0, keepdims=True)
    ups, d = np.nonzero(counts)
    return ListedLevels(
        unit * (2.0 * (d - origin) - bonds.sum() - field * (2 * ups - n)), np.log(counts[ups, d])
    )


@hot_kernel
def _add_spins(signs: Integers, counts: Floats, spans: Integers, row: Floats) -> None:
    """`spans` has the first and last d of each row of `counts`, which is updated in place from the top."""
    for placed, sign in enumerate(signs):
        for ups in range(placed + 1, -1, -1):
            first, last = counts.shape[1], 0
            for before, shift in ((ups, sign * ups), (ups - 1, sign * (placed - ups + 1))):
                if 0 <= before <= placed:
                    start, stop = spans[before, 0], spans[before, 1] + 1
                    first, last = min(first, start + shift), max(last, stop - 1 + shift)
                    for d in range(start, stop):
                        row[np.uint64(d + shift)] += counts[before, np.uint64(d)]
            for d in range(min(first, spans[ups, 0]), max(last, spans[ups, 1]) + 1):
                counts[ups, np.uint64(d)], row[np.uint64(d)] = row[np.uint64(d)], 0.0
            spans[ups, 0], spans[ups, 1] = first, last
