"""The results of `mcrel measure`."""

import math

import pandas as pd
import xarray as xr

from mcrel.plots import drawn_by
from mcrel.reports import Report
from mcrel.reports.formats import fixed, with_error


def report(tree: xr.DataTree, brief: bool) -> Report:
    found = {
        name: variable.item() for name, variable in tree["summary"].data_vars.items() if not variable.ndim
    }
    unit, bound = found["unit"], "frontier" if found["frontier_is_exact"] else "relaxed upper bound"
    rows = {
        "n": f"{found['n']:,}",
        "states seen": f"{found['n_observed']:,}",
        f"resolution H[s] ({unit})": fixed(found["resolution"], 6),
        f"relevance H[k] ({unit})": fixed(found["relevance"], 6),
        f"noise ({unit})": fixed(found["noise"], 6),
        "most parameters supported": fixed(found["max_parameters"], 2),
        f"exponent μ, for k ≥ {found['k_min']}": with_error(found["mu"], found["mu_error"]),
        "μ from a straight line (biased)": fixed(found["mu_line"], 3),
        "relevance without structure": with_error(found["structureless"], found["structureless_error"]),
        f"relevance on the {bound}": fixed(found["frontier"], 6),
    }
    findings = []
    if not math.isnan(found["position"]):
        findings.append(
            f"At its resolution, the sample is {found['position']:.0%} of the way from no structure to the {bound}."
        )
    if not math.isnan(found["mu"]) and not found["is_power_law"]:
        findings.append(
            "These counts reject a power law, so μ only describes them and its error is too small; try --k-min."
        )
    return Report([pd.DataFrame({"quantity": list(rows), "value": list(rows.values())})], findings)


FIGURE = drawn_by("analysis", "measure")
