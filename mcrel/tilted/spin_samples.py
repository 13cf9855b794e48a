"""Typical samples of the NML code of independent spins."""

import math
from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy.special import gammaln, softmax, xlogy

from mcrel.base import checks
from mcrel.base.datasets import described
from mcrel.base.streams import Seed, generator, seed_of
from mcrel.base.tasks import Calculation
from mcrel.profile import Profile

MAX_SIZE, MAX_SPINS, MAX_DRAWS = 10**7, 10**4, 10**6


class Means(NamedTuple):
    resolution: float
    resolution_error: float
    relevance: float
    relevance_error: float


def _checked(n: int, n_spins: int, draws: int) -> tuple[int, int, int]:
    return (
        checks.integer("n", n, high=MAX_SIZE),
        checks.integer("n_spins", n_spins, high=MAX_SPINS),
        checks.integer("draws", draws, high=MAX_DRAWS),
    )


def nml_spins(n: int, n_spins: int, *, draws: int, rng: Seed = None) -> xr.Dataset:
    """`resolution` and `relevance` of independent samples of `n` configurations, over `draw`.

    The code factorises over spins, so the draws are exact. Its tilt does not, so there is no β.
    """
    n, n_spins, draws = _checked(n, n_spins, draws)
    random, ups = generator(seed_of(rng), f"nml spins/{n}/{n_spins}"), np.arange(n + 1)
    log_weights = xlogy(ups, ups) - gammaln(ups + 1)
    cumulative = np.cumsum(softmax(log_weights + log_weights[::-1]))[:-1]
    entropies = np.empty((2, draws))
    for draw in range(draws):
        counts = np.array([n])
        for total in np.searchsorted(cumulative, random.random(n_spins)):
            # A shuffled column splits each set of equal rows in two.
            up = random.multivariate_hypergeometric(counts, total)
            counts = np.concatenate([up[up > 0], (counts - up)[up < counts]])
        profile = Profile.from_counts(counts)
        entropies[:, draw] = profile.resolution, profile.relevance
    columns = {"resolution": ("draw", entropies[0]), "relevance": ("draw", entropies[1])}
    return described(xr.Dataset(columns, {"draw": np.arange(draws)}, {"n": n, "n_spins": n_spins}))


def means_task(name: str, n: int, n_spins: int, draws: int, seed: int) -> Calculation:
    sizes = _checked(n, n_spins, checks.integer("draws", draws, low=2))
    return Calculation(f"spins/{name}", {"role": "spins", "spin_sample": name}, _means, *sizes, seed)


def _means(n: int, n_spins: int, draws: int, seed: int) -> Means:
    drawn = nml_spins(n, n_spins, draws=draws, rng=seed)
    entropies = drawn.resolution.values, drawn.relevance.values
    return Means(*(value for x in entropies for value in (x.mean(), x.std(ddof=1) / math.sqrt(draws))))
