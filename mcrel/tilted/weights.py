"""The weight w(q) of one state that holds q points. A sample's probability is the product over its states.

It is the weight that the ensemble's `Urn` gives, times q^(-β q).
"""

import math
from typing import NamedTuple

import numpy as np

from mcrel.core.checks import Floats, Integers
from mcrel.jit import hot_kernel, inline
from mcrel.jit.entropy import log_rising, x_log_x, x_log_x_step
from mcrel.tilted.ensembles import Ensemble

# Speed: `growth` has so many counts, unless the tilt is so strong that it could overflow.
_TABULATED_COUNTS = 2**16
_LARGEST_TABULATED_TILT = 10.0
# Correctness: from this count on, the second difference of q ln q comes from its series, as subtracting would cancel.
_SERIES_FROM = 1000
# Speed: the search for a concave count grows by one part in so many. No concave range that matters is narrower.
_SEARCH_PARTS = 4


class Weights(NamedTuple):
    n: int
    n_states: int
    pseudo_counts: Floats  # these four are the fields of the `Urn`
    sizes: Integers
    reinforced: bool
    power: float
    tilt: float  # the whole coefficient of q ln q in ln w: power - β
    growth: Floats  # exp(tilt · Δ(q ln q)), for the counts where that cannot overflow
    concave: Integers  # by class, the first and last count of the one range where ln w is concave


def weights_of(ensemble: Ensemble, beta: float, tabulated: int = _TABULATED_COUNTS) -> Weights:
    pseudo_counts, sizes, reinforced, power = ensemble.urn()
    tilt = float(power - beta)
    tabulated = (
        min(ensemble.n + 1, tabulated, _TABULATED_COUNTS) if abs(tilt) < _LARGEST_TABULATED_TILT else 0
    )
    weights = Weights(
        ensemble.n,
        int(np.sum(sizes)),
        np.ascontiguousarray(pseudo_counts, np.float64),
        np.ascontiguousarray(sizes, np.int64),
        bool(reinforced),
        float(power),
        tilt,
        np.empty(tabulated),
        np.zeros((len(sizes), 2), np.int64),
    )
    _tabulate(weights)
    return weights


def with_classes(weights: Weights, pseudo_counts: Floats, sizes: Integers) -> Weights:
    """The same urn and tilt, with the states in other classes."""
    changed = weights._replace(
        pseudo_counts=pseudo_counts, sizes=sizes, concave=np.zeros((len(sizes), 2), np.int64)
    )
    _tabulate(changed._replace(growth=np.empty(0)))
    return changed


@hot_kernel
def log_weight(weights: Weights, group: int, count: int) -> float:
    pseudo_count = weights.pseudo_counts[group]
    from_class = log_rising(pseudo_count, count) if weights.reinforced else count * math.log(pseudo_count)
    return from_class - math.lgamma(count + 1.0) + weights.tilt * x_log_x(count)


@inline
def _pseudo_count(weights: Weights, group: int, count: int) -> float:
    """Of a state that already holds `count` points, on the next one."""
    return weights.pseudo_counts[group] + count * weights.reinforced


@hot_kernel
def slope(weights: Weights, group: int, count: int) -> float:
    """ln w(count + 1) - ln w(count)."""
    return math.log(_pseudo_count(weights, group, count) / (count + 1)) + weights.tilt * x_log_x_step(count)


@inline
def step_up(weights: Weights, group: int, count: int, theta: float, fugacity: float) -> float:
    """The factor by which w(q) e^(θq) grows from this count to the next. `fugacity` is e^θ."""
    if count < len(weights.growth):
        return fugacity * weights.growth[count] * _pseudo_count(weights, group, count) / (count + 1)
    return math.exp(slope(weights, group, count) + theta)


@inline
def transfer_ratio(weights: Weights, donor: int, donor_count: int, taker: int, taker_count: int) -> float:
    """How much likelier a sequence becomes when one point moves between states of these classes."""
    left = donor_count - 1
    pseudo_counts = _pseudo_count(weights, taker, taker_count) / _pseudo_count(weights, donor, left)
    if max(left, taker_count) < len(weights.growth):
        return pseudo_counts * weights.growth[taker_count] / weights.growth[left]
    return pseudo_counts * math.exp(weights.tilt * (x_log_x_step(taker_count) - x_log_x_step(left)))


@hot_kernel
def _is_concave(weights: Weights, group: int, count: int) -> bool:
    """Whether the slope falls from this count to the next."""
    x = count + 1.0
    bend = x_log_x_step(count + 1) - x_log_x_step(count) if count < _SERIES_FROM else 1 / x + 1 / (6 * x**3)
    from_class = math.log1p(weights.reinforced / _pseudo_count(weights, group, count))
    return from_class - math.log1p(1 / x) + weights.tilt * bend < 0


@hot_kernel
def _last_concave(weights: Weights, group: int, inside: int, outside: int) -> int:
    while abs(outside - inside) > 1:
        middle = (inside + outside) // 2
        if _is_concave(weights, group, middle):
            inside = middle
        else:
            outside = middle
    return inside


@hot_kernel
def _tabulate(weights: Weights) -> None:
    n = weights.n
    for count in range(len(weights.growth)):
        weights.growth[count] = math.exp(weights.tilt * x_log_x_step(count))
    for group in range(len(weights.sizes)):
        count = 0
        while count < n and not _is_concave(weights, group, count):
            count = min(count + 1 + count // _SEARCH_PARTS, max(n - 1, count + 1))
        if count < n:
            weights.concave[group, 0] = _last_concave(weights, group, count, -1)
            weights.concave[group, 1] = _last_concave(weights, group, count, n) + 1


@hot_kernel
def inner_mode(weights: Weights, group: int, theta: float, low: int, high: int) -> int:
    """The peak of w(q) e^(θq) within the concave range, which is the only place for an inner one."""
    first = min(max(low, weights.concave[group, 0]), high)
    last = min(high, weights.concave[group, 1])
    while first < last:
        middle = (first + last) // 2
        if slope(weights, group, middle) + theta > 0:
            first = middle + 1
        else:
            last = middle
    return first
