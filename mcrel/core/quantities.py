"""The one table of the quantities that results hold: their names in files and figures, and their units."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import xarray as xr

ACCEPTANCE = "_acceptance"  # ends the name of a move's variable
FLOOR = "_variance_floor"


class Quantity(NamedTuple):
    long_name: str
    units: str = "1"  # empty for text and flags
    label: str = ""  # on an axis, if not the long name
    symbol: str = ""  # in LaTeX


QUANTITIES = {
    # Entropies and logarithms.
    "resolution": Quantity("resolution H[s]", "nats", "resolution", "H[s]"),
    "relevance": Quantity("relevance", "nats", "relevance", "H[k]"),
    "noise": Quantity("noise: resolution minus relevance", "nats", "noise"),
    "resolution_var": Quantity("variance of the resolution", "nats²", "variance", r"\mathrm{Var}\,H[s]"),
    "relevance_var": Quantity("variance of the relevance", "nats²"),
    "log_z": Quantity("logarithm of the partition function", "nats", "log partition function", r"\ln Z"),
    "level_entropy": Quantity("differential entropy of z", "nats", "relevance", "H[u]"),
    # Samples.
    "n": Quantity("size", symbol="n"),
    "n_states": Quantity("number of states"),
    "n_observed": Quantity("number of states seen"),
    "largest": Quantity("largest count"),
    "k": Quantity("count", symbol="k"),
    "m": Quantity("number of states seen k times"),
    "m_k": Quantity("mean number of states seen k times", label="states seen $k$ times,", symbol="m_k"),
    "singletons": Quantity("share of the sample whose state is seen once"),
    "max_parameters": Quantity("most parameters that the sample supports"),
    "mu": Quantity("exponent μ", label="exponent", symbol=r"\mu"),
    "probability": Quantity("probability"),
    # Tilted ensembles.
    "beta": Quantity("β", label="tilt", symbol=r"\beta"),
    "tilt": Quantity("β of each node; rows are padded with NaN"),
    "relevance_tilt": Quantity(
        "λ: the tilt of the relevance", label="tilt of the relevance", symbol=r"\lambda"
    ),
    "ensemble": Quantity("ensemble", ""),
    "source": Quantity("source of the ensemble, as in the card", ""),
    "prior": Quantity("prior"),
    "n_drawn": Quantity("size of the drawn samples"),
    "spin_sample": Quantity("name of the sample of independent spins", ""),
    "beta_c": Quantity(
        "β at which the variance of the resolution peaks", label="transition", symbol=r"\beta_c"
    ),
    "first_order": Quantity(
        "whether the largest count has two peaks there, each of 5% or more, with a valley below half of the lower",
        "",
    ),
    "resolution_low": Quantity("resolution on the collapsed side", "nats"),
    "resolution_high": Quantity("resolution on the disordered side", "nats"),
    "solved": Quantity("whether the transition was solved exactly", ""),
    "rate": Quantity("rate function, per point", "nats", "rate", r"-\ln P\,/\,n"),
    "envelope": Quantity("two phases coexist, so that rate is only the convex envelope", ""),
    "threshold": Quantity("threshold of the entropy", "nats", "threshold"),
    "log_probability": Quantity("logarithm of the probability", "nats", "log probability", r"\ln P"),
    # Monte Carlo.
    "status": Quantity('"ok", or the reason not to trust the point', ""),
    **{name: Quantity(f"number of the {name}") for name in ("node", "level", "replica", "entry")},
    "chain": Quantity("number of the chain"),
    "draw": Quantity("number of the draw"),
    "draws": Quantity("number of draws; of each chain, if there are chains"),
    "draws_done": Quantity("draws that the chain has kept"),
    "joined_at": Quantity("draw at which a newer kernel last took over, or -1"),
    "ess": Quantity("bulk effective sample size, the smaller of the two entropies'"),
    "rhat": Quantity("rank-normalised split R-hat, the larger of the two entropies'"),
    "converged": Quantity("whether the estimate has converged", ""),
    "reached_target": Quantity("whether the estimate has converged, with at most the target error", ""),
    "deviation": Quantity("Monte Carlo minus exact resolution, in standard errors"),
    "relevance_deviation": Quantity("Monte Carlo minus exact relevance, in standard errors"),
    "unverified": Quantity(
        "why the point is not to be trusted although its chains may agree, or nothing", ""
    ),
    # Partitions.
    **{f"log_w_{of}": Quantity(f"ln W_{of}", "nats") for of in ("s", "k", "s_given_k", "m")},
    "w_s": Quantity("W_s: samples with these counts"),
    "w_k": Quantity("W_k: ways to give the points their counts"),
    "w_s_given_k": Quantity("W_s|k: W_s over W_k"),
    "w_m": Quantity("W_m: ways to give the counts to the states seen"),
    "n_partitions": Quantity("number of partitions"),
    "log_n_partitions": Quantity("logarithm of the number of partitions", "nats"),
    "partition": Quantity("rank of the partition"),
    "n_classes": Quantity("number of classes"),
    "class_of": Quantity("class of the states with this count"),
    "log_evidence": Quantity("logarithm of the evidence", "nats"),
    "parts": Quantity("parts of the partition", ""),
    "first_row": Quantity("first row of the block of /table"),
    "rows_done": Quantity("rows that the block has filled"),
    # Spectra and spin models.
    "energy": Quantity("energy", symbol="E"),
    "log_degeneracy": Quantity("logarithm of the number of states", "nats"),
    "mean_energy": Quantity("mean energy", symbol=r"\langle E\rangle"),
    "energy_var": Quantity("variance of the energy", label="variance", symbol=r"\mathrm{Var}\,E"),
    "specific_heat": Quantity(
        "specific heat: β² times the variance of the energy",
        label="specific heat",
        symbol=r"\beta^2\,\mathrm{Var}\,E",
    ),
    "total_magnetisation": Quantity("sum of the spins", symbol="M"),
    "magnetisation": Quantity("mean magnetisation per spin"),
    "abs_magnetisation": Quantity("mean absolute magnetisation per spin"),
    "susceptibility": Quantity("susceptibility per spin: β Var M / n"),
    "binder": Quantity("Binder cumulant"),
    "joint": Quantity("name of the table g(E, M)", ""),
    "generic": Quantity("whether the energies are generic reals", ""),
    "energy_bin": Quantity("precision to which the energies were rounded"),
    "bin_width": Quantity("precision of the coding cost", "nats"),
    "jackknife": Quantity("logarithm of the number of states, without one replica", "nats"),
    "too_coarse": Quantity("whether the stored energies are too coarse for bin_width", ""),
    "peak_relevance_too_coarse": Quantity("whether they are too coarse at the peak of the relevance", ""),
    "model": Quantity("model", ""),
    "series": Quantity("series of models", ""),
    "table": Quantity("name of the card's table", ""),
    "method": Quantity("method", ""),
    "levels": Quantity("number of energy levels"),
    "trusted": Quantity("whether every spectrum has converged, and has levels of several states", ""),
    "doubted": Quantity("spectra that did not converge, or resolve every state"),
    "side": Quantity("side of the lattice", label="side", symbol="L"),
    "n_spins": Quantity("number of spins"),
    "n_beta": Quantity("n β", label=" ", symbol=r"n\beta"),
    "l": Quantity("spins at the centre of the star", label=" ", symbol="l"),
    "realisation": Quantity("number of the realisation of the disorder"),
    "realisations": Quantity("number of finished realisations"),
    "h_e": Quantity("slope of the relevance against ln n, from the size before", "nats"),
    "owner": Quantity("position of the model that has this element of a matrix"),
    "row": Quantity("row of the element"),
    "column": Quantity("column, counted from 0"),
    "column_entropy": Quantity("entropy of the column", "nats"),
    "term_owner": Quantity("position of the model that has this term"),
    "term_order": Quantity("number of variables in the term"),
    "term_coupling": Quantity("coupling J of the term"),
    "term_variable": Quantity("variables of one term after another"),
    "coupling": Quantity("coupling J"),
    "term": Quantity("spins of the term, counted from 0", ""),
    "diverges": Quantity("whether the data leave the coupling undetermined", ""),
    # The random energy model.
    "gamma": Quantity("γ", label="exponent", symbol=r"\gamma"),
    "delta": Quantity("Δ", label="scale of the energies", symbol=r"\Delta"),
    "critical_delta": Quantity("Δ*"),
    "delta_over_critical": Quantity("Δ/Δ*", label="fitted", symbol=r"\Delta/\Delta^*"),
    "peak_over_critical": Quantity("Δ/Δ* at the peak of the specific heat"),
    "nu": Quantity("ν = n_t/n_s", label="ratio of sizes", symbol=r"\nu = n_t/n_s"),
    "ratio": Quantity("Δ_s/Δ_t", label="ratio of scales", symbol=r"\Delta_s/\Delta_t"),
    "entropy_fraction": Quantity(
        "entropy of the clamped states over n_s ln 2",
        label="clamped entropy",
        symbol=r"H[s^*]\,/\,(n_s \ln 2)",
    ),
    "form": Quantity("Gumbel form, or the argmax problem itself", ""),
    "continuous": Quantity("whether the clamped states localise continuously", ""),
    "state": Quantity("state"),
    # Machines.
    "network": Quantity("network", ""),
    "epochs": Quantity("epochs of training"),
    "repeat": Quantity("number of the independent training"),
    "repeats": Quantity("number of finished trainings"),
    "layer": Quantity("layer"),
    "units": Quantity("number of units"),
    "saturated": Quantity("whether the entropy is saturated near ln(number of rows)", ""),
    "zero": Quantity("whether all rows share one state", ""),
    "n_images": Quantity("number of images"),
    "n_pixels": Quantity("number of pixels of an image"),
    "blas_threads": Quantity("threads of BLAS in the training"),
    "model_resolution": Quantity("entropy of the top layer's own distribution p(h)", "nats"),
    "gap": Quantity("coding cost of the second likeliest state minus that of the likeliest", "nats"),
    "cost": Quantity("coding cost -ln p(h)", "nats"),
    "divergence": Quantity("divergence of the clamped states from the fitted distribution", "nats"),
    "exponent": Quantity("fitted exponent"),
    "proxy": Quantity("H[k] + H[s] - ln n of the samples (Eq. 44)", "nats"),
    # Users' samples.
    "sample": Quantity("name of the sample", ""),
    "file": Quantity("file of the sample", ""),
    "unit": Quantity("unit", ""),
    "nats_per_unit": Quantity("nats in one unit of the entropies", "nats"),
    "n_groups": Quantity("number of independent groups of observations"),
    "frontier": Quantity("relevance of the frontier at this resolution", "nats"),
    "frontier_is_exact": Quantity("whether the frontier is exact, and no relaxed upper bound", ""),
    "frontier_mu": Quantity("minus the slope of the frontier"),
    "structureless": Quantity("relevance of uniform draws at this resolution", "nats"),
    "structureless_sd": Quantity("standard deviation of the relevance of uniform draws", "nats"),
    "closeness": Quantity("relevance over that of the frontier"),
    "position": Quantity("share of the way from uniform draws to the frontier"),
    "p_value": Quantity("p-value under the null hypothesis"),
    "difference": Quantity("relevance of the first sample minus that of the second", "nats"),
    "resolution_difference": Quantity("resolution of the first sample minus that of the second", "nats"),
    "resolution_p_value": Quantity("p-value of the difference in resolution"),
    "curve_size": Quantity("number of points drawn without replacement"),
    # Their power laws.
    "k_min": Quantity("least count of the tail"),
    "tail_states": Quantity("number of states in the tail"),
    "tail_p_value": Quantity("p-value of the power law"),
    "verdict": Quantity("verdict on the power law", ""),
    "is_power_law": Quantity("whether there is evidence for a power law", ""),
    "mu_line": Quantity("exponent μ from a straight line"),
    "rival": Quantity("rival distribution", ""),
    "rival_log_ratio": Quantity("log likelihood of the power law minus that of the rival", "nats"),
    "rival_p_value": Quantity("p-value of Vuong's test against the rival"),
    # Spike trains.
    "msr": Quantity("multiscale relevance"),
    "null_sd": Quantity("standard deviation of the null's multiscale relevance"),
    "excess": Quantity("multiscale relevance minus that of the null"),
    "z": Quantity("excess over the null's standard deviation"),
    "n_spikes": Quantity("number of spikes"),
    "n_dropped": Quantity("number of spikes left out"),
    "note": Quantity("why the unit has no value, or nothing", ""),
    "n_bins": Quantity("number of bins"),
    "time_scale": Quantity("width of a time bin", "s"),
    "spatial_information": Quantity("Skaggs' spatial information", "bits per spike"),
    "shuffled_information": Quantity("mean spatial information of trains shifted in time", "bits per spike"),
    "shuffled_sd": Quantity("standard deviation of the information of shifted trains", "bits per spike"),
    "corrected_information": Quantity("spatial information minus that of shifted trains", "bits per spike"),
    "spatial_p_value": Quantity("p-value of the spatial information"),
    # Selections of columns.
    "columns": Quantity("positions of the selected columns, counted from 0"),
    "column_name": Quantity("name of the column", ""),
    "chosen": Quantity("share of the best subsets that have the column"),
    "gaps": Quantity("share of gaps in the column"),
    "max_gaps": Quantity("largest share of gaps in a column that was tried"),
    "exhaustive": Quantity("whether every subset was tried", ""),
    "candidates": Quantity("number of best subsets that were kept"),
    "agreement": Quantity("number of those subsets that tie with the best"),
    "reference": Quantity("row whose letters number the sites", ""),
    "site": Quantity("number of the column in the reference"),
    "sites": Quantity("numbers of the selected columns in the reference"),
    "choice": Quantity("way to choose the columns", ""),
    "size": Quantity("number of columns"),
    # Clusterings and other representations.
    "name": Quantity("name", ""),
    "labels": Quantity("label of each point", ""),
    "n_clusters": Quantity("number of clusters", symbol="K"),
    "peak": Quantity("largest resolution plus relevance", "nats"),
    "ranked_at": Quantity("number of clusters at which the ranks and labels are taken"),
    "infomax_rank": Quantity("rank by resolution"),
    "relemax_rank": Quantity("rank by resolution plus relevance"),
    "most_relevant": Quantity("representation with the largest relevance", ""),
    "best_tradeoff": Quantity("representation with the largest resolution plus relevance", ""),
    "area": Quantity("area under the curve of relevance against resolution, in base n"),
}
# Quantities that are named after another, as (prefix, suffix): their long name, and their units if not that one's.
_DERIVED = {
    ("", "_error"): ("standard error of {}", None),
    ("", "_exact"): ("exact value of {}", None),
    ("", "_ess"): ("bulk effective sample size of {}", "1"),
    ("", "_rhat"): ("rank-normalised split R-hat of {}", "1"),
    ("", FLOOR): ("least variance of a draw that allows for rare events, of {}", ""),
    ("", "_trusted"): ("whether to trust the error of {}", ""),
    ("shuffled_", ""): ("{}, with each unit shuffled on its own", None),
    ("beta_of_peak_", ""): ("β at the peak of {}", "1"),
    ("peak_", ""): ("largest {}", None),
    ("null_", ""): ("{}, without structure", None),
    ("best_", ""): ("best {}", None),
    ("observed_", ""): ("{} of the whole sample", None),
    ("curve_", ""): ("mean {} at curve_size", None),
}


def description(name: str, own: Mapping[Any, Any] = {}) -> dict[str, str]:
    """The attributes `long_name` and `units` of a variable. `own` has the variables that stand beside it."""
    if name in own and "long_name" in own[name].attrs:
        return {key: value for key, value in own[name].attrs.items() if key in ("long_name", "units")}
    if quantity := QUANTITIES.get(name):
        return _attributes(quantity.long_name, quantity.units)
    if name.endswith(ACCEPTANCE):
        return _attributes(
            f"share of the proposals of the move {name.removesuffix(ACCEPTANCE)} that were accepted", "1"
        )
    for (prefix, suffix), (pattern, units) in _DERIVED.items():
        stem = name.removeprefix(prefix).removesuffix(suffix)
        if stem != name and (base := description(stem, own)):
            return _attributes(
                pattern.format(base["long_name"]), base.get("units", "") if units is None else units
            )
    return {}


def _attributes(long_name: str, units: str) -> dict[str, str]:
    return {"long_name": long_name} | ({"units": units} if units else {})


def described(dataset: xr.Dataset, kind: str | None = None) -> xr.Dataset:
    """Give every known variable its name and units, unless it has its own, and a result its `kind`."""
    variables = dataset.variables
    for name, variable in variables.items():
        variable.attrs = description(str(name), {} if name in QUANTITIES else variables) | variable.attrs
    dataset.attrs |= {"kind": kind} if kind else {}
    return dataset


def stacked(rows: Mapping[Any, xr.Dataset], dimension: str) -> xr.Dataset:
    """Join Datasets along a new dimension. NaN fills what one lacks, and pads its shorter dimensions."""
    numbered = [
        row.assign_coords({name: range(size) for name, size in row.sizes.items() if name not in row.coords})
        for row in rows.values()
    ]
    return xr.concat(
        numbered, dimension, data_vars="all", coords="minimal", compat="override", join="outer"
    ).assign_coords({dimension: list(rows)})
