"""Where a tilted ensemble collapses, and how."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar

from mcrel.base.checks import Floats
from mcrel.base.datasets import described
from mcrel.base.errors import InputError
from mcrel.tilted.ensembles import MAX_BETA, Ensemble
from mcrel.tilted.solver import Moments, check_solvable, exact, largest_count_law, solve

# Two phases coexist if each holds this share, and the law between them dips to this part of the lower peak.
_LEAST_SHARE = 0.05
_VALLEY = 0.5


class Transition(NamedTuple):
    """The peak of the variance of the resolution.

    The two resolutions are those of the phases. At a smooth crossover they are the means of the samples
    whose largest count is above and below its median.
    """

    beta: float
    first_order: bool
    resolution_low: float
    resolution_high: float
    resolution_var: float

    def __str__(self) -> str:
        if math.isnan(self.beta):
            return "no transition"
        if self.first_order:
            return f"first order at β = {self.beta:.4g}, H from {self.resolution_high:.1f} to {self.resolution_low:.1f}"
        return f"smooth, steepest at β = {self.beta:.3g}"


def transition(ensemble: Ensemble) -> Transition:
    """Locate the collapse. It is first order if the law of the largest count has two peaks there.

    >>> from mcrel import Profile, tilted
    >>> print(transition(tilted.Predictive(Profile([1, 2, 3, 4, 5], [815, 208, 30, 3, 1]))))
    first order at β = -0.2804, H from 6.5 to 3.8
    """
    found, _ = search(ensemble)
    if math.isnan(found.beta):
        raise InputError(f"the ensemble has no transition: its variance has no peak for |β| < {MAX_BETA:g}")
    return found


def rate_function(ensemble: Ensemble, beta: ArrayLike, *, workers: int | None = None) -> xr.Dataset:
    """`rate` = β H - ln Z / n against `resolution`, so that P(H) is about exp(-n rate), over `beta`.

    Across a first-order transition this Legendre transform is a straight line: the convex envelope, which
    lies below the true rate. `envelope` marks those points, and the attribute `note` says so.
    """
    curve = exact(ensemble, beta, workers=workers)
    found, _ = search(ensemble)
    inside = (found.resolution_low < curve.resolution) & (curve.resolution < found.resolution_high)
    curve["rate"] = np.maximum(curve.beta * curve.resolution - curve.log_z / ensemble.n, 0).drop_attrs()
    curve["envelope"] = (inside & found.first_order).drop_attrs()
    if found.first_order:
        curve.attrs["note"] = f"{found}; between these the rate is the convex envelope of the true rate"
    return described(curve)


def search(ensemble: Ensemble) -> tuple[Transition, dict[float, Moments]]:
    """The transition, NaN if there is none, and the solution at each β that was tried."""
    check_solvable(ensemble)
    tried = {beta: solve(ensemble, beta) for beta in (-MAX_BETA, -1.0, 0.0, 1.0, MAX_BETA)}

    def variance(beta: float) -> float:
        tried[beta] = solve(ensemble, beta)
        return tried[beta].resolution_var

    while (beta := _next_beta(tried, ensemble.n)) is not None:
        variance(beta)
    grid = sorted(tried)
    top = int(np.argmax([tried[beta].resolution_var for beta in grid]))
    if top in (0, len(grid) - 1) or tried[grid[top]].resolution_var < 1e-20:
        return Transition(math.nan, False, math.nan, math.nan, math.nan), tried
    width = 1 / (ensemble.n * math.sqrt(tried[grid[top]].resolution_var))
    bounds, precision = (grid[top - 1], grid[top + 1]), min(1e-6, 1e-3 * width)
    minimize_scalar(lambda beta: -variance(float(beta)), bounds=bounds, options={"xatol": precision})
    beta = max(tried, key=lambda beta: tried[beta].resolution_var)

    law = largest_count_law(ensemble, beta, bins=40, tolerance=1e-5)
    law = law.assign(resolution=law.resolution.fillna(0))
    first_order, cut = _divide(law.probability.values)
    sides = (law.isel(largest=slice(cut, None)), law.isel(largest=slice(cut)))
    low, high = sorted(float(np.average(side.resolution, weights=side.probability)) for side in sides)
    return Transition(beta, first_order, low, high, tried[beta].resolution_var), tried


def _next_beta(tried: dict[float, Moments], n: int) -> float | None:
    """Look into the interval that could hide the highest peak, however narrow.

    The mean's slope is n times the variance. A rise that the slopes at the ends do not explain may be a jump,
    and a jump J adds J²/4 to the variance. It would be where the tangents of ln Z cross.
    """
    ceiling, chosen = 1.02 * max(point.resolution_var for point in tried.values()) + 1e-20, None
    for (left, a), (right, b) in pairwise(sorted(tried.items())):
        width, rise = right - left, b.resolution - a.resolution
        jump = max(rise - width * n * min(a.resolution_var, b.resolution_var), 0.0)
        possible = max(a.resolution_var, b.resolution_var) + jump**2 / 4
        if possible > ceiling and width > 1e-12:
            crossing = (b.resolution * width - (b.log_weight - a.log_weight) / n) / (rise * width)
            ceiling, chosen = possible, left + width * min(max(crossing, 0.01), 0.99)
    return chosen


def _divide(law: Floats) -> tuple[bool, int]:
    """Whether the law has two phases, and the first bin of its upper part."""
    below = np.cumsum(law)[:-1]
    lower_peak = np.minimum(np.maximum.accumulate(law), np.maximum.accumulate(law[::-1])[::-1])[:-1]
    shared = (below >= _LEAST_SHARE) & (below <= 1 - _LEAST_SHARE)
    dips = np.where(shared, law[:-1] / np.maximum(lower_peak, 1e-300), 1.0)
    if dips.min() <= _VALLEY:
        return True, int(dips.argmin()) + 1
    return False, int(np.abs(below - 0.5).argmin()) + 1
