"""Where one sample stands between no structure and the frontier."""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from mcrel.core import checks
from mcrel.core.checks import Floats
from mcrel.core.streams import Seed, generator, seed_of
from mcrel.partitions.curves import uniform_resolution
from mcrel.partitions.envelope import frontier_at
from mcrel.partitions.knapsack import MAX_SOLVED
from mcrel.profile import MAX_GENERATED_SIZE, Profile, check_profile, unchecked_profile, uniform_occupancy

# Past so many states for each pair of points, or so many in all, every point has a state of its own.
_STATES_A_PAIR, _MOST_STATES = 100.0, 1e15
# There is a position only if the two curves are so many spreads of a uniform sample, and so many nats, apart.
_LEAST_GAP_IN_SPREADS, _LEAST_GAP = 2, 1e-6
_ROUNDING = 1e-12
# These bear on the error, and on the least p-value. The draws add up to about so many points, but keep to this range.
_POINTS_DRAWN, _FEWEST_DRAWS, _MOST_DRAWS = 2 * 10**6, 199, 799


class Placement(NamedTuple):
    """Relevances at the profile's own resolution, as `place` gives them.

    `closeness` is the sample's `relevance` over that of the `frontier`, whose slope there is minus `frontier_mu`.
    `position` is 0 at the mean relevance of uniform draws, `structureless`, and 1 on the frontier. It is NaN where
    uniform samples come near the frontier by chance.
    """

    relevance: float
    frontier: float
    frontier_is_exact: bool  # past n = 2·10^6 it is a relaxed upper bound
    frontier_mu: float  # minus the frontier's slope
    structureless: float
    structureless_error: float  # of that mean; single samples scatter far more
    closeness: float  # relevance / frontier
    position: float  # 0 on the structureless curve and 1 on the frontier; NaN if those are too close


def place(profile: Profile, *, rng: Seed = 0) -> Placement:
    """Compare a profile with the frontier, and with uniform draws of the same mean resolution.

    `analysis.measure` adds errors, and the p-value of the difference from uniform draws.

    Parameters
    ----------
    profile
        The sample.
    rng
        A seed, or anything else that `numpy.random.default_rng` takes.

    Returns
    -------
    Placement
        The sample's relevance, and those of the frontier and of uniform draws at its resolution.

    Notes
    -----
    The sample may have 10^9 points.

    Examples
    --------
    >>> from mcrel import Profile
    >>> from mcrel.partitions import place
    >>> round(place(Profile.zipf(10_000)).closeness, 2)
    0.78
    """
    n = checks.integer("n", check_profile(profile).n, high=MAX_GENERATED_SIZE)
    return place_point(n, profile.resolution, profile.relevance, seed_of(rng))[0]


def place_point(n: int, resolution: float, relevance: float, seed: int) -> tuple[Placement, Floats]:
    """And the relevances of the uniform samples."""
    top, mu = frontier_at(n, resolution)
    top = max(top, relevance)  # against rounding
    null = _structureless_relevances(n, resolution, seed)
    floor, spread = float(null.mean()), float(null.std(ddof=1))
    error = spread / math.sqrt(len(null))
    are_apart = top - floor > max(_LEAST_GAP_IN_SPREADS * spread, _LEAST_GAP)
    position = (relevance - floor) / (top - floor) if are_apart else math.nan
    closeness = relevance / top if top > _ROUNDING else 1.0
    return Placement(relevance, top, n <= MAX_SOLVED, mu, floor, error, closeness, position), null


def _structureless_relevances(n: int, resolution: float, seed: int) -> Floats:
    """If no whole number of states gives that mean resolution, the two nearest take turns."""

    def excess(log_states: float) -> float:
        return uniform_resolution(n, math.exp(log_states)) - resolution

    most = math.log(min(_STATES_A_PAIR * n * n, _MOST_STATES))
    states = 1.0 if excess(0) >= 0 else math.exp(brentq(excess, 0, most) if excess(most) > 0 else most)
    draws, random = min(max(_POINTS_DRAWN // n, _FEWEST_DRAWS), _MOST_DRAWS), generator(seed, "structureless")
    sizes = int(states) + ((np.arange(draws) + 0.5) / draws < states % 1)
    tables = (uniform_occupancy(n, size, random) for size in sizes.tolist())
    return np.array([unchecked_profile(k[k * m > 0], m[k * m > 0]).relevance for k, m in tables])
