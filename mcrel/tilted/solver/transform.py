"""The Fourier transform of the distribution of the total count, over the samples of one band.

The states are independent at the band's fugacity, so it is a product over states. Each factor carries the first two
moments of S, as a coefficient of a `PowerSeries` does. Two kinds of bound go through the same product, as further
columns.
"""

import cmath
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcrel.core.checks import Floats, Integers
from mcrel.jit import hot_kernel, inline, kernel, vector_kernel
from mcrel.tilted.bands import ROUNDING_DEPTH
from mcrel.tilted.nodes import FIRST, MOST_CHANGE, STOP, TURN, Grain, Nodes, fill_nodes, node_moments
from mcrel.tilted.weights import Weights

Complexes = NDArray[np.complex128]
Sums = tuple[complex, complex, complex]
"""A weight, and its products with S and with S²."""

BELOW, INSIDE = range(2)
LOG_MASS, MEAN, MEAN_S, VARIANCE, COVARIANCE, INNER_WIDTH, BELL_WIDTH = range(COLUMNS := 7)
_FOOT = 1e-15  # correctness: a hill that ends lower than this, as a share of its top, is not cut off
_LEAST_PANEL = 64  # it bears only on speed


class Parts(NamedTuple):
    """The counts that a state may hold, below the band and inside it."""

    theta: float
    bounds: Integers  # by part, the first and last count
    exist: NDArray[np.bool_]  # by class and part


class Frame(NamedTuple):
    """How each part is scaled, and from where its count and S are measured, so that nothing cancels."""

    shares: Floats  # by class and part, its weight
    shortfalls: Floats  # by class, 1 - the share of the part below
    counts: Floats  # by class and part
    entropies: Floats  # the same for S - slope · count
    slope: float


class Probes(NamedTuple):
    """The columns to compute, in this order. With d the offset of the total:"""

    step: float
    waves: int  # the mean of exp(i j step d) for j = 0, 1, ..., with its moments
    least_rate: float
    rates: int  # the mean of exp(t d), for t = least_rate · 2^j, and then for -t
    # A bound on the size of the transform at each of these frequencies, and at all higher ones.
    frequencies: Floats


@hot_kernel
def part_moments(weights: Weights, parts: Parts, nodes: Nodes, moments: Floats) -> None:
    """Fill `moments` by class and part, for one state."""
    for group in range(len(weights.sizes)):
        for part in (BELOW, INSIDE):
            row = moments[group, part]
            if not parts.exist[group, part]:
                row[:], row[LOG_MASS] = 0.0, -math.inf
                continue
            size, log_peak = _cover(weights, parts, group, part, 0.0, nodes)
            log_total, row[MEAN], row[VARIANCE] = node_moments(nodes, size)
            row[LOG_MASS], top, total = log_peak + log_total, nodes.counts[0], math.exp(log_total)
            row[MEAN_S], row[COVARIANCE] = _entropy(top, 0.0), 0.0
            for i in range(size):
                term = nodes.heights[i] * nodes.widths[i] / total * _entropy_from(top, nodes.counts[i], 0.0)
                row[MEAN_S] += term
                row[COVARIANCE] += term * (nodes.counts[i] - row[MEAN])
            row[INNER_WIDTH] = _inner_width(nodes)
            row[BELL_WIDTH] = total if _is_bell(nodes, size) else 0.0


@kernel
def transform(
    weights: Weights, parts: Parts, frame: Frame, probes: Probes, second_condensate: Complexes, nodes: Nodes
) -> Complexes:
    """By part, moment and column, for all states together. The part below is given less 1, to keep its digits.

    The part inside is scaled and centred for one condensate. `second_condensate` undoes that for each further one.
    """
    columns = second_condensate.shape[1]
    whole, one = np.zeros((2, 3, columns), np.complex128), np.zeros((2, 3, columns), np.complex128)
    # Only the first few classes can be inside a band. They come last, so that the others need no product for that part.
    may_be_inside = False
    for group in range(len(weights.sizes) - 1, -1, -1):
        may_be_inside |= parts.exist[group, INSIDE]
        for part in (BELOW, INSIDE):
            one[part] = 0
            if parts.exist[group, part]:
                size, _ = _cover(weights, parts, group, part, probes.step * (probes.waves - 1), nodes)
                _one_part(nodes, size, frame, group, part, probes, one[part])
        for column in range(columns):
            one[BELOW, 0, column] -= frame.shortfalls[group]
            one[INSIDE, 0, column] += frame.shares[group, INSIDE]
        copies = weights.sizes[group]
        while copies:
            if copies % 2:
                _join(whole, one, second_condensate, may_be_inside)
            copies //= 2
            if copies:
                _join(one, one, second_condensate, may_be_inside)
    return whole


