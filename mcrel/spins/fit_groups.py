"""The groups that `mcrel fit` stores."""

import math

import numpy as np
import xarray as xr

from mcrel.core.status import as_summary
from mcrel.spins.fitting import Fit

_FIGURES = {
    "n_spins": "number of spins",
    "n_parameters": "number of terms",
    "log_likelihood": "logarithm of the likelihood of all rows, in nats",
    "information": "information that the data hold about the couplings (Eq. 16), in nats",
    "log_evidence": "logarithm of the evidence (Eq. 18), in nats",
    "information_bound": "n H[k] of the data (Eq. 19), in nats",
    "log_det_hessian": "ln det of the covariance of the terms",
}
_BETA = np.arange(151) / 50


def groups_of(model: Fit, bin_width: float) -> dict[str, xr.Dataset]:
    groups, couplings = zip(*model.terms, strict=True)
    curve = model.spectrum().curve(_BETA, bin_width=bin_width)
    summary = (
        curve.drop_vars("status")
        .sel(beta=1, drop=True)
        .assign({name: ((), getattr(model, name), {"long_name": title}) for name, title in _FIGURES.items()})
    )
    summary = summary.assign(
        n=model.n,
        max_parameters=model.max_parameters,
        prior=model.prior or math.nan,
        bin_width=bin_width,
    )
    terms = {
        "coupling": ("term", list(couplings)),
        "coupling_error": ("term", model.errors),
        "diverges": ("term", [group in model.diverging for group in groups]),
    }
    names = [" ".join(map(str, group)) for group in groups]
    return {
        "summary": as_summary(summary, "fit", diverges=bool(model.diverging)),
        "terms": xr.Dataset(terms, {"term": names}),
        "curve": curve,
    }
