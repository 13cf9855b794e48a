"""ln Z, and the mean and variance of the resolution, against β."""

import math
from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from mcrel.core.checks import Floats
from mcrel.core.errors import InputError
from mcrel.core.status import as_curve
from mcrel.engine.recipe import Recipe
from mcrel.engine.tasks import Calculation
from mcrel.engine.work import Work
from mcrel.tilted.ensembles import NML, Ensemble, check_beta, check_ensemble, set_up_memory
from mcrel.tilted.relevance.plane import ProfileSum, check_solvable
from mcrel.tilted.solver.moments import log_untilted, solve

COLUMNS = ("log_z", "resolution", "resolution_var")
_WEIGHT = 0.2  # of one β in a progress bar, where a chain has 1


class Solved(NamedTuple):
    curve: Floats  # a row for each β: β itself, and the COLUMNS


def exact(
    ensemble: Ensemble,
    beta: ArrayLike,
    *,
    relevance_tilt: ArrayLike | None = None,
    workers: int | None = None,
) -> xr.Dataset:
    """The exact means of a tilted ensemble, without sampling.

    Z is the mean of exp(n (β H[s] + λ H[k])) in the untilted ensemble.

    Parameters
    ----------
    ensemble
        The distribution of the samples before the tilt, such as `Predictive`, `NML`, `Multinomial` or `Dirichlet`.
    beta
        One tilt β, or a list of them, within ±100. A negative one favours a low resolution.
    relevance_tilt
        One tilt λ, or a list of them. If it is given, even as 0, all states must be alike: the ensemble is an `NML`, or
        a `Dirichlet` or `Multinomial` with one prior or probability.
    workers
        The number of threads, by default all usable CPUs.

    Returns
    -------
    xarray.Dataset
        `log_z`, the mean `resolution` and its variance `resolution_var`, over `beta`. A `relevance_tilt` adds that
        dimension, and the mean `relevance` with its variance.

    Notes
    -----
    The sample may have 10^8 points. The cost grows with the number of distinct counts or probabilities. With a
    `relevance_tilt`, n is at most 10^4, or 10^5 on up to 1,000 states. A point then takes up to 0.3 s at n = 1000, and
    that grows as n².

    Examples
    --------
    >>> from mcrel.tilted import exact
    >>> from mcrel import Profile, tilted
    >>> exact(tilted.Predictive(Profile.from_counts([4, 2, 1]), n_states=5), -0.8).resolution.item()
    0.3033223775...
    >>> exact(tilted.NML(1000, 30), 0, relevance_tilt=20).relevance.item()
    3.3644826...
    """
    check_ensemble(ensemble)
    beta = check_beta(beta)
    if relevance_tilt is None:
        curve = curve_recipe(ensemble, dict.fromkeys(beta.tolist())).run(workers).sel(beta=beta)
    else:
        tilts = check_beta(relevance_tilt, "relevance_tilt")
        recipe = plane_recipe(ensemble, dict.fromkeys(beta.tolist()), dict.fromkeys(tilts.tolist()))
        curve = recipe.run(workers).sel(beta=beta, relevance_tilt=tilts)
    return as_curve(curve.assign_attrs(n=ensemble.n, n_states=ensemble.n_states), "exact", curve.log_z.dims)


def stochastic_complexity(ensemble: NML) -> float:
    """The logarithm of the NML code's normalising sum, in nats (Eq. 30).

    Parameters
    ----------
    ensemble
        An `NML` ensemble.

    Returns
    -------
    float
        The complexity.

    Notes
    -----
    The sample may have 10^8 points.

    Examples
    --------
    >>> from mcrel.tilted import NML, stochastic_complexity
    >>> round(stochastic_complexity(NML(10, 5)), 6)
    4.463937
    """
    if not isinstance(ensemble, NML):
        raise InputError(f"ensemble must be an NML, got a {type(ensemble).__name__}")
    return log_untilted(ensemble) + math.lgamma(ensemble.n + 1) - ensemble.n * math.log(ensemble.n)


def curve_recipe(
    ensemble: Ensemble, beta: Iterable[float], name: str = "", role: str = "exact"
) -> Recipe[xr.Dataset]:
    about = {"role": role, "ensemble": name}
    memory = set_up_memory(ensemble)
    tasks = [
        Calculation(
            f"{role}/{name}/{value.hex()}", about, _solve, ensemble, value, weight=_WEIGHT, memory=memory
        )
        for value in beta
    ]
    return Recipe(tasks, curve_of)


def plane_recipe(
    ensemble: Ensemble,
    beta: Iterable[float],
    relevance_tilt: Iterable[float],
    name: str = "",
    role: str = "plane",
) -> Recipe[xr.Dataset]:
    check_solvable(ensemble)
    tasks = [
        ProfileSum(
            f"{role}/{name}/{value.hex()}/λ={tilt.hex()}",
            {"role": role, "ensemble": name, "beta": value, "relevance_tilt": tilt},
            ensemble,
            (value, tilt),
            ensemble.n,
        )
        for value, tilt in product(beta, relevance_tilt)
    ]
    return Recipe(tasks, plane_of)


def plane_of(work: Work, *dimensions: str) -> xr.Dataset:
    """Over these parameters and both tilts, with NaN where a task is unfinished."""
    table = np.hstack([work.gather("curve", (1, 1 + len(COLUMNS)))[:, 0, 1:], work.gather("relevance", (2,))])
    columns = zip((*COLUMNS, "relevance", "relevance_var"), table.T, strict=True)
    return work.grid(dict(columns), *dimensions, "beta", "relevance_tilt")


def curve_of(work: Work) -> xr.Dataset:
    """Every β that these tasks have solved, in rising order."""
    rows = solved_rows(work)
    beta, first = np.unique(rows[:, 0], return_index=True)
    columns = {name: ("beta", column) for name, column in zip(COLUMNS, rows[first, 1:].T, strict=True)}
    return xr.Dataset(columns, {"beta": beta})


def solved_rows(work: Work) -> Floats:
    curves = [state["curve"] for state in work.final_states() if state]
    return np.concatenate([np.empty((0, 1 + len(COLUMNS))), *curves])


def _solve(ensemble: Ensemble, beta: float) -> Solved:
    return Solved(np.array([[beta, *solve(ensemble, beta)]]))
