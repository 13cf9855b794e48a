"""The results of `mcrel fit`."""

import math

import pandas as pd
import xarray as xr

from mcrel.plots import drawn_by
from mcrel.reports import Report
from mcrel.reports.formats import fixed, with_error
from mcrel.spins.fitting import divergence_of

_MOST_IN_BRIEF = 10


def report(tree: xr.DataTree, brief: bool) -> Report:
    found = {name: value.item() for name, value in tree["summary"].data_vars.items()}
    terms, heat = tree["terms"].to_dataset().to_dataframe(), tree["curve"].specific_heat
    shown = terms.loc[terms.coupling.abs().nlargest(_MOST_IN_BRIEF).index] if brief else terms
    couplings = {
        "spins (from 0)": shown.index,
        "strongest J" if len(shown) < len(terms) else "J": [
            "undetermined" if row.diverges else with_error(row.coupling, row.coupling_error)
            for row in shown.itertuples()
        ],
    }
    figures = {
        "rows": found["n"],
        "spins": found["n_spins"],
        "terms": found["n_parameters"],
        "most terms supported (Eq. 20)": math.floor(found["max_parameters"]),
        "log likelihood": fixed(found["log_likelihood"], 2),
        "information (Eq. 16)": fixed(found["information"], 2),
        "its bound n H[k] (Eq. 19)": fixed(found["information_bound"], 2),
        "log evidence (Eq. 18)": fixed(found["log_evidence"], 2),
        "resolution H[s] of the model": fixed(found["resolution"], 4),
        f"relevance H[E], to {found['bin_width']:g} nats": fixed(found["relevance"], 4),
        "specific heat": fixed(found["specific_heat"], 4),
    }
    coldest, peak = float(heat.beta[-1]), float(heat.idxmax())
    findings = [f"The data are at β = 1. Up to β = {coldest:g}, the specific heat is largest at {peak:g}."]
    if terms.diverges.any():
        free = {f"({name.replace(' ', ', ')})": J for name, J in terms.coupling[terms.diverges].items()}
        findings.append(f"NOT CONVERGED: {divergence_of(free)}, with --prior.")
    elif math.isnan(found["prior"]):
        findings.append("The information and the evidence are for a standard normal prior on each J.")
    else:
        findings.append(
            f"Each J has a normal prior of standard deviation {found['prior']:g}, which shapes the fit."
        )
    if found["n_parameters"] > found["max_parameters"]:
        findings.append("The model has more terms than Eq. 20 allows for these data; lower the order.")
    return Report(
        [pd.DataFrame(couplings), pd.DataFrame(figures.items(), columns=["in nats", "value"])], findings
    )


FIGURE = drawn_by("spectra", "fitted")
