"""The results of `mcrel compare`. Those of release 0.2.0 have no test of the resolution."""

import pandas as pd
import xarray as xr

from mcrel.plots import drawn_by
from mcrel.reports import Report
from mcrel.reports.formats import with_error
from mcrel.reports.measure import SIGNIFICANCE


def report(tree: xr.DataTree, brief: bool) -> Report:
    found = tree["summary"].to_dataset()
    table = {"file": found.file.values, "points": found.observed_n.values}
    if "n_groups" in found:
        table["groups"] = found.n_groups.values
    for name, title in (("resolution", "H[s]"), ("relevance", "H[k]")):
        table[title] = list(map(with_error, found[name].values, found[f"{name}_error"].values))
    findings = []
    for name, prefix in (("relevance", ""), ("resolution", "resolution_")):
        if f"{prefix}difference" in found:
            difference, error, p_value = (
                float(found[prefix + key]) for key in ("difference", "difference_error", "p_value")
            )
            verdict = "differ" if p_value <= SIGNIFICANCE else "cannot be shown to differ"
            shown = with_error(difference, error)
            findings += [
                f"At {int(found.n):,} points, the first {name} minus the second is {shown} nats.",
                f"They {verdict} in {name} (p = {p_value:.2g}).",
            ]
    return Report([pd.DataFrame(table)], findings)


FIGURE = drawn_by("analysis", "rarefaction")
