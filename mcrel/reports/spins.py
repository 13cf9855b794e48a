"""The table and findings of a spins run."""

import math

import pandas as pd
import xarray as xr

from mcrel.base.findings import NOT_CONVERGED, SHORT_OF_TARGET, UNRESOLVED
from mcrel.plots import drawn_by
from mcrel.reports import Report
from mcrel.reports.formats import number, with_error
from mcrel.spectrum import TOO_COARSE

_COLUMNS = {
    "peak_relevance": "largest H[E]",
    "beta_of_peak_relevance": "at β",
    "peak_specific_heat": "largest specific heat",
    "beta_of_peak_specific_heat": "at β ",
}


def report(tree: xr.DataTree, brief: bool) -> Report:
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
    if "peak_relevance_too_coarse" in rows:
        table[""] = rows.peak_relevance_too_coarse.map({True: "H[E] TOO COARSE", False: ""})
    doubtful = rows[~rows.trusted & (rows.levels > 0)]
    findings = [
        f"{row.model}: NOT CONVERGED: {NOT_CONVERGED}."
        if row.method == "estimated"
        else f"{row.model}: {UNRESOLVED}."
        for row in doubtful.itertuples()
    ]
    if "reached_target" in rows:
        short = rows.model[rows.trusted & ~rows.reached_target]
        findings += [f"{name}: SHORT OF TARGET: {SHORT_OF_TARGET}." for name in short]
    if "too_coarse" in summary:
        first_coarse = abs(summary.tilt).where(summary.too_coarse).min("node").values
        for row, beta in zip(rows.itertuples(), first_coarse, strict=True):
            if not math.isnan(beta) or row.peak_relevance_too_coarse:
                where = row.beta_of_peak_relevance if math.isnan(beta) else beta
                findings.append(f"{row.model}: TOO COARSE: {TOO_COARSE.format(where)}.")
    if "realisations" in rows:
        findings.append(
            "Random models show the peaks of the mean curve, with errors from the scatter of their realisations. "
            "One realisation has no such error."
        )
    if (rows.method == "binned").any():
        findings.append("The H[E] of a binned spectrum is that of the stated energy_bin.")
    return Report([table], findings)


FIGURE = drawn_by("spectra", "curves")
