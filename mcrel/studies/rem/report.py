"""The tables and findings of the random energy model."""

import numpy as np
import pandas as pd
import xarray as xr

from mcrel.studies.reporting import Report, number


def rem(tree: xr.DataTree, brief: bool) -> Report:
    rows = tree["summary"].to_dataset().drop_dims("delta_over_critical").to_dataframe().reset_index()
    titles = {"gamma": "γ", "critical_delta": "Δ*", "peak_over_critical": "Δ/Δ* of the largest specific heat"}
    table = pd.DataFrame({"n": rows.n} | {title: rows[name].map(number) for name, title in titles.items()})
    findings = ["The summary holds exact averages over the disorder."]
    if "annealed" in tree.children:
        findings.append(
            "The annealed curves are the papers' approximation, which is wrong from about Δ* upwards."
        )
    return Report([table], findings)


def phase_diagram(tree: xr.DataTree, brief: bool) -> Report:
    summary = tree["summary"].to_dataset()
    if brief:
        summary = summary.isel(
            gamma=np.unique(np.abs(summary.gamma.values - [[0.5], [1], [2]]).argmin(axis=1))
        )
    rows = summary.ratio.to_dataset("form").to_dataframe(("gamma", "nu")).reset_index()
    titles = {"gamma": "γ", "nu": "ν", "gumbel": "Gumbel form", "argmax": "argmax problem"}
    table = pd.DataFrame({title: rows[name].map(number) for name, title in titles.items()})
    return Report(
        [table], ["Clamped states localise above this Δ_s/Δ_t: smoothly for γ > 1, and in a jump otherwise."]
    )
