"""The table and findings of a run of kind "finite_size"."""

import pandas as pd
import xarray as xr

from mcrel.plots import drawn_by
from mcrel.reports import Report
from mcrel.reports.formats import fixed, number


def report(tree: xr.DataTree, brief: bool) -> Report:
    rows = tree["summary"].to_dataset().to_dataframe(("ensemble", "n")).reset_index()
    table = {
        "ensemble": rows.ensemble,
        "n": rows.n,
        "β": [fixed(beta, 5) for beta in rows.beta_c],
        "n Var H": [number(value, 5) for value in rows.n * rows.resolution_var],
        "H from": [fixed(value, 3) for value in rows.resolution_high],
        "to": [fixed(value, 3) for value in rows.resolution_low],
        "": rows.first_order.map({True: "first order", False: "smooth"}).where(rows.beta_c.notna(), ""),
    }
    return Report(
        [pd.DataFrame(table)], ["β is where the variance of the resolution peaks. All values are exact."]
    )


FIGURE = drawn_by("transitions", "finite_size")
