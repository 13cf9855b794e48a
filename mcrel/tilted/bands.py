"""Where the probability lies, as a function of the largest count.

With a fugacity e^θ the states are independent, and that gives an upper bound on the weight of the samples
whose largest count lies in a band. Splitting the band of the highest bound finds every phase that matters.
"""

import heapq
import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mcrel.core.checks import Floats
from mcrel.jit import hot_kernel, inline, kernel
from mcrel.jit.entropy import TINY, log_add
from mcrel.tilted.nodes import MOST_CHANGE, Grain, Nodes, empty_nodes, fill_nodes, node_moments
from mcrel.tilted.weights import Weights, log_weight, slope, with_classes

# Correctness: weights this many nats below a peak are lost in the rounding of their sum.
ROUNDING_DEPTH = 40.0
# Correctness: below this ln of the expected number of condensates, the probability of one is that number, to rounding.
_LOG_FEW_CONDENSATES = -30.0
# A bound holds at any θ, and any bands cover all samples. So the constants from here on bear only on speed.
# The fluid is cut lower while its top adds this much to the variance of its total.
_LOG_HIDDEN_CONDENSATE = -5.0
_STIRLING_PSEUDO_COUNT = 0.5  # q^q e^(-q) grows like Γ(q + 1/2)
_LEAST_PANEL = 512
# Classes within this ratio are merged, but for the first few, if that divides their number by so much.
_MERGED_RATIO, _UNMERGED, _COARSENING = 1.3, 4, 5
_SAG_OF_LOOSE_BOUND = 20.0  # such a band will be cut or dropped, so the merged classes' θ is good enough
_ALMOST_ONE = 1 - 1e-9
_MOST_STEPS, _FIRST_REACH = 200, 0.5  # of the search for θ
_CLOSE_IN_VARIANCES, _CLOSE_IN_POINTS, _CLOSE_IN_NATS = 0.005, 1e-12, 0.002  # when that search ends
_TANGENT_EVERY, _LEAST_ADVANCE = 3, 1e-4  # so that its bracket shrinks


class Band(NamedTuple):
    """The samples whose largest count is in low..high. The band with low = 0 is called the fluid."""

    low: int
    high: int
    cap: int  # the most that any state but the condensate is allowed to hold
    theta: float  # the log fugacity at which these samples have n points on average
    log_bound: float
    spread: float  # the standard deviation of the number of points at theta
    rest_spread: float  # the same without the condensate
    log_norms: Floats  # by class, ln Σ w(q) e^(θq) over 0..cap
    log_inside: Floats  # the same over low..high; -inf where the class never leads

    @property
    def log_mass(self) -> float:
        """The saddle-point estimate of the band's weight."""
        return self.log_bound - max(0.0, math.log(math.sqrt(2 * math.pi) * self.spread + TINY))


class _Tangent(NamedTuple):
    theta: float
    bound: float
    slope: float


