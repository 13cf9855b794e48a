"""The results of `mcrel msr`."""

import pandas as pd
import xarray as xr

from mcrel.plots import drawn_by
from mcrel.reports import Report
from mcrel.reports.formats import fixed, number, with_error

_NULLS = {
    "uniform": "The null has as many spikes at random times. Bursts, drift and gaps all beat it; try --null intervals.",
    "intervals": "The null shuffles each unit's intervals, so only a pattern in their order beats it.",
}


def report(tree: xr.DataTree, brief: bool) -> Report:
    rows = tree["summary"].to_dataset().drop_dims("n_bins").to_dataframe().reset_index()
    table = {
        "unit": rows.unit,
        "spikes": rows.n_spikes,
        "MSR": [fixed(value, 6) for value in rows.msr],
        "null ± sd": list(map(with_error, rows.null_msr, rows.null_sd)),
        "excess": [fixed(value, 4) for value in rows.excess],
        **(
            {"z": [fixed(value, 1) for value in rows.z], "p": [number(value, 2) for value in rows.p_value]}
            if "z" in rows
            else {}
        ),
        "best scale (s)": [number(value, 3) for value in rows.best_time_scale],
    }
    if "spatial_information" in rows:
        table["spatial (bits a spike)"] = [fixed(value, 3) for value in rows.spatial_information]
    if "corrected_information" in rows:
        table["less shifted"] = [fixed(value, 3) for value in rows.corrected_information]
        table["p "] = [number(value, 2) for value in rows.spatial_p_value]
    settings = tree["summary"].attrs
    findings = [
        f"From {settings['start']:g} to {settings['stop']:.10g} s, in base bins of {settings['bin_width']:g} s.",
        _NULLS[settings.get("null", "uniform")],
        "Excess is MSR minus the null. It too depends on the number of spikes, so compare only units of like rates.",
    ]
    if "observed_time" in settings:
        findings.append(
            f"The time outside the epochs is cut out, which leaves up to {settings['observed_time']:g} s."
        )
    if "extent" in settings:
        ends = " and ".join(f"{low:.4g} to {high:.4g}" for low, high in settings["extent"].reshape(-1, 2))
        findings.append(
            f"Space is binned from {ends}. Less shifted is the information less that of trains shifted in time."
        )
    if rows.n_dropped.any():
        findings.append(f"{rows.n_dropped.sum():,} spikes outside that time are left out.")
    return Report([pd.DataFrame(table | {"": rows.note})], findings)


FIGURE = drawn_by("analysis", "msr")
