"""The curves of a rem run."""

import numpy as np
import xarray as xr

from mcrel.base.datasets import described
from mcrel.base.work import Work
from mcrel.rem.model import AVERAGES, QUANTITIES

_MODEL, _RATIO = ("n", "gamma"), "delta_over_critical"
_OF_EACH_MODEL = {"critical_delta": "Δ*", "peak_over_critical": "Δ/Δ* at the peak of the specific heat"}


def assemble(work: Work, workers: int | None) -> dict[str, xr.Dataset]:
    averages, realisations = work.where(role="averages"), work.where(role="realisation")
    axes = averages.axes(*_MODEL) | {_RATIO: work.about[_RATIO]}
    *models, points = map(len, axes.values())

    def curves(tasks: Work, array: str, quantities: tuple[str, ...]) -> xr.Dataset:
        values = np.full((len(tasks.records), points, len(quantities)), np.nan)
        for table, state in zip(values, tasks.final_states(), strict=True):
            if state:  # one that release 0.1.0 finished lacks the last quantity
                table[:, : state[array].shape[1]] = state[array]
        values = values.reshape(*models, -1, points, len(quantities))
        columns = zip(quantities, np.moveaxis(values, -1, 0), strict=True)
        dimensions = (*_MODEL, "realisation", _RATIO)
        return described(xr.Dataset({name: (dimensions, column) for name, column in columns}, axes))

    groups = {"summary": curves(averages, "quenched", AVERAGES).squeeze("realisation")}
    for name, title in _OF_EACH_MODEL.items():
        groups["summary"][name] = _MODEL, averages.gather(name).reshape(models), {"long_name": title}
    if work.about["annealed"]:
        groups["annealed"] = curves(averages, "annealed", AVERAGES).squeeze("realisation")
    if realisations.records:
        groups["realisations"] = curves(realisations, "drawn", QUANTITIES)
    return groups