class Landscape:
    """The bands of one ensemble at one β."""

    kept_share = 0.5
    """Of the fluid's range, each time that it is cut."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self.nodes = empty_nodes(weights)
        self.least_largest = -(-weights.n // weights.n_states)

    @property
    def fluid(self) -> Band:
        return self.first_bands[0]

    @cached_property
    def first_bands(self) -> list[Band]:
        """The fluid, and the bands that were cut from its top."""
        fluid, above = self.band(0, self.weights.n), []
        while fluid.high > self.least_largest and self.hides_condensate(fluid):
            cap = max(int(fluid.high * self.kept_share), self.least_largest)
            above.append(self.band(cap + 1, fluid.high, fluid.theta))
            fluid = self.band(0, cap, fluid.theta)
        return [fluid, *above]

    @cached_property
    def _coarse(self) -> Weights | None:
        """With like classes merged, if that leaves far fewer. Its θ is then a step or two from the true one."""
        weights = self.weights
        if len(weights.sizes) < _COARSENING * _UNMERGED:
            return None
        is_first = np.diff(np.log(weights.pseudo_counts) // math.log(_MERGED_RATIO), prepend=0) != 0
        is_first[: _UNMERGED + 1] = True
        (firsts,) = is_first.nonzero()
        if len(weights.sizes) < _COARSENING * len(firsts):
            return None
        sizes = np.add.reduceat(weights.sizes, firsts)
        pseudo_counts = np.add.reduceat(weights.pseudo_counts * weights.sizes, firsts) / sizes
        return with_classes(weights, pseudo_counts, sizes)

    def band(self, low: int, high: int, theta: float | None = None) -> Band:
        """`theta` is where the search for the band's own starts."""
        theta = _first_guess(self.weights) if theta is None else theta
        steps = _MOST_STEPS
        if coarse := self._coarse:
            theta = _fit(coarse, (low, high), theta, steps, self.nodes, np.empty((2, len(coarse.sizes))))[0]
            steps = 1 if _sag(self.weights, low, high) > _SAG_OF_LOOSE_BOUND else steps
        logs = np.empty((2, len(self.weights.sizes)))
        fitted = _fit(self.weights, (low, high), theta, steps, self.nodes, logs)
        return Band(low, high, _cap(self.weights.n, low, high), *fitted, *logs)

    def descending(self, split_after: Callable[[Band], int | None]) -> Iterator[Band]:
        """Bands that cover every sample once, highest bound first.

        `split_after` gives the count at which to cut a band in two, or None to leave it whole.
        """
        heap = [(-band.log_bound, band.low, band) for band in self.first_bands]
        heapq.heapify(heap)
        while heap:
            band = heapq.heappop(heap)[2]
            cut = split_after(band)
            if cut is None:
                yield band
                continue
            for part in self.cut(band, cut):
                heapq.heappush(heap, (-part.log_bound, part.low, part))

    def cut(self, band: Band, after: int) -> list[Band]:
        """The two parts of a band, less one that can hold no sample."""
        parts = ((band.low, after), (after + 1, band.high))
        return [self.band(low, high, band.theta) for low, high in parts if high >= self.least_largest]

    def sag(self, band: Band) -> float:
        """How far the condensate's log weight dips below its chord across the band: the slack of the bound."""
        return _sag(self.weights, band.low, band.high)

    def hides_condensate(self, fluid: Band) -> bool:
        return self.log_states_at_top(fluid) + 2 * math.log(fluid.high) > _LOG_HIDDEN_CONDENSATE

    def log_states_at_top(self, fluid: Band) -> float:
        """ln of the most states that are expected at the fluid's highest count, if that count is a hill."""
        weights, cap = self.weights, fluid.high
        if cap <= weights.concave[0, 1] or slope(weights, 0, cap - 1) + fluid.theta <= 0:
            return -math.inf
        log_probability = log_weight(weights, 0, cap) + fluid.theta * cap - fluid.log_norms[0]
        return log_probability + math.log(weights.n_states)


def _sag(weights: Weights, low: int, high: int) -> float:
    start = max(low, int(weights.concave[0, 1]))
    if low == 0 or start >= high:
        return 0.0
    bend = slope(weights, 0, high) - slope(weights, 0, start)
    return bend * (high - start) / 8  # as for a parabola


def _first_guess(weights: Weights) -> float:
    """For Pólya's urn it is exact at β = 0. It is corrected for the tilt at the count of a typical point."""
    pseudo_counts = (
        weights.pseudo_counts
        if weights.reinforced
        else np.full(len(weights.pseudo_counts), _STIRLING_PSEUDO_COUNT)
    )
    log_scale = (
        0.0 if weights.reinforced else math.log(np.average(weights.pseudo_counts, weights=weights.sizes))
    )
    total = pseudo_counts @ weights.sizes
    typical = (pseudo_counts * np.log1p(pseudo_counts * weights.n / total)) @ weights.sizes / total
    untilted = -math.log1p(total / weights.n) - weights.power - log_scale
    return float(untilted - (weights.tilt - weights.power) * (typical + _STIRLING_PSEUDO_COUNT))


@inline
def _cap(n: int, low: int, high: int) -> int:
    """Beside a condensate, n - low points are left at most.

    If the others could hold far more, θ would be set by a second one that no sample has. Twice what is
    left keeps their distribution from piling up against its cap.
    """
    return 2 * (n - low) if 2 * (n - low) < low else high


