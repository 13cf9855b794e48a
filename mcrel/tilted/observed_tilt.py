"""The tilt β of an observed sample, and whether any tilt describes it. docs/methods.md has the method."""

import math
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy.optimize import brentq

from mcrel.core.checks import Floats
from mcrel.core.errors import InputError
from mcrel.core.status import as_summary, unwarned, warned
from mcrel.core.streams import Seed, seed_of
from mcrel.profile import GroupedProfile, Profile, check_profile
from mcrel.tilted.collapse import TRANSITION_COLUMNS, Transition
from mcrel.tilted.ensembles import FIT, MAX_BETA, Ensemble, Predictive, check_ensemble
from mcrel.tilted.mcmc import sampling
from mcrel.tilted.mcmc.summary import summarize
from mcrel.tilted.solver.moments import Moments, solve
from mcrel.tilted.solver.search import transition_recipe

_Z_95 = 1.96
# The likelihood counts as Gaussian if it falls by this share of a Gaussian's fall at both ends of the 95% interval.
_NEARLY_GAUSSIAN = 0.7
_FIRST_STEP, _PRECISION = 0.05, 1e-4  # in β, and in units of 1/n
_MOST_DRAWS, _ANY_ERROR = 20_000, 1e3  # chains stop as soon as they have converged
# What the test compares, each with the least variance that it is given.
_FEATURES = {"n_observed": 1 / 12, "largest": 1 / 12, "relevance": 1e-8}
_DIGITS, _TIE = 11, 1e-6  # a draw with the sample's own profile must tie with it
_NEIGHBOURS = 20  # draws, by whose distance a resolution is judged to be rare
_SHARE_FOR_RARITY = 0.35  # of the test's level
_REMEMBERED_ENSEMBLES = 16


def fit(
    reference: Ensemble | Profile, sample: Profile, *, rng: Seed = None, workers: int | None = None
) -> xr.Dataset:
    """The likeliest tilt β of an observed sample (Eq. 34), and a test of whether any tilt describes it.

    Parameters
    ----------
    reference
        The ensemble that is tilted, whose `n` must be the sample's. Or an earlier sample, which then predicts this one
        with the prior of greatest evidence.
    sample
        The observed sample. Only its counts are used, not which states have them.
    rng
        The seed of the draws that the test compares with.
    workers
        The number of threads, by default all usable CPUs.

    Returns
    -------
    xarray.Dataset
        `beta` and `beta_error`; the ensemble's transition `beta_c`, and whether it is `first_order`; and the `p_value`
        of the sample's number of states, largest count and relevance, given its resolution. If that is small, β only
        restates the resolution. `n_observed` and `null_n_observed` often show why.

    Notes
    -----
    A sample on one state, or as spread out as can be, has an infinite β and the status "unbounded". The error allows
    for a sample that knows its groups, as that of `read_words` does.

    Examples
    --------
    >>> from mcrel import Profile, tilted
    >>> ensemble = tilted.Predictive(Profile.zipf(1338), prior="fit")
    >>> [*_, drawn] = tilted.profiles(tilted.sample(ensemble, -0.1, draws=9, keep_profiles=True, rng=1))
    >>> found = tilted.fit(ensemble, drawn, rng=1)
    >>> bool(abs(found.beta + 0.1) < 3 * found.beta_error < 0.1)
    True
    """
    ensemble = ensemble_for(reference, check_profile(sample))
    found = before_fitting(ensemble, sample, workers) | fitted(ensemble, sample, seed_of(rng), workers)
    return warned(as_summary(xr.Dataset(found), "collapse"))


def ensemble_for(
    reference: Ensemble | Profile, sample: Profile, prior: float | str = FIT, n_states: int | None = None
) -> Ensemble:
    if isinstance(reference, Profile):
        if n_states is None and sample.n_observed >= 2 * reference.n:
            n_states = 2 * sample.n
        reference = Predictive(reference, prior=prior, n_states=n_states, n=sample.n)
    check_ensemble(reference)
    if reference.n != sample.n:
        raise InputError(
            f"the ensemble draws {reference.n:,} points, but the sample has {sample.n:,}; give it that n"
        )
    if reference.n_states < sample.n_observed:
        raise InputError(
            f"the sample has {sample.n_observed:,} states, but the ensemble only {reference.n_states:,}"
        )
    return reference


def before_fitting(ensemble: Ensemble, sample: Profile, workers: int | None) -> dict[str, float]:
    """The ensemble's sizes, prior and transition, and the sample's own figures."""
    found = dict(zip(TRANSITION_COLUMNS[:-1], _transition(ensemble, workers), strict=False))
    prior = {"prior": ensemble.prior} if isinstance(ensemble, Predictive) else {}
    observed = {name: getattr(sample, name) for name in ("resolution", "relevance", "n_observed")}
    return {"n": ensemble.n, "n_states": ensemble.n_states, **prior, **found, **observed}


@lru_cache(_REMEMBERED_ENSEMBLES)
def _transition(ensemble: Ensemble, workers: int | None) -> Transition:
    return transition_recipe(ensemble).run(workers)


