"""ln Z, and the mean and variance of the resolution, against β."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from mcrel.base.checks import Floats
from mcrel.base.datasets import described
from mcrel.base.errors import InputError
from mcrel.base.recipe import Recipe
from mcrel.base.tasks import Calculation
from mcrel.base.work import Work
from mcrel.tilted.ensembles import NML, Ensemble, check_beta, check_ensemble
from mcrel.tilted.memory import set_up_memory
from mcrel.tilted.solver.moments import log_untilted, solve

COLUMNS = ("log_z", "resolution", "resolution_var")
_WEIGHT = 0.2  # of one β in a progress bar, where a chain has 1


class Solved(NamedTuple):
    curve: Floats  # a row for each β: β itself, and the COLUMNS


def exact(ensemble: Ensemble, beta: ArrayLike, *, workers: int | None = None) -> xr.Dataset:
    """The exact means of a tilted ensemble, without sampling.

    Z(β) is the mean of exp(β n H) in the untilted ensemble.

    Parameters
    ----------
    ensemble
        The law of the samples before the tilt, such as `Predictive`, `NML`, `Multinomial` or `Dirichlet`.
    beta
        One tilt β, or a list of them, within ±100. A negative one favours a low resolution.
    workers
        The number of threads, by default all usable CPUs.

    Returns
    -------
    xarray.Dataset
        `log_z`, the mean `resolution` and its variance `resolution_var`, over `beta`.

    Notes
    -----
    The sample may have 10^8 points. The cost grows with the number of distinct counts or probabilities.

    Examples
    --------
    >>> from mcrel.tilted import exact
    >>> from mcrel import Profile, tilted
    >>> exact(tilted.Predictive(Profile.from_counts([4, 2, 1]), n_states=5), -0.8).resolution.item()
    0.3033223775...
    """
    check_ensemble(ensemble)
    beta = check_beta(beta)
    curve = curve_recipe(ensemble, dict.fromkeys(beta.tolist())).run(workers).sel(beta=beta)
    return described(curve.assign_attrs(n=ensemble.n, n_states=ensemble.n_states))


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
