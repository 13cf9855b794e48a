"""The fully connected models of Fig. 1, with J_ij = ±1. Spins count from 1."""

import numpy as np

from mcrel.core import checks
from mcrel.core.checks import Floats, Integers
from mcrel.core.errors import InputError
from mcrel.engine.recipe import Recipe
from mcrel.engine.tasks import FLOAT_BYTES
from mcrel.jit import hot_kernel
from mcrel.spectrum import Spectrum
from mcrel.spins.blocks import Blocks, ListedLevels, block_levels, in_one_step

MAX_FERROMAGNET = 3 * 10**7
MAX_STAR = 20_000
MAX_NESTED = 600


def ferromagnet(n: int) -> Spectrum:
    """The fully connected Ising ferromagnet. All couplings are +1, and the critical point is at n β = 1.

    Parameters
    ----------
    n
        The number of spins.

    Returns
    -------
    Spectrum
        The exact levels.

    Notes
    -----
    n is at most 3·10^7.

    Examples
    --------
    >>> from mcrel.spins import ferromagnet
    >>> ferromagnet(120)
    <Spectrum: 61 exact levels from -7140 to 60>
    """
    return ferromagnet_recipe(n).run(1)


def star(n: int, l: int) -> Spectrum:
    """The star model of Fig. 1. It is the ferromagnet, but spin 1 couples negatively to spins 2 to l.

    Parameters
    ----------
    n
        The number of spins.
    l
        The last of those spins.

    Returns
    -------
    Spectrum
        The exact levels.

    Notes
    -----
    n is at most 20,000.

    Examples
    --------
    >>> from mcrel import spins
    >>> spins.star(20, 10).peak().relevance.round(3).item()
    3.948
    """
    return star_recipe(n, l).run(1)


def nested(n: int, threshold: float | None = None) -> Spectrum:
    """The nested model of Fig. 1. Its couplings are -1 where i + j ≤ `threshold`, and +1 elsewhere.

    Parameters
    ----------
    n
        The number of spins.
    threshold
        By default n/2.

    Returns
    -------
    Spectrum
        The exact levels.

    Notes
    -----
    n is at most 600.

    Examples
    --------
    >>> from mcrel import spins
    >>> spins.nested(20).peak().relevance.round(3).item()
    4.219
    """
    return nested_recipe(n, threshold).run(1)


def ferromagnet_recipe(n: int, name: str = "") -> Recipe[Spectrum]:
    n = checks.integer("n", n, high=MAX_FERROMAGNET)
    blocks = Blocks(np.array([n]), np.ones((1, 1)), np.zeros(1))
    return in_one_step(name, block_levels, blocks, memory=blocks.memory())


def star_recipe(n: int, l: int, name: str = "") -> Recipe[Spectrum]:
    n, l = checks.integer("n", n, high=MAX_STAR), checks.integer("l", l)
    if l > n:
        raise InputError(f"l = {l} is more than the n = {n} spins")
    couplings = np.ones((3, 3))
    couplings[1, 2] = couplings[2, 1] = -1
    blocks = Blocks(np.array([n - l, l - 1, 1]), couplings, np.zeros(3))
    return in_one_step(name, block_levels, blocks, memory=blocks.memory(levels=n**2 / 4))


def nested_recipe(n: int, threshold: float | None = None, name: str = "") -> Recipe[Spectrum]:
    n = checks.integer("n", n, high=MAX_NESTED)
    threshold = n / 2 if threshold is None else checks.real("threshold", threshold)
    return in_one_step(name, _nested_levels, n, threshold, memory=FLOAT_BYTES * n**3 // 2)


def _nested_levels(n: int, threshold: float) -> ListedLevels:
    """One of the two outermost spins always couples to all the others with one sign. So peel the spins off,
    and add them back while counting states by their number of ups and their signed sum d of broken bonds.
    """
    low, high, signs = 1, n, []
    while low < high:
        signs.append(-1 if low + high <= threshold else 1)
        low, high = low + (signs[-1] < 0), high - (signs[-1] > 0)
    local_fields = np.array([0, *reversed(signs)])
    bonds = local_fields * np.arange(n)
    origin = min(int(-bonds[bonds < 0].sum()), n * n // 4)
    counts = np.zeros((n + 1, origin + min(int(bonds[bonds > 0].sum()), n * n // 4) + 1))
    counts[0, origin] = 1
    _add_spins(local_fields, counts, np.full((n + 1, 2), origin), np.zeros(counts.shape[1]))
    degeneracy = counts.sum(axis=0)
    d = np.flatnonzero(degeneracy)
    return ListedLevels(2.0 * (d - origin) - bonds.sum(), np.log(degeneracy[d]))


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
