"""Where one profile stands: its power law, and its place between no structure and the frontier."""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax
from scipy.stats import kstwo, linregress

from mcrel.base import checks
from mcrel.base.streams import Seed
from mcrel.partitions.curves import count_groups, structureless, uniform_resolution
from mcrel.partitions.envelope import frontier_at
from mcrel.partitions.knapsack import MAX_SOLVED
from mcrel.profile import MAX_GENERATED_SIZE, Profile, check_profile

# These bear on correctness. The counts reject a power law at this level, and μ is sought in this range.
_SIGNIFICANCE, _LARGEST_MU, _MOST_STEPS = 0.01, 1e9, 500
# Past so many states for each pair of points, or so many in all, every point has a state of its own.
_STATES_A_PAIR, _MOST_STATES = 100.0, 1e15
# There is a position only if the two curves are so many errors, and so many nats, apart.
_LEAST_GAP_IN_ERRORS, _LEAST_GAP = 10, 1e-6
_ROUNDING = 1e-12
# These bear on the error. The draws add up to about so many points, but keep to this range.
_POINTS_DRAWN, _FEWEST_DRAWS, _MOST_DRAWS = 10**6, 20, 400


class Exponent(NamedTuple):
    mu: float
    error: float
    is_power_law: bool  # if not, the counts reject the law at the 1% level, and mu is only a description


class Placement(NamedTuple):
    """Relevances at the profile's own resolution."""

    relevance: float
    frontier: float
    frontier_is_exact: bool  # past n = 2·10^6 it is a relaxed upper bound
    frontier_mu: float  # minus the frontier's slope
    structureless: float
    structureless_error: float
    closeness: float  # relevance / frontier
    position: float  # 0 on the structureless curve and 1 on the frontier; NaN if those are too close


def exponent(profile: Profile, *, k_min: int = 1, method: str = "likelihood") -> Exponent:
    """μ in m_k ~ k^(-1-μ), from the counts of at least `k_min`. It is NaN if they are all alike.

    The default maximises the likelihood of a discrete power law on k_min..n. `method="line"` is the paper's
    straight line through ln(k m_k) against ln k, which the tail of m_k = 1 biases.
    """
    checks.choice("method", method, ("likelihood", "line"))
    k_min = checks.integer("k_min", k_min)
    kept = check_profile(profile).k >= k_min
    k, m = profile.k[kept], profile.m[kept]
    if len(k) < 2:
        return Exponent(math.nan, math.nan, False)
    edges, middles = count_groups(k_min, profile.n)
    log_k, log_width, states = np.log(middles), np.log(np.diff(edges)), int(m.sum())
    mean_log = m @ np.log(k) / states
    if method == "line":
        line = linregress(np.log(k), np.log(k * m))
        mu, error = -line.slope, line.stderr if len(k) > 2 else math.nan
    else:
        mu = brentq(
            lambda mu: softmax(log_width - (1 + mu) * log_k) @ log_k - mean_log,
            -_LARGEST_MU,
            _LARGEST_MU,
            maxiter=_MOST_STEPS,
        )
    law = softmax(log_width - (1 + mu) * log_k)
    if method == "likelihood":
        error = 1 / math.sqrt(states * law @ (log_k - mean_log) ** 2)
    seen, expected = np.cumsum(m) / states, np.append(0, np.cumsum(law))
    distances = np.interp([k + 1, k], edges, expected) - [seen, seen - m / states]
    return Exponent(float(mu), float(error), bool(kstwo.sf(np.abs(distances).max(), states) > _SIGNIFICANCE))


def place(profile: Profile, *, rng: Seed = 0) -> Placement:
    """Compare a profile with the frontier, and with uniform draws of the same mean resolution.

    >>> round(place(Profile.zipf(10_000)).closeness, 2)
    0.78
    """
    n = checks.integer("n", check_profile(profile).n, high=MAX_GENERATED_SIZE)
    top, mu = frontier_at(n, profile.resolution)
    top = max(top, profile.relevance)  # against rounding

    def excess(log_states: float) -> float:
        return uniform_resolution(n, math.exp(log_states)) - profile.resolution

    most = math.log(min(_STATES_A_PAIR * n * n, _MOST_STATES))
    states = 1.0 if excess(0) >= 0 else math.exp(brentq(excess, 0, most) if excess(most) > 0 else most)
    draws = min(max(_POINTS_DRAWN // n, _FEWEST_DRAWS), _MOST_DRAWS)
    curve = structureless(n, [int(states), int(states) + 1], draws=draws, rng=rng)
    share = np.array([1 - states % 1, states % 1])
    floor = float(share @ curve.relevance.values)
    error = float(np.linalg.norm(share * curve.relevance_error.values))
    are_apart = top - floor > max(_LEAST_GAP_IN_ERRORS * error, _LEAST_GAP)
    position = (profile.relevance - floor) / (top - floor) if are_apart else math.nan
    closeness = profile.relevance / top if top > _ROUNDING else 1.0
    return Placement(profile.relevance, top, n <= MAX_SOLVED, mu, floor, error, closeness, position)
