"""The results of `mcrel select`."""

import pandas as pd
import xarray as xr

from mcrel.plots import drawn_by
from mcrel.reports import Report
from mcrel.reports.formats import fixed


def report(tree: xr.DataTree, brief: bool) -> Report:
    best = tree["summary"].to_dataset()
    columns, rows = (
        best["columns"].values.tolist(),
        best.drop_dims("member").to_dataframe().query("chosen > 0").reset_index(),
    )
    table = {
        "column (from 0)": rows.column,
        "name": rows.column_name,
        **(
            {f"site in {best.reference.item()}": [fixed(site, 0) for site in rows.site]}
            if "site" in rows
            else {}
        ),
        **({"gaps": [f"{share:.0%}" for share in rows.gaps]} if "gaps" in rows and rows.gaps.any() else {}),
        f"chosen in the {int(best.candidates)} best": [f"{share:.0%}" for share in rows.chosen],
        "": ["selected" if column in columns else "" for column in rows.column],
    }
    if (rows.column_name == rows.column.astype(str)).all():
        del table["name"]
    tables = [pd.DataFrame(table)]
    if "comparison" in tree.children:
        noise = tree["comparison"].to_dataset().noise.to_pandas().T.map(lambda value: fixed(value, 3))
        tables.append(noise.rename_axis("noise (nats) at size").reset_index())
    share = f"{int(best.agreement)} of {int(best.candidates)}"
    search = f"{share} annealing runs reached this relevance, which proves no optimum."
    if best.agreement < 2:
        search += " Raise --steps."
    findings = [
        f"Columns {columns}, counted from 0: relevance {float(best.relevance):.6f} nats, "
        f"resolution {float(best.resolution):.6f}, noise {float(best.noise):.6f}.",
        "Every subset was tried." if best.exhaustive else search,
    ]
    if "max_gaps" in best and (left_out := int((best.gaps > best.max_gaps).sum())):
        findings.append(
            f"{left_out} of {best.gaps.size} columns are over {float(best.max_gaps):.0%} gaps, and were left out; "
            "--max-gaps 1 keeps them."
        )
    return Report(tables, findings)


FIGURE = drawn_by("analysis", "select")
