"""One unbiased estimate of the density map, by an enumeration that keeps one partial partition in each stratum.

Parts are chosen from the largest size down, and singletons take what is left. Partial partitions that have used the
same points, and nearly the same Σ m k ln k and Σ km ln km, form a stratum. One of them is kept, and its weights are
divided by the probability that it had. It keeps its own exact sums, so it ends in its true cell.

Each enumeration shifts the grid of strata. On a fixed grid a partition would meet the same rivals every time, so that
all replicas could lose it alike, and agree on a wrong value.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln

from mcrel.core.checks import Floats, Integers
from mcrel.core.streams import Stream
from mcrel.engine.states import Arrays
from mcrel.engine.threads import stop_if_abandoned
from mcrel.jit import hot_kernel, inline, variates
from mcrel.jit.entropy import x_log_x
from mcrel.partitions.pairing import EDGE

_PARTIAL = np.dtype(
    [
        ("by_state", "f8"),  # Σ m k ln k
        ("by_count", "f8"),  # Σ km ln km
        ("parts", "i4"),
        ("stratum", "i4"),
        ("number", "f8"),  # of the partial partitions that it stands for
        # Their Σ 1 / Π m_k!, times a guess at the numerator.
        # If W_m picks no candidates, it is the partition's own -Σ ln m_k! instead, which is cheaper to follow.
        ("w_m", "f8"),
    ]
)
# A stratum that is being filled has a candidate that was picked by number, one picked by W_m, and the sums of both.
_BY_NUMBER, _BY_W_M, _TOTAL = range(3)
_VACANT = -1
# The points that are left are guessed to make one part for so many. It bears only on the scatter.
_POINTS_A_PART = 2


class _Strata(NamedTuple):
    n: int
    side: int  # strata on each of the two axes
    shifts: Floats  # of the grid on each axis, as a share of one stratum
    by_number: float  # the probability that a stratum keeps its candidate by number
    log_unit: float  # W_m runs from 1 to 2^n, which floats hold only about its middle
    log_factorials: Floats
    kept: np.ndarray  # (points used, place)
    sizes: Integers  # by points used, the places that are filled
    places: np.ndarray  # by stratum, in the row that is being filled
    filling: np.ndarray  # (place, 3)


def enumeration_bytes(n: int, side: int) -> int:
    return (n + 1) * side**2 * _PARTIAL.itemsize


class Enumeration:
    """Any `by_number` gives unbiased maps. With 1, that of the numbers scatters least, and that of W_m most."""

    def __init__(self, n: int, side: int, shifts: Floats, by_number: float, stored: Arrays) -> None:
        """It begins with the empty partition, unless `stored` has what `arrays` gave."""
        kept, sizes = np.empty((n + 1, side**2), _PARTIAL), np.zeros(n + 1, np.int64)
        log_unit = n * math.log(2) / 2
        kept[0, 0], sizes[0] = (0, 0, 0, 0, 1, math.exp(-log_unit) if by_number < 1 else 0), 1
        if "kept" in stored:
            sizes[:] = stored["sizes"]
            for row, partials in zip(
                kept, np.split(stored["kept"].view(_PARTIAL), sizes.cumsum()), strict=False
            ):
                row[: len(partials)] = partials
        scratch = np.full(side**2, _VACANT, np.int32), np.empty((side**2, _TOTAL + 1), _PARTIAL)
        log_factorials = gammaln(np.arange(n + 2) + 1)
        self._strata = _Strata(n, side, shifts, by_number, log_unit, log_factorials, kept, sizes, *scratch)

    def add_parts(self, sizes: range, stream: Stream) -> None:
        """Calls must take all sizes from n down to 3 in turn."""
        for k in sizes:
            stop_if_abandoned()
            _add_parts(self._strata, k, stream)

    def arrays(self) -> Arrays:
        kept, sizes = self._strata.kept, self._strata.sizes
        filled = [row[:size].view(np.uint8) for row, size in zip(kept, sizes, strict=True)]
        return {"kept": np.concatenate(filled), "sizes": sizes}

    def log_maps(self, bins: int) -> Floats:
        """By cell, ln of the number of partitions, of their Σ W_m, and of the largest W_m that was found, or -inf."""
        cells = np.zeros((3, bins, bins))
        _finish(self._strata, cells)
        with np.errstate(divide="ignore"):
            return np.log(cells) + self._strata.log_unit * np.reshape([0, 1, 1], (3, 1, 1))


@inline
def _log_ways_ahead(strata: _Strata, parts: int, used: int) -> float:
    """The numerator of W_m is (all parts)!, which is known only at the end. Until then this stands in for it."""
    guessed = (strata.n - used) // _POINTS_A_PART
    return strata.log_factorials[np.uint64(parts + guessed)] - strata.log_factorials[np.uint64(guessed)]


@hot_kernel
def _add_parts(strata: _Strata, k: int, stream: Stream) -> None:
    """Give each partial partition any number of parts of size k. Rows are filled from the top, out of lower ones."""
    places, side, per_nat = strata.places, strata.side, (strata.side - 1) / (x_log_x(strata.n) + 1)
    state_shift, count_shift = strata.shifts[0], strata.shifts[1]
    follows_w_m = strata.by_number < 1
    for used in range(strata.n, k - 1, -1):
        if used < 2 * k and used != k:  # the earlier parts are all above k, so they leave no such remainder
            continue
        size, words = 0, variates.load(stream)
        for m in range(used // k + 1):
            before, more_by_state, more_by_count = used - k * m, m * x_log_x(k), x_log_x(k * m)
            for source in strata.kept[before, : strata.sizes[before]]:
                by_state, by_count = source.by_state + more_by_state, source.by_count + more_by_count
                parts, number, w_m = source.parts + m, source.number, source.w_m
                if not follows_w_m:
                    w_m -= strata.log_factorials[m]
                elif m:
                    gain = _log_ways_ahead(strata, parts, used) - _log_ways_ahead(
                        strata, source.parts, before
                    )
                    w_m *= math.exp(gain - strata.log_factorials[m])
                row, column = int(by_state * per_nat + state_shift), int(by_count * per_nat + count_shift)
                stratum = np.uint64(row * side + column)
                if places[stratum] == _VACANT:
                    places[stratum], fresh = size, strata.filling[size, _TOTAL]
                    fresh.number, fresh.w_m, fresh.stratum = 0.0, 0.0, stratum
                    size += 1
                filling = strata.filling[np.uint64(places[stratum])]
                filling[_TOTAL].number += number
                filling[_TOTAL].w_m += w_m
                words, uniform = variates.next_uniform(words)
                if uniform * filling[_TOTAL].number <= number:
                    _set(filling[_BY_NUMBER], by_state, by_count, parts, number, w_m)
                if follows_w_m and uniform * filling[_TOTAL].w_m <= w_m:
                    _set(filling[_BY_W_M], by_state, by_count, parts, number, w_m)
        variates.store(stream, words)
        _keep_one_of_each(strata, used, size, stream)


@inline
def _set(partial: Any, by_state: float, by_count: float, parts: int, number: float, w_m: float) -> None:
    partial.by_state, partial.by_count, partial.parts = by_state, by_count, parts
    partial.number, partial.w_m = number, w_m


@inline
def _keep_one_of_each(strata: _Strata, used: int, size: int, stream: Stream) -> None:
    for place in range(size):
        filling = strata.filling[place]
        total = filling[_TOTAL]
        one = filling[_BY_NUMBER if variates.uniform(stream) < strata.by_number else _BY_W_M]
        probability, w_m = strata.by_number * one.number / total.number, one.w_m
        if strata.by_number < 1:
            probability += (1 - strata.by_number) * one.w_m / total.w_m
            w_m /= probability
        _set(strata.kept[used, place], one.by_state, one.by_count, one.parts, one.number / probability, w_m)
        strata.places[total.stratum] = _VACANT
    strata.sizes[used] = size


@hot_kernel
def _finish(strata: _Strata, cells: Floats) -> None:
    """Complete each partial partition with pairs and singletons, in every way."""
    n, bins, log_factorials = strata.n, cells.shape[-1], strata.log_factorials
    per_nat = bins / x_log_x(n) if n > 1 else 0.0
    for used in range(n + 1):
        for partial in strata.kept[used, : strata.sizes[used]]:
            if strata.by_number < 1:
                log_weight = math.log(partial.w_m) - _log_ways_ahead(strata, partial.parts, used)
            else:
                log_weight = math.log(partial.number) + partial.w_m - strata.log_unit
            for pairs in range((n - used) // 2 + 1):
                singles = n - used - 2 * pairs
                orders = log_factorials[partial.parts + pairs + singles]
                w_m = math.exp(log_weight + orders - log_factorials[pairs] - log_factorials[singles])
                resolution = x_log_x(n) - partial.by_state - pairs * x_log_x(2)
                relevance = x_log_x(n) - partial.by_count - x_log_x(2 * pairs) - x_log_x(singles)
                row = min(int(per_nat * resolution + EDGE), bins - 1)
                column = min(int(per_nat * relevance + EDGE), bins - 1)
                cells[0, row, column] += partial.number
                cells[1, row, column] += w_m
                cells[2, row, column] = max(cells[2, row, column], w_m / partial.number)
