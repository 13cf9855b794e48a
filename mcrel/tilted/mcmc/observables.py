"""What is measured on every draw, and the bias that a chain may put on it.

To measure more, write one function and add one entry to `OBSERVABLES`.
"""

import math
import threading
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcrel.core.checks import Floats, Integers
from mcrel.core.quantities import description
from mcrel.jit import hot_kernel, in_turn, inline, inline_closure
from mcrel.jit.bits import signed
from mcrel.jit.entropy import TABULATED, x_log_x
from mcrel.tilted.ensembles import Ensemble
from mcrel.tilted.mcmc.table import COUNT, STATES, bin_edges, bin_of
from mcrel.tilted.weights import Weights, weights_of

_USABLE_BITS = 61  # correctness: of a signed 64-bit sum, with room to spare

_kept_by_thread = threading.local()


class PooledProfile(NamedTuple):
    """A sample of n points without its classes: m[i] states hold k[i] > 0 points each. The order is arbitrary."""

    n: int
    k: Integers
    m: Integers
    unit: float  # entropies are summed as whole multiples of this, so a profile has one value in any order


class Observable(NamedTuple):
    measure: Callable[[PooledProfile], float]  # a kernel
    dtype: str
    span: Callable[[int], float]  # how far apart two of its values can be, given n
    attributes: dict[str, str]  # in the file: `long_name` and `units`


@inline
def _x_log_x(x: int) -> float:
    """A loop over `math.log` would be vectorised, and then take the logarithm of every count, tabulated or not."""
    return x_log_x(x) if x < TABULATED else x * math.log1p(x - 1)


@inline
def _resolution(sample: PooledProfile) -> float:
    scale = 1 / sample.unit
    total = int(_x_log_x(sample.n) * scale)
    for level in range(len(sample.k)):
        total -= int(sample.m[level] * _x_log_x(sample.k[level]) * scale)
    return total * (sample.unit / sample.n)


@inline
def _relevance(sample: PooledProfile) -> float:
    scale = 1 / sample.unit
    total = int(_x_log_x(sample.n) * scale)
    for level in range(len(sample.k)):
        total -= int(_x_log_x(sample.k[level] * sample.m[level]) * scale)
    return total * (sample.unit / sample.n)


@inline
def _largest(sample: PooledProfile) -> float:
    largest = 0
    for level in range(len(sample.k)):
        largest = max(largest, sample.k[level])
    return largest


@inline
def _n_observed(sample: PooledProfile) -> float:
    states = 0
    for level in range(len(sample.m)):
        states += sample.m[level]
    return states


# Checkpoints keep their sums in this order, so a new entry goes last.
OBSERVABLES = {
    "resolution": Observable(_resolution, "f8", math.log, description("resolution")),
    "relevance": Observable(_relevance, "f8", math.log, description("relevance")),
    "largest": Observable(_largest, "i8", float, description("largest")),
    "n_observed": Observable(_n_observed, "i8", float, description("n_observed")),
}
_LARGEST = list(OBSERVABLES).index("largest")


class Observation(NamedTuple):
    values: Floats  # of the OBSERVABLES
    occupancy: Integers  # Σ m_k in each bin of k


class Gauge(NamedTuple):
    """Working memory for `observe`."""

    histogram: NDArray[np.int32]  # states by count; all zero between observations
    pooled: PooledProfile  # with room for any sample


def blank_observation(n: int) -> Observation:
    return Observation(np.zeros(len(OBSERVABLES)), np.zeros(len(bin_edges(n)) - 1, np.int64))


def most_levels(n: int) -> int:
    """Distinct counts add up to at least 1 + 2 + 3 + ..."""
    return math.isqrt(2 * n) + 1


def gauge_for(n: int) -> Gauge:
    unit = 2.0 ** (math.ceil(math.log2(n * math.log(n) + 1)) - _USABLE_BITS)
    k, m = np.empty((2, most_levels(n) + 1), np.int64)
    # A large histogram is slow to touch for the first time, so the steps of a chain share one.
    if len(getattr(_kept_by_thread, "histogram", ())) != n + 1:
        _kept_by_thread.histogram = np.zeros(n + 1, np.int32)
    return Gauge(_kept_by_thread.histogram, PooledProfile(n, k, m, unit))


def _measuring(
    measure: Callable[[PooledProfile], float],
) -> Callable[[tuple[PooledProfile, Floats], int], int]:
    @inline_closure
    def into(shared: tuple[PooledProfile, Floats], place: int) -> int:
        sample, values = shared
        values[place] = measure(sample)
        return place + 1

    return into


_measure_all = in_turn([_measuring(entry.measure) for entry in OBSERVABLES.values()])


@inline
def filled_bins(seen: Observation) -> int:
    """Of its occupancy, as far as the largest count. In the fluid those are few."""
    return bin_of(int(seen.values[_LARGEST]))


@hot_kernel
def observe(table: Integers, size: int, gauge: Gauge, seen: Observation) -> int:
    """Gives the number of levels, which stay in the gauge until its next use."""
    histogram, (n, k, m, unit) = gauge
    levels = np.uint64(0)
    histogram[0] = 1  # so that the empty states never make a level
    for column in range(size):
        count = np.uint64(table[COUNT, column])
        before = histogram[count]
        histogram[count] = before + table[STATES, column]
        # The count is always written and kept only if it is new, which is faster than a branch.
        k[levels] = count
        levels += np.uint64(before == 0)
    seen.occupancy[: filled_bins(seen)] = 0
    for level in range(levels):
        m[level], histogram[np.uint64(k[level])] = histogram[np.uint64(k[level])], 0
        seen.occupancy[np.uint64(bin_of(k[level]) - 1)] += m[level]
    _measure_all((PooledProfile(n, k[:levels], m[:levels], unit), seen.values), 0)
    return signed(levels)


class ChainTarget(NamedTuple):
    """What a chain samples: a product of weights over the states, times a bias on their pooled profile."""

    weights: Weights
    bias: Floats  # ln of the bias is Σ bias[i] · observable i
    is_biased: bool


def target_for(ensemble: Ensemble, beta: float, relevance_tilt: float) -> ChainTarget:
    """A tilt of the resolution needs no bias, as it is in the weights."""
    bias = np.array([ensemble.n * float(relevance_tilt) * (name == "relevance") for name in OBSERVABLES])
    return ChainTarget(weights_of(ensemble, beta), bias, relevance_tilt != 0)


@inline
def log_bias_ratio(target: ChainTarget, there: Observation, here: Observation) -> float:
    total = 0.0
    for i in range(len(target.bias)):
        total += target.bias[i] * (there.values[i] - here.values[i])
    return total
