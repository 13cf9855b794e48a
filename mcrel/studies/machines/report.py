"""The tables and findings of a machines run."""

import math

import pandas as pd
import xarray as xr

from mcrel.core.status import mark_of
from mcrel.studies.reporting import Report, with_error

_HEAT_COLUMNS = {
    "model_resolution": "H of p(h)",
    "beta_of_peak_relevance": "β of largest H[E]",
    "beta_of_peak_specific_heat": "of specific heat",
    "gap": "ground-state gap",
}
KNOWN = {("machines", "summary"): (lambda tree: tree["summary"].resolution.notnull(), ("saturated", "zero"))}


def machines(tree: xr.DataTree, brief: bool) -> Report:
    summary = tree["summary"].to_dataset()
    rows = summary.drop_dims("gamma").to_dataframe(("network", "epochs", "layer")).reset_index()
    fits = summary[[name for name in summary if "delta_over_critical" in str(name)]]
    for gamma in summary.gamma.values:
        for name, values in fits.sel(gamma=gamma).items():
            rows[f"{gamma:g} {name}"] = values.transpose("network", "epochs", "layer").values.ravel()
    rows = rows.dropna(subset="resolution")
    if brief:
        rows = rows[rows.epochs == rows.groupby("network").epochs.transform("max")]
    columns = {"resolution": "H[s]", "relevance": "H[k]"}
    has_control = "shuffled_resolution" in rows and rows.shuffled_resolution.notnull().any()
    for place, gamma in enumerate(summary.gamma.values):
        columns[f"{gamma:g} delta_over_critical"] = f"Δ/Δ*, γ = {gamma:g}"
        if has_control and not place:
            columns[f"{gamma:g} shuffled_delta_over_critical"] = "its control"
    layers = _table(rows.assign(units=rows.units.astype(int)), ["network", "epochs", "units"], columns)
    layers[""] = rows.status.map(mark_of)
    tables, findings = [layers], []
    if has_control:
        findings.append(
            "The control shuffles each unit on its own. A fit that equals it shows only how often units fire."
        )
    if "gap" in rows:
        tops = rows.groupby(["network", "epochs"], sort=False).tail(1)
        tables.append(_table(tops, ["network", "epochs"], {"resolution": "clamped H[s]"} | _HEAT_COLUMNS))
        findings.append(
            "A machine whose p(h) and clamped states differ in entropy is not yet a model of its data."
        )
    count = int(summary.repeats.max())
    spread = (
        f"Errors are those of the mean over {count} trainings." if count > 1 else "Errors need repeats > 1."
    )
    return Report(tables, [f"Entropies are in nats. {spread}", *findings])


def _table(rows: pd.DataFrame, keys: list[str], columns: dict[str, str]) -> pd.DataFrame:
    table = rows[keys].copy()
    for name, title in columns.items():
        pairs = zip(rows[name], rows[f"{name}_error"], strict=True)
        table[title] = ["∞" if math.isinf(value) else with_error(value, error) for value, error in pairs]
    return table
