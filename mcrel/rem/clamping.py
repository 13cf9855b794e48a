"""Clamped states: the s that wins the maximum of u_s + v_(t|s) over s and t (Eqs. 60-71, Fig. 13).

Results come in two labelled forms. "gumbel" is the paper's: it takes the best v of each s to be Gumbel, so that
q(s) ∝ p(s)^β. "argmax" is the maximisation itself. The two part when both sides are large, unless γ = 1.
"""

import math
from collections.abc import Sequence

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy.integrate import quad_vec
from scipy.special import softmax

from mcrel.core import checks
from mcrel.core.checks import Floats
from mcrel.core.status import as_curve, as_summary
from mcrel.rem.model import HIGHEST_GAMMA, LOWEST_GAMMA, RandomEnergies, check_gamma

FORMS = ["gumbel", "argmax"]
MAX_STATES, MAX_NU = 2**20, 1e12
# These bear on correctness. The winner's t lies within so many nats below and above its typical range, which is
# integrated in panels this wide and to this precision.
_BELOW, _ABOVE, _PANEL, _PRECISION = 4, 40, 4, 1e-11
_LARGEST_EXPONENT = 700


def clamped(u: ArrayLike, n_t: int, gamma: float, delta_t: float) -> xr.Dataset:
    """The distribution of the s that maximises u_s + v, with v the best of many random terms from a layer below.

    Parameters
    ----------
    u
        ln p(s) of each state, up to a constant.
    n_t
        Each state has 2^n_t values of v.
    gamma
        The exponent γ of their tail.
    delta_t
        Their scale Δ_t.

    Returns
    -------
    xarray.Dataset
        The `probability` that each state wins, over (form, state), and `beta` = Δ_t*/Δ_t. The form "gumbel" is the
        paper's, and "argmax" is exact.

    Notes
    -----
    n_t is at most 10^6, and γ between 0.1 and 100.

    Examples
    --------
    >>> import numpy as np
    >>> from mcrel.rem import clamped
    >>> distribution = clamped(-np.log(np.arange(1, 17)), 5, 2, 2 * (5 * np.log(2)) ** 0.5)
    >>> distribution.probability.isel(state=0).round(4).values
    array([0.2958, 0.3697])
    """
    model, u = RandomEnergies.checked(n_t, gamma, "n_t"), checks.axis("u", u)
    checks.integer("the number of states", len(u), high=MAX_STATES)
    delta_t = checks.real("delta_t", delta_t, positive=True)
    beta = model.critical_delta / delta_t
    distributions = [softmax(beta * u), _winning_probabilities((u.max() - u) / delta_t, model)]
    variables = {"probability": (("form", "state"), np.array(distributions)), "beta": beta}
    return as_curve(xr.Dataset(variables, {"form": FORMS, "state": range(len(u))}), "clamped")


def phase_boundary(gamma: ArrayLike, nu: ArrayLike) -> xr.Dataset:
    """The ratio Δ_s/Δ_t above which clamped states localise (Fig. 13).

    The transition is `continuous` for γ > 1.

    Parameters
    ----------
    gamma
        One exponent γ, or a list of them.
    nu
        One ratio of sizes n_t/n_s, or a list of them.

    Returns
    -------
    xarray.Dataset
        `ratio` over (form, nu, gamma), and `continuous`.

    Examples
    --------
    >>> from mcrel.rem import phase_boundary
    >>> phase_boundary(0.5, 1).ratio.values.ravel()
    array([2., 3.])
    """
    gammas, nus = checks.axis("gamma", gamma, low=LOWEST_GAMMA, high=HIGHEST_GAMMA), _sizes(nu)
    variables = {
        "ratio": (("form", "nu", "gamma"), _boundary(gammas, nus[:, None])),
        "continuous": ("gamma", gammas > 1),
    }
    return as_summary(
        xr.Dataset(variables, {"form": FORMS, "nu": nus, "gamma": gammas}), "phase_diagram", ["gamma"]
    )


def clamped_entropy(gamma: float, ratio: float, nu: ArrayLike) -> xr.Dataset:
    """The entropy of the clamped states, as a share of its largest value, at large n_s.

    Parameters
    ----------
    gamma
        The exponent of the energies' tail, P(z > x) = exp(-x^γ).
    ratio
        Δ_s/Δ_t.
    nu
        One ratio of sizes n_t/n_s, or a list of them.

    Returns
    -------
    xarray.Dataset
        `entropy_fraction`, H[s*] / (n_s ln 2), over (form, nu). On a jump itself it is NaN.

    Examples
    --------
    >>> from mcrel.rem import clamped_entropy
    >>> clamped_entropy(2, 1, 0.5).entropy_fraction.values.ravel()
    array([0.5 , 0.25])
    """
    gamma, ratio, nus = check_gamma(gamma), checks.real("ratio", ratio, positive=True), _sizes(nu)
    if gamma > 1:
        with np.errstate(over="ignore"):
            inverse_critical_nu = np.float64(ratio) ** (gamma / (gamma - 1))
        paper = np.maximum(1 - nus * inverse_critical_nu, 0)
        fractions = np.array([paper, paper / (1 + inverse_critical_nu)])
    else:
        fractions = np.heaviside(_boundary(np.array(gamma), nus) - ratio, math.nan)
    return as_curve(
        xr.Dataset({"entropy_fraction": (("form", "nu"), fractions)}, {"form": FORMS, "nu": nus}),
        "clamped_entropy",
        ["nu"],
    )


def entropy_cuts(cuts: Sequence[tuple[float, float]], nu: ArrayLike) -> xr.Dataset:
    """`clamped_entropy` along ν, for each pair of γ and Δ_s/Δ_t."""
    entropies = xr.concat([clamped_entropy(gamma, ratio, nu) for gamma, ratio in cuts], "cut")
    gammas, ratios = np.array(cuts, float).T
    return entropies.assign(gamma=("cut", gammas), ratio=("cut", ratios))


def _sizes(nu: ArrayLike) -> Floats:
    nus = checks.axis("nu", nu, high=MAX_NU)
    checks.real("nu", nus.min(), positive=True)
    return nus


def _boundary(gamma: Floats, nu: Floats) -> Floats:
    smooth = nu ** (1 / gamma - 1)
    jump = nu ** (1 / gamma) * np.expm1(np.log1p(1 / nu) / gamma)
    return np.where(gamma < 1, [smooth / gamma, jump], smooth)


def _winning_probabilities(gaps: Floats, model: RandomEnergies) -> Floats:
    """q(s) = ∫ (F'/F)(y - u_s) Π F(y - u_s') dy, integrated over t = z^γ of the likeliest state."""
    size, gamma = model.log_states, model.gamma
    gaps, position, times = np.unique(gaps, return_inverse=True, return_counts=True)

    def density(t_top: float) -> Floats:
        z_ratio = 1 + gaps / t_top ** (1 / gamma)
        t = t_top * z_ratio**gamma
        tail = np.exp(-np.minimum(t, _LARGEST_EXPONENT))
        log_all_below = np.exp(size - t) * np.log1p(-tail) / tail @ times
        return np.exp(size - t + log_all_below) / -np.expm1(-t) * z_ratio ** (gamma - 1)

    start, stop = max(size - _BELOW, 0), size + math.log(times.sum()) + _ABOVE
    panels = np.arange(start, stop, _PANEL)[1:]
    return quad_vec(density, start, stop, epsrel=_PRECISION, points=panels)[0][position]
