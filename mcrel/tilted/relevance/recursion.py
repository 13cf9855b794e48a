"""The exact sum over the profiles of one class of M states, by a recursion over the counts from n down.

A profile with m_k states of each count k, and K = Σ m_k occupied states, weighs

    F(K) · Π_k f_k(m_k),    F(K) = M! / (M - K)!,    f_k(m) = w(k)^m / m! · exp(-(β + λ) m k ln k - λ k m ln m).

A cell holds the sum over the partial profiles that have used t points and K states. With any prices θ on points and
η on states, the counts up to k can multiply its weight by at most

    exp(-θ (n - t) + η K) · Σ_J F(J) e^(-η J) · Π_{j ≤ k} Σ_m f_j(m) e^(m (θ j + η)).                  (bound)

A term whose bound is below a threshold is dropped. So the prices bear only on speed.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, xlogy

from mcrel.core.checks import Floats, Integers
from mcrel.jit import hot_kernel, inline, kernel
from mcrel.tilted.ensembles import Ensemble
from mcrel.tilted.weights import Weights, log_weight, weights_of

# The columns of a cell. The means and variances are those of Σ m k ln k and Σ k m ln(k m), which give H[s] and H[k].
POINTS, STATES, LOG_WEIGHT, MEANS, VARIANCES, COLUMNS = 0, 1, 2, 3, 5, 7
_TOTAL = COLUMNS  # one more, while a cell is being summed
_NEGLIGIBLE = 40.0  # nats below the largest term of a sum, past which a float cannot see one
_NONE = -1
# These bear only on speed. Prices are improved until a step promises fewer nats than this, or for so many steps.
_CLOSE_ENOUGH, _MOST_STEPS = 0.25, 60
_FIRST_DAMPING, _DAMPING_FACTOR = 1e-2, 5.0
_USUAL_GROWTH = 3  # of the number of cells, from one count to the next


class ProfileTerms(NamedTuple):
    log_state: Floats  # by k: ln w(k) - (β + λ) k ln k
    crowding: float  # λ
    log_ways: Floats  # by K: ln F(K)
    log_factorials: Floats  # by m
    m_log_m: Floats


class Prices(NamedTuple):
    values: Floats  # a row for each: θ and η
    log_sums: Floats  # by price and k: ln of the sums in the bound
    uses: Integers  # how many cells each has given the lowest bound


class _SourceCells(NamedTuple):
    cells: Floats
    least: Floats  # by cell, the gain that a term needs to reach the threshold; inf if the cell is dropped
    best: Integers  # its price
    following: Integers  # the next cell on its diagonal


class _Diagonals(NamedTuple):
    first: Integers  # by diagonal, a cell
    row: Floats  # by K, the new cells of one diagonal
    touched: Integers  # the K of those


def terms_of(ensemble: Ensemble, beta: float, relevance_tilt: float) -> ProfileTerms:
    log_state = _log_weights(weights_of(ensemble, beta + relevance_tilt, 0))
    m = np.arange(min(ensemble.n, ensemble.n_states) + 1)
    log_ways = np.append(0.0, np.cumsum(np.log(ensemble.n_states - m[:-1])))
    return ProfileTerms(log_state, float(relevance_tilt), log_ways, gammaln(m + 1), xlogy(m, m))


@kernel
def _log_weights(weights: Weights) -> Floats:
    logs = np.empty(weights.n + 1)
    for count in range(len(logs)):
        logs[count] = log_weight(weights, 0, count)
    return logs


@inline
def log_term(terms: ProfileTerms, k: int, m: int) -> float:
    """ln f_k(m)."""
    return m * terms.log_state[k] - terms.log_factorials[m] - terms.crowding * k * terms.m_log_m[m]


@inline
def _most_states(terms: ProfileTerms, k: int) -> int:
    return min((len(terms.log_state) - 1) // max(k, 1), len(terms.log_ways) - 1)


@inline
def _log_priced(terms: ProfileTerms, theta: float, eta: float, k: int, m: int) -> float:
    """One term of a sum in the bound. The sum over J stands at k = 0."""
    return log_term(terms, k, m) + m * (theta * k + eta) if k else terms.log_ways[m] - eta * m


@kernel
def sum_at_price(terms: ProfileTerms, theta: float, eta: float, log_sums: Floats) -> tuple[Floats, Floats]:
    """Fill in `log_sums`. Gives the gradient and the Hessian of its last entry in (θ, η)."""
    gradient, hessian, log_sum = np.zeros(2), np.zeros((2, 2)), 0.0
    for k in range(len(log_sums)):
        top, mode = -math.inf, 0
        for m in range(_most_states(terms, k) + 1):
            term = _log_priced(terms, theta, eta, k, m)
            if term > top:
                top, mode = term, m
        total = first = second = 0.0
        for m in range(_most_states(terms, k) + 1):
            term = _log_priced(terms, theta, eta, k, m) - top
            if term > -_NEGLIGIBLE:
                weight = math.exp(term)
                total += weight
                first += weight * (m - mode)
                second += weight * (m - mode) ** 2
        log_sum += top + math.log(total)
        log_sums[k] = log_sum
        mean, variance = mode + first / total, second / total - (first / total) ** 2
        slopes = (k, 1 if k else -1)
        for i in range(2):
            gradient[i] += slopes[i] * mean
            for j in range(2):
                hessian[i, j] += slopes[i] * slopes[j] * variance
    return gradient, hessian


@kernel
def better_price(
    terms: ProfileTerms, k: int, left: int, used: int, price: Floats, enough: float
) -> tuple[float, float]:
    """Damped Newton steps on the bound of a cell with so many points left and states used, down to `enough`."""
    log_sums = np.empty(min(k, left) + 1)
    theta, eta, lowest = price[0], price[1], math.inf
    tried, damping = (theta, eta), _FIRST_DAMPING
    by_theta = by_eta = 0.0
    hessian = np.zeros((2, 2))
    for _ in range(_MOST_STEPS):
        gradient, curvature = sum_at_price(terms, tried[0], tried[1], log_sums)
        bound = log_sums[-1] - tried[0] * left + tried[1] * used
        if bound < lowest:
            (theta, eta), lowest, hessian = tried, bound, curvature
            by_theta, by_eta = gradient[0] - left, gradient[1] + used
            damping /= _DAMPING_FACTOR
        else:
            damping *= _DAMPING_FACTOR**2
        a, b, c = hessian[0, 0] + damping * (left + 1) * len(log_sums), hessian[0, 1], hessian[1, 1] + damping
        step = (b * by_eta - c * by_theta) / (a * c - b * b), (b * by_theta - a * by_eta) / (a * c - b * b)
        if lowest < enough or -(step[0] * by_theta + step[1] * by_eta) < _CLOSE_ENOUGH * min(damping, 1):
            break
        tried = theta + step[0], eta + step[1]
    return theta, eta


@inline
def _log_bound(prices: Prices, price: int, k: int, left: int, used: int) -> float:
    theta, eta = prices.values[price, 0], prices.values[price, 1]
    return prices.log_sums[price, min(k, left)] - theta * left + eta * used


@kernel
def bounds_of(terms: ProfileTerms, prices: Prices, cells: Floats, k: int) -> tuple[Floats, Integers]:
    """ln of the most that each cell can add to Z with the counts up to k, and the price that shows it."""
    n, most = len(terms.log_state) - 1, len(terms.log_ways) - 1
    bounds, best = np.empty(len(cells)), np.empty(len(cells), np.int64)
    for i in range(len(cells)):
        left, used = n - int(cells[i, POINTS]), int(cells[i, STATES])
        lowest, best[i] = math.inf, 0
        for price in range(len(prices.values)):
            bound = _log_bound(prices, price, k, left, used)
            if bound < lowest:
                lowest, best[i] = bound, price
        prices.uses[best[i]] += 1
        bounds[i] = cells[i, LOG_WEIGHT] + lowest if left <= (most - used) * k else -math.inf
    return bounds, best


@inline
def _add(target: Floats, source: Floats, log_weight: float, sums: tuple[float, float]) -> None:
    """Until the count is done, the target's weight is exp(LOG_WEIGHT) · TOTAL."""
    if log_weight > target[LOG_WEIGHT]:
        target[_TOTAL] = (
            1 + target[_TOTAL] * math.exp(target[LOG_WEIGHT] - log_weight) if target[_TOTAL] else 1
        )
        target[LOG_WEIGHT], weight = log_weight, 1.0
    else:
        weight = math.exp(log_weight - target[LOG_WEIGHT])
        target[_TOTAL] += weight
    share = weight / target[_TOTAL]
    for i in range(2):
        change = source[MEANS + i] + sums[i] - target[MEANS + i]
        target[MEANS + i] += share * change
        spread = target[VARIANCES + i] + share * change * change
        target[VARIANCES + i] = (1 - share) * spread + share * source[VARIANCES + i]


