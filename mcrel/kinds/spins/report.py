"""The table and findings of a spins run."""

import pandas as pd
import xarray as xr

from mcrel.kinds.formats import number, with_error
from mcrel.kinds.study import Report
from mcrel.spins.exact import UNRESOLVED
from mcrel.spins.flat_histogram import NOT_CONVERGED

_COLUMNS = {
    "peak_relevance": "largest H[E]",
    "beta_of_peak_relevance": "at β",
    "peak_specific_heat": "largest specific heat",
    "beta_of_peak_specific_heat": "at β ",
}


def report(tree: xr.DataTree, brief: bool) -> Report:
    rows = tree["summary"].to_dataset().drop_dims("node").to_dataframe().reset_index()
    table = pd.DataFrame(
        {"model": rows.model, "spins": rows.n_spins, "levels": rows.levels, "method": rows.method}
    )
    for name, title in _COLUMNS.items():
        if name in rows:
            pairs = zip(rows[name], rows[f"{name}_error"], strict=True)
            table[title] = [with_error(value, error) if error else number(value) for value, error in pairs]
    doubtful = rows[~rows.trusted & (rows.levels > 0)]
    findings = [
        f"{row.model}: NOT CONVERGED: {NOT_CONVERGED}."
        if row.method == "estimated"
        else f"{row.model}: {UNRESOLVED}."
        for row in doubtful.itertuples()
    ]
    if (rows.method == "binned").any():
        findings.append("Binned spectra are approximate, and their H[E] is that of the stated energy_bin.")
    return Report([table], findings)
