"""The tilted ensemble, the slow and obvious way."""

import itertools
import math
from collections import Counter, defaultdict
from functools import cache

import numpy as np
from scipy.special import gammaln, logsumexp, xlogy

from mcrel.tilted import NML, Dirichlet, Multinomial


def pseudo_counts(ensemble):
    """k + prior for every state, largest first."""
    if isinstance(ensemble, Dirichlet):
        return np.repeat(ensemble.prior, ensemble.multiplicity)
    seen = np.repeat(ensemble.profile.k, ensemble.profile.m)[::-1]
    return np.append(seen, np.zeros(ensemble.n_states - len(seen))) + ensemble.prior


def entropies(counts):
    """Resolution and relevance of a list of counts."""
    n = sum(counts)
    resolution = -sum(k / n * math.log(k / n) for k in counts if k)
    relevance = -sum(k * m / n * math.log(k * m / n) for k, m in Counter(counts).items() if k)
    return resolution, relevance


def _probability_of(ensemble):
    """The probability of an ordered sequence of states, as a function. The NML code's is not normalised."""
    if isinstance(ensemble, NML):
        return lambda sequence: math.prod(sequence.count(state) / ensemble.n for state in sequence)
    if isinstance(ensemble, Multinomial):
        p = np.repeat(ensemble.p, ensemble.multiplicity).tolist()
        return lambda sequence: math.prod(p[state] for state in sequence)
    alpha = pseudo_counts(ensemble).tolist()  # Pólya's urn
    return lambda sequence: math.prod(
        (alpha[state] + sequence[:i].count(state)) / (sum(alpha) + i) for i, state in enumerate(sequence)
    )


def sequence_sum(ensemble, beta):
    """The unnormalised weight of each vector of counts, summed over every ordered sequence."""
    n, states, probability = ensemble.n, range(ensemble.n_states), _probability_of(ensemble)
    weights = defaultdict(float)
    for sequence in itertools.product(states, repeat=n):
        counts = tuple(sequence.count(state) for state in states)
        weights[counts] += probability(sequence) * math.exp(beta * n * entropies(counts)[0])
    return dict(weights)


def _multiply(a, b):
    """Product of two series. Each coefficient is (log weight, mean, variance) of Σ q ln q."""
    product = np.empty_like(a)
    for total in range(a.shape[1]):
        logs, means, variances = a[:, : total + 1] + b[:, total::-1]
        peak = logs.max()
        shares = np.exp(logs - peak)
        log_sum = peak + np.log(shares.sum())
        shares /= shares.sum()
        shifts = means - means[shares.argmax()]
        shift = shares @ shifts
        product[:, total] = (
            log_sum,
            means[shares.argmax()] + shift,
            shares @ (variances + (shifts - shift) ** 2),
        )
    return product


def _power(series, exponent):
    if exponent == 1:
        return series
    half = _power(series, exponent // 2)
    square = _multiply(half, half)
    return _multiply(square, series) if exponent % 2 else square


def log_weights(ensemble, pseudo_count, beta):
    """ln w(q) of one state, for q = 0..n."""
    q = np.arange(ensemble.n + 1)
    if isinstance(ensemble, NML):
        numerators = xlogy(q, q)
    elif isinstance(ensemble, Multinomial):
        numerators = q * math.log(pseudo_count)
    else:
        numerators = np.append(0, np.cumsum(np.log(pseudo_count + q[:-1])))
    return numerators - gammaln(q + 1) - beta * xlogy(q, q)


@cache
def _coefficient(ensemble, beta):
    q = np.arange(ensemble.n + 1)
    product = None
    for pseudo_count, size in zip(*ensemble.urn()[:2], strict=True):
        series = _power(np.array([log_weights(ensemble, pseudo_count, beta), xlogy(q, q), 0 * q]), int(size))
        product = series if product is None else _multiply(product, series)
    return product[:, -1]


def exact(ensemble, beta):
    """ln Z, and the mean and variance of the resolution, by the full log-domain product."""
    n = ensemble.n
    log_weight, mean, variance = _coefficient(ensemble, beta)
    log_z = log_weight - _coefficient(ensemble, 0)[0] + beta * n * math.log(n)
    return log_z, math.log(n) - mean / n, variance / n**2


def resolution_at_zero(ensemble):
    """E[H] at β = 0, where each count is beta-binomial."""
    from scipy.stats import betabinom

    alpha, sizes = ensemble.classes()
    n, total = ensemble.n, 0.0
    for a, size in zip(alpha, sizes, strict=True):
        mean = a * n / (alpha @ sizes)
        q = np.arange(min(n, int(2 * mean + 200 * (1 + n / (alpha @ sizes)))) + 1)
        logs = betabinom.logpmf(q, n, a, alpha @ sizes - a)
        total += size * np.exp(logs - logsumexp(logs)) @ xlogy(q, q)
    return math.log(n) - total / n
