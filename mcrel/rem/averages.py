"""Averages over the disorder at finite n, the values of Δ that they single out, and a run's curves of them."""

import math
import zlib
from functools import partial
from typing import NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy.optimize import brentq, minimize_scalar

from mcrel.core import checks
from mcrel.core.checks import Floats
from mcrel.core.errors import InputError, warn
from mcrel.core.status import as_summary
from mcrel.engine.tasks import Tabulation
from mcrel.engine.threads import parallel_map
from mcrel.engine.work import Work
from mcrel.rem.model import AVERAGES, QUANTITIES, RandomEnergies
from mcrel.rem.quadrature import bulk, disorder_average

_WEIGHT = 10  # of one model's averages in a progress bar, where a realisation has 1
# These bear on correctness: the precision of the peak in ln Δ, and of a fitted Δ, absolute and relative.
_PEAK_PRECISION, _FIT_PRECISION, _RELATIVE_FIT_PRECISION = 1e-8, 1e-12, 1e-10
_ROUNDING, _AT_THE_LIMIT = 1e-12, 1e-9
_NORM_TOLERANCE = 1e-8  # past it, the quadrature warns
# These bear only on speed: where the search for the peak looks first, in ln Δ, and how a fit is bracketed.
_FIRST_GRID = np.arange(-8, 9) / 2
_FIRST_BRACKET, _BRACKET_GROWTH = 1.25, 4
_MODEL = ("n", "gamma")
_RATIO = "delta_over_critical"


class Averaged(NamedTuple):
    quenched: Floats  # (delta, quantity)
    annealed: Floats
    critical_delta: float
    peak_over_critical: float


def quenched(n: int, gamma: float, delta: ArrayLike, *, workers: int | None = None) -> xr.Dataset:
    """The exact means of the model's entropies and specific heat over the disorder, by quadrature.

    Parameters
    ----------
    n
        The number of binary units, so that there are 2^n states.
    gamma
        The exponent of the energies' tail, P(z > x) = exp(-x^γ).
    delta
        One scale Δ of the energies, or a list of them.
    workers
        The number of threads, by default all usable CPUs.

    Returns
    -------
    xarray.Dataset
        `log_z`, `resolution`, `specific_heat` and `level_entropy` over `delta`. The last is the relevance H[u] of
        Fig. 14, as a differential entropy of z.

    Notes
    -----
    n is at most 10^6, and γ between 0.1 and 100. A Δ so far past freezing that rounding would show is refused.

    Examples
    --------
    >>> from mcrel.rem import quenched
    >>> quenched(5, 1, 1.0).resolution.round(6).item()
    2.485494
    """
    model = RandomEnergies.checked(n, gamma)
    deltas = model.deltas(delta)
    return model.result(deltas, parallel_map(lambda value: _average(model, value), deltas, workers), AVERAGES)


def annealed(n: int, gamma: float, delta: ArrayLike) -> xr.Dataset:
    """The papers' approximation, for comparison only: Z = 2^n ∫ f(z) e^(Δz) dz, up to the typical ground state.

    It is too high near Δ*, and negative deep in the frozen phase. Fig. 14 of Marsili & Roudi shows it.

    Parameters
    ----------
    n
        The number of binary units, so that there are 2^n states.
    gamma
        The exponent of the energies' tail, P(z > x) = exp(-x^γ).
    delta
        One scale Δ of the energies, or a list of them.

    Returns
    -------
    xarray.Dataset
        The variables of `quenched`, over `delta`.

    Notes
    -----
    n is at most 10^6, and γ between 0.1 and 100. A Δ so far past freezing that rounding would show is refused.

    Examples
    --------
    >>> from mcrel import rem
    >>> rem.annealed(20, 1, 2.0).resolution.round(3).item()
    2.0
    """
    model = RandomEnergies.checked(n, gamma)
    deltas, rows = model.deltas(delta), []
    for value in deltas:
        level = bulk(model.log_states, value, model.gamma)
        log_z = model.log_states + level.log_weight
        rows.append(
            (log_z, log_z - level.mean, level.variance, level.log_weight - level.mean + level.surprise)
        )
    return model.result(deltas, rows, AVERAGES)


