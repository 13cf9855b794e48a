"""The exponent of a profile's tail, and whether that tail is a power law at all."""

import math
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax

from mcrel.core import checks
from mcrel.core.checks import Floats, Integers
from mcrel.core.status import CANNOT_TELL, NO_POWER_LAW, POWER_LAW
from mcrel.core.streams import Seed, seed_of, stream
from mcrel.partitions.curves import count_groups
from mcrel.partitions.rivals import (
    LIGHT_TAILED,
    Comparison,
    comparisons,
    mixture_reaches,
    shifted_power_law,
)
from mcrel.partitions.tail_search import FEWEST_STATES, TailFit, best_tail, bootstrap_p_value
from mcrel.profile import Profile, check_profile

# These bear on correctness. A verdict needs a tail whose counts span this ratio, with so many states. The bootstrap
# rejects at this level, and one distribution beats another by so many nats. Vuong's p-value would not do for that: one
# very large count inflates its variance as much as its ratio.
_LEAST_RANGE, _LEAST_STATES, _SIGNIFICANCE, _DECISIVE = 10, 20, 0.05, 5.0
# Sampling bends a power law below this count, so a misfit there says nothing about the tail.
_BENT_BELOW = 10
_MIXTURE_PARTS = (2, 3)  # with more, a mixture of exponentials can imitate any power law
_LARGEST_MU, _MOST_STEPS = 1e9, 500
_ALIKE = 1e-8  # counts whose logarithms differ by less than this on average have no exponent in that range
# These bear only on speed. μ is first sought so near a guess, and a bound on the p-value below this needs no bootstrap.
_NEARBY, _HOPELESS = 1e-3, 1e-4


@dataclass(frozen=True)
class Exponent:
    """What `exponent` gives.

    Attributes
    ----------
    mu, error
        The exponent and its standard error.
    k_min, n_tail
        The count at which the tail starts, and the number of states in it.
    p_value
        Of the power law, from a bootstrap.
    verdict, is_power_law
        "power law", "not a power law" or "cannot tell", and whether it is the first.
    rivals
        The comparison with each rival distribution.
    """

    mu: float
    error: float
    k_min: int
    n_tail: int = 0
    p_value: float = math.nan
    verdict: str = CANNOT_TELL
    rivals: dict[str, Comparison] = field(default_factory=dict, repr=False, hash=False)

    @property
    def is_power_law(self) -> bool:
        return self.verdict == POWER_LAW


def exponent(
    profile: Profile, *, k_min: int | str = "auto", method: str = "likelihood", rng: Seed = 0
) -> Exponent:
    """μ in m_k ~ k^(-1-μ), from the tail of the counts. It is NaN if they are all alike.

    A tail is seldom a pure power law from its first count on. So the `error` of a chosen tail is that of μ in
    (k + c)^(-1-μ), joined with the difference between the two exponents.

    The `verdict` is "power law" only if the tail spans a factor of ten in k and has 20 states, the bootstrap's
    `p_value` is above 0.05, and the fit is at least e^5 times as likely as an exponential and a Poisson tail. A
    shorter tail gives "cannot tell", and so do counts that a mixture of two or three exponentials explains as well.
    `rivals` has a `log_ratio` and a `p_value` for the exponential, the Poisson tail and a lognormal. The last can
    seldom be told from a power law, and so takes no part in the verdict.

    Parameters
    ----------
    profile
        The sample.
    k_min
        The least count of the tail. "auto" takes the one whose fit is closest to the counts; if that is below 10 and
        is rejected, the search goes on from twice that count. A number states that the power law is pure from there
        on, and the error is then that of the likelihood alone.
    method
        "likelihood" fits a discrete power law on k_min..n. "line" is the paper's straight line through ln(k m_k)
        against ln k, which the tail of m_k = 1 biases; it takes all counts unless `k_min` is a number.
        The verdict always rests on the first.
    rng
        The seed of the bootstrap.

    Returns
    -------
    Exponent
        `mu` and its `error`, the `verdict`, and the evidence for it.

    Examples
    --------
    >>> from mcrel import Profile
    >>> from mcrel.partitions import exponent
    >>> fit = exponent(Profile.zipf(10**5))
    >>> fit.k_min, round(fit.mu, 2), fit.verdict
    (17, 0.99, 'power law')
    """
    checks.choice("method", method, ("likelihood", "line"))
    is_automatic = isinstance(k_min, str) and checks.choice("k_min, if it is no number,", k_min, ["auto"])
    low = int(method == "line") if is_automatic else checks.integer("k_min", k_min)
    n, seed = check_profile(profile).n, seed_of(rng)
    found = _chosen_tail(profile, seed) if low == 0 else _tested_tail(profile.k, profile.m, n, low, seed)
    if found is None:
        return Exponent(math.nan, math.nan, low or int(profile.k[0]))
    tail, p_value = found
    is_in_tail = profile.k >= tail.low
    k, m = profile.k[is_in_tail], profile.m[is_in_tail]
    mu, error, logs = _likeliest(k, m, tail, n)
    rivals = comparisons(k, m, tail.low, n, 1 + mu, logs)
    verdict = _verdict(p_value, rivals) if _is_long(profile, tail.low) else CANNOT_TELL
    if verdict == POWER_LAW and _may_be_a_mixture(profile, len(k), float(m @ logs)):
        verdict = CANNOT_TELL
    if method == "line":
        mu, error = line_exponent(profile, tail.low)
    elif low == 0:
        error = max(error, _error_with_a_shift(k, m, n, mu))
    return Exponent(float(mu), float(error), tail.low, int(m.sum()), p_value, verdict, rivals)


