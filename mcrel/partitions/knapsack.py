"""The profile that maximises H[k] + μ H[s]: a knapsack, solved exactly.

It minimises Σ_k k m (ln m + (1 + μ) ln k) at fixed n. A price λ on points frees the terms from each other and
gives a lower bound. Any profile costs that bound plus what its deviations from the freed optimum cost, and
none of those is negative. So only deviations that cost less than a known profile need to be searched.
docs/derivations/knapsack.md derives the method.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from mcrel.core import checks
from mcrel.core.checks import Floats, Integers
from mcrel.jit import hot_kernel, inline, kernel
from mcrel.jit.entropy import x_log_x, x_log_x_step
from mcrel.profile import Profile, unchecked_profile

MAX_SOLVED, MAX_NEARLY_SOLVED = 2 * 10**6, 10**9
_MOST_CELLS = 2e7  # of the search for a proof, past the first of those sizes
_MOST_ADDITIONS = 200  # that are tried without one
# Correctness: every 1 + μ between 0 and the first has one optimum, the most even distinct counts. Every one above the
# second has only singletons.
_FLATTEST, _STEEPEST = 1e-9, 1e3
# Correctness: no best profile has a count above 2√(2n) + 2. There is room for so many times √n, and so many more.
_ROOM_IN_ROOTS, _MORE_ROOM = 8, 16
_RELAXED_SLACK = 1e-11  # correctness: the nats by which the relaxed bound may miss its best value
_ABOVE_ROUNDING = 1 + 1e-9  # correctness: a profile that was found must be found again
_FIRST_ALLOWANCE, _ALLOWANCE_GROWTH = 1e-3, 3  # these bear only on speed
_UNAFFORDABLE = 1e100  # as infinity, but 0 times it is 0
_REMOVING, _ADDING = 0, 1


class _Change(NamedTuple):
    """m_k changes by this much, after the change at the place `previous` of the same list."""

    previous: int
    k: int
    by: int


def most_relevant(n: int, mu: float) -> Profile:
    """The profile of size `n` with the largest relevance + `mu` · resolution. Its m_k follows k^(-1-mu).

    Parameters
    ----------
    n
        The number of points in the sample.
    mu
        The weight of the resolution.

    Returns
    -------
    Profile
        The optimum. It is proven up to n = 2·10^6, and past that wherever the proof is quick, as for mu ≥ -0.6.

    Notes
    -----
    n is at most 10^9. docs/derivations/knapsack.md gives the gap to the upper bound where there is no proof.

    Examples
    --------
    >>> from mcrel import Profile
    >>> from mcrel.partitions import most_relevant
    >>> most_relevant(40, 1.0)
    Profile(k=[1, 2, 3, 4, 5, 6], m=[13, 3, 2, 1, 1, 1])
    """
    n = checks.integer("n", n, high=MAX_NEARLY_SOLVED, advice="frontier gives an upper bound there")
    mu = checks.real("mu", mu)
    if mu <= -1:
        return Profile([n], [1])
    steepness = min(max(1 + mu, _FLATTEST), _STEEPEST)
    m, missing, price = _solve(n, steepness, math.inf if n <= MAX_SOLVED else _MOST_CELLS)
    m = _filled_up(m, missing, steepness, price) if missing else m
    (k,) = m.nonzero()
    return unchecked_profile(k, m[k])


def relaxed_optimum(n: int, mu: float) -> tuple[float, float]:
    """Resolution and relevance when a state may be split between two profiles. No profile does better."""
    if mu <= -1:
        return 0.0, 0.0
    steepness = max(1 + mu, _FLATTEST)
    low, high = _bracket(n, steepness, _RELAXED_SLACK * n * min(steepness, 1.0))
    sums = []
    for price in (low, high):
        m = _freed_profile(n, steepness, price)
        k = np.flatnonzero(m)
        sums.append((k * m[k]) @ np.array([np.ones(len(k)), np.log(k), np.log(k * m[k])]).T)
    share = (n - sums[0][0]) / (sums[1][0] - sums[0][0])
    _, resolution, relevance = math.log(n) - (sums[0] + share * (sums[1] - sums[0])) / n
    return float(resolution), float(relevance)


@inline
def _freed(net_price: float) -> int:
    """The m that minimises m ln m - net_price · m."""
    if net_price <= 2 * math.log(2):
        return int(net_price > 0)
    m = int(math.exp(net_price - 1) + 0.5) + 1
    while x_log_x_step(m - 1) >= net_price:
        m -= 1
    return m


@hot_kernel
def _points_bought(n: int, steepness: float, price: float) -> int:
    """It stops counting above 2n."""
    total = 0
    for k in range(1, n + 1):
        m = _freed(price - steepness * x_log_x(k) / k)
        total += k * m
        if m == 0 or total > 2 * n:
            break
    return total


@hot_kernel
def _bracket(n: int, steepness: float, slack: float) -> tuple[float, float]:
    """Prices that buy at most n points and more than n, so close that the bound is within `slack` of its best."""
    low, few = 0.0, 0
    high, many = math.log(n) + 2.0, 3 * n  # this price buys e·n singletons
    while (high - low) * (many - few) > slack and low < (low + high) / 2 < high:
        middle = (low + high) / 2
        total = _points_bought(n, steepness, middle)
        if total <= n:
            low, few = middle, total
        else:
            high, many = middle, total
    return low, high


@kernel
def _freed_profile(n: int, steepness: float, price: float) -> Integers:
    """m by k, with room for every count that a good profile can hold."""
    m = np.zeros(min(n, _ROOM_IN_ROOTS * int(math.sqrt(n)) + _MORE_ROOM) + 1, np.int64)
    for k in range(1, len(m)):
        m[k] = _freed(price - steepness * x_log_x(k) / k)
        if m[k] == 0:
            break
    return m


@inline
def _cost(k: int, m: int, change: int, steepness: float, price: float) -> float:
    """Of a deviation from the freed optimum `m` of one count, net of the price of its points."""
    if m + change < 0:
        return math.inf
    return max(k * (x_log_x(m + change) - x_log_x(m) - change * price) + change * steepness * x_log_x(k), 0.0)


@kernel
def _solve(n: int, steepness: float, most_cells: float) -> tuple[Integers, int, float]:
    """m by k, the points that it lacks if the search was given up, and the price."""
    allowance = _FIRST_ALLOWANCE * min(steepness, 1.0)
    price, _ = _bracket(n, steepness, allowance)
    m = _freed_profile(n, steepness, price)
    missing = n
    for k in range(1, len(m)):
        missing -= k * m[k]
    while True:
        cost, node, nodes = _search(m, missing, steepness, price, allowance, most_cells)
        if math.isnan(cost):
            return m, missing, price
        if cost <= allowance:
            break
        allowance = min(cost * _ABOVE_ROUNDING, _ALLOWANCE_GROWTH * allowance)
    while node >= 0:
        node, k, change = nodes[node]
        m[k] += change
        missing -= k * change
    m[1] += missing
    return m, 0, price


def _filled_up(m: Integers, missing: int, steepness: float, price: float) -> Integers:
    """The cheapest states are added one by one. After any number of them, one exchange of a state can end it."""
    k, least, best = np.arange(1, len(m)), math.inf, m
    spent, net_price = 0.0, price - steepness * np.log(k)
    for _ in range(_MOST_ADDITIONS):
        here = xlogy(m[1:], m[1:])
        adding = k * (xlogy(m[1:] + 1, m[1:] + 1) - here - net_price)
        removing = np.append(
            0, np.where(m[1:] > 0, k * (xlogy(abs(m[1:] - 1), abs(m[1:] - 1)) - here + net_price), np.inf)
        )
        exchanges = adding[missing - 1 :] + removing[: len(m) - missing]
        if spent + exchanges.min() < least:
            least, best, removed = spent + exchanges.min(), m.copy(), exchanges.argmin()
            best[removed + missing] += 1
            best[removed] -= removed > 0
        if missing == 1:
            break
        added = 1 + int(np.argmin((adding / k)[: missing - 1]))
        m[added], missing, spent = m[added] + 1, missing - added, spent + adding[added - 1]
    return best


@kernel
def _search(
    m: Integers, missing: int, steepness: float, price: float, allowance: float, most_cells: float
) -> tuple[float, int, list[_Change]]:
    """The cheapest changes that add `missing` points, if they cost at most `allowance`.

    `costs` is indexed by the points added, from `origin` on. Singletons take up whatever is left at the end.
    Gives the cost, the place of the last change of the best chain, and the list of changes. The cost is NaN if that
    would take more than `most_cells` entries of `costs` in all.
    """
    nodes = [_Change(-1, 1, 0)]
    costs, last_nodes, origin = np.zeros(1), np.zeros(1, np.int64), 0
    order, rates = _cheapest_first(m, steepness, price, allowance)
    for turn, k in enumerate(order):
        down = up = 0
        while _cost(k, m[k], down - 1, steepness, price) <= allowance:
            down -= 1
        while _cost(k, m[k], up + 1, steepness, price) <= allowance:
            up += 1
        size = len(costs) + k * (up - down)
        most_cells -= size
        if most_cells < 0:
            return math.nan, 0, nodes
        new_costs = np.full(size, np.inf)
        new_nodes, changes = np.empty(size, np.int64), np.zeros(size, np.int64)
        for change in range(down, up + 1):
            extra = _cost(k, m[k], change, steepness, price)
            _relax(costs, extra, k * (change - down), change, new_costs, changes)
        first, last = size, 0
        for i in range(size):
            short = missing - (origin + k * down + i)
            if new_costs[i] + abs(short) * rates[turn + 1, _ADDING if short > 0 else _REMOVING] > allowance:
                new_costs[i] = math.inf
                continue
            first, last = min(first, i), i
            new_nodes[i] = last_nodes[i - k * (changes[i] - down)]
            if changes[i]:
                nodes.append(_Change(new_nodes[i], k, changes[i]))
                new_nodes[i] = len(nodes) - 1
        if first > last:
            return math.inf, 0, nodes
        costs, last_nodes = new_costs[first : last + 1], new_nodes[first : last + 1]
        origin += k * down + first
    best, best_node = math.inf, 0
    for i in range(len(costs)):
        total = costs[i] + _cost(1, m[1], missing - origin - i, steepness, price)
        if total < best:
            best, best_node = total, last_nodes[i]
    return best, best_node, nodes


@kernel
def _cheapest_first(m: Integers, steepness: float, price: float, allowance: float) -> tuple[Integers, Floats]:
    """The counts above 1 that can change, and the least that a point costs to remove or add from each on."""
    order, keys, size = np.empty(len(m), np.int64), np.empty(len(m)), 0
    for k in range(2, len(m)):
        cheaper = min(_cost(k, m[k], -1, steepness, price), _cost(k, m[k], 1, steepness, price))
        if cheaper <= allowance:
            # They are few, and `np.argsort` would take seconds to compile, so each is put in its place.
            place, size = size, size + 1
            while place and keys[place - 1] > cheaper / k:
                order[place], keys[place] = order[place - 1], keys[place - 1]
                place -= 1
            order[place], keys[place] = k, cheaper / k
    rates = np.full((size + 2, 2), _UNAFFORDABLE)
    for turn in range(size, -1, -1):
        k = order[turn] if turn < size else 1
        for side, change in ((_REMOVING, -1), (_ADDING, 1)):
            rates[turn, side] = min(rates[turn + 1, side], _cost(k, m[k], change, steepness, price) / k)
    return order[:size], rates


@hot_kernel
def _relax(
    costs: Floats, extra: float, shift: int, change: int, new_costs: Floats, changes: Integers
) -> None:
    for i in range(len(costs)):
        place = np.uint64(i + shift)
        better = costs[i] + extra < new_costs[place]
        new_costs[place] = costs[i] + extra if better else new_costs[place]
        changes[place] = change if better else changes[place]
