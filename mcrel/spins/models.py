"""The fully connected models of Fig. 1, with J_ij = ±1. Spins count from 1."""

import numpy as np

from mcrel.core import checks
from mcrel.core.checks import Floats
from mcrel.core.errors import InputError
from mcrel.engine.recipe import Recipe
from mcrel.spectrum import Spectrum
from mcrel.spins.blocks import Blocks, block_levels, in_one_step
from mcrel.spins.peeling import MAX_PEELED, peeled, peeled_recipe

MAX_FERROMAGNET = 3 * 10**7
MAX_STAR = 20_000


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
    n = checks.integer("n", n, high=MAX_PEELED)
    return peeled_recipe(peeled(nested_couplings(n, threshold)), name)


def ferromagnet_couplings(n: int) -> Floats:
    return 1 - np.eye(checks.integer("n, with fields or joint,", n, high=MAX_PEELED))


def star_couplings(n: int, l: int) -> Floats:
    couplings = ferromagnet_couplings(n)
    couplings[0, 1:l] = couplings[1 : checks.integer("l", l, high=n), 0] = -1
    return couplings


def nested_couplings(n: int, threshold: float | None = None) -> Floats:
    threshold = n / 2 if threshold is None else checks.real("threshold", threshold)
    spins = np.arange(1, n + 1)
    return np.where(spins[:, None] + spins <= threshold, -1, 1) * ferromagnet_couplings(n)
