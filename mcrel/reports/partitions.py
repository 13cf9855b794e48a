"""The table and findings of a run of kind "partitions"."""

import xarray as xr

from mcrel import partitions
from mcrel.plots import drawn_by
from mcrel.reports import Report
from mcrel.reports.formats import fixed


def report(tree: xr.DataTree, brief: bool) -> Report:
    tables, findings, summary = [], [], tree["summary"]
    if "listing" in tree.children:
        rows = tree["listing"].to_dataset().to_dataframe()
        for name in ("resolution", "relevance"):
            rows[name] = [fixed(value, 4) for value in rows[name]]
        tables.append(rows.rename(columns={"w_s": "W_s", "w_k": "W_k", "w_s_given_k": "W_s|k", "w_m": "W_m"}))
    if "progress" in tree.children:
        findings.append(f"/table has {int(tree['progress'].rows_done.sum()):,} partitions.")
    if "w_m" in summary:
        n = int(summary.attrs["n"])
        findings.append(
            f"The map holds {int(summary.n_partitions.sum()):,} of the {partitions.number_of_partitions(n):,} "
            f"partitions of {n}; Σ W_m / 2^{n - 1} = {float(summary.w_m.sum()) / 2 ** (n - 1):.12f}."
        )
    return Report(tables, findings)


FIGURE = drawn_by("partitions")
