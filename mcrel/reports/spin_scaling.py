"""The table and findings of a run of kind "spin_scaling"."""

import pandas as pd
import xarray as xr

from mcrel.plots import drawn_by
from mcrel.reports import Report
from mcrel.reports.formats import fixed, with_error


def report(tree: xr.DataTree, brief: bool) -> Report:
    rows = tree["summary"].to_dataset().to_dataframe(("series", "size")).dropna(subset="n").reset_index()
    findings = ["h_E is the slope of H[E] against ln n, from the size before."]
    rows = rows.reindex(columns=rows.columns.union(["relevance_error", "h_e_error", "doubted"]), fill_value=0)
    findings += [
        f"{row.series} at n = {row.n:.0f}: NOT CONVERGED, or every state has an energy of its own; "
        "an estimate needs more sweeps, and an exact spectrum a coarser energy_bin."
        for row in rows[rows.doubted > 0].itertuples()
    ]
    rows = rows.groupby("series", sort=False).tail(2) if brief else rows
    columns = {"series": rows.series, "n": rows.n.astype(int)}
    columns |= {
        title: [
            with_error(value, error) if error else fixed(value, 4)
            for value, error in zip(rows[name], rows[f"{name}_error"], strict=True)
        ]
        for name, title in (("relevance", "H[E]"), ("h_e", "h_E"))
    }
    return Report([pd.DataFrame(columns)], findings)


FIGURE = drawn_by("spectra", "scaling")
