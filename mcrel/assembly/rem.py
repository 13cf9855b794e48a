"""The curves of a rem run."""

import numpy as np
import xarray as xr

from mcrel.base.datasets import described
from mcrel.base.work import Work
from mcrel.rem.model import ANNEALED_QUANTITIES, QUANTITIES

_MODEL, _RATIO = ("n", "gamma"), "delta_over_critical"
_OF_EACH_MODEL = {"critical_delta": "Δ*", "peak_over_critical": "Δ/Δ* at the peak of the specific heat"}


def assemble(work: Work, workers: int | None) -> dict[str, xr.Dataset]:
    averages, realisations = work.where(role="averages"), work.where(role="realisation")
    axes = averages.axes(*_MODEL) | {_RATIO: work.about[_RATIO]}
    *models, points = map(len, axes.values())

    def curves(tasks: Work, array: str, quantities: tuple[str, ...]) -> xr.Dataset:
        values = tasks.gather(array, (points, len(quantities))).reshape(*models, -1, points, len(quantities))
        columns = zip(quantities, np.moveaxis(values, -1, 0), strict=True)
        dimensions = (*_MODEL, "realisation", _RATIO)
        return described(xr.Dataset({name: (dimensions, column) for name, column in columns}, axes))

    groups = {"summary": curves(averages, "quenched", QUANTITIES).squeeze("realisation")}
    for name, title in _OF_EACH_MODEL.items():
        groups["summary"][name] = _MODEL, averages.gather(name).reshape(models), {"long_name": title}
    if work.about["annealed"]:
        groups["annealed"] = curves(averages, "annealed", ANNEALED_QUANTITIES).squeeze("realisation")
    if realisations.records:
        groups["realisations"] = curves(realisations, "drawn", QUANTITIES)
    return groups
