"""The spectra of a spins run, their curves, and the means of those over realisations of the disorder."""

import math
import warnings
import zlib
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy.interpolate import CubicSpline

from mcrel.core.checks import Floats
from mcrel.core.errors import ReliabilityWarning
from mcrel.core.quantities import stacked
from mcrel.core.status import as_summary
from mcrel.engine.states import Arrays, join_rows
from mcrel.engine.work import Work
from mcrel.spectrum import Spectrum, jackknife_error
from mcrel.spectrum.canonical import QUANTITIES
from mcrel.spins.blocks import listed_spectrum
from mcrel.spins.elimination import summed_spectrum
from mcrel.spins.enumeration import counted_spectrum
from mcrel.spins.exact import is_trusted
from mcrel.spins.flat_histogram import estimated_spectrum, largest_error
from mcrel.spins.joint import MAGNETIC, Code, JointSpectrum
from mcrel.spins.planar import joined_spectrum

_PEAKS = ("relevance", "specific_heat")
# Summed over the β of one piece of a curve. It bears on how finely the work can be cut.
_LEVELS_AT_ONCE = 10**8


class _RememberedSpectrum(NamedTuple):
    """A spectrum, whose costly answers are remembered with the work that it came from."""

    spectrum: Spectrum
    work: Work
    joint: JointSpectrum | None = None  # if the spectrum is this table's, at that field
    field: float = 0.0

    def grid(self) -> Floats:
        return self.work.remembered(f"grid/{self.field}", lambda: {"beta": self.spectrum.beta_grid()})["beta"]

    def curve(self, beta: Floats, bin_width: float | None) -> xr.Dataset:
        replicas = len(self.spectrum.replicas.jackknife) if self.spectrum.replicas else 0
        at_once = max(_LEVELS_AT_ONCE // (len(self.spectrum.energy) * (1 + replicas)), 1)
        curve = partial(self.spectrum.curve, bin_width=bin_width)
        if self.joint:
            curve = partial(self.joint.curve, field=self.field, bin_width=bin_width)
        pieces = [
            self._remembered(f"curve/{zlib.crc32(part.tobytes())}/{part[0]}", partial(curve, part))
            for part in np.split(beta, range(at_once, len(beta), at_once))
        ]
        return xr.Dataset({name: ("beta", values) for name, values in join_rows(pieces).items()})

    def peak(self, quantity: str, bin_width: float | None) -> xr.Dataset:
        peak = partial(self.spectrum.peak, quantity, bin_width=bin_width)
        return xr.Dataset(self._remembered(f"peak/{quantity}", peak))

    def _remembered(self, name: str, make: Callable[[], xr.Dataset]) -> Arrays:
        return self.work.remembered(
            f"{name}/{self.field}",
            lambda: {str(k): v.values for k, v in make().drop_vars("status").variables.items()},
        )


def finish(work: Work, workers: int | None) -> dict[str, xr.Dataset]:
    by_name, families = work.split("model"), work.about.get("realisations", {})
    labels, in_field = work.about.get("models", list(by_name)), work.about.get("in_field", {})
    summaries, levels, realisations, short = {}, {}, {}, []
    tables = {
        name: Code(*code).decoded(spectrum)
        for name, code in work.about.get("joint", {}).items()
        if (spectrum := _spectrum(by_name[name]))
    }

    def solution(name: str) -> _RememberedSpectrum | None:
        if name not in in_field:
            spectrum = _spectrum(by_name[name])
            return _RememberedSpectrum(spectrum, by_name[name]) if spectrum else None
        table, field = in_field[name]
        joint = tables.get(table)
        return _RememberedSpectrum(joint.at_field(field), by_name[table], joint, field) if joint else None

    for label in labels:
        solutions = list(map(solution, families.get(label, [label])))
        solved, spectra = list(filter(None, solutions)), [one and one.spectrum for one in solutions]
        with warnings.catch_warnings(action="ignore", category=ReliabilityWarning):  # the status says it
            summaries[label] = _summary(solved, work.about["beta"], work.about["bin_width"])
        levels[label] = _levels(spectra[0])
        if label in families:
            realisations[label] = stacked(dict(enumerate(map(_levels, spectra))), "realisation")
            summaries[label]["realisations"] = len(solved)
        if any(
            one.work.target
            and not (is_trusted(one.spectrum) and largest_error(one.spectrum) <= one.work.target)
            for one in solved
        ):
            short.append(label)
    summary = stacked(summaries, "model").assign(n_spins=("model", work.about["n_spins"]))
    for flag in summary.keys() & {"too_coarse", "peak_relevance_too_coarse"}:
        summary[flag] = summary[flag] == 1  # stacking pads with NaN
    if any(record.target for record in work.records.values()):
        summary["reached_target"] = ~summary.model.isin(short) & (summary.levels > 0)
    groups = {"summary": as_summary(summary, "spins", ["model"]), "spectra": stacked(levels, "model")}
    if realisations:
        groups["realisations"] = stacked(realisations, "model")
    if tables:
        groups["joint"] = stacked(
            {name.replace("\0", " "): table.to_dataset() for name, table in tables.items()}, "joint"
        )
    return groups


def _spectrum(model: Work) -> Spectrum | None:
    """Walkers give an estimate once all have begun. An exact method gives nothing until it has ended."""
    role = model.shared("role")
    if role == "walker":
        return _estimate(model) if all(record.done for record in model.records.values()) else None
    exact = {
        "levels": listed_spectrum,
        "states": counted_spectrum,
        "sums": summed_spectrum,
        "residues": joined_spectrum,
    }
    return exact[role](model) if model.is_finished else None


def _estimate(model: Work) -> Spectrum:
    """The fit to the walkers' flips is costly, so it is remembered."""

    def fitted() -> Arrays:
        return {str(name): values.values for name, values in estimated_spectrum(model).to_dataset().items()}

    dimensions = ("replica", "level")
    fit = model.remembered("fit", fitted)
    return Spectrum.from_dataset(xr.Dataset({name: (dimensions[2 - v.ndim :], v) for name, v in fit.items()}))


def _levels(spectrum: Spectrum | None) -> xr.Dataset:
    blank = Spectrum([0], [0]).to_dataset().assign(energy=("level", [math.nan]))
    return spectrum.to_dataset() if spectrum else blank


def _summary(
    models: list[_RememberedSpectrum], tilts: list[float] | None, bin_width: float | None
) -> xr.Dataset:
    """Of one model, or the average over its realisations."""
    if not models:
        blank = dict.fromkeys(("tilt", *QUANTITIES), ("node", [math.nan]))
        return xr.Dataset({**blank, "levels": 0, "method": "unfinished", "trusted": False})
    first, beta = models[0].spectrum, models[0].grid() if tilts is None else np.array(tilts, float)
    if len(models) == 1:
        curve = models[0].curve(beta, bin_width)
        peaks = [models[0].peak(quantity, bin_width) for quantity in _PEAKS]
    else:
        grid, is_binned = models[0].grid(), bool(first.energy_bin)
        curves = [model.curve(np.union1d(beta, grid), bin_width) for model in models]
        curve = _mean_curve(curves, is_binned).sel(beta=beta)
        peaks = [_peak_of_mean(curves, quantity, grid, is_binned) for quantity in _PEAKS]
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
        trusted=all(is_trusted(model.spectrum) for model in models),
    )


