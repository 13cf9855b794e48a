"""The table and findings of a tilted run."""

import numpy as np
import pandas as pd
import xarray as xr

from mcrel.base.diagnostics import LEAST_ESS, RHAT_LIMIT
from mcrel.kinds.formats import fixed, number, with_error
from mcrel.kinds.study import Report

_BRIEF_ROWS = 24
_BRIEF_FAILURES = 12


def report(tree: xr.DataTree, brief: bool) -> Report:
    summary = tree["summary"].to_dataset()
    points = summary.to_dataframe(("ensemble", "beta")).reset_index()
    failed = (points.draws > 0) & ~points.converged
    shown = points
    if brief and len(points) > _BRIEF_ROWS:
        spaced = np.linspace(0, summary.sizes["beta"] - 1, max(2, _BRIEF_ROWS // summary.sizes["ensemble"]))
        picked = points.beta.isin(summary.beta.values[spaced.round().astype(int)])
        shown = points[picked | (failed & (failed.cumsum() <= _BRIEF_FAILURES))]

    findings = [f"{points.converged.sum()} of {len(points)} points have converged."]
    if failed.any():
        findings.append(
            f"Do not trust the {failed.sum()} marked NOT CONVERGED: they need R-hat < {RHAT_LIMIT} and "
            f"ESS ≥ {LEAST_ESS}, from two chains or more. Raise draws and run the card again."
        )
    if len(shown) < len(points):
        findings.append(f"The table has {len(shown)} of the points; `mcrel show` lists them all.")
    return Report([_table(shown)], findings)


def _table(points: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "ensemble": points.ensemble,
            "β": points.beta.map(number),
            "resolution": list(map(with_error, points.resolution, points.resolution_error)),
            "relevance": list(map(with_error, points.relevance, points.relevance_error)),
            "ESS": [fixed(ess, 0) for ess in points.ess],
            "R-hat": [fixed(rhat, 3) for rhat in points.rhat],
            "": np.select([points.converged, points.draws == 0], ["", "no draws yet"], "NOT CONVERGED"),
        }
    )
