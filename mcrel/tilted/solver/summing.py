"""Which bands are summed, and by which of the two methods."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mcrel.core.errors import InputError
from mcrel.engine.threads import stop_if_abandoned
from mcrel.tilted.bands import ROUNDING_DEPTH, Band, Landscape
from mcrel.tilted.nodes import MOST_CHANGE, MOST_NODES, Grain, fill_nodes
from mcrel.tilted.solver.band_sum import BandSum, depth_for, multiply_band
from mcrel.tilted.solver.contour import good_error, integrate_band
from mcrel.tilted.weights import log_weight, slope

ALWAYS_SOLVED = 300_000  # up to this n, series are multiplied however long that takes
_GOOD_ERROR_OF_VARIANCE = 1e-7  # correctness: series replace an integral that is worse, if they are quick
# The rest bears only on speed. Series are preferred, are quick, and are affordable up to so many products of two terms.
CHEAP_PRODUCTS, _QUICK_PRODUCTS, _AFFORDABLE_PRODUCTS = 2e6, 3e8, 1e10
_PRODUCTS_A_TERM = 400  # what it costs to hold one, in time and memory
_PRODUCTS_A_JOIN, _JOINS_A_DOUBLING = 4e4, 1.5  # what Python adds to each multiplication, and their number
_LARGEST_SAG = 10.0  # of a band that is summed whole
_WIDEST_CONDENSATE, _NARROW_SPREAD = 6, 100  # in spreads of the other states' total, and in points
_LOG_OFTEN_EMPTY, _LONE_SPIKE = -1.0, 300.0  # the second is in nats, past the deepest tolerance
_MASS_MARGIN = 3.0  # nats by which a band's weight may fall short of its estimate before it is summed again
_LEAST_PANEL = 256


class BandTotal(NamedTuple):
    log_weight: float
    mean: float  # of Σ q ln q
    variance: float


class SolverLandscape(Landscape):
    """Its fluid is cut no more than it must be, as each edge of a band puts kinks in the distribution of the total."""

    kept_share = 0.6  # two states at the edge of a half would put a kink exactly at n

    def hides_condensate(self, fluid: Band) -> bool:
        start = int(self.weights.concave[0, 1])
        if self.log_states_at_top(fluid) < -ROUNDING_DEPTH:
            return False
        ends = log_weight(self.weights, 0, start) + log_weight(self.weights, 0, fluid.high)
        middles = (log_weight(self.weights, 0, (start + fluid.high + odd) // 2) for odd in (0, 1))
        return (ends - sum(middles)) / 2 > _LARGEST_SAG

    def split_after(self, band: Band) -> int | None:
        """A band is cut while its bound is slack, or while its total's distribution has very unlike scales."""
        too_wide = band.spread > _WIDEST_CONDENSATE * band.rest_spread + _NARROW_SPREAD
        if band.low < band.high and (too_wide or self.sag(band) > _LARGEST_SAG or self._has_spike(band)):
            return band.low + int(self.kept_share * (band.high - band.low))
        return None

    def _has_spike(self, band: Band) -> bool:
        """Whether the sample with all points in one state stands out from its neighbours."""
        weights, width = self.weights, band.high - band.low
        if band.high < weights.n:
            return False
        if width <= _NARROW_SPREAD:  # cut only if it stands so far out that it alone matters
            return slope(weights, 0, band.high - 1) > _LONE_SPIKE
        log_rest_empty = band.log_norms[0] - band.log_norms @ weights.sizes  # as w(0) = 1
        rise = (slope(weights, 0, band.high - 1) + band.theta) * width
        return log_rest_empty > _LOG_OFTEN_EMPTY or rise > _LARGEST_SAG


