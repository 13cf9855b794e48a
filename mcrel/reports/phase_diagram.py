"""The table and findings of a run of kind "phase_diagram"."""

import numpy as np
import pandas as pd
import xarray as xr

from mcrel.plots import drawn_by
from mcrel.reports import Report
from mcrel.reports.formats import number


def report(tree: xr.DataTree, brief: bool) -> Report:
    summary = tree["summary"].to_dataset()
    if brief:
        summary = summary.isel(
            gamma=np.unique(np.abs(summary.gamma.values - [[0.5], [1], [2]]).argmin(axis=1))
        )
    rows = summary.ratio.to_dataset("form").to_dataframe(("gamma", "nu")).reset_index()
    titles = {"gamma": "γ", "nu": "ν", "gumbel": "Gumbel form", "argmax": "argmax problem"}
    table = pd.DataFrame({title: rows[name].map(number) for name, title in titles.items()})
    return Report(
        [table], ["Clamped states localise above this Δ_s/Δ_t: smoothly for γ > 1, and in a jump otherwise."]
    )


FIGURE = drawn_by("rem", "phase_diagram")
