"""The exponent of a profile's tail, and whether that tail is a power law at all."""

import math
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax

from mcrel.base import checks
from mcrel.base.checks import Floats, Integers
from mcrel.base.findings import CANNOT_TELL, NO_POWER_LAW, POWER_LAW
from mcrel.base.streams import Seed, seed_of, stream
from mcrel.partitions.curves import count_groups
from mcrel.partitions.rival_laws import LIGHT_TAILED, Comparison, comparisons
from mcrel.partitions.tail_search import Tail, best_tail, bootstrap_p_value
from mcrel.profile import Profile, check_profile

# These bear on correctness. A verdict needs a tail whose counts span this ratio, with so many states. The bootstrap
# rejects at this level, and one law beats another by so many nats. Vuong's p-value would not do for that: one very
# large count inflates its variance as much as its ratio.
_LEAST_RANGE, _LEAST_STATES, _SIGNIFICANCE, _DECISIVE = 10, 20, 0.05, 5.0
_LARGEST_MU, _MOST_STEPS = 1e9, 500
_ALIKE = 1e-8  # counts whose logarithms differ by less than this on average have no exponent in that range
# These bear only on speed. μ is first sought so near a guess, and a bound on the p-value below this needs no bootstrap.
_NEARBY, _HOPELESS = 1e-3, 1e-4


class _Fit(NamedTuple):
    mu: float
    error: float
    is_power_law: bool  # only on positive evidence


class Exponent(_Fit):
    """What `exponent` gives. It unpacks as (mu, error, is_power_law).

    It also has the `k_min` at which the tail starts, the `n_tail` states in it, the `p_value` of the power law, the
    `verdict`, and the comparisons with `rivals`.
    """

    k_min: int = 1
    n_tail: int = 0  # states with at least that count
    p_value: float = math.nan  # of the power law, from a bootstrap
    verdict: str = CANNOT_TELL
    rivals: dict[str, Comparison] = {}  # noqa: RUF012

    def with_evidence(self, **attributes: Any) -> Self:
        vars(self).update(attributes)
        return self

    def __repr__(self) -> str:
        fields = ("mu", "error", "is_power_law", "k_min", "p_value", "verdict")
        return f"Exponent({', '.join(f'{name}={getattr(self, name)!r}' for name in fields)})"


def exponent(
    profile: Profile, *, k_min: int | str = 1, method: str = "likelihood", rng: Seed = 0
) -> Exponent:
    """μ in m_k ~ k^(-1-μ), from the counts of at least `k_min`. It is NaN if they are all alike.

    The `verdict` is "power law" only if the tail spans a factor of ten in k and has 20 states, the bootstrap's
    `p_value` is above 0.05, and the law is at least e^5 times as likely as an exponential and a Poisson tail. A
    shorter tail gives "cannot tell". `rivals` has a `log_ratio` and a `p_value` for those two and for a lognormal,
    which can seldom be told from a power law and so takes no part in the verdict.

    Parameters
    ----------
    profile
        The sample.
    k_min
        The least count of the tail. "auto" takes the one whose fit is closest to the counts, and is the better choice
        for real data, whose smallest counts seldom follow the law.
    method
        "likelihood" fits a discrete power law on k_min..n. "line" is the paper's straight line through ln(k m_k)
        against ln k, which the tail of m_k = 1 biases. The verdict always rests on the first.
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
    >>> fit = exponent(Profile.zipf(10**5), k_min="auto")
    >>> fit.k_min, round(fit.mu, 2), fit.verdict
    (17, 0.99, 'power law')
    """
    checks.choice("method", method, ("likelihood", "line"))
    is_automatic = isinstance(k_min, str) and checks.choice("k_min, if it is no number,", k_min, ["auto"])
    low, n = 0 if is_automatic else checks.integer("k_min", k_min), check_profile(profile).n
    tail = best_tail(profile.k.astype(float), profile.m.astype(float), float(n), low, math.inf)
    k, m = profile.k[tail.first :], profile.m[tail.first :]
    if tail.first < 0 or np.average(np.log(k / tail.low), weights=m) < _ALIKE:
        return Exponent(math.nan, math.nan, False).with_evidence(k_min=low or int(profile.k[0]))
    mu, error, logs = _likeliest(k, m, tail, n)
    p_value, rivals = _p_value(profile, tail, low, rng), comparisons(k, m, tail.low, n, 1 + mu, logs)
    verdict = _verdict(k, m, p_value, rivals)
    if method == "line":
        mu, error = line_through(k, m)
    return Exponent(float(mu), float(error), verdict == POWER_LAW).with_evidence(
        k_min=tail.low, n_tail=int(m.sum()), p_value=p_value, verdict=verdict, rivals=rivals
    )


def line_through(k: Integers, m: Integers) -> tuple[float, float]:
    """μ and its error from the paper's straight line, for two counts or more."""
    x, y = np.log(k) - np.log(k).mean(), np.log(k * m) - np.log(k * m).mean()
    slope = x @ y / (x @ x)
    scatter = np.sum((y - slope * x) ** 2) / (len(k) - 2) if len(k) > 2 else math.nan
    return -slope, math.sqrt(scatter / (x @ x))


def _likeliest(k: Integers, m: Integers, tail: Tail, n: int) -> tuple[float, float, Floats]:
    """μ, its error, and ln of its chance of each count."""
    edges, middles = count_groups(tail.low, n)
    log_k, log_width, mean_log = np.log(middles), np.log(np.diff(edges)), m @ np.log(k) / m.sum()

    @cache  # the root finder asks again for its two ends, and for its result
    def law_of(mu: float) -> Floats:
        return softmax(log_width - (1 + mu) * log_k)

    def excess(mu: float) -> float:
        return float(law_of(mu) @ log_k - mean_log)

    ends = tail.alpha - 1 - _NEARBY, tail.alpha - 1 + _NEARBY
    ends = ends if excess(ends[0]) > 0 > excess(ends[1]) else (-_LARGEST_MU, _LARGEST_MU)
    mu = brentq(excess, *ends, maxiter=_MOST_STEPS)
    law = law_of(mu)
    top = law.argmax()
    logs = math.log(law[top]) - log_width[top] - (1 + mu) * (np.log(k) - log_k[top])
    return mu, 1 / math.sqrt(m.sum() * law @ (log_k - mean_log) ** 2), logs


def _p_value(profile: Profile, tail: Tail, low: int, rng: Seed) -> float:
    # The bound of Dvoretzky, Kiefer and Wolfowitz holds for the true law, and fitting only brings a law closer.
    bound = 2 * math.exp(-2 * profile.m[tail.first :].sum() * tail.distance**2)
    if bound < _HOPELESS:
        return bound
    words = stream(seed_of(rng), "power law")
    return bootstrap_p_value(profile.k.astype(float), profile.m.copy(), float(profile.n), tail, low, words)


def _verdict(k: Integers, m: Integers, p_value: float, rivals: dict[str, Comparison]) -> str:
    if k[-1] < _LEAST_RANGE * k[0] or m.sum() < _LEAST_STATES:
        return CANNOT_TELL
    least_lead = min(rivals[name].log_ratio for name in LIGHT_TAILED)
    if p_value <= _SIGNIFICANCE or least_lead <= -_DECISIVE:
        return NO_POWER_LAW
    return POWER_LAW if least_lead >= _DECISIVE else CANNOT_TELL
