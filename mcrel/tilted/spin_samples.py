"""Typical samples of the NML code of independent spins."""

import numpy as np
import xarray as xr
from scipy.special import gammaln, softmax, xlogy

from mcrel.base import checks
from mcrel.base.datasets import described
from mcrel.base.streams import Seed, generator, seed_of
from mcrel.profile import Profile


def check_spins(n: int, n_spins: int, draws: int) -> tuple[int, int, int]:
    return (
        checks.integer("n", n, high=10**7),
        checks.integer("n_spins", n_spins, high=10**4),
        checks.integer("draws", draws, high=10**6),
    )


def nml_spins(n: int, n_spins: int, *, draws: int, rng: Seed = None) -> xr.Dataset:
    """`resolution` and `relevance` of independent samples of `n` configurations, over `draw`.

    The code factorises over spins, so the draws are exact. Its tilt does not, so there is no β.
    """
    n, n_spins, draws = check_spins(n, n_spins, draws)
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
