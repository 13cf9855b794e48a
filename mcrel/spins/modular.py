"""Pfaffians and polynomials modulo a prime, for many points side by side on vector lanes.

Residues are whole numbers in floats, between -p/2 and p/2. With p < 2^23, a sum of 500 products is still exact, so most
of the work is plain multiplying and adding. The last axis of every array runs over the points.
"""

from typing import Any

import numpy as np

from mcrel.core.checks import Floats, Integers
from mcrel.jit import inline, kernel, vector_kernel
from mcrel.jit.bits import signed
from mcrel.spins.dissection import Joins

PRIMES_BELOW = 2**23
_BONDS_BETWEEN_REDUCTIONS = 200  # correctness: each adds two products of up to 2^44 to an element


@inline
def _reduced(value: float, p: float) -> float:
    return value - p * np.rint(value * (1 / p))


@inline
def _element(row: int, column: int) -> Any:
    """A skew matrix K is kept as the list of its K[column, row] with column < row."""
    return np.uint64(row * (row - 1) // 2 + column)


@inline
def _multiply(values: Floats, factors: Floats, p: float) -> None:
    for lane in range(len(values)):
        values[lane] = _reduced(values[lane] * factors[lane], p)


@vector_kernel
def _raise(bases: Floats, exponent: int, p: float, powers: Floats) -> None:
    """`bases` are used up."""
    powers[:] = 1.0
    while exponent:
        if exponent & 1:
            _multiply(powers, bases, p)
        for lane in range(len(bases)):
            bases[lane] = _reduced(bases[lane] * bases[lane], p)
        exponent >>= 1


@kernel
def power(bases: Floats, exponent: int, p: int) -> Floats:
    """The exponent p - 2 gives the inverse, by Fermat's theorem."""
    powers = np.empty(len(bases))
    _raise(bases.copy(), exponent, float(p), powers)
    return powers


@kernel
def pfaffian(joins: Joins, even: Floats, odd: Floats, p: int) -> tuple[Floats, Floats]:
    """The sum over even subgraphs of Π `odd` for their bonds and Π `even` for the others, with Kasteleyn's signs.

    The weights have a row for each of `joins.bonds`. Also gives a number that is 0 where a division failed.
    """
    lanes = even.shape[1]
    stack, matrix = np.empty((joins.stack, lanes)), np.empty((joins.largest**2 // 2, lanes))
    result, scratch = np.ones((2, lanes)), np.empty((2 + 2 * joins.largest, lanes))
    sizes = np.zeros(len(joins.kept), np.int64)
    depth = top = place = bond = 0
    for step in range(len(joins.kept)):
        kept, size = joins.kept[step], joins.kept[step] + 2 * joins.removed[step]
        # At a spin, any even set of ends counts once.
        matrix[: _element(size, 0)] = 1.0 if size == kept else 0.0
        if size > kept:
            depth -= 2
            source = top = top - signed(_element(sizes[depth], 0) + _element(sizes[depth + 1], 0))
            for ends in sizes[depth : depth + 2]:
                _spread(stack[source:], joins.places[place : place + ends], matrix)
                source, place = source + signed(_element(ends, 0)), place + ends
        for removed in range(1, joins.removed[step] + 1):
            _remove_bond(matrix, size - 2 * removed, even[bond], odd[bond], float(p), result, scratch)
            bond += 1
            if removed % _BONDS_BETWEEN_REDUCTIONS == 0:
                _reduce_into(matrix, _element(size, 0), float(p), matrix)
        _reduce_into(matrix, _element(kept, 0), float(p), stack[top:])
        sizes[depth], depth, top = kept, depth + 1, top + signed(_element(kept, 0))
    return result[0], result[1]


@vector_kernel
def _spread(region: Floats, places: Integers, matrix: Floats) -> None:
    for row in range(len(places)):
        for column in range(row):
            i, j, source = places[row], places[column], region[_element(row, column)]
            target, sign = matrix[_element(max(i, j), min(i, j))], 1.0 if j < i else -1.0
            for lane in range(len(target)):
                target[lane] = sign * source[lane]


@vector_kernel
def _reduce_into(matrix: Floats, elements: int, p: float, target: Floats) -> None:
    for element in range(elements):
        for lane in range(matrix.shape[1]):
            target[element, lane] = _reduced(matrix[element, lane], p)


@vector_kernel
def _remove_bond(
    matrix: Floats, a: int, even: Floats, odd: Floats, p: float, result: Floats, scratch: Floats
) -> None:
    """Its ends are the last two, a and b = a + 1. With d = even + odd K[a, b], the Pfaffian gains the factor d, and

    K[j, k] += (K[j, b] K[k, a] - K[j, a] K[k, b]) odd / d.
    """
    pivot, factor, to_a, to_b = scratch[0], scratch[1], scratch[2 : 2 + a], scratch[2 + a :]
    lanes = matrix.shape[1]
    for lane in range(lanes):
        pivot[lane] = _reduced(even[lane] + odd[lane] * _reduced(matrix[_element(a + 1, a), lane], p), p)
    _multiply(result[0], pivot, p)
    if not a:
        return
    _multiply(result[1], pivot, p)
    _raise(pivot, signed(p) - 2, p, factor)
    _multiply(factor, odd, p)
    for k in range(a):
        for lane in range(lanes):
            to_a[k, lane] = _reduced(matrix[_element(a, k), lane], p)
            to_b[k, lane] = _reduced(_reduced(matrix[_element(a + 1, k), lane], p) * factor[lane], p)
    for k in range(a):
        for j in range(k):
            element = _element(k, j)
            for lane in range(lanes):
                matrix[element, lane] += to_b[j, lane] * to_a[k, lane] - to_a[j, lane] * to_b[k, lane]


@kernel
def interpolated(points: Floats, values: Floats, p: int) -> Floats:
    """The coefficients of the polynomial through these, from the lowest, by Lagrange's formula.

    With M(x) = Π (x - x_k), it is the sum over k of M(x) / (x - x_k) times y_k / M'(x_k).
    """
    n = len(points)
    master, shifted, slopes = np.zeros(n + 1), np.zeros(n + 1), np.ones(n)
    master[0] = 1.0
    for k in range(n):
        _with_root(points[k], points, float(p), master[: k + 2], shifted, slopes)
        master, shifted = shifted, master
    weights, quotients, coefficients = power(slopes, p - 2, p), np.zeros(n), np.empty(n)
    _multiply(weights, values, float(p))
    for degree in range(n - 1, -1, -1):
        coefficients[degree] = _divide(master[degree + 1], points, weights, float(p), quotients)
    return coefficients


@vector_kernel
def _with_root(root: float, points: Floats, p: float, old: Floats, new: Floats, slopes: Floats) -> None:
    """Multiply a polynomial by x - root, and the slope at every other point likewise."""
    new[0] = _reduced(-root * old[0], p)
    lower, upper, target = old[:-1], old[1:], new[1:]
    for degree in range(len(lower)):
        target[degree] = _reduced(lower[degree] - root * upper[degree], p)
    for k in range(len(points)):
        slopes[k] = _reduced(slopes[k] * (points[k] - root if points[k] != root else 1.0), p)


@vector_kernel
def _divide(coefficient: float, points: Floats, weights: Floats, p: float, quotients: Floats) -> float:
    """One step of Horner's division at every point. Gives the sum of the weighted quotients."""
    total = 0.0
    for k in range(len(points)):
        quotients[k] = _reduced(quotients[k] * points[k] + coefficient * weights[k], p)
        total += quotients[k]
    return _reduced(total, p)
