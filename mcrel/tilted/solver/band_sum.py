"""The weight of the samples whose largest count lies in one band, as a product of series.

At the band's fugacity the wanted coefficient is near the middle of every series, so the series can be
trimmed and multiplied as plain numbers. Nothing is subtracted, so no digits are lost.
"""

import heapq
import math
from typing import NamedTuple

from mcrel.tilted.bands import Band, Landscape
from mcrel.tilted.nodes import MOST_CHANGE, NO_PANELS, Grain, fill_nodes
from mcrel.tilted.solver import series
from mcrel.tilted.solver.series import PowerSeries

# Correctness: the product of two terms this far down is still a normal number.
MAX_DEPTH = 330.0
_LEAST_DEPTH = 3.0  # it bears only on speed: a band that barely matters still keeps its shape


class BandSum(NamedTuple):
    low: int
    high: int
    log_weight: float
    mean: float  # of Σ q ln q
    variance: float
    log_lost: float  # about the most by which the weight can be off
    # An integral's error is spread over values of S with this mean square. Series keep the digits of each moment.
    mean_square: float = math.nan

    @property
    def is_integral(self) -> bool:
        return not math.isnan(self.mean_square)


class _States(NamedTuple):
    """A set of states, split by whether the largest of their counts is in the band."""

    below: PowerSeries | None
    inside: PowerSeries | None

    @property
    def width(self) -> int:
        return max((part.terms.shape[1] for part in self if part), default=0)


def depth_for(landscape: Landscape, band: Band, log_tolerance: float) -> float:
    """So that what is left out stays below about e^log_tolerance, as far as floating point allows."""
    return min(max(band.log_bound - log_tolerance, _LEAST_DEPTH) + _log_copies(landscape, band), MAX_DEPTH)


def _log_copies(landscape: Landscape, band: Band) -> float:
    """A term is dropped from each of the copies of its series, and a tail of terms goes with it."""
    return math.log(landscape.weights.n_states * (1 + band.spread))


def multiply_band(landscape: Landscape, band: Band, log_tolerance: float) -> BandSum:
    n, sizes = landscape.weights.n, landscape.weights.sizes.tolist()
    depth = depth_for(landscape, band, log_tolerance)
    factors = []
    for group, size in enumerate(sizes):
        factors += _factors(_one_state(landscape, band, group, depth), size, n, depth)
    heap = [(factor.width, order, factor) for order, factor in enumerate(factors)]
    heapq.heapify(heap)
    while len(heap) > 1:
        (_, order, a), (_, _, b) = heapq.heappop(heap), heapq.heappop(heap)
        joined = _join(a, b, (0 if heap else n, n), depth)
        heapq.heappush(heap, (joined.width, order, joined))

    whole, log_lost = heap[0][2].inside, band.log_bound - depth + _log_copies(landscape, band)
    if whole is None or not whole.first <= n <= whole.last or not whole.terms[0, n - whole.first]:
        return BandSum(band.low, band.high, -math.inf, 0.0, 0.0, log_lost)
    p, first, second = whole.terms[:, n - whole.first].tolist()
    log_weight = whole.log_scale + math.log(p) - band.theta * n
    variance = max(second / p - (first / p) ** 2, 0.0)
    return BandSum(band.low, band.high, log_weight, whole.centre + first / p, variance, log_lost)


def _one_state(landscape: Landscape, band: Band, group: int, depth: float) -> _States:
    def between(low: int, high: int) -> PowerSeries | None:
        if low > high:
            return None
        grain = Grain(depth, 0.0, NO_PANELS, MOST_CHANGE)
        filled = fill_nodes(landscape.weights, group, band.theta, (low, high), grain, landscape.nodes)
        return series.from_nodes(landscape.nodes, *filled)

    return _States(between(0, min(band.low - 1, band.cap)), between(band.low, band.high))


def _factors(one: _States, copies: int, n: int, depth: float) -> list[_States]:
    """Powers whose product is that of all copies. The last squaring is left, as it may need one term only."""
    factors = []
    while copies > 2:
        factors += [one] * (copies % 2)
        one, copies = _join(one, one, (0, n), depth), copies // 2
    return factors + [one] * copies


def _join(a: _States, b: _States, powers: tuple[int, int], depth: float) -> _States:
    crossed = [(a.below, b.inside), (a.inside, b.below)]
    if a is b and a.below:  # the two are equal
        crossed = [(a.below._replace(log_scale=a.below.log_scale + math.log(2)), a.inside)]
    pairs = [(x, y) for x, y in (*crossed, (a.inside, b.inside)) if x and y]
    inside = None
    for x, y in sorted(pairs, key=lambda pair: -pair[0].log_scale - pair[1].log_scale):
        if inside is None or x.log_scale + y.log_scale + math.log(a.width) > inside.log_scale - depth:
            inside = series.add(inside, series.multiply(x, y, powers, depth), depth)
    return _States(series.multiply(a.below, b.below, powers, depth), inside)
