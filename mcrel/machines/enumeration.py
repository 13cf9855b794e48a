"""ln p(h) + ln Z = b·h + Σ_i softplus(a_i + (W h)_i), for every hidden state h.

e^(a + W h) is a product over the low, middle and high bits of h, each from a table. The factors 1 + e^(...) are
multiplied up, with a logarithm only as often as overflow demands.
"""

import math

import numpy as np

from mcrel.core.checks import Floats, Integers
from mcrel.engine.threads import parallel_map
from mcrel.jit import kernel

MAX_ENUMERATED = 26
_TABLE_BITS = 7  # it bears only on speed
# Correctness: so that nothing overflows, one tabulated factor and a product of them keep below e to these powers.
_LARGEST_EXPONENT, _LARGEST_LOG_PRODUCT = 600.0, 700.0


def log_weights(weights: Floats, visible_bias: Floats, hidden_bias: Floats, workers: int | None) -> Floats:
    """Bit j of a state's index is hidden unit j."""
    tame = np.abs(weights).sum(axis=1) + np.abs(visible_bias) <= _LARGEST_EXPONENT
    rows = np.vstack([weights, hidden_bias])
    low, middle = _subset_sums(rows[:, :_TABLE_BITS]), _subset_sums(rows[:, _TABLE_BITS : 2 * _TABLE_BITS])
    high = rows[:, 2 * _TABLE_BITS :]
    low_factors, middle_factors = np.exp(low[:-1][tame]), np.exp(middle[:-1][tame]).T.copy()
    ends = _group_ends(np.logaddexp(0, visible_bias + weights.clip(0).sum(axis=1))[tame])
    result = np.empty((2 ** high.shape[1], middle.shape[1], low.shape[1]))

    def fill(block: int) -> None:
        field = np.append(visible_bias, 0) + (high * (block >> np.arange(high.shape[1]) & 1)).sum(axis=1)
        np.add.outer(field[-1] + middle[-1], low[-1], out=result[block])
        _add_softplus(result[block], low_factors, middle_factors, np.exp(field[:-1][tame]), ends)
        for unit in np.flatnonzero(~tame):
            result[block] += np.logaddexp(0, np.add.outer(field[unit] + middle[unit], low[unit]))

    parallel_map(fill, range(len(result)), workers)
    return result.ravel()


def _subset_sums(columns: Floats) -> Floats:
    sums = np.zeros((len(columns), 1))
    for column in columns.T:
        sums = np.hstack([sums, sums + column[:, None]])
    return sums


def _group_ends(largest_logs: Floats) -> Integers:
    """Cut the units into runs whose product cannot overflow."""
    ends, total = [], 0.0
    for unit, largest in enumerate(largest_logs):
        if total + largest > _LARGEST_LOG_PRODUCT:
            ends.append(unit)
            total = 0.0
        total += largest
    return np.array([*ends, len(largest_logs)])


@kernel
def _add_softplus(block: Floats, low: Floats, middle: Floats, high: Floats, ends: Integers) -> None:
    product = np.empty(low.shape[1])
    for row in range(len(block)):
        start = 0
        for end in ends:
            product[:] = 1.0
            for unit in range(start, end):
                upper, factors = middle[row, unit] * high[unit], low[unit]
                for lane in range(len(product)):
                    product[lane] *= 1 + upper * factors[lane]
            for lane in range(len(product)):
                block[row, lane] += math.log(product[lane])
            start = end