def _mean_curve(curves: list[xr.Dataset], is_binned: bool) -> xr.Dataset:
    """Over realisations, which must have the same values of β.

    Their scatter holds the Monte Carlo error too, but not a bias from binning, which all may share.
    """
    mean = curves[0].copy()
    for name in (*QUANTITIES, *filter(mean.__contains__, MAGNETIC)):
        values = np.array([curve[name].values for curve in curves])
        mean[name] = "beta", values.mean(axis=0)
        shared = np.mean([curve[f"{name}_error"].values for curve in curves], axis=0) if is_binned else 0.0
        mean[f"{name}_error"] = "beta", np.hypot(values.std(axis=0, ddof=1) / math.sqrt(len(curves)), shared)
    return mean


def _peak_of_mean(curves: list[xr.Dataset], quantity: str, grid: Floats, is_binned: bool) -> xr.Dataset:
    """As `Spectrum.peak` gives it, from a spline through the mean at those of the curves' β that are in `grid`."""
    kept = np.isin(curves[0].beta, grid)
    values = np.array([curve[quantity].values[kept] for curve in curves])

    def summit(heights: Floats) -> tuple[float, float]:
        spline = CubicSpline(grid, heights)
        candidates = np.append(grid, spline.derivative().roots(extrapolate=False))
        top = np.nanargmax(spline(candidates))
        return float(candidates[top]), float(spline(candidates[top]))

    beta, height = summit(values.mean(axis=0))
    errors = jackknife_error(np.array(list(map(summit, (values.sum(axis=0) - values) / (len(values) - 1)))))
    if is_binned:
        shared = np.mean([curve[f"{quantity}_error"].values[kept] for curve in curves], axis=0)
        errors[1] = math.hypot(errors[1], np.interp(beta, grid, shared))
    peak = xr.Dataset(
        {"beta": beta, "beta_error": errors[0], quantity: height, f"{quantity}_error": errors[1]}
    )
    if "too_coarse" in curves[0]:
        peak["too_coarse"] = bool(curves[0].too_coarse.sel(beta=beta, method="nearest"))
    return peak
