"""Names and units of the quantities that results hold."""

from collections.abc import Mapping
from typing import Any

import xarray as xr

_NATS = {
    "resolution": "resolution H[s]",
    "relevance": "relevance",
    "noise": "noise: resolution minus relevance",
    "resolution_exact": "exact mean resolution",
    "relevance_exact": "exact mean relevance",
    "log_z_exact": "exact logarithm of the partition function",
    "resolution_low": "resolution on the collapsed side",
    "resolution_high": "resolution on the disordered side",
    "rate": "rate function, per point",
    "threshold": "threshold of the entropy",
    "log_probability": "logarithm of the probability",
    **{f"log_w_{of}": f"ln W_{of}" for of in ("s", "k", "s_given_k", "m")},
    "log_n_partitions": "logarithm of the number of partitions",
    "log_degeneracy": "logarithm of the number of states",
    "difference": "relevance of the first sample minus that of the second",
    "resolution_difference": "resolution of the first sample minus that of the second",
    "peak": "largest resolution plus relevance",
    "frontier": "relevance of the frontier at this resolution",
    "structureless": "relevance of uniform draws at this resolution",
    "log_z": "logarithm of the partition function",
    "model_resolution": "entropy of the top layer's own distribution p(h)",
    "gap": "coding cost of the second likeliest state minus that of the likeliest",
    "cost": "coding cost -ln p(h)",
    "level_entropy": "differential entropy of z",
    "divergence": "divergence of the clamped states from the fitted law",
}
_NUMBERS = {
    "beta": "β",
    "relevance_tilt": "λ: the tilt of the relevance",
    "resolution_var": "variance of the resolution, in nats squared",
    "relevance_var": "variance of the relevance, in nats squared",
    "deviation": "Monte Carlo minus exact resolution, in standard errors",
    "relevance_deviation": "Monte Carlo minus exact relevance, in standard errors",
    "unverified": "why the point is not to be trusted although its chains may agree, or nothing",
    "n": "size",
    "m": "number of states seen k times",
    "msr": "multiscale relevance",
    "n_clusters": "number of clusters",
    "max_parameters": "most parameters that the sample supports",
    "energy": "energy",
    "mean_energy": "mean energy",
    "energy_var": "variance of the energy",
    "specific_heat": "specific heat: β² times the variance of the energy",
    "too_coarse": "the stored energies are too coarse for bin_width, so that the relevance is not to be trusted",
    "mu": "μ",
    "gamma": "γ",
    "delta": "Δ",
    "delta_over_critical": "Δ/Δ*",
    "nu": "ν = n_t/n_s",
    "ratio": "Δ_s/Δ_t",
    "entropy_fraction": "entropy of the clamped states over n_s ln 2",
    "units": "number of units",
    "singletons": "share of the sample whose state is seen once",
    "n_states": "number of states",
    "n_partitions": "number of partitions",
    "w_m": "W_m: ways to give the counts to the states seen",
    "probability": "probability",
    "reached_target": "whether the estimate has converged, with at most the target error",
    "largest": "largest count",
    "n_groups": "number of independent groups of observations",
    "n_observed": "number of states seen",
    "k": "count",
    "m_k": "mean number of states seen k times",
    "ess": "bulk effective sample size, the smaller of the two entropies'",
    "rhat": "rank-normalised split R-hat, the larger of the two entropies'",
}


def description(name: str) -> dict[str, str]:
    """The `long_name` and `units` attributes of a variable."""
    stem = name.removesuffix("_error")
    title = _NATS.get(stem) or _NUMBERS.get(stem)
    if title is None:
        return {}
    return {
        "long_name": title if stem == name else f"standard error of {title}",
        "units": "nats" if stem in _NATS else "1",
    }


def described(dataset: xr.Dataset) -> xr.Dataset:
    """Give every known variable its name and units, unless it has its own."""
    for name, variable in dataset.variables.items():
        variable.attrs = description(str(name)) | variable.attrs
    return dataset


def with_swept_keys(groups: Mapping[str, xr.Dataset], about: Mapping[str, Any]) -> dict[str, xr.Dataset]:
    """Make the name of each entry's table, and each key that its card sweeps, a coordinate of every group.

    `about` is that of the job. A group that has a variable of such a name keeps its own.
    """
    if "swept" not in about:
        return dict(groups)
    dimension, columns = about["swept"]["dimension"], about["swept"]["columns"]
    table = xr.Dataset({name: (dimension, values) for name, values in columns.items()})

    def with_keys(group: xr.Dataset) -> xr.Dataset:
        rows = table.sel({dimension: group[dimension].values})
        return group.assign_coords(
            {name: rows[name].variable for name in rows if name not in group.variables}
        )

    return {name: with_keys(group) if dimension in group.coords else group for name, group in groups.items()}


def stacked(rows: Mapping[Any, xr.Dataset], dimension: str) -> xr.Dataset:
    """Join Datasets along a new dimension. NaN fills what one lacks, and pads its shorter dimensions."""
    numbered = [
        row.assign_coords({name: range(size) for name, size in row.sizes.items() if name not in row.coords})
        for row in rows.values()
    ]
    return xr.concat(
        numbered, dimension, data_vars="all", coords="minimal", compat="override", join="outer"
    ).assign_coords({dimension: list(rows)})
