"""The table and findings of a tail run."""

import pandas as pd
import xarray as xr

from mcrel.core.status import mark_of
from mcrel.studies.reporting import Report, number, with_error
from mcrel.studies.tilted.report import OF_EXACT_GROUPS, transition_findings

KNOWN = {("tail", group): rule for group, rule in OF_EXACT_GROUPS.items()}


def tail(tree: xr.DataTree, brief: bool) -> Report:
    rows = tree["summary"].to_dataset().to_dataframe(("ensemble", "side", "threshold")).reset_index()
    is_of_relevance = tree["summary"].attrs.get("entropy") == "relevance"
    symbol = "H[k]" if is_of_relevance else "H"
    table = {
        "ensemble": rows.ensemble,
        "event": symbol + rows.side.map({"below": " ≤ ", "above": " ≥ "}) + rows.threshold.map(number),
        "ln P": list(map(with_error, rows.log_probability, rows.log_probability_error)),
        "-ln P / n": list(map(with_error, rows.rate, rows.rate_error)),
        "draws": rows.draws,
        "": rows.status.map(mark_of),
    }
    findings = [f"{rows.converged.sum()} of {len(rows)} tails have reached the target error."]
    return Report(
        [pd.DataFrame(table)], findings if is_of_relevance else findings + transition_findings(tree, brief)
    )
