"""Models on regular lattices."""

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np
from scipy import sparse

from mcrel.core import checks
from mcrel.core.errors import InputError
from mcrel.spins.couplings import MAX_SPINS
from mcrel.spins.terms import members_of

MAX_SIDE = 1024


def lattice(shape: int | Sequence[int], *, periodic: bool | Sequence[bool] = True) -> sparse.csr_array:
    """The sparse couplings of a ferromagnet on a chain, a square or a cube of any dimension.

    Parameters
    ----------
    shape
        The length of each side. Spins are numbered as in a NumPy array of this shape.
    periodic
        Whether the sides wrap around, or that for each side. One of length 2 then couples its spins twice.

    Returns
    -------
    scipy.sparse.csr_array
        The symmetric matrix of couplings.

    Notes
    -----
    There may be 2^20 spins, which is 1024 × 1024.

    Examples
    --------
    >>> from mcrel.spins import lattice
    >>> lattice((4, 4, 3)).nnz // 2, lattice((4, 4, 3), periodic=False).nnz // 2
    (144, 104)
    """
    sides = [checks.integer("a side of the shape", side) for side in np.atleast_1d(np.array(shape, object))]
    wraps = np.asarray(periodic)
    if not sides:
        raise InputError("the shape needs at least one side")
    if wraps.dtype.kind not in "bi" or wraps.shape not in ((), (len(sides),)):
        raise InputError(f"periodic must be true or false, or {len(sides)} of those, got {periodic!r}")
    checks.integer("the number of spins", math.prod(sides), high=MAX_SPINS)
    chains = []
    for side, is_ring in zip(sides, np.broadcast_to(wraps, len(sides)), strict=True):
        step = sparse.eye_array(side, k=1) + bool(is_ring and side > 1) * sparse.eye_array(side, k=1 - side)
        chains.append(step + step.T)
    couplings = sparse.csr_array(reduce(sparse.kronsum, chains[::-1]))
    couplings.eliminate_zeros()
    return couplings


def square_lattice(side: int) -> sparse.csr_array:
    """The couplings of the periodic square ferromagnet.

    Parameters
    ----------
    side
        The number of spins along each side.

    Returns
    -------
    scipy.sparse.csr_array
        The symmetric matrix of couplings.

    Notes
    -----
    There may be 2^20 spins, which is 1024 × 1024.

    Examples
    --------
    >>> from mcrel import spins
    >>> spins.from_couplings(spins.square_lattice(4))
    <Spectrum: 15 exact levels from -32 to 32>
    """
    return lattice((checks.integer("side", side, low=2, high=MAX_SIDE),) * 2)


def triangles(side: int) -> sparse.csr_array:
    """The terms of the Baxter-Wu model: both triangles of each cell of a periodic square lattice."""
    side = checks.integer("side", side, low=2, high=MAX_SIDE)
    here = np.arange(side * side).reshape(side, side)
    right, below, across = np.roll(here, -1, 1), np.roll(here, -1, 0), np.roll(here, (-1, -1), (0, 1))
    corners = np.stack([here, below, across, here, right, across], axis=-1)
    return members_of(np.full(2 * side * side, 3), corners.ravel())
