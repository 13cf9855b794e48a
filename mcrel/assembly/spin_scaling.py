"""The series of a spin_scaling run, and their slopes."""

import math

import numpy as np
import xarray as xr

from mcrel.base.datasets import described, stacked
from mcrel.base.work import Work

_SLOPE = "slope of the relevance against ln n, from the size before"


def assemble(work: Work, workers: int | None) -> dict[str, xr.Dataset]:
    rows = {}
    for name, series in work.where(role="relevance").split("series").items():
        sizes = series.split("n")
        n, (relevance, error, doubted) = (
            np.array(list(sizes), float),
            np.transpose(list(map(_mean, sizes.values()))),
        )
        slope, slope_error = (
            np.append(np.nan, rise / np.diff(np.log(n)))
            for rise in (np.diff(relevance), np.hypot(error[1:], error[:-1]))
        )
        rows[name] = xr.Dataset(
            {
                "n": ("size", n),
                "relevance": ("size", relevance),
                "relevance_error": ("size", error),
                "h_e": ("size", slope, {"long_name": _SLOPE, "units": "nats"}),
                "h_e_error": (
                    "size",
                    slope_error,
                    {"long_name": f"standard error of the {_SLOPE}", "units": "nats"},
                ),
                "doubted": (
                    "size",
                    doubted,
                    {"long_name": "spectra that did not converge, or resolve every state"},
                ),
            }
        )
    return {"summary": described(stacked(rows, "series"))}


def _mean(size: Work) -> tuple[float, float, int]:
    """Over the finished realisations, with its error and the number that are in doubt."""
    states = list(filter(None, size.final_states()))
    values, doubted = (
        [state["relevance"] for state in states],
        sum(not state.get("trusted", True) for state in states),
    )
    if len(states) > 1:
        error = float(np.std(values, ddof=1)) / math.sqrt(len(values))
        if size.where(is_binned=True).records:  # the scatter does not show a bias that all share
            error = math.hypot(error, np.mean([state["relevance_error"] for state in states]))
        return float(np.mean(values)), error, doubted
    if not states:
        return math.nan, math.nan, 0
    is_random = bool(size.where(is_random=True).records)  # one realisation says nothing of their scatter
    return float(values[0]), math.nan if is_random else float(states[0].get("relevance_error", 0.0)), doubted
