"""The results of `mcrel cluster`."""

import pandas as pd
import xarray as xr

from mcrel.plots import drawn_by
from mcrel.reports import Report
from mcrel.reports.formats import fixed


def report(tree: xr.DataTree, brief: bool) -> Report:
    summary = tree["summary"].to_dataset()
    at = int(summary.ranked_at)
    rows = summary.sel(n_clusters=at).to_dataframe().sort_values("relemax_rank", kind="stable").reset_index()
    table = {
        "linkage": rows.method,
        "best K": rows.best_n_clusters,
        "H[s] + H[k] there": [fixed(value, 4) for value in rows.peak],
        f"H[s] at K = {at}": [fixed(value, 4) for value in rows.resolution],
        "H[k]": [fixed(value, 4) for value in rows.relevance],
        "INFOMAX": rows.infomax_rank,
        "RELEMAX": rows.relemax_rank,
    }
    return Report(
        [pd.DataFrame(table)],
        [f"Nats. At K = {at}, INFOMAX ranks by H[s] and RELEMAX by H[s] + H[k]; 1 is best."],
    )


FIGURE = drawn_by("analysis", "cluster")
