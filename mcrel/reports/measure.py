"""The results of `mcrel measure`. Those of release 0.1.0 have no errors, no test and no chosen tail.

Those of 0.2.0 have the chosen tail as `tail_mu`, beside the `mu` of another fit.
"""

import math
from typing import Any

import pandas as pd
import xarray as xr

from mcrel.base.findings import CANNOT_TELL, MAX_POSITION_ERROR, NO_POWER_LAW, POWER_LAW
from mcrel.plots import drawn_by
from mcrel.reports import Report
from mcrel.reports.formats import fixed, number, with_error

SIGNIFICANCE = 0.05
_VERDICTS = {
    POWER_LAW: "The tail is consistent with a power law, and beats an exponential and a Poisson tail.",
    NO_POWER_LAW: "The tail is not a power law, so μ only describes it.",
    CANNOT_TELL: "We cannot tell whether the tail is a power law: it is too short, or light tails fit as well.",
}


def report(tree: xr.DataTree, brief: bool) -> Report:
    summary = tree["summary"].to_dataset()
    found = {str(name): variable.item() for name, variable in summary.data_vars.items() if not variable.ndim}
    found |= {name: found[f"tail_{name}"] for name in ("mu", "mu_error", "k_min") if f"tail_{name}" in found}
    unit, bound = found["unit"], "frontier" if found["frontier_is_exact"] else "relaxed upper bound"

    def measured(name: str) -> str:
        error = found.get(f"{name}_error", math.nan)
        return fixed(found[name], 6) + ("" if math.isnan(error) else f" ± {error:.2g}")

    rows = {
        "n": f"{found['n']:,}",
        **({"independent groups": f"{found['n_groups']:,}"} if "n_groups" in found else {}),
        "states seen": f"{found['n_observed']:,}",
        f"resolution H[s] ({unit})": measured("resolution"),
        f"relevance H[k] ({unit})": measured("relevance"),
        f"noise ({unit})": fixed(found["noise"], 6),
        "most parameters supported": fixed(found["max_parameters"], 2),
        "relevance without structure ± its spread": with_error(
            found["structureless"], found.get("structureless_sd", math.nan)
        ),
        f"relevance on the {bound}": fixed(found["frontier"], 6),
    }
    if "verdict" in found:
        rows |= _tail_rows(found, summary)
    else:
        rows[f"exponent μ, for k ≥ {found['k_min']}"] = with_error(found["mu"], found["mu_error"])
    if "mu_line" in found:
        rows["μ from a straight line (biased)"] = fixed(found["mu_line"], 3)
    return Report(
        [pd.DataFrame({"quantity": list(rows), "value": list(rows.values())})], _findings(found, bound)
    )


def _tail_rows(found: dict[str, Any], summary: xr.Dataset) -> dict[str, str]:
    tail = f"exponent μ of the tail, k ≥ {found['k_min']} ({found['tail_states']:,} states)"
    rows = {
        tail: with_error(found["mu"], found["mu_error"]),
        "p-value of that power law": number(found["tail_p_value"], 2),
    }
    for rival, ratio, p_value in zip(
        summary.rival.values, summary.rival_log_ratio.values, summary.rival_p_value.values, strict=True
    ):
        rows[f"its log likelihood over the {rival}"] = f"{ratio:+.1f} (p = {p_value:.2g})"
    return rows


def is_on_the_way(position: float, error: float) -> bool:
    """Whether a position means anything as a share of the way from no structure to the frontier."""
    return position >= 0 and error <= MAX_POSITION_ERROR


def _findings(found: dict[str, Any], bound: str) -> list[str]:
    findings = []
    if not math.isnan(p_value := found.get("p_value", math.nan)):
        verdict = "is" if p_value <= SIGNIFICANCE else "cannot be shown to be"
        findings.append(
            f"The sample {verdict} more relevant than uniform draws of its resolution (p = {p_value:.2g})."
        )
    if is_on_the_way(found["position"], found.get("position_error", 0)):
        error = f" ± {found['position_error']:.1%}" if "position_error" in found else ""
        findings.append(
            f"At its resolution, it is {found['position']:.1%}{error} of the way from no structure to the {bound}."
        )
    return [*findings, _VERDICTS[found["verdict"]]] if "verdict" in found else findings


FIGURE = drawn_by("analysis", "measure")
