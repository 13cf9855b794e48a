"""The table and findings of a tail run."""

import numpy as np
import pandas as pd
import xarray as xr

from mcrel.base.findings import OUT_OF_REACH
from mcrel.plots import drawn_by
from mcrel.reports import Report
from mcrel.reports.formats import number, with_error
from mcrel.reports.tilted import transition_findings


def report(tree: xr.DataTree, brief: bool) -> Report:
    rows = tree["summary"].to_dataset().to_dataframe(("ensemble", "side", "threshold")).reset_index()
    is_of_relevance, complete = tree["summary"].attrs.get("entropy") == "relevance", tree.attrs["complete"]
    symbol, has_none = "H[k]" if is_of_relevance else "H", rows.draws == 0
    table = {
        "ensemble": rows.ensemble,
        "event": symbol + rows.side.map({"below": " ≤ ", "above": " ≥ "}) + rows.threshold.map(number),
        "ln P": list(map(with_error, rows.log_probability, rows.log_probability_error)),
        "-ln P / n": list(map(with_error, rows.rate, rows.rate_error)),
        "draws": rows.draws,
        "": np.select(
            [has_none, ~rows.converged], ["OUT OF REACH" if complete else "no draws yet", "NOT CONVERGED"], ""
        ),
    }
    findings = [f"{rows.converged.sum()} of {len(rows)} tails have reached the target error."]
    if complete and has_none.any():
        findings.append(f"Do not trust those marked OUT OF REACH: {OUT_OF_REACH}.")
    if complete and not (rows.converged | has_none).all():
        findings.append("Do not trust those marked NOT CONVERGED. Raise draws and run the card again.")
    return Report(
        [pd.DataFrame(table)], findings if is_of_relevance else findings + transition_findings(tree, brief)
    )


FIGURE = drawn_by("tails")
