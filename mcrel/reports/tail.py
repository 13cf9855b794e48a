"""The table and findings of a tail run."""

import numpy as np
import pandas as pd
import xarray as xr

from mcrel.plots import drawn_by
from mcrel.reports import Report
from mcrel.reports.formats import number, with_error
from mcrel.reports.tilted import transition_findings


def report(tree: xr.DataTree, brief: bool) -> Report:
    rows = tree["summary"].to_dataset().to_dataframe(("ensemble", "side", "threshold")).reset_index()
    table = {
        "ensemble": rows.ensemble,
        "event": rows.side.map({"below": "H ≤ ", "above": "H ≥ "}) + rows.threshold.map(number),
        "ln P": list(map(with_error, rows.log_probability, rows.log_probability_error)),
        "-ln P / n": list(map(with_error, rows.rate, rows.rate_error)),
        "draws": rows.draws,
        "": np.select([rows.draws == 0, ~rows.converged], ["no draws yet", "NOT CONVERGED"], ""),
    }
    findings = [f"{rows.converged.sum()} of {len(rows)} tails have reached the target error."]
    if tree.attrs["complete"] and not rows.converged.all():
        findings.append("Do not trust those marked NOT CONVERGED. Raise draws and run the card again.")
    return Report([pd.DataFrame(table)], findings + transition_findings(tree, brief))


FIGURE = drawn_by("tails")