@inline
def _cover(
    weights: Weights, parts: Parts, group: int, part: int, frequency: float, nodes: Nodes
) -> tuple[int, float]:
    grain = Grain(ROUNDING_DEPTH + math.log(weights.sizes[group]), frequency, _LEAST_PANEL, MOST_CHANGE)
    return fill_nodes(
        weights, group, parts.theta, (parts.bounds[part, 0], parts.bounds[part, 1]), grain, nodes
    )


@inline
def _entropy(count: float, slope: float) -> float:
    """One state's part of S - slope · n."""
    return count * (math.log(count) - slope) if count else 0.0


@inline
def _entropy_from(top: float, count: float, slope: float) -> float:
    """`_entropy` of `count` less that of `top`, without cancellation."""
    if top == 0 or count == 0:
        return _entropy(count, slope) - _entropy(top, slope)
    return count * math.log1p((count - top) / top) + (count - top) * (math.log(top) - slope)


@inline
def _inner_width(nodes: Nodes) -> float:
    """Of an inner hill beside one at the lower bound, which can make the total's distribution a comb. Else inf."""
    lower, inner = nodes.hills[0], nodes.hills[1]
    if lower[FIRST] == lower[STOP] or inner[FIRST] == inner[STOP]:
        return math.inf
    mass = 0.0
    for i in range(inner[FIRST], inner[STOP]):
        mass += nodes.heights[i] * nodes.widths[i]
    return mass / nodes.heights[inner[FIRST]]


@inline
def _is_bell(nodes: Nodes, size: int) -> bool:
    """Whether there is one hill, which is whole, and so far from 0 that it is nearly Gaussian."""
    first, turn, stop = nodes.hills[1, FIRST], nodes.hills[1, TURN], nodes.hills[1, STOP]
    if stop - first < size or not first < turn < stop:
        return False
    is_whole = max(nodes.heights[turn - 1], nodes.heights[stop - 1]) < _FOOT
    return is_whole and 2 * nodes.counts[stop - 1] > nodes.counts[first]


@kernel
def _one_part(
    nodes: Nodes, size: int, frame: Frame, group: int, part: int, probes: Probes, out: Complexes
) -> None:
    """Fill `out` for one state, leaving its share out of the weight."""
    top, total = nodes.counts[0], math.exp(node_moments(nodes, size)[0])
    scale = frame.shares[group, part] / total
    at_top = _entropy(top, frame.slope) - frame.entropies[group, part]
    masses, offsets, scratch = np.empty((3, size)), np.empty(size), np.empty((4, size))
    for i in range(size):
        entropy = at_top + _entropy_from(top, nodes.counts[i], frame.slope)
        mass = scale * nodes.heights[i] * nodes.widths[i]
        masses[0, i], masses[1, i], masses[2, i] = mass, mass * entropy, mass * entropy**2
        offsets[i] = nodes.counts[i] - frame.counts[group, part]
    _add_waves(masses, offsets, probes, scratch, out)
    column = probes.waves
    if probes.rates:
        for rate in (probes.least_rate, -probes.least_rate):
            _add_rates(masses[0], offsets, rate, scratch[0], out[0, column : column + probes.rates])
            column += probes.rates
        _layers(nodes, scratch[0], scratch[1])
        for frequency in probes.frequencies:
            out[0, column] = -scale * _cancelled(scratch[0], scratch[1], frequency)
            column += 1


