"""The spectra of a spins run, and their curves."""

import math
import warnings

import numpy as np
import xarray as xr

from mcrel.base.canonical import QUANTITIES
from mcrel.base.datasets import described, stacked
from mcrel.base.errors import ReliabilityWarning
from mcrel.base.work import Work
from mcrel.spectrum import Spectrum
from mcrel.spins.averages import mean_curve, peak_of_mean
from mcrel.spins.elimination import summed_spectrum
from mcrel.spins.enumeration import counted_spectrum
from mcrel.spins.exact import is_trusted
from mcrel.spins.flat_histogram import estimated_spectrum, largest_error
from mcrel.spins.levels import listed_spectrum

_PEAKS = ("relevance", "specific_heat")
# By the role of a model's tasks, the `finish` of its recipe.
_FINISH = {
    "levels": listed_spectrum,
    "states": counted_spectrum,
    "sums": summed_spectrum,
    "walker": estimated_spectrum,
}


def assemble(work: Work, workers: int | None) -> dict[str, xr.Dataset]:
    by_name, families = work.split("model"), work.about.get("realisations", {})
    labels = work.about.get("models", list(by_name))
    summaries, levels, realisations, short = {}, {}, {}, []
    for label in labels:
        models = [by_name[name] for name in families.get(label, [label])]
        spectra = list(map(_spectrum, models))
        found = [spectrum for spectrum in spectra if spectrum]
        with warnings.catch_warnings(action="ignore", category=ReliabilityWarning):  # the report says it
            summaries[label] = _summary(found, work.about["beta"], work.about["bin_width"])
        levels[label] = _levels(spectra[0])
        if label in families:
            realisations[label] = stacked(dict(enumerate(map(_levels, spectra))), "realisation")
            summaries[label]["realisations"] = len(found)
        if (target := models[0].target) and not all(
            is_trusted(one) and largest_error(one) <= target for one in found
        ):
            short.append(label)
    summary = stacked(summaries, "model").assign(n_spins=("model", work.about["n_spins"]))
    for flag in summary.keys() & {"too_coarse", "peak_relevance_too_coarse"}:
        summary[flag] = summary[flag] == 1  # stacking pads with NaN
    if any(record.target for record in work.records.values()):
        summary["reached_target"] = ~summary.model.isin(short) & (summary.levels > 0)
    groups = {"summary": described(summary), "spectra": stacked(levels, "model")}
    return groups | ({"realisations": stacked(realisations, "model")} if realisations else {})


def _spectrum(model: Work) -> Spectrum | None:
    """Walkers give an estimate once all have begun. An exact method gives nothing until it has ended."""
    role, begun = model.shared("role"), all(record.done for record in model.records.values())
    return _FINISH[role](model) if model.is_finished or (begun and role == "walker") else None


def _levels(spectrum: Spectrum | None) -> xr.Dataset:
    blank = Spectrum([0], [0]).to_dataset().assign(energy=("level", [math.nan]))
    return spectrum.to_dataset() if spectrum else blank


def _summary(spectra: list[Spectrum], tilts: list[float] | None, bin_width: float | None) -> xr.Dataset:
    """Of one model, or the average over its realisations."""
    if not spectra:
        blank = dict.fromkeys(("tilt", *QUANTITIES), ("node", [math.nan]))
        return xr.Dataset({**blank, "levels": 0, "method": "unfinished", "trusted": False})
    first, beta = spectra[0], spectra[0].beta_grid() if tilts is None else np.array(tilts)
    if len(spectra) == 1:
        curve = first.curve(beta, bin_width=bin_width)
        peaks = [first.peak(quantity, bin_width=bin_width) for quantity in _PEAKS]
    else:
        grid = first.beta_grid()
        curves = [spectrum.curve(np.union1d(beta, grid), bin_width=bin_width) for spectrum in spectra]
        curve = mean_curve(curves).sel(beta=beta)
        peaks = [peak_of_mean(curves, quantity, grid) for quantity in _PEAKS]
    tilt = "node", curve.beta.values, {"long_name": "β"}
    summary = curve.rename(beta="node").drop_vars("node").assign(tilt=tilt)
    for quantity, peak in zip(_PEAKS, peaks, strict=True):
        for name, source in ((f"beta_of_peak_{quantity}", "beta"), (f"peak_{quantity}", quantity)):
            summary[name] = float(peak[source])
            summary[f"{name}_error"] = float(peak.get(f"{source}_error", 0.0))
        if quantity == "relevance" and "too_coarse" in peak:
            summary["peak_relevance_too_coarse"] = bool(peak.too_coarse)
    return summary.drop_attrs(deep=False).assign(
        levels=len(first.energy),
        method="estimated" if first.replicas else "binned" if first.energy_bin else "exact",
        trusted=all(map(is_trusted, spectra)),
    )
