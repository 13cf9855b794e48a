"""The table and findings of a run of kind "spin_scaling"."""

import pandas as pd
import xarray as xr

from mcrel.plots import drawn_by
from mcrel.reports import Report
from mcrel.reports.formats import fixed


def report(tree: xr.DataTree, brief: bool) -> Report:
    rows = tree["summary"].to_dataset().to_dataframe(("series", "size")).dropna(subset="n").reset_index()
    rows = rows.groupby("series", sort=False).tail(2) if brief else rows
    columns = {"series": rows.series, "n": rows.n.astype(int)}
    columns |= {
        title: [fixed(value, 4) for value in rows[name]]
        for name, title in (("relevance", "H[E]"), ("h_e", "h_E"))
    }
    return Report([pd.DataFrame(columns)], ["h_E is the slope of H[E] against ln n, from the size before."])


FIGURE = drawn_by("spectra", "scaling")
