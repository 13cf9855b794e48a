"""The model at large n, in closed form."""

import math

import xarray as xr
from numpy.typing import ArrayLike
from scipy.special import digamma, polygamma

from mcrel.rem.model import RandomEnergies

_ROUNDING = 1e-14  # correctness: a Δ this near freezing is on it


def critical_delta(n: int, gamma: float) -> float:
    """Δ* = γ L^(1 - 1/γ), with L = n ln 2. The model freezes there if γ ≥ 1, and at Δ*/γ otherwise.

    Parameters
    ----------
    n
        The number of binary units, so that there are 2^n states.
    gamma
        The exponent of the energies' tail, P(z > x) = exp(-x^γ).

    Returns
    -------
    float
        Δ*.

    Notes
    -----
    n is at most 10^6, and γ between 0.1 and 100.

    Examples
    --------
    >>> from mcrel.rem import critical_delta
    >>> round(critical_delta(25, 2), 4)
    8.3255
    """
    return RandomEnergies.checked(n, gamma).critical_delta


def limit(n: int, gamma: float, delta: ArrayLike) -> xr.Dataset:
    """The leading terms of `log_z`, `resolution` and `specific_heat` at large n. They are NaN at freezing itself.

    Frozen, with x = Δ*/Δ, H = ψ(1) - ψ(1 - x) and C = x ψ'(1 - x).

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
        The three quantities over `delta`.

    Notes
    -----
    n is at most 10^6, and γ between 0.1 and 100. A Δ so far past freezing that rounding would show is refused.

    Examples
    --------
    >>> from mcrel.rem import limit
    >>> limit(100, 1, 2.0).resolution.round(6).item()  # 2 ln 2
    1.386294
    """
    model = RandomEnergies.checked(n, gamma)
    deltas = model.deltas(delta)
    return model.result(deltas, [_leading_terms(model, value) for value in deltas])


def _leading_terms(model: RandomEnergies, delta: float) -> tuple[float, float, float]:
    size, gamma = model.log_states, model.gamma
    if math.isclose(delta, model.freezing_delta, rel_tol=_ROUNDING):
        return delta * size ** (1 / gamma), math.nan, math.nan
    if delta > model.freezing_delta:
        x = model.critical_delta / delta
        return delta * size ** (1 / gamma), digamma(1) - digamma(1 - x), x * float(polygamma(1, 1 - x))
    if gamma < 1:
        return size, size, 0.0
    if gamma == 1:
        log_z, mean = size - math.log1p(-delta), delta / (1 - delta)
        return log_z, log_z - mean, mean**2
    lost = size * (delta / model.critical_delta) ** (gamma / (gamma - 1))
    return size + (gamma - 1) * lost, size - lost, lost * gamma / (gamma - 1)
