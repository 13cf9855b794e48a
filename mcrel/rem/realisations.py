"""Single realisations of the disorder, at any n."""

import math
import zlib
from typing import NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from mcrel.core import checks
from mcrel.core.checks import Floats
from mcrel.core.quantities import described
from mcrel.core.streams import Seed, generator, seed_of
from mcrel.engine.recipe import Recipe
from mcrel.engine.tasks import Calculation
from mcrel.jit import kernel
from mcrel.rem.model import QUANTITIES, RandomEnergies
from mcrel.rem.quadrature import bulk

MAX_REALISATIONS = 10**6
MAX_LEVELS = 2**26
# These bear on correctness.
_LEVELS = 2**12  # that are drawn by default; their density stands for the rest
_LARGEST_COUNTED_N = 120  # past it, the sum of 2^n exponentials is 2^n to rounding
_N_QUANTITIES = len(QUANTITIES)
_BYTES_A_LEVEL = 48  # at the peak, as measured


class Realised(NamedTuple):
    drawn: Floats  # (delta, quantity)


def sample(
    n: int,
    gamma: float,
    delta: ArrayLike,
    *,
    realisations: int = 20,
    levels: int = _LEVELS,
    rng: Seed = None,
    workers: int | None = None,
) -> xr.Dataset:
    """Single realisations of the random energies. One draw serves every Δ.

    The lowest `levels` energies are drawn exactly, as order statistics. The rest, if any, are replaced by their
    density, which moves the mean entropy by less than 1/levels.

    Parameters
    ----------
    n
        The number of binary units, so that there are 2^n states.
    gamma
        The exponent of the energies' tail, P(z > x) = exp(-x^γ).
    delta
        One scale Δ of the energies, or a list of them.
    realisations
        Their number.
    levels
        How many of the lowest energies are drawn.
    rng
        A seed, or anything else that `numpy.random.default_rng` takes.
    workers
        The number of threads, by default all usable CPUs.

    Returns
    -------
    xarray.Dataset
        `log_z`, `resolution` and `specific_heat` over (realisation, delta).

    Notes
    -----
    n is at most 10^6, and γ between 0.1 and 100. A Δ so far past freezing that rounding would show is refused.

    Examples
    --------
    >>> from mcrel import rem
    >>> rem.sample(20, 1, [0.5, 2], realisations=3, rng=0).resolution.shape
    (3, 2)
    """
    model, seed = RandomEnergies.checked(n, gamma), seed_of(rng)
    deltas = model.deltas(delta)
    count = checks.integer("realisations", realisations, high=MAX_REALISATIONS)
    levels = checks.integer("levels", levels, high=MAX_LEVELS)
    rows = realisations_recipe(model, deltas, count, seed, levels).run(workers)
    drawn = model.result(deltas, rows, over=("realisation",))
    return described(drawn.assign_coords(realisation=range(count)))


def realisations_recipe(
    model: RandomEnergies, deltas: Floats, count: int, seed: int, levels: int = _LEVELS
) -> Recipe[Floats]:
    """It gives an array over (realisation, delta, quantity)."""
    about = {"role": "realisation", **model._asdict(), "covers": zlib.crc32(deltas.tobytes())}
    memory = _BYTES_A_LEVEL * min(levels, 2 ** min(model.n, _LARGEST_COUNTED_N))
    tasks = [
        Calculation(
            f"{model.n}/{model.gamma!r}/{index}",
            about,
            _realise,
            model,
            deltas,
            seed,
            index,
            levels,
            memory=memory,
        )
        for index in range(count)
    ]
    return Recipe(tasks, lambda work: work.gather("drawn"))


def _realise(model: RandomEnergies, deltas: Floats, seed: int, index: int, levels: int) -> Realised:
    rng, states = generator(seed, f"rem/{model.n}/{index}"), 2 ** min(model.n, _LARGEST_COUNTED_N)
    sums = np.cumsum(rng.standard_exponential(min(levels, states)))
    undrawn = states - len(sums)
    uncounted = model.log_states - math.log(states)
    t = math.log(sums[-1] + rng.gamma(undrawn + 1.0)) + uncounted - np.log(sums)
    log_rest = math.log(undrawn / -math.expm1(-t[-1])) + uncounted if undrawn else -math.inf
    return Realised(_thermodynamics(t ** (1 / model.gamma), t[-1], log_rest, deltas, model.gamma))


@kernel
def _thermodynamics(z: Floats, edge: float, log_rest: float, deltas: Floats, gamma: float) -> Floats:
    """`z` falls. The other levels have the density exp(log_rest - t) on t < `edge`."""
    rows = np.empty((len(deltas), _N_QUANTITIES))
    for row, delta in enumerate(deltas):
        rest, ground = bulk(edge, delta, gamma), delta * z[0]
        log_rest_weight = log_rest + rest.log_weight - ground
        shift = max(log_rest_weight, 0.0)
        u, rest_u = delta * (z - z[0]), rest.mean - ground
        weights, rest_weight = np.exp(u - shift), math.exp(log_rest_weight - shift)
        total = weights.sum() + rest_weight
        mean = ((weights * u).sum() + rest_weight * rest_u) / total
        spread = (weights * (u - mean) ** 2).sum() + rest_weight * (rest.variance + (rest_u - mean) ** 2)
        log_total = math.log(total) + shift
        rows[row] = ground + log_total, log_total - mean, spread / total
    return rows