def specific_heat_peak(n: int, gamma: float) -> float:
    """The Δ at which the quenched specific heat is largest. It reaches Δ* only slowly as n grows.

    Parameters
    ----------
    n
        The number of binary units, so that there are 2^n states.
    gamma
        The exponent of the energies' tail, P(z > x) = exp(-x^γ).

    Returns
    -------
    float
        That Δ.

    Notes
    -----
    n is at most 10^6, and γ between 0.1 and 100.

    Examples
    --------
    >>> from mcrel.rem import specific_heat_peak
    >>> round(specific_heat_peak(25, 1), 4)
    1.0187
    """
    model = RandomEnergies.checked(n, gamma)

    def drop(log_ratio: float) -> float:
        return -_average(model, model.freezing_delta * math.exp(log_ratio))[2]

    highest = math.log(model.largest_delta / model.freezing_delta)
    grid = _FIRST_GRID + min(highest - _FIRST_GRID[-1], 0)
    while (top := int(np.argmin([drop(point) for point in grid]))) in (0, len(grid) - 1):
        if grid[top] > highest - _AT_THE_LIMIT:
            raise InputError(
                f"for n = {model.n} and gamma = {model.gamma:g} the specific heat peaks past "
                f"delta = {model.largest_delta:.3g}, where rounding would show"
            )
        grid = grid + min(grid[top] - grid[len(grid) // 2], highest - grid[-1])
    found = minimize_scalar(drop, bounds=(grid[top - 1], grid[top + 1]), options={"xatol": _PEAK_PRECISION})
    return model.freezing_delta * math.exp(found.x)


def fit(resolution: float, n: int, gamma: float, *, sample_size: int | None = None) -> float:
    """The Δ at which the quenched entropy is `resolution`. An entropy of 0 gives infinity, with a warning.

    An entropy from a sample cannot pass ln(sample_size). Near that ceiling any wide layer gives Δ ≈ Δ*, so give
    `sample_size` to be warned.

    Parameters
    ----------
    resolution
        The observed entropy, in nats.
    n
        The number of binary units, so that there are 2^n states.
    gamma
        The exponent of the energies' tail, P(z > x) = exp(-x^γ).
    sample_size
        The number of rows that the entropy was measured on.

    Returns
    -------
    float
        Δ. Divide it by `critical_delta` to see how near freezing it is.

    Notes
    -----
    n is at most 10^6, and γ between 0.1 and 100.

    Examples
    --------
    >>> from mcrel.rem import fit
    >>> round(fit(5.0, 25, 1), 4)
    1.215
    """
    model = RandomEnergies.checked(n, gamma)
    resolution = checks.real("resolution", resolution, low=0)
    if resolution > model.log_states * (1 + _ROUNDING):
        raise InputError(
            f"resolution = {resolution:g} is above n ln 2 = {model.log_states:.6g}, "
            f"the most that {model.n} binary units can have, in nats"
        )
    if resolution == 0:
        warn("an entropy of 0 fits no finite delta")
    elif sample_size is not None and is_saturated(resolution, checks.integer("sample_size", sample_size)):
        message = "the entropy has saturated at ln(sample size), so the fitted delta is only an upper bound"
        warn(message)
    return matching_delta(model, resolution)


def is_saturated(resolution: float, sample_size: int) -> bool:
    """Whether the effective number of states, e^H, is over half the sample's size."""
    return resolution > math.log(sample_size / 2)


def matching_delta(model: RandomEnergies, resolution: float) -> float:
    if resolution == 0:
        return math.inf
    if resolution >= model.log_states:
        return 0.0

    def excess(delta: float) -> float:
        return _average(model, delta)[1] - resolution

    low, high = 0.0, min(_FIRST_BRACKET * model.freezing_delta, model.largest_delta)
    while excess(high) > 0:
        if high == model.largest_delta:
            raise InputError(f"resolution = {resolution:g} is too close to 0: delta is above {high:.3g}")
        low, high = high, min(_BRACKET_GROWTH * high, model.largest_delta)
    return brentq(excess, low, high, xtol=_FIT_PRECISION * high, rtol=_RELATIVE_FIT_PRECISION)


def averages_task(model: RandomEnergies, deltas: Floats) -> Tabulation:
    about = {"role": "averages", **model._asdict(), "covers": zlib.crc32(deltas.tobytes())}
    key, shape = f"{model.n}/{model.gamma!r}", (len(deltas), len(AVERAGES))
    row_of, finish = partial(_average_at, model, deltas), partial(_all_averages, model, deltas)
    task = Tabulation(key, about, shape, row_of, finish, _WEIGHT)
    task.version = 2
    return task


def _average_at(model: RandomEnergies, deltas: Floats, index: int) -> Floats:
    return np.array(_average(model, deltas[index]))


def _all_averages(model: RandomEnergies, deltas: Floats, quenched_rows: Floats) -> Averaged:
    try:
        peak = specific_heat_peak(*model)
    except InputError:  # it lies past the limit on Δ, which the values of `deltas` keep to
        peak = math.nan
    return Averaged(
        quenched_rows,
        annealed(*model, deltas).to_dataarray().values.T,
        model.critical_delta,
        peak / model.critical_delta,
    )


def _average(model: RandomEnergies, delta: float) -> tuple[float, float, float, float]:
    """The `AVERAGES`. H[u] is H[s] less the mean of ln W(z), where W = 2^n f is the density of levels."""
    if delta == 0:
        weibull_entropy = 1 + np.euler_gamma * (1 - 1 / model.gamma) - math.log(model.gamma)
        return model.log_states, model.log_states, 0.0, weibull_entropy
    log_z, resolution, specific_heat, surprise, norm = disorder_average(model.log_states, delta, model.gamma)
    if not abs(norm - 1) < _NORM_TOLERANCE:
        message = f"the quadrature at delta = {delta:g} is accurate only to about {abs(norm - 1):.0e}"
        warn(message)
    return (
        log_z,
        min(max(resolution, 0.0), model.log_states),
        specific_heat,
        resolution - model.log_states + surprise,
    )


def finish(work: Work, workers: int | None) -> dict[str, xr.Dataset]:
    averages, realisations = work.where(role="averages"), work.where(role="realisation")
    axes = averages.axes(*_MODEL) | {_RATIO: work.about[_RATIO]}
    *models, points = map(len, axes.values())

    def curves(tasks: Work, array: str, quantities: tuple[str, ...]) -> xr.Dataset:
        values = tasks.gather(array, (points, len(quantities)))
        values = values.reshape(*models, -1, points, len(quantities))
        columns = zip(quantities, np.moveaxis(values, -1, 0), strict=True)
        dimensions = (*_MODEL, "realisation", _RATIO)
        return xr.Dataset({name: (dimensions, column) for name, column in columns}, axes)

    summary = curves(averages, "quenched", AVERAGES).squeeze("realisation")
    summary.update(
        averages.grid(
            {name: averages.gather(name) for name in ("critical_delta", "peak_over_critical")}, *_MODEL
        )
    )
    groups = {"summary": as_summary(summary, "rem", _MODEL, unfinished=summary.critical_delta.isnull())}
    if work.about["annealed"]:
        groups["annealed"] = curves(averages, "annealed", AVERAGES).squeeze("realisation")
    if realisations.records:
        groups["realisations"] = curves(realisations, "drawn", QUANTITIES)
    return groups