def fitted(ensemble: Ensemble, sample: Profile, seed: int, workers: int | None) -> dict[str, float]:
    """Eq. 34 is an exponential family, so at the likeliest β the mean resolution is the sample's."""
    at = cache(lambda beta: solve(ensemble, beta))
    beta = _likeliest(at, sample, ensemble.n_states)
    if math.isinf(beta):
        unknown = dict.fromkeys(("beta_error", "p_value", "null_n_observed"), math.nan)
        return unknown | {"beta": beta, "converged": True}
    draws, means = converged_draws(ensemble, beta, rng=seed, workers=workers)
    table = np.array([draws[name].values.ravel() for name in ("resolution", *_FEATURES)]).T
    own = np.array([sample.resolution, sample.n_observed, sample.k[-1], sample.relevance])
    inflation = math.sqrt(1 + _variance_from_groups(sample) / at(beta).resolution_var)
    return {
        "beta": beta,
        "beta_error": inflation * _error(at, sample, beta),
        "p_value": p_value(table[~np.isnan(table[:, 0])] - own),
        "null_n_observed": float(draws.n_observed.mean()),
        "converged": bool(means.converged.item()),
    }


def converged_draws(ensemble: Ensemble, beta: ArrayLike, **options: Any) -> tuple[xr.Dataset, xr.Dataset]:
    """With their summary, whose status the caller tells. `options` are those of `sample`."""
    with unwarned():
        draws = sampling.sample(ensemble, beta, draws=_MOST_DRAWS, target_error=_ANY_ERROR, **options)
        return draws, summarize(draws)


def _likeliest(at: Callable[[float], Moments], sample: Profile, n_states: int) -> float:
    if sample.n_observed == 1:
        return -math.inf
    if sample.n_observed == min(n_states, sample.n) and sample.k[-1] - sample.k[0] <= 1:
        return math.inf

    def excess(beta: float) -> float:
        return at(beta).resolution - sample.resolution

    return _root(excess, 0.0, -math.copysign(_FIRST_STEP, excess(0.0)), _PRECISION / sample.n)


def _root(function: Callable[[float], float], start: float, step: float, precision: float) -> float:
    """The first in the direction of `step`, or infinity if there is none among the tilts that can be solved."""
    end = float(np.clip(start + step, -MAX_BETA, MAX_BETA))
    if function(start) * function(end) <= 0:
        return brentq(function, start, end, xtol=precision)
    return _root(function, end, 2 * step, precision) if abs(end) < MAX_BETA else math.copysign(math.inf, step)


def _error(at: Callable[[float], Moments], sample: Profile, beta: float) -> float:
    """1 / (n √Var H), unless the likelihood has a long side.

    It has one near a first-order transition. There the variance is that between the phases, and would hide that every
    β within one phase fits nearly as well.
    """

    def fall(other: float) -> float:
        """Of the log likelihood, as a share of that at the end of a Gaussian's 95% interval."""
        drop = sample.n * sample.resolution * (beta - other) + at(other).log_weight - at(beta).log_weight
        return drop / (_Z_95**2 / 2)

    error = 1 / (sample.n * math.sqrt(at(beta).resolution_var))
    for step in (-_Z_95 * error, _Z_95 * error):
        if abs(beta + step) < MAX_BETA and fall(beta + step) < _NEARLY_GAUSSIAN:
            end = _root(lambda other: fall(other) - 1, beta + step, step, abs(step) / 100)
            error = max(error, abs(end - beta) / _Z_95)
    return error


def _variance_from_groups(sample: Profile) -> float:
    """What the dependence within groups adds to that of the resolution, to first order."""
    if not isinstance(sample, GroupedProfile):
        return 0.0
    costs = -np.log(np.bincount(sample.states) / sample.n)[sample.states] - sample.resolution
    totals = np.add.reduceat(costs, np.cumsum(sample.sizes) - sample.sizes)
    return max(len(totals) * totals.var(ddof=1) - costs @ costs, 0.0) / sample.n**2


def p_value(differences: Floats) -> float:
    """`differences` has a row for each draw: its resolution and its `_FEATURES`, minus those of the sample.

    Given the resolution, no tilt matters. So the features are regressed on it, among the half of the draws that are
    nearest in it, and the sample's Mahalanobis distance is ranked among theirs. A resolution that hardly any draw comes
    near, as in the gap between two phases, counts against the fit too.
    """
    rows = np.vstack([np.zeros(differences.shape[1]), differences.round(_DIGITS)])
    near = rows[np.argsort(np.abs(rows[:, 0]), kind="stable")[: len(rows) // 2]]
    design = np.column_stack([np.ones(len(near)), near[:, 0]])
    residuals = near[:, 1:] - design @ np.linalg.lstsq(design[1:], near[1:, 1:])[0]
    covariance = np.cov(residuals[1:].T) + np.diag(list(_FEATURES.values()))
    distances = (residuals * np.linalg.solve(covariance, residuals.T).T).sum(axis=1)
    windows = np.lib.stride_tricks.sliding_window_view(np.sort(rows[:, 0]), _NEIGHBOURS + 1)
    reach = np.sort(np.abs(rows[:, 0]))[_NEIGHBOURS]
    of_shape = np.mean(distances >= distances[0] - _TIE)
    of_rarity = (1 + np.count_nonzero(windows[:, -1] - windows[:, 0] >= reach)) / (1 + len(windows))
    return float(min(of_shape / (1 - _SHARE_FOR_RARITY), of_rarity / _SHARE_FOR_RARITY, 1))
