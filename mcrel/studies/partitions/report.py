"""The table and findings of a run of kind "partitions"."""

import math

import numpy as np
import xarray as xr
from scipy.special import logsumexp

from mcrel.partitions.pentagonal import count_partitions
from mcrel.studies.reporting import Report, fixed

KNOWN = {("partitions", "table"): (lambda tree: tree["table"].resolution.notnull(), ())}


def partitions(tree: xr.DataTree, brief: bool) -> Report:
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
            f"The map holds {int(summary.n_partitions.sum()):,} of the {count_partitions(n):,} "
            f"partitions of {n}; Σ W_m / 2^{n - 1} = {float(summary.w_m.sum()) / 2 ** (n - 1):.12f}."
        )
    if "log_w_m" in summary:
        findings += _of_estimate(summary.to_dataset())
    return Report(tables, findings)


def _of_estimate(cells: xr.Dataset) -> list[str]:
    n, findings = int(cells.attrs["n"]), [f"The map is estimated from {cells.attrs['replicas']} replicas."]
    for name, title, exact in (
        ("log_n_partitions", "number of partitions", math.log(count_partitions(n))),
        ("log_w_m", "Σ W_m", (n - 1) * math.log(2)),
    ):
        if (found := cells[f"{name}_error"].notnull().values).any():  # one replica gives no errors
            findings.append(
                f"For the {title}, the median error of {found.sum():,} cells is "
                f"{np.median(cells[f'{name}_error'].values[found]):.2g} nats, and their sum is "
                f"{math.exp(logsumexp(cells[name].values[found]) - exact):.4f} of the exact one."
            )
    return findings