@hot_kernel
def _evaluate(
    weights: Weights, bounds: tuple[int, int], theta: float, nodes: Nodes, logs: Floats
) -> tuple[float, float, float, float]:
    """The bound at `theta`; the mean and variance of the number of points; the variance without the condensate."""
    low, high = bounds
    cap = _cap(weights.n, low, high)
    alone = cap < low  # only the condensate can be in the band
    log_bound, mean, variance, rest_variance = -theta * weights.n, 0.0, 0.0, 0.0
    log_expected, log_none = -math.inf, 0.0  # about the number of states in the band
    lift = condensate_variance = 0.0  # what it adds that one state must be there
    may_condense = low > 0
    for group in range(len(weights.sizes)):
        states = weights.sizes[group]
        grain = Grain(ROUNDING_DEPTH + math.log(states), 0.0, _LEAST_PANEL, MOST_CHANGE)
        size, log_peak = fill_nodes(weights, group, theta, (0, cap), grain, nodes)
        log_total, free_mean, free_variance = node_moments(nodes, size)
        logs[0, group], logs[1, group] = log_peak + log_total, -math.inf
        log_bound += states * logs[0, group]
        mean += states * free_mean
        variance += states * free_variance
        rest_variance += (states - (group == 0)) * free_variance
        if not may_condense:
            continue
        size, log_peak = fill_nodes(weights, group, theta, bounds, grain, nodes)
        log_total, inside_mean, inside_variance = node_moments(nodes, size)
        logs[1, group] = log_peak + log_total
        log_probability = logs[1, group] - logs[0, group]
        probability = 0.0 if alone else min(math.exp(log_probability), _ALMOST_ONE)
        log_none += states * math.log1p(-probability)
        log_expected = log_add(log_expected, log_probability + math.log(states))
        share = math.exp(log_probability + math.log(states) - log_expected)
        lift += share * ((inside_mean - free_mean) / (1 - probability) - lift)
        condensate_variance += share * (inside_variance - condensate_variance)
        # A smaller pseudo-count makes a large count less likely, so no later class can matter either.
        may_condense = (
            log_probability + math.log(weights.n_states) > log_expected - ROUNDING_DEPTH or group == 0
        )
    if low > 0:
        log_some = (
            log_expected if alone or log_expected < _LOG_FEW_CONDENSATES else math.log(-math.expm1(log_none))
        )
        forced = math.exp(log_none + log_expected - log_some)
        log_bound += log_some
        mean += forced * lift
        variance = rest_variance + condensate_variance
    return log_bound, mean, variance, rest_variance


@kernel
def _fit(
    weights: Weights, bounds: tuple[int, int], theta: float, steps: int, nodes: Nodes, logs: Floats
) -> tuple[float, float, float, float]:
    """Minimise the bound, which is convex in θ: Newton's steps, and tangents where it has a kink."""
    below = above = _Tangent(math.nan, 0.0, 0.0)  # on each side of the minimum
    reach = _FIRST_REACH
    for iteration in range(steps):
        bound, mean, variance, rest_variance = _evaluate(weights, bounds, theta, nodes, logs)
        excess = mean - weights.n
        if excess**2 <= _CLOSE_IN_VARIANCES * variance + _CLOSE_IN_POINTS or iteration == steps - 1:
            break
        if excess < 0:
            below = _Tangent(theta, bound, excess)
        else:
            above = _Tangent(theta, bound, excess)
        # Newton's step for the logarithm of the mean.
        step = -math.log((mean + TINY) / weights.n) * (mean + TINY) / (variance + TINY)
        if math.isnan(below.theta + above.theta):
            theta += min(max(step, -reach), reach)
            reach *= 2
            continue
        width = above.theta - below.theta
        crossing = (below.bound - above.bound + above.slope * width) / (above.slope - below.slope)
        if bound - (below.bound + below.slope * crossing) < _CLOSE_IN_NATS:
            break
        if below.theta < theta + step < above.theta and (iteration + 1) % _TANGENT_EVERY:
            theta += step
        else:
            theta = below.theta + min(max(crossing, _LEAST_ADVANCE * width), (1 - _LEAST_ADVANCE) * width)
    return theta, bound, math.sqrt(variance), math.sqrt(rest_variance)
