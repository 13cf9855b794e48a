"""The frontier: the upper concave envelope of all profiles of a size, on the resolution-relevance plane."""

import heapq
import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import xarray as xr

from mcrel.core import checks
from mcrel.core.status import as_curve
from mcrel.jit.entropy import TINY
from mcrel.partitions.knapsack import MAX_SOLVED, most_relevant, relaxed_optimum

MAX_SIZE = 10**12
# Speed: by default every vertex is found up to this n, and so many of them above it.
_LARGEST_COMPLETE, _DEFAULT_VERTICES = 10**4, 128
# Correctness: a point that rises less above a chord lies on it. The relaxed bound is followed to within this gap.
_ROUNDING, _RELAXED_GAP = 1e-13, 1e-9


class Vertex(NamedTuple):
    resolution: float
    relevance: float
    mu: float  # at which it is the best


def frontier(n: int, *, vertices: int | None = None) -> xr.Dataset:
    """The largest relevance that n points can have, at each resolution.

    Up to n = 10^4 it has every vertex; above, or if `vertices` is given, at most that many (128), placed where
    the frontier bends. The attribute `gap` bounds how far the frontier can rise above the line through them.
    Past n = 2·10^6 the points are those of a relaxed upper bound, and the attribute `method` says so.

    Parameters
    ----------
    n
        The number of points in the sample.
    vertices
        The most points of the curve.

    Returns
    -------
    xarray.Dataset
        `resolution`, `relevance` and a `mu` at which that profile is the best, over `vertex`, by rising resolution.

    Notes
    -----
    n is at most 10^12.

    Examples
    --------
    >>> from mcrel.partitions import frontier
    >>> frontier(9).sizes["vertex"]
    5
    """
    n = checks.integer("n", n, high=MAX_SIZE)
    default = math.inf if n <= _LARGEST_COMPLETE else _DEFAULT_VERTICES
    most = default if vertices is None else checks.integer("vertices", vertices, low=3)
    found = list(_ends(n))[:n]
    waiting = [(-math.inf, *_ends(n))] if n > 1 else []
    while waiting and len(found) < most:
        _, left, right = heapq.heappop(waiting)
        if vertex := _between(n, left, right):
            found.append(vertex)
            for pair in ((left, vertex), (vertex, right)):
                heapq.heappush(waiting, (-_gap(*pair), *pair))
    found.sort()
    inner = [b for a, b, c in zip(found, found[1:], found[2:], strict=False) if _rise(a, c, b) > _ROUNDING]
    found = [found[0], *inner, *found[1:][-1:]]
    resolution, relevance, mu = np.array(found).T
    if not waiting and n > 1:
        # Halfway between the slopes of its edges, no other profile ties with a vertex.
        slopes = [_slope(*pair) for pair in pairwise(found)]
        mu = np.array([-1.0, *((a + b) / 2 for a, b in pairwise(slopes)), slopes[-1] + 1])
    columns = {"resolution": resolution, "relevance": relevance, "mu": mu}
    attributes = {
        "n": n,
        "method": "exact" if n <= MAX_SOLVED else "relaxed upper bound",
        "all_vertices": int(not waiting),
        "gap": max(-waiting[0][0], 0.0) if waiting else 0.0,
    }
    return as_curve(
        xr.Dataset({name: ("vertex", values) for name, values in columns.items()}, attrs=attributes),
        "frontier",
    )


def frontier_at(n: int, resolution: float) -> tuple[float, float]:
    """The frontier's relevance at one resolution, and its μ there: minus its slope."""
    if checks.integer("n", n, high=MAX_SIZE) == 1:
        return 0.0, math.nan
    left, right = _ends(n)
    while (n <= MAX_SOLVED or _gap(left, right) > _RELAXED_GAP) and (vertex := _between(n, left, right)):
        left, right = (vertex, right) if vertex.resolution < resolution else (left, vertex)
    return left.relevance - _slope(left, right) * (resolution - left.resolution), _slope(left, right)


def _ends(n: int) -> tuple[Vertex, Vertex]:
    # From this μ on, even one pair of equal points costs more resolution than it adds relevance.
    return Vertex(0.0, 0.0, -1.0), Vertex(math.log(n), 0.0, math.log2(n) + 2)


def _between(n: int, left: Vertex, right: Vertex) -> Vertex | None:
    """The vertex farthest above the chord, which is the best profile at the chord's own slope."""
    mu = _slope(left, right)
    if mu <= -1 + _ROUNDING:
        return None
    if n <= MAX_SOLVED:
        best = most_relevant(n, mu)
        vertex = Vertex(best.resolution, best.relevance, mu)
    else:
        vertex = Vertex(*relaxed_optimum(n, mu), mu)
    inside = left.resolution < vertex.resolution < right.resolution
    return vertex if inside and _rise(left, right, vertex) > _ROUNDING else None


def _slope(left: Vertex, right: Vertex) -> float:
    return (left.relevance - right.relevance) / (right.resolution - left.resolution)


def _rise(left: Vertex, right: Vertex, point: Vertex) -> float:
    return point.relevance - left.relevance + _slope(left, right) * (point.resolution - left.resolution)


def _gap(left: Vertex, right: Vertex) -> float:
    """The height above the chord at which the supporting lines of its ends meet."""
    mu, width = _slope(left, right), right.resolution - left.resolution
    return width * (mu - left.mu) * (right.mu - mu) / (right.mu - left.mu + TINY)
