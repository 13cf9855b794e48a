"""The table and findings of a run of kind "machine_samples"."""

import pandas as pd
import xarray as xr

from mcrel.plots import drawn_by
from mcrel.reports import Report
from mcrel.reports.formats import fixed, number, with_error


def report(tree: xr.DataTree, brief: bool) -> Report:
    rows = tree["summary"].to_dataset().to_dataframe(("mu", "n")).reset_index()
    table = {
        "μ": rows.mu.map(number),
        "n": rows.n,
        "fitted μ": list(map(with_error, rows.exponent, rows.exponent_error)),
        "H[k] + H[s] - ln n": list(map(with_error, rows.proxy, rows.proxy_error)),
        "h[E] of the machine": [fixed(value, 4) for value in rows.level_entropy],
    }
    findings = ["μ is fitted where the counts span four octaves above 8, clear of the machine's ends."]
    if (misses := (rows.proxy - rows.level_entropy).dropna()).size:
        findings.append(
            f"Eq. 44 equates the last two columns. They differ by {misses.min():.2f} to {misses.max():.2f} nats."
        )
    return Report([pd.DataFrame(table)], findings)


FIGURE = drawn_by("spectra", "machine_samples")
