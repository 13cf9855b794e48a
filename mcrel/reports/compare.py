"""The results of `mcrel compare`."""

import pandas as pd
import xarray as xr

from mcrel.plots import drawn_by
from mcrel.reports import Report
from mcrel.reports.formats import with_error
from mcrel.reports.measure import SIGNIFICANCE


def report(tree: xr.DataTree, brief: bool) -> Report:
    found = tree["summary"].to_dataset()
    table = {"file": found.file.values, "points": found.observed_n.values}
    for name, title in (("resolution", "H[s]"), ("relevance", "H[k]")):
        table[title] = list(map(with_error, found[name].values, found[f"{name}_error"].values))
    difference, p_value = (
        with_error(float(found.difference), float(found.difference_error)),
        float(found.p_value),
    )
    findings = [
        f"At {int(found.n):,} points, the first relevance minus the second is {difference} nats.",
        f"They {'differ' if p_value <= SIGNIFICANCE else 'cannot be shown to differ'} (p = {p_value:.2g}).",
    ]
    return Report([pd.DataFrame(table)], findings)


FIGURE = drawn_by("analysis", "rarefaction")
