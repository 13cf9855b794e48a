"""The results of `mcrel msr`."""

import pandas as pd
import xarray as xr

from mcrel.plots import drawn_by
from mcrel.reports import Report
from mcrel.reports.formats import fixed, number, with_error


def report(tree: xr.DataTree, brief: bool) -> Report:
    rows = tree["summary"].to_dataset().drop_dims("n_bins").to_dataframe().reset_index()
    table = {
        "unit": rows.unit,
        "spikes": rows.n_spikes,
        "MSR": [fixed(value, 6) for value in rows.msr],
        "null ± sd": list(map(with_error, rows.null_msr, rows.null_sd)),
        "excess": [fixed(value, 4) for value in rows.excess],
        "best scale (s)": [number(value, 3) for value in rows.best_time_scale],
    }
    if "spatial_information" in rows:
        table["spatial (bits a spike)"] = [fixed(value, 3) for value in rows.spatial_information]
    settings = tree["summary"].attrs
    findings = [
        f"From {settings['start']:g} to {settings['stop']:.10g} s, in base bins of {settings['bin_width']:g} s.",
        "MSR depends on the number of spikes. The null has as many, at uniform times; excess is MSR minus null.",
    ]
    if rows.n_dropped.any():
        findings.append(f"{rows.n_dropped.sum():,} spikes outside that time are left out.")
    return Report([pd.DataFrame(table | {"": rows.note})], findings)


FIGURE = drawn_by("analysis", "msr")
