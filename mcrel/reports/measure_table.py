"""The results of `mcrel measure --table`."""

import pandas as pd
import xarray as xr

from mcrel.plots import drawn_by
from mcrel.reports import Report
from mcrel.reports.formats import MISSING, number, with_error
from mcrel.reports.measure import SIGNIFICANCE, is_on_the_way


def report(tree: xr.DataTree, brief: bool) -> Report:
    rows = tree["summary"].to_dataset().drop_dims("step").to_dataframe().reset_index()
    table = {
        "sample": rows["sample"],
        "points": rows.observed_n,
        "H[s]": list(map(with_error, rows.resolution, rows.resolution_error)),
        "H[k]": list(map(with_error, rows.relevance, rows.relevance_error)),
        "without structure ± spread": list(map(with_error, rows.structureless, rows.structureless_sd)),
        "p": [number(value, 2) for value in rows.p_value],
        "position": [
            with_error(*pair) if is_on_the_way(*pair) else MISSING
            for pair in zip(rows.position, rows.position_error, strict=True)
        ],
        "tail": rows.verdict,
    }
    tested, beaten = rows.p_value.count(), (rows.p_value <= SIGNIFICANCE).sum()
    findings = [
        f"Entropies are in nats, and are means over rarefactions to {rows.n[0]:,} points.",
        f"{beaten} of {tested} samples are more relevant than uniform draws at the 5% level; "
        f"chance alone would give about {SIGNIFICANCE * tested:.2g}.",
    ]
    return Report([pd.DataFrame(table)], findings)


FIGURE = drawn_by("analysis", "rarefaction")
