"""Drawing the bonds of a model on the plane or on a torus, and the signs that make its Z a Pfaffian.

Bond e has the two *ends* 2e and 2e + 1. A drawing lists the ends at each spin in their order around it.
docs/derivations/lattices.md has the rule for the signs.
"""

import itertools
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, connected_components

from mcrel.core.checks import Integers

SHORTEST_SIDE = 3  # of a torus. Thinner ones are planar


class Drawing(NamedTuple):
    spins: Integers  # of each end
    around: list[list[int]]
    signs: Integers  # by Pfaffian and bond. The plane needs one Pfaffian and the torus four


def torus_of(matrix: sparse.csr_array) -> Integers | None:
    """The spin at each site of a periodic square lattice that has all the model's bonds, if one is found.

    That is so if they are numbered row by row, or in any way if no bond is missing and both sides are 5 or more.
    """
    n, degrees = matrix.shape[0], np.diff(matrix.indptr)
    if degrees.max() > 4 or not matrix.nnz:
        return None
    first, second = sparse.triu(matrix, 1, "coo").coords

    def fits(grid: Integers | None) -> bool:
        if grid is None or grid.size != n or min(grid.shape) < SHORTEST_SIDE:
            return False
        right, below = np.full((2, n), -1)
        right[grid], below[grid] = np.roll(grid, -1, 1), np.roll(grid, -1, 0)
        ways = [
            step[one] == other for step in (right, below) for one, other in ((first, second), (second, first))
        ]
        return bool(right.min() >= 0 and np.any(ways, axis=0).all())

    widths = (width for width in np.unique(second - first)[:4].tolist() if n % width == 0)
    grid = next(filter(fits, (np.arange(n).reshape(-1, width) for width in widths)), None)
    if grid is None and degrees.min() == 4 and fits(walked := _walked(matrix.indices.reshape(n, 4))):
        return walked
    return grid


def _walked(neighbours: Integers) -> Integers | None:
    """Two bonds of a spin are in line unless they are sides of one square."""

    def corners(spin: int, one: int, other: int) -> set[int]:
        return set(neighbours[one]) & set(neighbours[other]) - {spin}

    def ring(start: int, following: int) -> list[int]:
        spins = [start, following]
        while spins[-1] != start and len(spins) <= len(neighbours):
            before, here = spins[-2:]
            spins.append(next((one for one in neighbours[here] if not corners(here, before, one)), start))
        return spins[:-1]

    top = ring(0, neighbours[0, 0])
    second = [next((one for one in neighbours[0] if one not in top), 0)]
    for before, here in itertools.pairwise(top):
        second.append(min(corners(before, here, second[-1]), default=0))
    rows = [np.array(top), np.array(second)]
    # The fourth neighbour is the sum of all, less the three known.
    while len(rows) * len(top) < len(neighbours):
        above, row = rows[-2:]
        rows.append(
            (neighbours[row].sum(axis=1) - above - np.roll(row, 1) - np.roll(row, -1)) % len(neighbours)
        )
    return np.array(rows)


def on_plane(bonds: Integers, n: int) -> Drawing | None:
    """None if the bonds must cross."""
    import networkx

    is_planar, embedding = networkx.check_planarity(networkx.Graph(bonds.tolist()))
    if not is_planar:
        return None
    ends = {
        pair: 2 * e + side
        for e, (i, j) in enumerate(bonds.tolist())
        for side, pair in enumerate([(i, j), (j, i)])
    }
    around = [
        [ends[i, j] for j in embedding.neighbors_cw_order(i)] if i in embedding else [] for i in range(n)
    ]
    return Drawing(bonds.ravel(), around, _kasteleyn_signs(around)[None])


def on_torus(grid: Integers) -> Drawing:
    """Bond 2s leads from site s to the right, and bond 2s + 1 downwards."""
    sites = np.arange(grid.size).reshape(grid.shape)
    spins = np.stack([grid, np.roll(grid, -1, 1), grid, np.roll(grid, -1, 0)], -1).ravel()
    ends = np.stack(
        [4 * sites, 4 * sites + 2, 4 * np.roll(sites, 1, 1) + 1, 4 * np.roll(sites, 1, 0) + 3], -1
    )
    around = ends.reshape(-1, 4).tolist()
    signs = _kasteleyn_signs(around)
    seams = np.ones((2, len(signs)), np.int64)
    seams[0, 2 * sites[:, -1]] = seams[1, 2 * sites[-1] + 1] = -1
    for seam, ring in zip(seams, (2 * sites[0], 2 * sites[:, 0] + 1), strict=True):
        # A ring passes each spin from a later end to an earlier one.
        if signs[ring].prod() * (-1) ** len(ring) > 0:
            signs = signs * seam
    return Drawing(spins, around, signs * np.array([seams[0] ** 0, *seams, seams[0] * seams[1]]))


def _kasteleyn_signs(around: list[list[int]]) -> Integers:
    """For each bond, such that the signs around every face multiply to -1.

    A face follows a bond and turns to the next end. It gets -1 for a bond that it follows from its second end, and for
    a turn from a spin's last end to its first. The faces are mended from the leaves of a tree that spans them.
    """
    ends = np.arange(sum(map(len, around)))
    following, is_last = np.empty_like(ends), np.zeros(len(ends), bool)
    for listed in filter(None, around):
        following[listed], is_last[listed[-1]] = listed[1:] + listed[:1], True
    n_faces, face = connected_components(sparse.coo_array((1 + 0 * ends, (ends, following[ends ^ 1]))))
    is_wrong = np.bincount(face, ends % 2 + is_last[ends ^ 1]) % 2 == 0
    bond_between = {
        pair: end // 2 for end, pair in enumerate(zip(face.tolist(), face[ends ^ 1].tolist(), strict=True))
    }
    dual = sparse.csr_array((1 + 0 * ends, (face, face[ends ^ 1])), (n_faces, n_faces))
    signs = np.ones(len(ends) // 2, np.int64)
    for root in np.unique(connected_components(dual)[1], return_index=True)[1]:
        order, parents = breadth_first_order(dual, root)
        for child in order[:0:-1].tolist():
            if is_wrong[child]:
                signs[bond_between[child, parents[child]]] = -1
                is_wrong[parents[child]] ^= True
    return signs
