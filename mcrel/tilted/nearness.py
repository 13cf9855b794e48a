"""How near a sample is to collapse: its transition, the curves of Fig. 6, and its place on those of a reference."""

import math

import numpy as np
import xarray as xr

from mcrel.core.status import as_summary
from mcrel.profile import Profile
from mcrel.tilted.observed_tilt import before_fitting, converged_draws, ensemble_for, fitted
from mcrel.tilted.solver.curve import exact

# The curves have these multiples of the transition's β, or of the first number if there is none.
_USUAL_BETA_C, _MULTIPLES = -0.2, np.array([2.5, 1.8, 1.4, 1.2, 1.05, 0.95, 0.8, 0.6, 0.3, 0, -0.5, -1.2])
_DIGITS = 4


def nearness(
    sample: Profile, reference: Profile | None, prior: float | str, n_states: int | None, seed: int
) -> dict[str, xr.Dataset]:
    """The groups of a result of the kind "collapse"."""
    ensemble = ensemble_for(reference or sample, sample, prior, n_states)
    found = before_fitting(ensemble, sample, None)
    if reference:
        found |= fitted(ensemble, sample, seed, None)
    scale = found["beta_c"] if found["beta_c"] < 0 else _USUAL_BETA_C
    beta = scale * _MULTIPLES
    if math.isfinite(own := found.get("beta", math.nan)) and not beta[0] <= own <= beta[-1]:
        beta = np.append(beta, [own, (own + np.clip(own, beta[0], beta[-1])) / 2])
    beta = np.unique(beta.round(_DIGITS) + 0.0)
    _, means = converged_draws(ensemble, beta, chains=2, rng=seed)
    curve = means[["relevance", "relevance_error", "status"]].assign(
        resolution=exact(ensemble, beta).resolution.variable
    )
    found["converged"] = found.get("converged", True) and bool(means.converged.all())
    return {"summary": as_summary(xr.Dataset(found), "collapse"), "curve": curve}
