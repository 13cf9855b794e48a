"""The averages of the Boltzmann distribution over a list of levels, at many β.

Weights are measured from the likeliest level, so nothing overflows, and a small probability keeps its digits. Levels
are taken in blocks, and a block is passed over if a bound shows that all its weights underflow.
"""

import math

import numpy as np

from mcrel.core.checks import Floats
from mcrel.jit import hot_kernel, inline, kernel, vector_kernel

_BLOCK = 256  # levels; it bears only on speed
_UNDERFLOW, _SLACK = -700.0, 1e-9  # the second allows for the rounding of a bound, as a share of ln W
_NEGLIGIBLE = -80.0  # levels this unlikely do not count as being in play
_SERIES = tuple(1 / math.factorial(order) for order in range(13, -1, -1))
_EXPONENT_BIAS, _FRACTION_BITS = 1023, 52


def block_maxima(log_degeneracy: Floats) -> Floats:
    return np.maximum.reduceat(log_degeneracy, np.arange(0, len(log_degeneracy), _BLOCK))


@inline
def _exp(x: float) -> float:
    """As 2^k e^r. Unlike the C library's, it compiles to vector instructions."""
    k = np.rint(x * (1 / math.log(2)))
    r, total = x - k * math.log(2), 0.0
    for coefficient in _SERIES:
        total = total * r + coefficient
    return total * np.int64(np.int32(k) + _EXPONENT_BIAS << _FRACTION_BITS).view(np.float64)


@inline
def _bound(energy: Floats, maxima: Floats, block: int, beta: float, ground: float) -> float:
    """Of ln W - β (E - ground) in a block."""
    edge = block * _BLOCK if beta >= 0 else min((block + 1) * _BLOCK, len(energy)) - 1
    return maxima[block] - max(beta * (energy[edge] - ground), 0.0)


@hot_kernel
def _likeliest(energy: Floats, logs: Floats, maxima: Floats, beta: float, ground: float) -> tuple[int, float]:
    """The level, and its ln W - β (E - ground). The most promising block goes first, which rules most others out."""
    first, promise = 0, -math.inf
    for block in range(len(maxima)):
        bound = _bound(energy, maxima, block, beta, ground)
        if bound > promise:
            first, promise = block, bound
    top, best = 0, -math.inf
    for turn in range(len(maxima)):
        block = first if turn == 0 else turn - (turn <= first)
        if _bound(energy, maxima, block, beta, ground) > best:
            for level in range(block * _BLOCK, min((block + 1) * _BLOCK, len(energy))):
                height = logs[np.uint64(level)] - abs(beta * (energy[np.uint64(level)] - ground))
                if height > best:
                    top, best = level, height
    return top, best


@vector_kernel
def _sums(
    energy: Floats, logs: Floats, beta: float, top: int, top_energy: float, top_log: float
) -> tuple[float, float, float, float]:
    """Over all levels but the top: the weights w, w ln w, w ΔE and w ΔE²."""
    total = entropy = first = second = 0.0
    for level in range(len(energy)):
        excess = _difference(energy[level], top_energy)
        log_weight = _difference(logs[level], top_log) - beta * excess
        counts = (log_weight > _UNDERFLOW) & (level != top)
        log_weight = log_weight if counts else 0.0
        weight = _exp(log_weight) if counts else 0.0
        total += weight
        entropy += weight * log_weight
        first += weight * excess
        second += weight * excess * excess
    return total, entropy, first, second


@hot_kernel
def _difference(one: float, other: float) -> float:
    """It keeps the compiler from reordering large terms that cancel."""
    return one - other


@hot_kernel
def _binned_relevance(
    energy: Floats, logs: Floats, beta: float, top: int, log_total: float, bin_width: float
) -> float:
    """The entropy of floor(-ln p(s) / bin_width). The levels of one bin follow one another."""
    relevance, mass, last = 0.0, 0.0, math.nan
    for level in range(len(energy)):
        log_weight = logs[level] - logs[top] - beta * (energy[level] - energy[top])
        if log_weight > _UNDERFLOW:
            place = np.floor((logs[level] - (log_weight - log_total)) / bin_width)
            if place != last and mass:
                relevance, mass = relevance - mass * math.log(mass), 0.0
            mass, last = mass + math.exp(log_weight - log_total), place
    return max(relevance - mass * math.log(mass), 0.0)


@kernel
def averages(energy: Floats, logs: Floats, maxima: Floats, betas: Floats, bin_width: float) -> Floats:
    """A row for each of `canonical.Averages`. `maxima` are the `block_maxima`, and a `bin_width` of 0 is none."""
    table, lowest, highest = np.empty((7, len(betas))), 0, len(energy) - 1
    while logs[lowest] == -math.inf:
        lowest += 1
    while logs[highest] == -math.inf:
        highest -= 1
    for column, beta in enumerate(betas):
        ground = energy[lowest if beta >= 0 else highest]
        top, height = _likeliest(energy, logs, maxima, beta, ground)
        rest = entropy = first = second = 0.0
        start, stop = top, top + 1
        for block in range(len(maxima)):
            if _bound(energy, maxima, block, beta, ground) >= height + _UNDERFLOW - _SLACK * abs(logs[top]):
                a, b = block * _BLOCK, min((block + 1) * _BLOCK, len(energy))
                sums = _sums(energy[a:b], logs[a:b], beta, top - a, energy[top], logs[top])
                rest += sums[0]
                entropy += sums[1]
                first += sums[2]
                second += sums[3]
                start, stop = min(start, a), max(stop, b)
        log_total, shift = math.log1p(rest), first / (1 + rest)
        resolution, relevance = logs[top] + beta * shift + log_total, log_total - entropy / (1 + rest)
        if bin_width:
            relevance = _binned_relevance(
                energy[start:stop], logs[start:stop], beta, top - start, log_total, bin_width
            )
        variance = second / (1 + rest) - shift * shift
        table[0, column] = logs[top] - beta * energy[top] + log_total
        table[1, column], table[2, column], table[3, column] = resolution, relevance, resolution - relevance
        table[4, column] = beta * (beta * variance)
        table[5, column] = energy[top] + shift
        table[6, column] = variance
    return table


@hot_kernel
def levels_in_play(
    energy: Floats, logs: Floats, maxima: Floats, beta: float, log_z: float
) -> tuple[int, int]:
    """The first level whose probability is not negligible, and the one after the last, for β ≥ 0."""
    first, last, least = 0, len(energy) - 1, log_z + _NEGLIGIBLE - _SLACK * abs(log_z)
    while first < last and logs[first] - beta * energy[first] < least:
        is_out = first % _BLOCK == 0 and maxima[first // _BLOCK] - beta * energy[first] < least
        first = min(first + (_BLOCK if is_out else 1), last)
    while last > first and logs[last] - beta * energy[last] < least:
        start = last - last % _BLOCK
        last = max(start - 1 if maxima[last // _BLOCK] - beta * energy[start] < least else last - 1, first)
    return first, last + 1
