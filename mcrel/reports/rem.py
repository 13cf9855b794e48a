"""The table and findings of a run of kind "rem"."""

import pandas as pd
import xarray as xr

from mcrel.plots import drawn_by
from mcrel.reports import Report
from mcrel.reports.formats import number


def report(tree: xr.DataTree, brief: bool) -> Report:
    rows = tree["summary"].to_dataset().drop_dims("delta_over_critical").to_dataframe().reset_index()
    titles = {"gamma": "γ", "critical_delta": "Δ*", "peak_over_critical": "Δ/Δ* of the largest specific heat"}
    table = pd.DataFrame({"n": rows.n} | {title: rows[name].map(number) for name, title in titles.items()})
    findings = ["The summary holds exact averages over the disorder."]
    if "annealed" in tree.children:
        findings.append(
            "The annealed curves are the papers' approximation, which is wrong from about Δ* upwards."
        )
    return Report([table], findings)


FIGURE = drawn_by("rem", "curves")