def _chosen_tail(profile: Profile, seed: int) -> tuple[TailFit, float] | None:
    """The least distance favours a tail of many states, even one that is plainly bent at its first counts."""
    found = _tested_tail(profile.k, profile.m, profile.n, 0, seed)
    while found and found[1] <= _SIGNIFICANCE and found[0].low < _BENT_BELOW:
        is_kept = profile.k >= 2 * found[0].low
        further = _tested_tail(profile.k[is_kept], profile.m[is_kept], profile.n, 0, seed)
        if further is None or not _is_long(profile, further[0].low):
            break
        found = further
    return found


def _tested_tail(k: Integers, m: Integers, n: int, low: int, seed: int) -> tuple[TailFit, float] | None:
    """The tail from `low`, or if that is 0 the closest, and its p-value. None if its counts are all alike."""
    tail = best_tail(k.astype(float), m.astype(float), float(n), low, math.inf)
    if tail.first < 0 or _are_alike(k[tail.first :], m[tail.first :], tail.low):
        return None
    # The bound of Dvoretzky, Kiefer and Wolfowitz holds for the true distribution, and a fit is only closer.
    bound = 2 * math.exp(-2 * m[tail.first :].sum() * tail.distance**2)
    if bound < _HOPELESS:
        return tail, bound
    return tail, bootstrap_p_value(k.astype(float), m.copy(), float(n), tail, low, stream(seed, "power law"))


def _error_with_a_shift(k: Integers, m: Integers, n: int, mu: float) -> float:
    # No shift describes the states seen once, whose number depends on where the population ends.
    first = int(k[0] == 1 and len(k) > 2 and m[1:].sum() >= FEWEST_STATES)
    shifted, error = shifted_power_law(k[first:], m[first:], int(k[first]), n, 1 + mu)
    return math.hypot(error, shifted - mu)


def _are_alike(k: Integers, m: Integers, low: int) -> bool:
    return len(k) < 2 or bool(np.average(np.log(k / low), weights=m) < _ALIKE)


def line_exponent(profile: Profile, low: int) -> tuple[float, float]:
    """μ and its error from the paper's straight line through the counts from `low` on. NaN if they are all alike."""
    is_in_tail = profile.k >= low
    k, m = profile.k[is_in_tail], profile.m[is_in_tail]
    if _are_alike(k, m, low):
        return math.nan, math.nan
    x, y = np.log(k) - np.log(k).mean(), np.log(k * m) - np.log(k * m).mean()
    slope = x @ y / (x @ x)
    scatter = np.sum((y - slope * x) ** 2) / (len(k) - 2) if len(k) > 2 else math.nan
    return -slope, math.sqrt(scatter / (x @ x))


def _likeliest(k: Integers, m: Integers, tail: TailFit, n: int) -> tuple[float, float, Floats]:
    """μ, its error, and ln of its probability of each count."""
    edges, middles = count_groups(tail.low, n)
    log_k, log_width, mean_log = np.log(middles), np.log(np.diff(edges)), m @ np.log(k) / m.sum()

    @cache  # the root finder asks again for its two ends, and for its result
    def probabilities_at(mu: float) -> Floats:
        return softmax(log_width - (1 + mu) * log_k)

    def excess(mu: float) -> float:
        return float(probabilities_at(mu) @ log_k - mean_log)

    ends = tail.alpha - 1 - _NEARBY, tail.alpha - 1 + _NEARBY
    ends = ends if excess(ends[0]) > 0 > excess(ends[1]) else (-_LARGEST_MU, _LARGEST_MU)
    mu = brentq(excess, *ends, maxiter=_MOST_STEPS)
    probabilities = probabilities_at(mu)
    top = probabilities.argmax()
    logs = math.log(probabilities[top]) - log_width[top] - (1 + mu) * (np.log(k) - log_k[top])
    return mu, 1 / math.sqrt(m.sum() * probabilities @ (log_k - mean_log) ** 2), logs


def _may_be_a_mixture(profile: Profile, levels: int, log_likelihood: float) -> bool:
    """Whether a few exponentials explain the tail, or all counts, as well as the power law, by Akaike's criterion.

    The tail is the last `levels` counts. Beside the power law, each count below it has a free probability.
    """
    k, m = profile.k, profile.m
    sizes = np.append(m[:-levels], m[-levels:].sum())
    whole = log_likelihood + sizes @ np.log(sizes / m.sum())
    # A score is a log likelihood minus the number of parameters, by the level at which its counts begin.
    scores = {len(k) - levels: log_likelihood - 1, 0: whole - len(sizes)}
    return any(
        mixture_reaches(k[first:], m[first:], n_parts, score + 2 * n_parts - 1)
        for first, score in scores.items()
        for n_parts in _MIXTURE_PARTS
    )


def _is_long(profile: Profile, low: int) -> bool:
    is_in_tail = profile.k >= low
    return (
        profile.k[-1] >= _LEAST_RANGE * profile.k[is_in_tail][0]
        and profile.m[is_in_tail].sum() >= _LEAST_STATES
    )


def _verdict(p_value: float, rivals: dict[str, Comparison]) -> str:
    least_lead = min(rivals[name].log_ratio for name in LIGHT_TAILED)
    if p_value <= _SIGNIFICANCE or least_lead <= -_DECISIVE:
        return NO_POWER_LAW
    return POWER_LAW if least_lead >= _DECISIVE else CANNOT_TELL
