"""The tables and findings of tilted ensembles."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from mcrel.core.quantities import ACCEPTANCE
from mcrel.core.status import OK, mark_of
from mcrel.studies.reporting import Report, fixed, number, with_error
from mcrel.tilted.collapse import TRANSITION_COLUMNS, Transition

_BRIEF_ROWS = 24
_BRIEF_FAILURES = 12
_LEVEL = 0.05  # of the test of a fitted tilt
OF_EXACT_GROUPS = {
    "transition": (lambda tree: tree["transition"].solved, ("first_order",)),
    "exact": (lambda tree: tree["transition"].solved & tree["exact"].tilt.notnull(), ()),
}
KNOWN = {
    **{("tilted", group): rule for group, rule in OF_EXACT_GROUPS.items()},
    ("tilted", "line"): (lambda tree: tree["line"].solved, ("first_order",)),
    ("tilted", "posterior"): (lambda tree: tree["posterior"].resolution.notnull(), ()),
    ("finite_size", "summary"): (lambda tree: tree["summary"].solved, ("first_order",)),
}


def tilted(tree: xr.DataTree, brief: bool) -> Report:
    summary = tree["summary"].to_dataset()
    points = summary.to_dataframe(summary.resolution.dims).reset_index()
    shown = points
    if brief and len(points) > _BRIEF_ROWS:
        ensembles = _spaced(summary.ensemble.values, _BRIEF_ROWS // 2)
        picked, room = points.ensemble.isin(ensembles), _BRIEF_ROWS // len(ensembles)
        for name in sorted(summary.resolution.dims[1:], key=summary.sizes.__getitem__):
            tilts = _spaced(summary[name].values, max(room, 2))
            picked, room = picked & points[name].isin(tilts), room // len(tilts)
        suspect = (points.status != OK) & (points.draws > 0)
        shown = points[picked | (suspect & (suspect.cumsum() <= _BRIEF_FAILURES))]

    converged = points.converged & (points.status.map(mark_of) != "UNVERIFIED")
    findings = [f"{converged.sum()} of {len(points)} points have converged."]
    if "reached_target" in points:
        findings.append(
            f"{points.reached_target.sum()} of {len(points)} points have reached the target error."
        )
    if (deviations := points.filter(["deviation", "relevance_deviation"]).abs().max(axis=1)).notna().any():
        findings.append(f"The largest deviation from the exact mean is {deviations.max():.1f} errors.")
    if len(shown) < len(points):
        findings.append(f"The table has {len(shown)} of the points; `mcrel show` lists them all.")
    tables = [_table(shown, brief)]
    if "spins" in tree.children:
        tables.append(_spin_table(tree["spins"].to_dataset().to_dataframe().reset_index()))
    if "relevance_tilt" not in points:
        return Report(tables, findings + transition_findings(tree, brief))
    if ((points.status == "not converged") & (points.relevance_tilt != 0)).any():
        findings.append(
            "Under a tilt of the relevance, chains that disagree may be in phases that they cannot cross."
        )
    line = tree["line"].to_dataset() if "line" in tree.children else None
    if (points.relevance_tilt == 0).any():
        left_out = [] if line is None else line.ensemble.values
        findings += [f"At λ = 0, {finding}" for finding in transition_findings(tree, brief, left_out)]
    return Report(tables, findings if line is None else findings + _line_findings(line, brief))


def transition_findings(tree: xr.DataTree, brief: bool, left_out: Iterable[str] = ()) -> list[str]:
    transitions, findings = tree["transition"].to_dataset().to_dataframe().drop(list(left_out)), []
    for name, solved, *found in transitions[["solved", *TRANSITION_COLUMNS]].itertuples():
        if solved:
            findings.append(f"{name}: {Transition(*found)}")
        elif tree.attrs["complete"] and tree["inputs"].source.sel(ensemble=name) != "spin_nml":
            findings.append(f"{name}: not solved exactly; see the card's key exact")
    if brief and len(findings) > _BRIEF_ROWS:
        first_order = transitions.first_order.sum()
        return [
            f"Of {len(transitions)} ensembles, {first_order} collapse at first order; `mcrel show` lists them all."
        ]
    return findings


def _line_findings(line: xr.Dataset, brief: bool) -> list[str]:
    findings, rows = [], line.to_dataframe(["ensemble", "relevance_tilt"]).query("solved").reset_index()
    for name, its in rows.sort_values("relevance_tilt", kind="stable").groupby("ensemble", sort=False):
        if not brief or len(rows) <= _BRIEF_ROWS:
            for tilt, *found in its[["relevance_tilt", *TRANSITION_COLUMNS]].itertuples(index=False):
                findings.append(f"At λ = {number(tilt)}, {name}: {Transition(*found)}")
        last = its.relevance_tilt[its.first_order].max()
        if last == its.relevance_tilt.max():
            findings.append(f"{name}: the first-order line has not ended by λ = {number(last)}.")
        elif len(beyond := its.relevance_tilt[its.relevance_tilt > last]):
            findings.append(
                f"{name}: the first-order line ends between λ = {number(last)} and {number(beyond.min())}."
            )
    return findings


def _spaced(values: NDArray[Any], count: int) -> NDArray[Any]:
    return values[np.unique(np.linspace(0, len(values) - 1, count).round().astype(int))]


def _spin_table(rows: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "NML spins at β = 0": rows.spin_sample,
            "resolution": list(map(with_error, rows.resolution, rows.resolution_error)),
            "relevance": list(map(with_error, rows.relevance, rows.relevance_error)),
        }
    )


def _table(points: pd.DataFrame, brief: bool) -> pd.DataFrame:
    acceptances = {
        name.replace("_", " "): [fixed(rate, 3) for rate in points[name]]
        for name in points
        if name.endswith(ACCEPTANCE) and not brief
    }
    variances = {}
    if not brief:
        variances["Var H"] = list(map(with_error, points.resolution_var, points.resolution_var_error))
    if "log_z" in points and not brief:
        variances["ln Z"] = list(map(with_error, points.log_z, points.log_z_error))
    return pd.DataFrame(
        {
            "ensemble": points.ensemble,
            "β": points.beta.map(number),
            **({"λ": points.relevance_tilt.map(number)} if "relevance_tilt" in points else {}),
            "resolution": list(map(with_error, points.resolution, points.resolution_error)),
            "relevance": list(map(with_error, points.relevance, points.relevance_error)),
            **variances,
            **({"draws": points.draws} if "reached_target" in points else {}),
            "ESS": [fixed(ess, 0) for ess in points.ess],
            "R-hat": [fixed(rhat, 3) for rhat in points.rhat],
            **acceptances,
            "exact": [fixed(value, 5) for value in points.resolution_exact],
            "deviation": [fixed(value, 1) for value in points.deviation],
            "": points.status.map(mark_of),
        }
    )


def finite_size(tree: xr.DataTree, brief: bool) -> Report:
    rows = tree["summary"].to_dataset().to_dataframe(("ensemble", "n")).reset_index()
    table = {
        "ensemble": rows.ensemble,
        "n": rows.n,
        "β": [fixed(beta, 5) for beta in rows.beta_c],
        "n Var H": [number(value, 5) for value in rows.n * rows.resolution_var],
        "H from": [fixed(value, 3) for value in rows.resolution_high],
        "to": [fixed(value, 3) for value in rows.resolution_low],
        "": rows.first_order.map({True: "first order", False: "smooth"}).where(
            rows.beta_c.notna(), rows.status.map(mark_of)
        ),
    }
    return Report(
        [pd.DataFrame(table)], ["β is where the variance of the resolution peaks. All values are exact."]
    )


def collapse(tree: xr.DataTree, brief: bool) -> Report:
    found = {str(name): value.item() for name, value in tree["summary"].data_vars.items()}
    transition = Transition(*(found.get(name, np.nan) for name in TRANSITION_COLUMNS))
    rows = {
        "n": f"{found['n']:,}",
        "states, with the unseen ones": f"{found['n_states']:,}",
        "prior": number(found["prior"], 6),
        "resolution H[s] (nats)": fixed(found["resolution"], 4),
        "the same, of an untilted second sample": fixed(tree["curve"].resolution.sel(beta=0).item(), 4),
        "transition β_c": fixed(found["beta_c"], 4),
    }
    findings = [f"Collapse: {transition}."]
    if found["n_observed"] == 1:
        findings.append("The sample has collapsed already, as it has one state.")
    if "beta" in found and np.isfinite(found["beta"]):
        rows["the sample's β"] = with_error(found["beta"], found["beta_error"])
        rows["p-value of that tilt"] = number(found["p_value"], 2)
        if np.isfinite(found["beta_c"]):
            side = "on the collapsed side of" if found["beta"] < found["beta_c"] else "above"
            findings.append(
                f"The sample lies {abs(found['beta'] - found['beta_c']):.3g} {side} the transition."
            )
        if found["p_value"] < _LEVEL:
            findings.append(
                f"No tilt describes it, so β only restates its resolution. It has {found['n_observed']:,} states, "
                f"where that β gives {found['null_n_observed']:,.0f}."
            )
    return Report([pd.DataFrame(rows.items(), columns=["", "value"])], findings)
