"""The tables and findings of users' data."""

import math
from typing import Any

import pandas as pd
import xarray as xr

from mcrel.core.status import CANNOT_TELL, MAX_POSITION_ERROR, NO_POWER_LAW, OK, POWER_LAW, mark_of
from mcrel.studies.reporting import MISSING, Report, fixed, number, with_error

SIGNIFICANCE = 0.05
_VERDICTS = {
    POWER_LAW: "The tail is consistent with a power law, and beats an exponential and a Poisson tail.",
    NO_POWER_LAW: "The tail is not a power law, so μ only describes it.",
    CANNOT_TELL: "We cannot tell whether the tail is a power law: it is too short, or light tails fit as well.",
}
_NULLS = {
    "uniform": "The null has as many spikes at random times. Bursts, drift and gaps all beat it; try --null intervals.",
    "intervals": "The null shuffles each unit's intervals, so only a pattern in their order beats it.",
}


def _marks(status: xr.DataArray) -> dict[str, list[str]]:
    """The last column of a table, if any row needs it."""
    return {"": list(map(mark_of, status.values))} if (status != OK).any() else {}


def with_chosen_tail(sample: xr.Dataset) -> xr.Dataset:
    """Release 0.2.0 stored another fit under the names that the chosen tail has now, so no upgrade can add them."""
    stored = [name for name in ("mu", "mu_error", "k_min") if f"tail_{name}" in sample]
    return sample.assign({name: sample[f"tail_{name}"] for name in stored})


def measure(tree: xr.DataTree, brief: bool) -> Report:
    summary = with_chosen_tail(tree["summary"].to_dataset())
    found = {str(name): variable.item() for name, variable in summary.data_vars.items() if not variable.ndim}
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
            found["structureless"], found["structureless_sd"]
        ),
        f"relevance on the {bound}": fixed(found["frontier"], 6),
    }
    if "verdict" in found:
        rows |= _tail_rows(found, summary)
    else:
        rows[f"exponent μ, for k ≥ {found['k_min']}"] = with_error(found["mu"], found["mu_error"])
    if "mu_line" in found:
        rows["μ from a straight line (biased)"] = fixed(found["mu_line"], 3)
    if found["status"] != OK:
        rows["status"] = mark_of(found["status"])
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


def _is_on_the_way(position: float, error: float) -> bool:
    """Whether a position means anything as a share of the way from no structure to the frontier."""
    return position >= 0 and not error > MAX_POSITION_ERROR


def _findings(found: dict[str, Any], bound: str) -> list[str]:
    findings = []
    if not math.isnan(p_value := found["p_value"]):
        verdict = "is" if p_value <= SIGNIFICANCE else "cannot be shown to be"
        findings.append(
            f"The sample {verdict} more relevant than uniform draws of its resolution (p = {p_value:.2g})."
        )
    if _is_on_the_way(found["position"], found["position_error"]):
        error = "" if math.isnan(found["position_error"]) else f" ± {found['position_error']:.1%}"
        findings.append(
            f"At its resolution, it is {found['position']:.1%}{error} of the way from no structure to the {bound}."
        )
    return [*findings, _VERDICTS[found["verdict"]]] if "verdict" in found else findings


def measure_table(tree: xr.DataTree, brief: bool) -> Report:
    rows = tree["summary"].to_dataset().drop_dims("step").to_dataframe().reset_index()
    table = {
        "sample": rows["sample"],
        "points": rows.observed_n,
        "H[s]": list(map(with_error, rows.resolution, rows.resolution_error)),
        "H[k]": list(map(with_error, rows.relevance, rows.relevance_error)),
        "without structure ± spread": list(map(with_error, rows.structureless, rows.structureless_sd)),
        "p": [number(value, 2) for value in rows.p_value],
        "position": [
            with_error(*pair) if _is_on_the_way(*pair) else MISSING
            for pair in zip(rows.position, rows.position_error, strict=True)
        ],
        "tail": rows.verdict,
        **_marks(tree["summary"].status),
    }
    tested, beaten = rows.p_value.count(), (rows.p_value <= SIGNIFICANCE).sum()
    findings = [
        f"Entropies are in nats, and are means over rarefactions to {rows.n[0]:,} points.",
        f"{beaten} of {tested} samples are more relevant than uniform draws at the 5% level; "
        f"chance alone would give about {SIGNIFICANCE * tested:.2g}.",
    ]
    return Report([pd.DataFrame(table)], findings)


def compare(tree: xr.DataTree, brief: bool) -> Report:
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
    return Report([pd.DataFrame(table | _marks(found.status))], findings)


