"""Typical samples of the NML code of independent spins."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy.special import gammaln, softmax, xlogy

from mcrel.core import checks
from mcrel.core.checks import Floats
from mcrel.core.quantities import described
from mcrel.core.streams import Seed, generator, resumed, seed_of, suspended
from mcrel.engine.states import Arrays
from mcrel.engine.tasks import FLOAT_BYTES, Loop
from mcrel.profile import Profile

MAX_SIZE, MAX_SPINS, MAX_DRAWS = 10**7, 10**4, 10**6
_ARRAYS_OF_DISTRIBUTION = 4  # of n numbers each, while the distribution of one spin is made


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
    """Samples under the NML code of independent spins.

    The code factorises over spins, so the draws are exact. Its tilt does not, so there is no β.

    Parameters
    ----------
    n
        The number of configurations in a sample.
    n_spins
        The number of spins.
    draws
        The number of independent samples.
    rng
        A seed, or anything else that `numpy.random.default_rng` takes.

    Returns
    -------
    xarray.Dataset
        `resolution` and `relevance` over `draw`.

    Notes
    -----
    n is at most 10^7, with 10^4 spins and 10^6 draws.

    Examples
    --------
    >>> from mcrel import tilted
    >>> tilted.nml_spins(100, 5, draws=10, rng=0).resolution.shape
    (10,)
    """
    task = _Drawing("", *_checked(n, n_spins, draws), seed_of(rng))
    task.take_turns(state := task.start(), range(task.length))
    entropies = state["entropies"]
    columns = {"resolution": ("draw", entropies[0]), "relevance": ("draw", entropies[1])}
    return described(
        xr.Dataset(columns, {"draw": np.arange(draws)}, {"n": int(n), "n_spins": int(n_spins)}), "spin_draws"
    )


def means_task(name: str, n: int, n_spins: int, draws: int, seed: int) -> Loop:
    return _Drawing(name, *_checked(n, n_spins, checks.integer("draws", draws, low=2)), seed)


@lru_cache(maxsize=2)
def _cumulative_distribution(n: int) -> Floats:
    """Of the number of the n configurations in which one spin is up."""
    ups = np.arange(n + 1)
    log_weights = xlogy(ups, ups) - gammaln(ups + 1)
    return np.cumsum(softmax(log_weights + log_weights[::-1]))[:-1]


class _Drawing(Loop):
    """A turn adds one spin to one sample."""

    def __init__(self, name: str, n: int, n_spins: int, draws: int, seed: int) -> None:
        super().__init__(f"spins/{name}", {"role": "spins", "spin_sample": name}, draws * n_spins)
        self._n, self._n_spins, self._draws, self._seed = n, n_spins, draws, seed

    @property
    def kept_memory(self) -> int:
        """The two entropies of each draw, and the counts of one."""
        return FLOAT_BYTES * (2 * self._draws + min(self._n, 2**self._n_spins))

    @property
    def memory(self) -> int:
        return super().memory + _ARRAYS_OF_DISTRIBUTION * FLOAT_BYTES * self._n

    def start(self) -> Arrays:
        return {
            "random": suspended(generator(self._seed, f"nml spins/{self._n}/{self._n_spins}")),
            "entropies": np.zeros((2, self._draws)),
            "ups": np.zeros(0, int),  # of each spin of the sample that is being made
            "counts": np.zeros(0, int),  # of its distinct rows so far
        }

    def take_turns(self, state: Arrays, turns: range) -> None:
        random, ups, counts = resumed(state["random"]), state["ups"], state["counts"]
        for turn in turns:
            draw, spin = divmod(turn, self._n_spins)
            if spin == 0:
                ups = np.searchsorted(_cumulative_distribution(self._n), random.random(self._n_spins))
                counts = np.array([self._n])
            # A shuffled column splits each set of equal rows in two.
            up = random.multivariate_hypergeometric(counts, ups[spin])
            counts = np.concatenate([up[up > 0], (counts - up)[up < counts]])
            if spin == self._n_spins - 1:
                profile = Profile.from_counts(counts)
                state["entropies"][:, draw] = profile.resolution, profile.relevance
        state.update(random=suspended(random), ups=ups, counts=counts)

    def result(self, state: Arrays) -> Means:
        root = math.sqrt(self._draws)
        return Means(*(value for x in state["entropies"] for value in (x.mean(), x.std(ddof=1) / root)))
