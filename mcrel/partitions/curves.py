"""Two curves to read a sample against (Fig. 4): what sampling can reach, and what no structure gives."""

import math
from functools import cache
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from scipy.special import gammaln, xlogy

from mcrel.core import checks
from mcrel.core.binomials import log_binomial_run
from mcrel.core.checks import Floats
from mcrel.core.status import as_curve
from mcrel.core.streams import Seed, generator, seed_of
from mcrel.profile import MAX_GENERATED_SIZE, Profile, uniform_occupancy

MAX_DRAWS, LOWEST_MU = 10**7, -0.999
# These bear on correctness. So many counts are summed one by one, and the rest in groups of this relative width.
_SUMMED_ONE_BY_ONE, _GROUP_WIDTH = 3000, 1e-3
_PRICE_PRECISION = 1e-13
# The splines have so many knots, up to this ln(1 + ν). From this ν on they use a series in 1/ν.
_KNOTS, _LARGEST_LOG_MEAN, _ASYMPTOTIC_MEAN = 1500, 25, 300.0
# A binomial sum reaches so many standard deviations and so many counts further.
_REACH_IN_SPREADS, _FURTHER_REACH = 10, 20
# The rest are defaults. The draws add up to about so many points, but keep to this range.
_DEFAULT_MU = np.geomspace(0.1, 12, 48) - 1
_DEFAULT_SIZES, _MOST_STATES_A_POINT = 60, 100
_POINTS_DRAWN, _FEWEST_DRAWS, _MOST_DRAWS = 10**5, 6, 100


def count_groups(low: int, high: int) -> tuple[Floats, Floats]:
    """Edges and middles of groups that cover low..high: single counts at first, then a thousandth wide."""
    steps = np.exp(np.arange(math.log(low), math.log(high + 1), _GROUP_WIDTH)).round()
    edges = np.unique(
        np.concatenate([np.arange(low, min(low + _SUMMED_ONE_BY_ONE, high + 1)), steps, [high + 1]])
    )
    return edges.astype(float), (edges[1:] + edges[:-1] - 1) / 2


def poisson_estimate(n: int, mu: ArrayLike | None = None) -> xr.Dataset:
    """The largest mean `relevance` + mu · `resolution` when each m_k is a Poisson variable, over `mu`.

    A sample's m_k fluctuate, so this estimates what sampling can reach; the frontier needs exact m_k. The
    size fluctuates too, so as mu nears -1 the estimate of the relevance can dip below 0.

    Parameters
    ----------
    n
        The number of points in the sample.
    mu
        The weights of the resolution, above -1. By default they span the whole curve.

    Returns
    -------
    xarray.Dataset
        `resolution` and `relevance` over `mu`.

    Notes
    -----
    n is at most 10^9.

    Examples
    --------
    >>> from mcrel.partitions import poisson_estimate
    >>> round(poisson_estimate(150, 1.0).relevance.item(), 4)
    1.7683
    """
    n = checks.integer("n", n, high=MAX_GENERATED_SIZE)
    mu = checks.axis("mu", _DEFAULT_MU if mu is None else mu, low=LOWEST_MU)
    edges, k = count_groups(1, n)
    log_k, points, splines = np.log(k), k * np.diff(edges), _poisson_splines()

    def occupied(price: float, steepness: float) -> tuple[Floats, Floats]:
        """The points held at each count, and the net price there."""
        net = price - steepness * log_k[: np.searchsorted(log_k, price / steepness)]
        return points[: len(net)] * np.expm1(splines[0](net)), net

    rows = []
    for steepness in 1 + mu:
        price = brentq(
            lambda x, s: occupied(x, s)[0].sum() - n, 0, math.log(n) + 2, (steepness,), xtol=_PRICE_PRECISION
        )
        held, net = occupied(price, steepness)
        resolution = math.log(n) - held @ log_k[: len(net)] / n
        rows.append((resolution, resolution - held @ splines[1](net) / n))
    resolution, relevance = np.array(rows).T
    return as_curve(
        xr.Dataset({"resolution": ("mu", resolution), "relevance": ("mu", relevance)}, {"mu": mu}),
        "poisson_estimate",
        ["mu"],
    )


