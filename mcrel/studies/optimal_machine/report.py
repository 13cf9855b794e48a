"""The tables and findings of the optimal machine."""

import pandas as pd
import xarray as xr

from mcrel.studies.reporting import Report, fixed, number, with_error


def optimal_machine(tree: xr.DataTree, brief: bool) -> Report:
    rows = tree["summary"].to_dataset().to_dataframe().reset_index()
    titles = {"mu": "μ", "resolution": "resolution", "relevance": "relevance", "noise": "noise"}
    titles |= {
        "beta_of_peak_energy_var": "β of largest Var E",
        "beta_of_peak_specific_heat": "of specific heat",
    }
    table = pd.DataFrame({title: rows[name].map(number) for name, title in titles.items()})
    return Report([table], [f"The relevance is largest at μ = {rows.mu[rows.relevance.idxmax()]:g}."])


def machine_samples(tree: xr.DataTree, brief: bool) -> Report:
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