@kernel
def _offers(terms: ProfileTerms, prices: Prices, k: int, least: Floats) -> tuple[Floats, Integers]:
    """By price and m, what taking m states adds to a cell's bound; and the m that reach `least`, and then _NONE."""
    shape = len(least), _most_states(terms, k) + 1
    gains, listed = np.empty(shape), np.full(shape, _NONE)
    for price in range(len(least)):
        theta, eta = prices.values[price, 0], prices.values[price, 1]
        log_sum, size = prices.log_sums[price, k] - prices.log_sums[price, k - 1], 0
        for m in range(shape[1] if least[price] < math.inf else 1):
            gains[price, m] = _log_priced(terms, theta, eta, k, m) - log_sum
            if m == 0 or gains[price, m] >= least[price]:
                listed[price, size], size = m, size + 1
    return gains, listed


@hot_kernel
def _convolve(
    terms: ProfileTerms,
    k: int,
    sources: _SourceCells,
    offers: tuple[Floats, Integers],
    room: _Diagonals,
    new: Floats,
) -> tuple[int, int]:
    """Gives the number of new cells, which are written as far as they fit, and the number of terms.

    Count k leaves d = t - k K unchanged. So each such diagonal is a convolution of its own in K.
    """
    (cells, least, best, following), (gains, listed), (first, row, touched) = sources, offers, room
    n, most, k_log_k = len(terms.log_state) - 1, len(terms.log_ways) - 1, k * math.log(k)
    for i in range(len(cells)):
        if least[i] < math.inf:
            diagonal = int(cells[i, POINTS] - k * cells[i, STATES])
            following[i], first[diagonal] = first[diagonal], i
    size = work = 0
    for start in range(len(cells)):
        diagonal = int(cells[start, POINTS] - k * cells[start, STATES])
        i, first[diagonal], count = first[diagonal], _NONE, 0
        highest = min(most, (n - diagonal) // k) if i != _NONE else 0
        while i != _NONE:
            source, used = cells[i], int(cells[i, STATES])
            for m in listed[best[i]]:
                if m == _NONE or used + m > highest:
                    break
                if gains[best[i], m] >= least[i]:
                    target = row[used + m]
                    if not target[_TOTAL]:
                        touched[count], count = used + m, count + 1
                    sums = m * k_log_k, m * k_log_k + k * terms.m_log_m[m]
                    _add(target, source, source[LOG_WEIGHT] + log_term(terms, k, m), sums)
                    work += 1
            i = following[i]
        for states in touched[:count]:
            target = row[states]
            target[POINTS], target[STATES] = diagonal + k * states, states
            target[LOG_WEIGHT] += math.log(target[_TOTAL]) if target[_TOTAL] != 1 else 0.0
            for column in range(COLUMNS if size < len(new) else 0):
                new[size, column] = target[column]
            target[:], size = 0.0, size + 1
            target[LOG_WEIGHT] = -math.inf
    return size, work


@kernel
def recurse(
    terms: ProfileTerms,
    prices: Prices,
    cells: Floats,
    counts: tuple[int, int],
    threshold: float,
    limits: tuple[int, int],
) -> tuple[Floats, int]:
    """Take in the counts from the first down to the last, or until the work passes its limit.

    The other limit is the width: only so many cells go on, those with the highest bounds. Gives the new cells and
    the next count.
    """
    (k, last), (most_work, width) = counts, limits
    n, most = len(terms.log_state) - 1, len(terms.log_ways) - 1
    room = _Diagonals(np.full(n + 1, _NONE), np.zeros((most + 1, COLUMNS + 1)), np.empty(most + 1, np.int64))
    room.row[:, LOG_WEIGHT] = -math.inf
    work = 0
    while k >= last and work <= most_work:
        bounds, best = bounds_of(terms, prices, cells, k)
        lowest = threshold
        if len(cells) > width:
            lowest = max(threshold, np.partition(bounds, len(cells) - width)[len(cells) - width])
        least, least_of_price = np.full(len(cells), math.inf), np.full(len(prices.values), math.inf)
        for i in range(len(cells)):
            if bounds[i] < lowest or bounds[i] == -math.inf:
                continue
            if n - cells[i, POINTS] < k:  # its bound already takes m = 0
                least[i] = -math.inf
            else:
                least[i] = threshold - bounds[i]
                least_of_price[best[i]] = min(least_of_price[best[i]], least[i])
        sources = _SourceCells(cells, least, best, np.empty(len(cells), np.int64))
        offers = _offers(terms, prices, k, least_of_price)
        size = _USUAL_GROWTH * len(cells) + _most_states(terms, k)
        while True:
            cells = np.empty((size, COLUMNS))
            size, spent = _convolve(terms, k, sources, offers, room, cells)
            if size <= len(cells):
                break
        cells, k, work = cells[:size], k - 1, work + spent + len(bounds)
    return cells, k