@vector_kernel
def _add_waves(masses: Floats, offsets: Floats, probes: Probes, scratch: Floats, out: Complexes) -> None:
    """Each node's u = exp(iφd) - 1 goes from one frequency to the next by u → u + v + u v, where v is the first."""
    v_real, v_imag, u_real, u_imag = scratch[0], scratch[1], scratch[2], scratch[3]
    p, ps, pss = masses[0], masses[1], masses[2]
    first = second = 0.0
    for i in range(len(offsets)):
        first, second, u_real[i], u_imag[i] = first + ps[i], second + pss[i], 0.0, 0.0
    out[1, 0], out[2, 0] = first, second
    for i in range(len(offsets) if probes.waves > 1 else 0):
        half_turn = cmath.rect(1.0, probes.step * offsets[i] / 2)
        v_real[i], v_imag[i] = -2 * half_turn.imag**2, 2 * half_turn.imag * half_turn.real
    for wave in range(1, probes.waves):
        real_0 = imag_0 = real_1 = imag_1 = real_2 = imag_2 = 0.0
        for i in range(len(offsets)):
            real = u_real[i] + (v_real[i] + u_real[i] * v_real[i] - u_imag[i] * v_imag[i])
            imag = u_imag[i] + (v_imag[i] + u_real[i] * v_imag[i] + u_imag[i] * v_real[i])
            u_real[i], u_imag[i] = real, imag
            real_0, imag_0 = real_0 + p[i] * real, imag_0 + p[i] * imag
            real_1, imag_1 = real_1 + ps[i] * real, imag_1 + ps[i] * imag
            real_2, imag_2 = real_2 + pss[i] * real, imag_2 + pss[i] * imag
        out[0, wave] = complex(real_0, imag_0)
        out[1, wave] = complex(first + real_1, imag_1)
        out[2, wave] = complex(second + real_2, imag_2)


@vector_kernel
def _add_rates(masses: Floats, offsets: Floats, rate: float, u: Floats, out: Complexes) -> None:
    """u = exp(t d) - 1 goes from t to 2t by u → u (2 + u)."""
    for i in range(len(offsets)):
        u[i] = math.expm1(rate * offsets[i])
    for column in range(len(out)):
        total = 0.0
        for i in range(len(offsets)):
            total += masses[i] * u[i]
            u[i] *= 2 + u[i]
        out[column] = total


@hot_kernel
def _layers(nodes: Nodes, lengths: Floats, thicknesses: Floats) -> None:
    """Slice each hill into flat layers, one for each node, from its top down."""
    for hill in range(len(nodes.hills)):
        first, turn, stop = nodes.hills[hill, FIRST], nodes.hills[hill, TURN], nodes.hills[hill, STOP]
        up, down, length = first, turn, 0.0
        for layer in range(first, stop):
            if down == stop or (up < turn and nodes.heights[up] >= nodes.heights[down]):
                node, up = up, up + 1
            else:
                node, down = down, down + 1
            length += nodes.widths[node]
            lengths[layer], thicknesses[layer] = length, nodes.heights[node]
            if layer > first:
                thicknesses[layer - 1] -= nodes.heights[node]


@vector_kernel
def _cancelled(lengths: Floats, thicknesses: Floats, frequency: float) -> float:
    """The least weight that cancels in the transform. Of L equal terms, L / √(1 + (L² - 1) sin²(φ/2) / 3) are left."""
    turning, total = math.sin(frequency / 2) ** 2 / 3, 0.0
    for i in range(len(lengths)):
        total += thicknesses[i] * lengths[i] * (1 - 1 / math.sqrt(1 + (lengths[i] ** 2 - 1) * turning))
    return total


@hot_kernel
def _join(a: Complexes, b: Complexes, second_condensate: Complexes, may_be_inside: bool) -> None:
    """Make `a` the union of two sets of states, as `band_sum._join` does. In the symbols of `contour.py`:

        B - 1 = (B_a - 1) + (B_b - 1) + (B_a - 1) (B_b - 1)
        I     = I_a B_b + B_a I_b + u e^(zh) I_a I_b

    The part BELOW holds B - 1, and the part INSIDE holds I. `second_condensate` is u e^(zh).
    """
    for column in range(a.shape[2]):
        a_below, b_below = _read(a[BELOW], column), _read(b[BELOW], column)
        both_below = _times(a_below, b_below)
        for moment in range(3):
            a[BELOW, moment, column] = a_below[moment] + b_below[moment] + both_below[moment]
        if not may_be_inside:
            continue
        a_inside, b_inside = _read(a[INSIDE], column), _read(b[INSIDE], column)
        only_a, only_b = _times(a_inside, b_below), _times(a_below, b_inside)
        both_inside = _times(_times(a_inside, b_inside), _read(second_condensate, column))
        for moment in range(3):
            a[INSIDE, moment, column] = (
                (a_inside[moment] + only_a[moment])
                + (b_inside[moment] + only_b[moment])
                + both_inside[moment]
            )


@inline
def _read(sums: Complexes, column: int) -> Sums:
    return sums[0, column], sums[1, column], sums[2, column]


@inline
def _times(a: Sums, b: Sums) -> Sums:
    return a[0] * b[0], a[1] * b[0] + a[0] * b[1], a[2] * b[0] + 2 * a[1] * b[1] + a[0] * b[2]