@cache
def _poisson_splines() -> tuple[Any, Any]:
    """ln(1 + ν) and E[m ln m] / ν for a Poisson m of mean ν, as functions of d E[m ln m] / dν."""
    from scipy.interpolate import CubicSpline

    mean = np.expm1(np.linspace(0, math.sqrt(_LARGEST_LOG_MEAN), _KNOTS) ** 2)
    small, large = mean[mean < _ASYMPTOTIC_MEAN, None], mean[mean >= _ASYMPTOTIC_MEAN]
    m = np.arange(2 * _ASYMPTOTIC_MEAN)
    probabilities = np.exp(xlogy(m, small) - small - gammaln(m + 1))
    slope = np.append(
        probabilities @ (xlogy(m + 1, m + 1) - xlogy(m, m)),
        1 + np.log(large) - (1 + 2 / large) / (12 * large**2),
    )
    log_m = np.append(
        probabilities @ np.log1p(m), np.log(large) + 1 / (2 * large) + (1 + 1 / large) / (12 * large**2)
    )
    return CubicSpline(slope, np.log1p(mean)), CubicSpline(slope, log_m)


def structureless(
    n: int, n_states: ArrayLike | None = None, *, draws: int | None = None, rng: Seed = None
) -> xr.Dataset:
    """The mean `resolution` (exact) and `relevance` (simulated) of `n` draws from equally likely states.

    By default `n_states` runs from 1 to 100 n, and small samples, which scatter most, get the most `draws`.

    Parameters
    ----------
    n
        The number of points in the sample.
    n_states
        The numbers of states.
    draws
        Samples to simulate for each.
    rng
        A seed, or anything else that `numpy.random.default_rng` takes.

    Returns
    -------
    xarray.Dataset
        `resolution`, `relevance` and `relevance_error` over `n_states`.

    Notes
    -----
    n is at most 10^9.

    Examples
    --------
    >>> from mcrel import partitions
    >>> partitions.structureless(100, [2, 200], rng=0).resolution.round(2).values
    array([0.69, 4.29])
    """
    n = checks.integer("n", n, high=MAX_GENERATED_SIZE)
    spread = np.unique(np.geomspace(1, _MOST_STATES_A_POINT * n, _DEFAULT_SIZES).round())
    sizes = checks.counts(
        "n_states", checks.axis("n_states", spread if n_states is None else n_states, low=1)
    )
    usual = min(max(_POINTS_DRAWN // n, _FEWEST_DRAWS), _MOST_DRAWS)
    draws = checks.integer("draws", usual if draws is None else draws, low=2, high=MAX_DRAWS)
    seed, rows = seed_of(rng), []
    for size in sizes.tolist():
        random = generator(seed, f"structureless/{n}/{size}")
        relevances = [Profile(*uniform_occupancy(n, size, random)).relevance for _ in range(draws)]
        rows.append(
            (uniform_resolution(n, size), np.mean(relevances), np.std(relevances, ddof=1) / math.sqrt(draws))
        )
    names = ("resolution", "relevance", "relevance_error")
    columns = {name: ("n_states", values) for name, values in zip(names, np.array(rows).T, strict=True)}
    return as_curve(xr.Dataset(columns, {"n_states": sizes}, {"n": n}), "structureless", ["n_states"])


def uniform_resolution(n: int, n_states: float) -> float:
    """The mean of ln(n / k), where k - 1 other points share a point's state."""
    if n_states <= 1:
        return 0.0
    mean = (n - 1) / n_states
    reach = _REACH_IN_SPREADS * math.sqrt(mean * (1 - 1 / n_states)) + _FURTHER_REACH
    others = np.arange(max(0, int(mean - reach)), min(n, int(mean + reach)))
    logs = log_binomial_run(others, n - 1, 1 / (n_states - 1))
    return float(np.average(np.log(n / (others + 1)), weights=np.exp(logs - logs.max())))
