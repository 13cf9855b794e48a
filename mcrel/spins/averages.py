"""Averages of curves over realisations of the disorder.

Their scatter holds the Monte Carlo error too, but not a bias from binning, which all may share.
"""

import math

import numpy as np
import xarray as xr
from scipy.interpolate import CubicSpline

from mcrel.core.checks import Floats
from mcrel.spectrum import jackknife_error
from mcrel.spectrum.canonical import QUANTITIES


def mean_curve(curves: list[xr.Dataset], is_binned: bool) -> xr.Dataset:
    """They must have the same values of β."""
    mean = curves[0].copy()
    for name in QUANTITIES:
        values = np.array([curve[name].values for curve in curves])
        mean[name] = "beta", values.mean(axis=0)
        shared = np.mean([curve[f"{name}_error"].values for curve in curves], axis=0) if is_binned else 0.0
        mean[f"{name}_error"] = "beta", np.hypot(values.std(axis=0, ddof=1) / math.sqrt(len(curves)), shared)
    return mean


def peak_of_mean(curves: list[xr.Dataset], quantity: str, grid: Floats, is_binned: bool) -> xr.Dataset:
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
