"""The results of `mcrel cluster`."""

import pandas as pd
import xarray as xr

from mcrel.plots import drawn_by
from mcrel.reports import Report
from mcrel.reports.formats import fixed


def report(tree: xr.DataTree, brief: bool) -> Report:
    summary = tree["summary"].to_dataset()
    at = int(summary.ranked_at)
    rows = (
        summary.drop_vars("labels", errors="ignore")
        .sel(n_clusters=at)
        .to_dataframe()
        .sort_values("relemax_rank", kind="stable")
        .reset_index()
    )
    table = {
        "linkage": rows.method,
        "best K": rows.best_n_clusters,
        "H[s] + H[k] there": [fixed(value, 4) for value in rows.peak],
        **(
            {
                "both, without structure": [
                    f"{k:.0f}, {peak:.4f}"
                    for k, peak in zip(rows.null_best_n_clusters, rows.null_peak, strict=True)
                ]
            }
            if "null_peak" in rows
            else {}
        ),
        f"H[s] at K = {at}": [fixed(value, 4) for value in rows.resolution],
        "H[k]": [fixed(value, 4) for value in rows.relevance],
        "INFOMAX": rows.infomax_rank,
        "RELEMAX": rows.relemax_rank,
    }
    return Report(
        [pd.DataFrame(table)],
        [
            f"Nats. At K = {at}, INFOMAX ranks by H[s] and RELEMAX by H[s] + H[k]; 1 is best.",
            "Best K is where the sizes of the clusters are most varied for their resolution. "
            "It is not the number of groups in "
            "the data: points without structure give much the same.",
        ],
    )


FIGURE = drawn_by("analysis", "cluster")
