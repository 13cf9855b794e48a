"""Where a tilted ensemble collapses, and how."""

import math

import xarray as xr
from numpy.typing import ArrayLike

from mcrel.core import checks
from mcrel.core.errors import InputError
from mcrel.core.status import as_curve
from mcrel.tilted.collapse import Transition
from mcrel.tilted.ensembles import MAX_BETA, Ensemble, check_beta
from mcrel.tilted.solver.curve import exact
from mcrel.tilted.solver.finish import with_rate
from mcrel.tilted.solver.search import line_recipe, transition_recipe


def transition(ensemble: Ensemble, *, relevance_tilt: float = 0.0, workers: int | None = None) -> Transition:
    """Locate the collapse, as the β at which the variance of the resolution peaks.

    It is called first order if the distribution of the largest count has two peaks there, each with at least 5% of the
    weight, and a valley below half of the lower one. Otherwise it is called smooth, even if there are two peaks.

    Parameters
    ----------
    ensemble
        The distribution of the samples before the tilt, such as `Predictive`, `NML`, `Multinomial` or `Dirichlet`.
    relevance_tilt
        The tilt λ of the relevance. If it is not 0, the limits are those of `exact` with such a tilt.
    workers
        The number of threads, by default all usable CPUs.

    Returns
    -------
    Transition
        The `beta` of the largest variance of the resolution, whether it is `first_order`, and the resolutions of the
        two phases.

    Notes
    -----
    The sample may have 10^8 points. The cost grows with the number of distinct counts or probabilities.

    Examples
    --------
    >>> from mcrel.tilted import transition
    >>> from mcrel import Profile, tilted
    >>> print(transition(tilted.Predictive(Profile([1, 2, 3, 4, 5], [815, 208, 30, 3, 1]))))
    first order at β = -0.2804, H from 6.5 to 3.8
    """
    tilt = check_beta(checks.real("relevance_tilt", relevance_tilt), "relevance_tilt").item()
    found = (line_recipe(ensemble, [tilt]) if tilt else transition_recipe(ensemble)).run(workers)
    if math.isnan(found.beta):
        raise InputError(f"the ensemble has no transition: its variance has no peak for |β| < {MAX_BETA:g}")
    return found


def rate_function(ensemble: Ensemble, beta: ArrayLike, *, workers: int | None = None) -> xr.Dataset:
    """How fast the probability of each resolution falls with the size: P(H) is about exp(-n rate).

    Across a first-order transition this Legendre transform is a straight line: the convex envelope, which
    lies below the true rate. `envelope` marks those points, and the attribute `note` says so.

    Parameters
    ----------
    ensemble
        The distribution of the samples before the tilt, such as `Predictive`, `NML`, `Multinomial` or `Dirichlet`.
    beta
        The tilts that make each resolution typical.
    workers
        The number of threads, by default all usable CPUs.

    Returns
    -------
    xarray.Dataset
        `resolution`, `rate` = β H - ln Z / n, and `envelope`, over `beta`.

    Notes
    -----
    The sample may have 10^8 points. The cost grows with the number of distinct counts or probabilities.

    Examples
    --------
    >>> from mcrel import Profile, tilted
    >>> ensemble = tilted.Predictive(Profile.zipf(100))
    >>> tilted.rate_function(ensemble, [-0.2, 0]).rate.round(4).values
    array([0.0503, 0.    ])
    """
    curve = exact(ensemble, beta, workers=workers)
    found = transition_recipe(ensemble).run(workers)
    curve = with_rate(curve, curve.beta, ensemble.n, found)
    if found.first_order:
        curve.attrs["note"] = f"{found}; between these the rate is the convex envelope of the true rate"
    return as_curve(curve, "rate_function", ["beta"])
