"""The tables and findings of spin models."""

import math

import pandas as pd
import xarray as xr

from mcrel.core.status import mark_of
from mcrel.spectrum import Spectrum
from mcrel.spins.couplings import diverging_in_words
from mcrel.studies.reporting import Report, fixed, number, with_error

_COLUMNS = {
    "peak_relevance": "largest H[E]",
    "beta_of_peak_relevance": "at β",
    "peak_specific_heat": "largest specific heat",
    "beta_of_peak_specific_heat": "at β ",
}
KNOWN = {("spins", "summary"): (lambda tree: tree["summary"].method != "unfinished", ("levels",))}
_LOWEST_LEVELS = 10
_MOST_IN_BRIEF = 10


def spins(tree: xr.DataTree, brief: bool) -> Report:
    summary = tree["summary"].to_dataset()
    rows = summary.drop_dims("node").to_dataframe().reset_index()
    table = pd.DataFrame(
        {"model": rows.model, "spins": rows.n_spins, "levels": rows.levels, "method": rows.method}
    )
    if "realisations" in rows:
        table["realisations"] = rows.realisations.map(number)
    for name, title in _COLUMNS.items():
        if name in rows:
            pairs = zip(rows[name], rows[f"{name}_error"], strict=True)
            table[title] = [with_error(value, error) if error else number(value) for value, error in pairs]
    table[""], findings = rows.status.map(mark_of), []
    if "too_coarse" in summary:
        first_coarse = abs(summary.tilt).where(summary.too_coarse).min("node").to_series().dropna()
        findings += [
            f"{name}: TOO COARSE from about β = {beta:.3g} on." for name, beta in first_coarse.items()
        ]
    if "realisations" in rows:
        findings.append(
            "Random models show the peaks of the mean curve, with errors from the scatter of their realisations. "
            "One realisation has no such error."
        )
    if (rows.method == "binned").any():
        findings.append("The H[E] of a binned spectrum is that of the stated energy_bin.")
    return Report([table], findings)


def spin_scaling(tree: xr.DataTree, brief: bool) -> Report:
    rows = tree["summary"].to_dataset().to_dataframe(("series", "size")).dropna(subset="n").reset_index()
    findings = ["h_E is the slope of H[E] against ln n, from the size before."]
    rows = rows.groupby("series", sort=False).tail(2) if brief else rows
    columns = {"series": rows.series, "n": rows.n.astype(int)}
    columns |= {
        title: [
            with_error(value, error) if error else fixed(value, 4)
            for value, error in zip(rows[name], rows[f"{name}_error"], strict=True)
        ]
        for name, title in (("relevance", "H[E]"), ("h_e", "h_E"))
    }
    return Report([pd.DataFrame(columns | {"": rows.status.map(mark_of)})], findings)


def spectrum(tree: xr.DataTree, brief: bool) -> Report:
    spectrum = Spectrum.from_dataset(tree["summary"].to_dataset())
    table = pd.DataFrame({"energy": spectrum.energy, "ln W": spectrum.log_degeneracy}).head(_LOWEST_LEVELS)
    return Report([table.map(number)], [f"The lowest levels of {spectrum}"])


def fit(tree: xr.DataTree, brief: bool) -> Report:
    found = {name: value.item() for name, value in tree["summary"].data_vars.items()}
    terms, heat = tree["terms"].to_dataset().to_dataframe(), tree["curve"].specific_heat
    is_strong = terms.index.isin(terms.coupling.abs().nlargest(_MOST_IN_BRIEF).index)
    shown = (
        terms[is_strong | terms.diverges].sort_values("coupling", key=abs, ascending=False, kind="stable")
        if brief
        else terms
    )
    couplings = {
        "spins (from 0)": shown.index,
        "strongest J" if len(shown) < len(terms) else "J": [
            "undetermined" if row.diverges else with_error(row.coupling, row.coupling_error)
            for row in shown.itertuples()
        ],
    }
    figures = {
        "rows": found["n"],
        "spins": found["n_spins"],
        "terms": found["n_parameters"],
        "most terms supported (Eq. 20)": math.floor(found["max_parameters"]),
        "log likelihood": fixed(found["log_likelihood"], 2),
        "information (Eq. 16)": fixed(found["information"], 2),
        "its bound n H[k] (Eq. 19)": fixed(found["information_bound"], 2),
        "log evidence (Eq. 18)": fixed(found["log_evidence"], 2),
        "resolution H[s] of the model": fixed(found["resolution"], 4),
        f"relevance H[E], to {found['bin_width']:g} nats": fixed(found["relevance"], 4),
        "specific heat": fixed(found["specific_heat"], 4),
    }
    coldest, peak = float(heat.beta[-1]), float(heat.idxmax())
    findings = [f"The data are at β = 1. Up to β = {coldest:g}, the specific heat is largest at {peak:g}."]
    if terms.diverges.any():
        free = {tuple(map(int, name.split())): J for name, J in terms.coupling[terms.diverges].items()}
        findings.append(f"The couplings {diverging_in_words(free)}.")
        sums = tree["terms"].attrs.get("determined", "").splitlines()
        findings += [f"Of those, only sums are determined: {one}." for one in sums[:_MOST_IN_BRIEF]]
    elif math.isnan(found["prior"]):
        findings.append("The information and the evidence are for a standard normal prior on each J.")
    else:
        findings.append(
            f"Each J has a normal prior of standard deviation {found['prior']:g}, which shapes the fit."
        )
    if found["n_parameters"] > found["max_parameters"]:
        findings.append("The model has more terms than Eq. 20 allows for these data; lower the order.")
    return Report(
        [pd.DataFrame(couplings), pd.DataFrame(figures.items(), columns=["in nats", "value"])], findings
    )