def msr(tree: xr.DataTree, brief: bool) -> Report:
    rows = tree["summary"].to_dataset().drop_dims("n_bins").to_dataframe().reset_index()
    table = {
        "unit": rows.unit,
        "spikes": rows.n_spikes,
        "MSR": [fixed(value, 6) for value in rows.msr],
        "null ± sd": list(map(with_error, rows.null_msr, rows.null_sd)),
        "excess": [fixed(value, 4) for value in rows.excess],
        "z": [fixed(value, 1) for value in rows.z],
        "p": [number(value, 2) for value in rows.p_value],
        "best scale (s)": [number(value, 3) for value in rows.best_time_scale],
    }
    if "spatial_information" in rows:
        table["spatial (bits per spike)"] = [fixed(value, 3) for value in rows.spatial_information]
    if "corrected_information" in rows:
        table["less shifted"] = [fixed(value, 3) for value in rows.corrected_information]
        table["p "] = [number(value, 2) for value in rows.spatial_p_value]
    settings = tree["summary"].attrs
    findings = [
        f"From {settings['start']:g} to {settings['stop']:.10g} s, in base bins of {settings['bin_width']:g} s.",
        _NULLS[settings["null"]],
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
    return Report([pd.DataFrame(table | _marks(tree["summary"].status))], findings)


def select(tree: xr.DataTree, brief: bool) -> Report:
    best = tree["summary"].to_dataset()
    columns = best["columns"].values.tolist()
    rows = best.drop_dims("member").to_dataframe().query("chosen > 0").reset_index()
    selected = ", ".join(filter(None, ("selected", mark_of(best.status.item()))))
    table = {
        "column (from 0)": rows.column,
        "name": rows.column_name,
        **(
            {f"site in {best.reference.item()}": [fixed(site, 0) for site in rows.site]}
            if "site" in rows
            else {}
        ),
        **({"gaps": [f"{share:.0%}" for share in rows.gaps]} if (rows.gaps > 0).any() else {}),
        f"chosen in the {int(best.candidates)} best": [f"{share:.0%}" for share in rows.chosen],
        "": [selected if column in columns else "" for column in rows.column],
    }
    if (rows.column_name == rows.column.astype(str)).all():
        del table["name"]
    tables = [pd.DataFrame(table)]
    if "comparison" in tree.children:
        noise = tree["comparison"].to_dataset().noise.to_pandas().T.map(lambda value: fixed(value, 3))
        tables.append(noise.rename_axis("noise (nats) at size").reset_index())
    share = f"{int(best.agreement)} of {int(best.candidates)}"
    search = f"{share} annealing runs reached this relevance, which proves no optimum."
    findings = [
        f"Columns {columns}, counted from 0: relevance {float(best.relevance):.6f} nats, "
        f"resolution {float(best.resolution):.6f}, noise {float(best.noise):.6f}.",
        "Every subset was tried." if best.exhaustive else search,
    ]
    if left_out := int((best.gaps > best.max_gaps).sum()):
        findings.append(
            f"{left_out} of {best.gaps.size} columns are over {float(best.max_gaps):.0%} gaps, and were left out; "
            "--max-gaps 1 keeps them."
        )
    return Report(tables, findings)


def cluster(tree: xr.DataTree, brief: bool) -> Report:
    summary = tree["summary"].to_dataset()
    at = int(summary.ranked_at)
    rows = (
        summary.drop_vars("labels", errors="ignore")
        .sel(n_clusters=at)
        .to_dataframe()
        .sort_values("relemax_rank", kind="stable")
        .reset_index()
    )
    table = {
        "linkage": rows.method,
        "best K": rows.best_n_clusters,
        "H[s] + H[k] there": [fixed(value, 4) for value in rows.peak],
        **(
            {
                "both, without structure": [
                    f"{k:.0f}, {peak:.4f}"
                    for k, peak in zip(rows.null_best_n_clusters, rows.null_peak, strict=True)
                ]
            }
            if "null_peak" in rows
            else {}
        ),
        f"H[s] at K = {at}": [fixed(value, 4) for value in rows.resolution],
        "H[k]": [fixed(value, 4) for value in rows.relevance],
        "INFOMAX": rows.infomax_rank,
        "RELEMAX": rows.relemax_rank,
    }
    return Report(
        [pd.DataFrame(table)],
        [
            f"Nats. At K = {at}, INFOMAX ranks by H[s] and RELEMAX by H[s] + H[k]; 1 is best.",
            "Best K is where the sizes of the clusters are most varied for their resolution. "
            "It is not the number of groups in "
            "the data: points without structure give much the same.",
        ],
    )
