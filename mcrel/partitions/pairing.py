"""All pairs of a group's heads and tails, added to the map in bulk. docs/derivations/pairing.md has the method.

In units of cells, a pair lies at floor(head - tail) on each axis. That is the difference of their whole parts, less one
if the tail's fraction is the larger. A map has a margin around it, and holds the count and Σ W_m of each cell in turn.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcrel.core.checks import Floats, Integers
from mcrel.jit import hot_kernel, inline, kernel
from mcrel.jit.entropy import x_log_x
from mcrel.partitions.halves import RELEVANCE, RESOLUTION, WEIGHT, Census, Group, heads_of, tails_of
from mcrel.partitions.tally import tally

EDGE = 1e-9  # correctness: values can fall exactly on the edge of a cell
_MARGIN = 2  # cells
# The rest bears only on speed and memory. A head costs as much as this many pairs for each cell of the tails.
_PAIRS_A_CELL, _FEWEST_IN_BULK, _HEADS_A_CUBE = 2.5, 300, 5
MOST_SUM_BYTES = 2**26


class _Side(NamedTuple):
    """Heads or tails, by the rising fraction of their resolution."""

    fraction: Floats
    bucket: Integers  # by the fraction of their relevance
    place: Integers  # in the map, of the whole parts
    weight: Floats


def add_groups(census: Census, groups: list[Group], bins: int, cells: Floats) -> None:
    """`cells` has the shape (bins², 2)."""
    width, per_nat = bins + 2 * _MARGIN, bins / x_log_x(census.n)
    wide = np.zeros((width, width, 2))
    for group in groups:
        heads, tails = heads_of(census, group), tails_of(census, group)
        heads[:WEIGHT] = bins + _MARGIN + EDGE - per_nat * heads[:WEIGHT]
        tails[:WEIGHT] *= per_nat
        _add_pairs(heads, tails, width, wide.ravel())
    # The last bin is closed.
    wide[bins + _MARGIN - 1] += wide[bins + _MARGIN]
    wide[:, bins + _MARGIN - 1] += wide[:, bins + _MARGIN]
    cells += wide[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN].reshape(-1, 2)


def _add_pairs(heads: Floats, tails: Floats, width: int, cells: Floats) -> None:
    n_heads, n_tails = heads.shape[1], tails.shape[1]
    if min(n_heads, n_tails) >= _FEWEST_IN_BULK:
        # The cells of the tails, and those to which their second fraction may move them.
        own = np.flatnonzero(np.bincount(_places(tails, width)))
        reached = np.union1d(own, own + 1)
        radix = int(min((n_heads / _HEADS_A_CUBE) ** (1 / 3), (MOST_SUM_BYTES / 32 / len(reached)) ** 0.5))
        if n_tails > _PAIRS_A_CELL * len(reached) and radix > 1:
            numbers = np.zeros(reached[-1] + 1, np.uint32)
            numbers[reached] = 2 * np.arange(len(reached))
            of_heads, heads, head_starts = _arranged(heads, _order(heads), width, radix**2)
            of_tails, tails, tail_starts = _arranged(tails, _order(tails), width, radix**2)
            _sweep(of_heads, of_tails, radix, width, numbers, (2 * reached).astype(np.uint32), cells)
            _add_directly(heads, head_starts, tails, tail_starts, width, cells)
            return
    _add_directly(heads, np.array([0, n_heads]), tails, np.array([0, n_tails]), width, cells)


def _places(points: Floats, width: int) -> Integers:
    return points[RESOLUTION].astype(np.int32) * width + points[RELEVANCE].astype(np.int32)


def _order(points: Floats) -> Integers:
    """By the first fraction. Speed: each key carries its index, as `sort` is faster than `argsort`."""
    mask = 2 ** points.shape[1].bit_length() - 1
    keys = ((points[RESOLUTION] - np.floor(points[RESOLUTION])) * 2.0**63).astype(np.int64)
    return np.sort(keys & ~mask | np.arange(len(keys))) & mask


@kernel
def _arranged(points: Floats, order: Integers, width: int, buckets: int) -> tuple[_Side, Floats, Integers]:
    """In that order; and then by bucket, with the start of each."""
    size, starts = len(order), np.zeros(buckets + 2, np.int64)
    side = _Side(np.empty(size), np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size))
    for i, old in enumerate(order):
        row, column = int(points[RESOLUTION, old]), int(points[RELEVANCE, old])
        side.fraction[i], side.weight[i] = points[RESOLUTION, old] - row, points[WEIGHT, old]
        side.place[i], side.bucket[i] = row * width + column, int((points[RELEVANCE, old] - column) * buckets)
        starts[side.bucket[i] + 2] += 1
    for bucket in range(buckets):
        starts[bucket + 2] += starts[bucket + 1]
    by_bucket = np.empty_like(points)
    for i, old in enumerate(order):
        for quantity in range(len(points)):
            by_bucket[quantity, starts[side.bucket[i] + 1]] = points[quantity, old]
        starts[side.bucket[i] + 1] += 1
    return side, by_bucket, starts[:-1]


@kernel
def _add_directly(
    heads: Floats, head_starts: Integers, tails: Floats, tail_starts: Integers, width: int, cells: Floats
) -> None:
    """The pairs within each bucket."""
    places = np.empty(tails.shape[1], np.uint32)
    for bucket in range(len(head_starts) - 1):
        a, b = tail_starts[bucket], tail_starts[bucket + 1]
        own = tails[RESOLUTION, a:b], tails[RELEVANCE, a:b], tails[WEIGHT, a:b]
        _add_bucket(heads, head_starts[bucket], head_starts[bucket + 1], own, np.int32(width), places, cells)


@hot_kernel
def _add_bucket(
    heads: Floats,
    first: int,
    stop: int,
    tails: tuple[Floats, Floats, Floats],
    width: np.int32,
    places: NDArray[np.uint32],
    cells: Floats,
) -> None:
    """The cells are found in a loop of their own, which compiles to vector instructions."""
    resolution_drop, relevance_drop, weights = tails
    for head in range(first, stop):
        resolution, relevance, weight = heads[RESOLUTION, head], heads[RELEVANCE, head], heads[WEIGHT, head]
        for i in range(len(weights)):
            places[i] = 2 * (
                np.int32(resolution - resolution_drop[i]) * width + np.int32(relevance - relevance_drop[i])
            )
        for i in range(len(weights)):
            tally(cells, np.uint64(places[i]), 1.0, weight * weights[i])


@kernel
def _sweep(
    heads: _Side,
    tails: _Side,
    radix: int,
    width: int,
    numbers: NDArray[np.uint32],
    reached: NDArray[np.uint32],
    cells: Floats,
) -> None:
    """The pairs of different buckets. Upwards a head meets the tails of smaller fractions, and downwards the others.

    The tails that have been passed are summed by cell, as the heads of each bucket see them. Row b of `sums` has those
    of the other buckets among b's own `radix`, and one of the last rows has all the rest. Nothing is ever subtracted.
    """
    length = 2 * len(reached)
    sums = np.empty((radix**2 + radix) * length)
    n_heads, n_tails = len(heads.place), len(tails.place)
    for down in range(2):
        sums[:] = 0.0
        step, tail = 1 - 2 * down, (n_tails - 1) * down
        for head in range((n_heads - 1) * down, n_heads - (n_heads + 1) * down, step):
            while 0 <= tail < n_tails and (tails.fraction[tail] > heads.fraction[head]) == down:
                place = tails.place[tail]
                _insert(
                    sums,
                    length,
                    radix,
                    tails.bucket[tail],
                    numbers[place],
                    numbers[place + 1],
                    tails.weight[tail],
                )
                tail += step
            bucket = heads.bucket[head]
            _spread(
                sums[bucket * length :],
                sums[(radix**2 + bucket // radix) * length :],
                reached,
                2 * (heads.place[head] - down * width),
                heads.weight[head],
                cells,
            )


@inline
def _insert(
    sums: Floats, length: int, radix: int, bucket: int, plain: int, moved: int, weight: float
) -> None:
    """The heads of lower buckets see the tail moved by one cell."""
    own = bucket // radix
    for first, at in ((own * radix, bucket), (radix**2, radix**2 + own)):
        for row in range(first, at):
            tally(sums, np.uint64(row * length + moved), 1.0, weight)
        for row in range(at + 1, first + radix):
            tally(sums, np.uint64(row * length + plain), 1.0, weight)


@inline
def _spread(
    one: Floats, other: Floats, reached: NDArray[np.uint32], place: int, weight: float, cells: Floats
) -> None:
    for i in range(len(reached)):
        count, total = one[2 * i] + other[2 * i], one[2 * i + 1] + other[2 * i + 1]
        tally(cells, np.uint64(place - reached[i]), count, weight * total)
