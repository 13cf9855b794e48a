"""The curves of a rem run."""

import numpy as np
import xarray as xr

from mcrel.core.status import as_summary
from mcrel.engine.work import Work
from mcrel.rem.model import AVERAGES, QUANTITIES

_MODEL, _RATIO = ("n", "gamma"), "delta_over_critical"


def finish(work: Work, workers: int | None) -> dict[str, xr.Dataset]:
    averages, realisations = work.where(role="averages"), work.where(role="realisation")
    axes = averages.axes(*_MODEL) | {_RATIO: work.about[_RATIO]}
    *models, points = map(len, axes.values())

    def curves(tasks: Work, array: str, quantities: tuple[str, ...]) -> xr.Dataset:
        values = tasks.gather(array, (points, len(quantities)))
        values = values.reshape(*models, -1, points, len(quantities))
        columns = zip(quantities, np.moveaxis(values, -1, 0), strict=True)
        dimensions = (*_MODEL, "realisation", _RATIO)
        return xr.Dataset({name: (dimensions, column) for name, column in columns}, axes)

    summary = curves(averages, "quenched", AVERAGES).squeeze("realisation")
    summary.update(
        averages.grid(
            {name: averages.gather(name) for name in ("critical_delta", "peak_over_critical")}, *_MODEL
        )
    )
    groups = {"summary": as_summary(summary, "rem", _MODEL, unfinished=summary.critical_delta.isnull())}
    if work.about["annealed"]:
        groups["annealed"] = curves(averages, "annealed", AVERAGES).squeeze("realisation")
    if realisations.records:
        groups["realisations"] = curves(realisations, "drawn", QUANTITIES)
    return groups
