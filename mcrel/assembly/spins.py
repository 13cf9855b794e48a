"""The spectra of a spins run, and their curves."""

import math
import warnings

import xarray as xr

from mcrel.base.canonical import QUANTITIES
from mcrel.base.datasets import described, stacked
from mcrel.base.errors import ReliabilityWarning
from mcrel.base.work import Work
from mcrel.spectrum import Spectrum
from mcrel.spins.enumeration import counted_spectrum
from mcrel.spins.exact import is_unresolved
from mcrel.spins.flat_histogram import estimated_spectrum, largest_error
from mcrel.spins.levels import listed_spectrum

_PEAKS = ("relevance", "specific_heat")
# By the role of a model's tasks, the `finish` of its recipe.
_FINISH = {"levels": listed_spectrum, "states": counted_spectrum, "walker": estimated_spectrum}


def assemble(work: Work, workers: int | None) -> dict[str, xr.Dataset]:
    summaries, levels, short = {}, {}, []
    for name, model in work.split("model").items():
        if spectrum := _spectrum(model):
            with warnings.catch_warnings(action="ignore", category=ReliabilityWarning):  # the report says it
                summaries[name] = _summary(spectrum, work.about["beta"], work.about["bin_width"])
            levels[name] = spectrum.to_dataset()
            if model.target and not (summaries[name].trusted and largest_error(spectrum) <= model.target):
                short.append(name)
        else:
            blank = dict.fromkeys(("tilt", *QUANTITIES), ("node", [math.nan]))
            summaries[name] = xr.Dataset({**blank, "levels": 0, "method": "unfinished", "trusted": False})
            levels[name] = Spectrum([0], [0]).to_dataset().assign(energy=("level", [math.nan]))
    summary = stacked(summaries, "model").assign(n_spins=("model", work.about["n_spins"]))
    for flag in summary.keys() & {"too_coarse", "peak_relevance_too_coarse"}:
        summary[flag] = summary[flag] == 1  # stacking pads with NaN
    if any(record.target for record in work.records.values()):
        summary["reached_target"] = ~summary.model.isin(short) & (summary.levels > 0)
    return {"summary": described(summary), "spectra": stacked(levels, "model")}


def _spectrum(model: Work) -> Spectrum | None:
    """Walkers give an estimate once all have begun. Enumeration gives nothing until it has ended."""
    role, begun = model.shared("role"), all(record.done for record in model.records.values())
    return _FINISH[role](model) if model.is_finished or (begun and role == "walker") else None


def _summary(spectrum: Spectrum, tilts: list[float] | None, bin_width: float | None) -> xr.Dataset:
    curve = spectrum.curve(spectrum.beta_grid() if tilts is None else tilts, bin_width=bin_width)
    tilt = "node", curve.beta.values, {"long_name": "β"}
    summary = curve.rename(beta="node").drop_vars("node").assign(tilt=tilt)
    for quantity in _PEAKS:
        peak = spectrum.peak(quantity, bin_width=bin_width)
        for name, source in ((f"beta_of_peak_{quantity}", "beta"), (f"peak_{quantity}", quantity)):
            summary[name] = float(peak[source])
            summary[f"{name}_error"] = float(peak.get(f"{source}_error", 0.0))
        if quantity == "relevance" and "too_coarse" in peak:
            summary["peak_relevance_too_coarse"] = bool(peak.too_coarse)
    return summary.drop_attrs(deep=False).assign(
        levels=len(spectrum.energy),
        method="estimated" if spectrum.replicas else "binned" if spectrum.energy_bin else "exact",
        trusted=spectrum.replicas.converged if spectrum.replicas else not is_unresolved(spectrum),
    )
