"""Resolution and relevance of a spike train at every time scale, at a cost that follows its spikes."""

import math
from typing import NamedTuple

import numpy as np

from mcrel.core.checks import Floats, Integers
from mcrel.jit import hot_kernel, kernel
from mcrel.jit.entropy import x_log_x

# These define the scales: so many, from ten to this power up to this share of the base bins.
_SCALES, _LOWEST_EXPONENT, _FINEST_SHARE = 100, 0.4, 0.99
_SPIKES_A_BIN_FOR_LOOK_UP, _BLOCKS_A_SPIKE = 4, 4  # these bear only on speed
_PAST_EVERY_BIN = 2**62


class TimeGrid(NamedTuple):
    """Base bins from `start`; the last one ends at `stop` and is closed. Each scale joins them into `n_bins`."""

    start: float
    stop: float
    width: float
    base_bins: int
    n_bins: Integers


def grid_of(start: float, stop: float, width: float) -> TimeGrid:
    """The scales of Cubero, Marsili and Roudi's program, so that values compare with published ones."""
    base_bins = math.ceil((stop - start) / width)
    exponents = np.linspace(_LOWEST_EXPONENT, round(math.log10(_FINEST_SHARE * base_bins), 2), _SCALES)
    n_bins = np.unique(np.append((10**exponents).astype(np.int64), base_bins).clip(1, base_bins))
    return TimeGrid(start, stop, (start + width) - start, base_bins, n_bins)


def area(curve: Floats) -> float:
    """Under the points and (0, 0) and (1, 0), in their order of resolution."""
    x, y = np.append(curve, [[0, 1], [0, 0]], axis=1)
    order = np.lexsort((y, x))
    return float(np.trapezoid(y[order], x[order]))


@kernel
def entropies_by_scale(times: Floats, grid: TimeGrid) -> Floats:
    """Both entropies over ln(spikes), for two or more sorted times within the grid."""
    n = len(times)
    labels, curve = np.empty(n + 1, np.int64), np.empty((2, len(grid.n_bins)))
    for i in range(n):
        label = int((times[i] - grid.start) / grid.width)
        label += times[i] >= grid.start + (label + 1) * grid.width
        label -= times[i] < grid.start + label * grid.width
        labels[i] = min(label, grid.base_bins - 1)
    labels[n] = _PAST_EVERY_BIN
    shift = 0
    while grid.base_bins >> shift > _BLOCKS_A_SPIKE * n:
        shift += 1
    # The spikes before each block of 2^shift base bins.
    firsts = np.zeros((grid.base_bins >> shift) + 2, np.int64)
    for i in range(n):
        firsts[(labels[i] >> shift) + 1] += 1
    for i in range(1, len(firsts)):
        firsts[i] += firsts[i - 1]
    counts, m = np.empty(n + 1, np.int64), np.zeros(n + 1, np.int64)
    middles, bins = labels[:n].astype(np.float64) + 0.5, np.empty(n)
    for scale, n_bins in enumerate(grid.n_bins):
        width, longer = divmod(grid.base_bins, n_bins)
        if n_bins * _SPIKES_A_BIN_FOR_LOOK_UP < n:
            used = _count_by_bin(labels, firsts, shift, (n_bins, width, longer), counts)
        else:
            used = _count_by_spike(middles, width, longer, bins, counts)
        by_state, by_count = _sums(counts, used, m)
        curve[0, scale], curve[1, scale] = 1 - by_state / x_log_x(n), 1 - by_count / x_log_x(n)
    return curve


@hot_kernel
def _count_by_bin(
    labels: Integers, firsts: Integers, shift: int, bins: tuple[int, int, int], counts: Integers
) -> int:
    """Puts the number of spikes up to the end of each bin in `counts`. The first `longer` bins are one wider."""
    n_bins, width, longer = bins
    for index in range(n_bins):
        edge = (index + 1) * width + min(index + 1, longer)
        before = firsts[np.uint64(edge >> shift)]
        while labels[np.uint64(before)] < edge:
            before += 1
        counts[index] = before
    return n_bins


@hot_kernel
def _count_by_spike(middles: Floats, width: int, longer: int, bins: Floats, counts: Integers) -> int:
    """The same for the bins that hold a spike. Few processors convert vectors to integers, so `bins` are floats."""
    n, per_long, per_short = len(middles), 1 / (width + 1), 1 / width
    for i in range(n):
        bins[i] = np.floor(max(middles[i] * per_long, (middles[i] - longer) * per_short))
    used = np.uint64(0)
    for i in range(n - 1):
        counts[used] = i + 1
        used += np.uint64(bins[i + 1] > bins[i])
    counts[used] = n
    return int(used) + 1


@hot_kernel
def _sums(totals: Integers, used: int, m: Integers) -> tuple[float, float]:
    """Σ m k ln k and Σ k m ln(k m), from running totals. `m` is all zero before and after."""
    before = largest = 0
    for i in range(used):
        k, before = totals[i] - before, totals[i]
        m[np.uint64(k)] += 1
        largest = max(largest, k)
    by_state = by_count = 0.0
    for k in range(largest + 1):
        if m[k]:
            by_state += m[k] * x_log_x(k)
            by_count += x_log_x(k * m[k])
            m[k] = 0
    return by_state, by_count
