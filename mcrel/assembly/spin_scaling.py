"""The series of a spin_scaling run, and their slopes."""

import numpy as np
import xarray as xr

from mcrel.base.datasets import described, stacked
from mcrel.base.work import Work

_SLOPE = {"long_name": "slope of the relevance against ln n, from the size before", "units": "nats"}


def assemble(work: Work, workers: int | None) -> dict[str, xr.Dataset]:
    rows = {}
    for name, series in work.split("series").items():
        n, relevance = np.array(series.axes("n")["n"], float), series.gather("relevance")
        slope = np.append(np.nan, np.diff(relevance) / np.diff(np.log(n)))
        rows[name] = xr.Dataset(
            {"n": ("size", n), "relevance": ("size", relevance), "h_e": ("size", slope, _SLOPE)}
        )
    return {"summary": described(stacked(rows, "series"))}
