"""The table and findings of a run of kind "optimal_machine"."""

import pandas as pd
import xarray as xr

from mcrel.plots import drawn_by
from mcrel.reports import Report
from mcrel.reports.formats import number


def report(tree: xr.DataTree, brief: bool) -> Report:
    rows = tree["summary"].to_dataset().to_dataframe().reset_index()
    titles = {"mu": "μ", "resolution": "resolution", "relevance": "relevance", "noise": "noise"}
    titles |= {
        "beta_of_peak_energy_var": "β of largest Var E",
        "beta_of_peak_specific_heat": "of specific heat",
    }
    table = pd.DataFrame({title: rows[name].map(number) for name, title in titles.items()})
    return Report([table], [f"The relevance is largest at μ = {rows.mu[rows.relevance.idxmax()]:g}."])


FIGURE = drawn_by("spectra", "optimal_machine")
