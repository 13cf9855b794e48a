"""Power series in the number of points, trimmed to the coefficients that matter.

Each coefficient carries the first two moments of S = Σ q ln q, from which the resolution follows.
"""

import math
from typing import NamedTuple

import numpy as np

from mcrel.core.checks import Floats
from mcrel.jit import kernel, vector_kernel
from mcrel.jit.entropy import TINY, x_log_x
from mcrel.tilted.nodes import Nodes

_TILE = 512  # coefficients; it bears only on speed


# The number of terms left out at the start, the peak, the shift of the centre, and the terms that are kept.
_Trimmed = tuple[int, float, float, Floats]


class PowerSeries(NamedTuple):
    first: int  # the power of the first coefficient
    log_scale: float
    centre: float  # S at the largest coefficient; moments about it do not cancel
    terms: Floats  # rows p, p (S - centre) and p (S - centre)², with a largest p of 1

    @property
    def last(self) -> int:
        return self.first + self.terms.shape[1] - 1


def from_nodes(nodes: Nodes, size: int, log_peak: float) -> PowerSeries:
    """Each node must be one whole count."""
    first, centre, terms = _scatter(nodes, size)
    return PowerSeries(first, log_peak, centre, terms)


def multiply(
    a: PowerSeries | None, b: PowerSeries | None, powers: tuple[int, int], depth: float
) -> PowerSeries | None:
    """The coefficients of a·b within `powers` and within e^-depth of the largest. None is zero."""
    if a is None or b is None:
        return None
    origin = a.first + b.first
    first, last = max(origin, powers[0]), min(a.last + b.last, powers[1])
    if first > last:
        return None
    product = _convolve(a.terms, b.terms, first - origin, last - first + 1, math.exp(-depth))
    return _series(first, a.log_scale + b.log_scale, a.centre + b.centre, product)


def add(a: PowerSeries | None, b: PowerSeries | None, depth: float) -> PowerSeries | None:
    if a is None or b is None:
        return a or b
    if a.log_scale < b.log_scale:
        a, b = b, a
    if b.log_scale < a.log_scale - depth:
        return a
    first = min(a.first, b.first)
    scale, shift = math.exp(b.log_scale - a.log_scale), a.centre - b.centre
    total = _sum(a.terms, a.first - first, b.terms, b.first - first, scale, shift, math.exp(-depth))
    return _series(first, a.log_scale, a.centre, total)


def _series(first: int, log_scale: float, centre: float, trimmed: _Trimmed) -> PowerSeries | None:
    start, peak, shift, terms = trimmed
    return PowerSeries(first + start, log_scale + math.log(peak), centre + shift, terms) if peak else None


@kernel
def _sum(a: Floats, a_at: int, b: Floats, b_at: int, scale: float, shift: float, floor: float) -> _Trimmed:
    terms, moved = np.zeros((3, max(a_at + a.shape[1], b_at + b.shape[1]))), _recentred(b, scale, shift)
    for row in range(3):
        for i in range(a.shape[1]):
            terms[row, a_at + i] = a[row, i]
        for i in range(b.shape[1]):
            terms[row, b_at + i] += moved[row, i]
    return _trim(terms, floor)


@kernel
def _scatter(nodes: Nodes, size: int) -> tuple[int, float, Floats]:
    first = last = top = int(nodes.counts[0])
    for i in range(size):
        first, last = min(first, int(nodes.counts[i])), max(last, int(nodes.counts[i]))
    centre, terms = x_log_x(top), np.zeros((3, last - first + 1))
    for i in range(size):
        count, weight = int(nodes.counts[i]), nodes.heights[i]
        offset = x_log_x(count) - centre
        terms[0, count - first] = weight
        terms[1, count - first] = weight * offset
        terms[2, count - first] = weight * offset * offset
    return first, centre, terms


@kernel
def _recentred(terms: Floats, scale: float, shift: float) -> Floats:
    moved = np.empty(terms.shape)
    for i in range(terms.shape[1]):
        p, first = terms[0, i], terms[1, i] - shift * terms[0, i]
        moved[0, i] = scale * p
        moved[1, i] = scale * first
        moved[2, i] = scale * (terms[2, i] - shift * (terms[1, i] + first))
    return moved


@kernel
def _trim(terms: Floats, floor: float) -> _Trimmed:
    top = 0
    for i in range(terms.shape[1]):
        top = i if terms[0, i] > terms[0, top] else top
    peak, start, stop = terms[0, top], 0, terms.shape[1]
    if peak < TINY:
        return 0, 0.0, 0.0, terms
    while terms[0, start] <= floor * peak:
        start += 1
    while terms[0, stop - 1] <= floor * peak:
        stop -= 1
    shift = terms[1, top] / peak
    kept = _recentred(terms[:, start:stop], 1 / peak, shift)
    for i in range(stop - start):
        if kept[0, i] < floor:  # products of such terms would be subnormal, and slow
            kept[0, i] = kept[1, i] = kept[2, i] = 0.0
    return start, peak, shift, kept


@kernel
def _convolve(a: Floats, b: Floats, first: int, count: int, floor: float) -> _Trimmed:
    if a.shape[1] > b.shape[1]:
        a, b = b, a
    product = np.zeros((3, count))
    _add_products(_padded(a), _padded(b), first + 2, product)
    for i in range(count):
        product[2, i] *= 2
    return _trim(product, floor)


@kernel
def _padded(terms: Floats) -> Floats:
    """A zero at each end, and half the second moment, so that the product's cross term needs no factor."""
    padded = np.zeros((3, terms.shape[1] + 2))
    for i in range(terms.shape[1]):
        padded[0, i + 1], padded[1, i + 1], padded[2, i + 1] = terms[0, i], terms[1, i], terms[2, i] / 2
    return padded


@vector_kernel
def _add_products(a: Floats, b: Floats, first: int, product: Floats) -> None:
    """Two terms of `a` at a time, into a tile of the product that stays in the fastest cache."""
    for tile in range(0, product.shape[1], _TILE):
        stop = min(tile + _TILE, product.shape[1])
        for i in range(max(0, first + tile - b.shape[1] + 1), min(a.shape[1] - 1, first + stop), 2):
            x0, x1, x2, y0, y1, y2 = a[0, i], a[1, i], a[2, i], a[0, i + 1], a[1, i + 1], a[2, i + 1]
            start = max(tile, i + 1 - first)
            for step in range(min(stop, i - first + b.shape[1]) - start):
                out, k = np.uint64(start + step), np.uint64(start + step + first - i - 1)
                j = k + np.uint64(1)
                u0, u1, u2, v0, v1, v2 = b[0, j], b[1, j], b[2, j], b[0, k], b[1, k], b[2, k]
                product[0, out] += x0 * u0 + y0 * v0
                product[1, out] += x1 * u0 + x0 * u1 + y1 * v0 + y0 * v1
                product[2, out] += x2 * u0 + x1 * u1 + x0 * u2 + y2 * v0 + y1 * v1 + y0 * v2