def sum_bands(
    landscape: Landscape,
    split_after: Callable[[Band], int | None],
    log_tolerance: float,
    largest_error: float,
    log_total: float = -math.inf,
) -> list[BandSum]:
    """Bands in the order of their bounds, until a bound is below e^log_tolerance of what has been found.

    An `InputError` says so if a band's error cannot be brought below the share `largest_error` of the total.
    """
    bands, parts, log_found = [], [], log_total
    spare = CHEAP_PRODUCTS - _PRODUCTS_A_JOIN * np.sum(
        1 + _JOINS_A_DOUBLING * np.log2(landscape.weights.sizes)
    )

    def matters(band: Band) -> bool:
        return band.log_bound >= log_found + log_tolerance

    for band in landscape.descending(lambda band: split_after(band) if matters(band) else None):
        if not matters(band):
            break
        stop_if_abandoned()
        log_expected = max(log_found, band.log_mass - _MASS_MARGIN)
        if band.low == landscape.weights.n:
            part = _in_one_state(landscape, band)
        elif spare > 0 and _products(landscape, band, log_expected + log_tolerance) <= spare:
            part = _multiplied(landscape, band, log_found, log_tolerance)
        else:
            part = integrate_band(landscape, band, log_found, log_tolerance)
        bands.append(band)
        parts.append(part)
        log_found = max(log_found, part.log_weight)

    variance = pooled(parts).variance if log_found > log_total else math.inf
    for index, (band, part) in enumerate(zip(bands, parts, strict=True)):
        if not part.is_integral:
            continue
        error = math.exp(min(part.log_lost - log_found, 0.0))
        is_good = error <= max(good_error(landscape.weights.n), math.exp(log_tolerance))
        if is_good and error * part.mean_square <= _GOOD_ERROR_OF_VARIANCE * variance:
            continue
        products = _products(landscape, band, max(log_found, band.log_mass - _MASS_MARGIN) + log_tolerance)
        is_bad = not is_good and error > largest_error
        most = math.inf if landscape.weights.n <= ALWAYS_SOLVED else _AFFORDABLE_PRODUCTS
        if products <= (most if is_bad else _QUICK_PRODUCTS):
            parts[index] = _multiplied(landscape, band, log_found, log_tolerance)
            log_found = max(log_found, parts[index].log_weight)
        elif is_bad:
            raise InputError(
                f"no exact method is both right and affordable for this ensemble at n = {landscape.weights.n:,}; "
                f"n = {ALWAYS_SOLVED:,} would work, and so does tilted.sample"
            )
    return parts


def pooled(parts: Sequence[BandSum]) -> BandTotal:
    """The variance gains the scatter of the bands' means."""
    logs, means, variances = np.array([(part.log_weight, part.mean, part.variance) for part in parts]).T
    top = logs.argmax()
    if logs[top] == -math.inf:
        return BandTotal(-math.inf, 0.0, 0.0)
    shares = np.exp(logs - logs[top])
    total, offsets = shares.sum(), means - means[top]
    shift = shares @ offsets / total
    variance = shares @ (variances + (offsets - shift) ** 2) / total
    return BandTotal(float(logs[top] + math.log(total)), float(means[top] + shift), float(variance))


def _in_one_state(landscape: Landscape, band: Band) -> BandSum:
    """All other states are empty, and w(0) = 1."""
    n = landscape.weights.n
    log_total = np.logaddexp.reduce(band.log_inside + np.log(landscape.weights.sizes)) - band.theta * n
    return BandSum(n, n, float(log_total), n * math.log(n), 0.0, log_total - ROUNDING_DEPTH)


def _multiplied(landscape: Landscape, band: Band, log_found: float, log_tolerance: float) -> BandSum:
    part = multiply_band(landscape, band, max(log_found, band.log_mass - _MASS_MARGIN) + log_tolerance)
    if part.log_lost > max(log_found, part.log_weight) + log_tolerance:
        part = multiply_band(landscape, band, max(log_found, part.log_weight) + log_tolerance)
    return part


def _products(landscape: Landscape, band: Band, log_tolerance: float) -> float:
    """About how many products of two terms the series would need. The first class has the longest ones."""
    weights, nodes, depth = landscape.weights, landscape.nodes, depth_for(landscape, band, log_tolerance)
    states, lengths = float(weights.n_states), []
    last = len(weights.sizes) - 1
    for group, low, high in ((0, band.low, band.high), (min(1, last), 0, min(band.low - 1, band.cap))):
        bounds = (low, high) if low <= high else (0, band.cap)
        size, _ = fill_nodes(
            weights, group, band.theta, bounds, Grain(depth, 0.0, _LEAST_PANEL, MOST_CHANGE), nodes
        )
        lengths.append(np.ptp(nodes.counts[:size]) + 1)
    condensate, other = lengths
    if max(lengths) > MOST_NODES / 2:
        return math.inf
    rest = min(max(other, 2 * math.sqrt(2 * depth) * band.rest_spread), weights.n)
    if states <= 2:  # one coefficient of one product is needed
        return _PRODUCTS_A_TERM * (condensate + rest)
    return (condensate + rest) * (rest + _PRODUCTS_A_TERM) + math.log2(states) * other * (other + condensate)
