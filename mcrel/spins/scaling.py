"""How H[E] grows with the number of spins: the relevance of each model of a series, and the slopes."""

import math
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from mcrel.core.errors import ReliabilityWarning
from mcrel.core.quantities import stacked
from mcrel.core.status import as_summary
from mcrel.engine.recipe import Recipe
from mcrel.engine.states import Arrays
from mcrel.engine.tasks import Plan, Task
from mcrel.engine.work import Work
from mcrel.spectrum import Spectrum
from mcrel.spins.exact import is_trusted


class Measured(NamedTuple):
    relevance: float
    relevance_error: float
    trusted: bool


class Measurement(Plan[Measured]):
    """Its one round makes the spectrum, with the checkpoints of that spectrum's own tasks."""

    def __init__(self, key: str, about: dict[str, Any], recipe: Recipe[Spectrum], beta: float | None) -> None:
        super().__init__(key, about, 1)
        self._recipe, self._beta, self.usual_tasks = recipe, beta, len(recipe.tasks)

    @property
    def kept_memory(self) -> int:
        return sum(task.kept_memory for task in self._recipe.tasks)

    @property
    def memory(self) -> int:
        return self.kept_memory + max(task.memory - task.kept_memory for task in self._recipe.tasks)

    def decide(self, found: Work) -> Any | None:
        return None if found.records else "spectrum"

    def round(self, decision: Any) -> Sequence[Task[Any]]:
        return self._recipe.tasks

    def start_from(self, found: Work) -> Measured:
        return (
            _measure(self._recipe.finish(found), self._beta)
            if found.records
            else Measured(math.nan, math.nan, False)
        )

    def step(self, state: Measured, budget: int) -> tuple[Measured, Arrays]:
        return state, {}


def measure_at_once(recipe: Recipe[Spectrum], beta: float | None) -> Measured:
    return _measure(recipe.run(1), beta)


def _measure(spectrum: Spectrum, beta: float | None) -> Measured:
    with warnings.catch_warnings(action="ignore", category=ReliabilityWarning):  # the status says it
        row = spectrum.peak() if beta is None else spectrum.curve(beta).isel(beta=0)
    return Measured(float(row.relevance), float(row.get("relevance_error", 0.0)), is_trusted(spectrum))


def finish(work: Work, workers: int | None) -> dict[str, xr.Dataset]:
    rows = {}
    for name, series in work.where(role="relevance").split("series").items():
        sizes = series.split("n")
        n = np.array(list(sizes), float)
        relevance, error, doubted = np.transpose(list(map(_mean, sizes.values())))
        columns = {
            "n": n,
            "relevance": relevance,
            "relevance_error": error,
            "h_e": np.append(np.nan, np.diff(relevance) / np.diff(np.log(n))),
            "h_e_error": np.append(np.nan, np.hypot(error[1:], error[:-1]) / np.diff(np.log(n))),
            "doubted": doubted,
            "unfinished": [float(not size.is_finished) for size in sizes.values()],
        }
        rows[name] = xr.Dataset({key: ("size", column) for key, column in columns.items()})
    summary = stacked(rows, "series")
    summary["size"].attrs["long_name"] = "number of the size in its series"
    unfinished = summary.unfinished == 1
    return {
        "summary": as_summary(
            summary.drop_vars("unfinished"), "spin_scaling", summary.n.dims, unfinished=unfinished
        )
    }


def _mean(size: Work) -> tuple[float, float, int]:
    """Over the finished realisations, with its error and the number that are in doubt."""
    found = [
        Measured(**{name: value.item() for name, value in state.items()})
        for state in size.final_states()
        if state
    ]
    if not found:
        return math.nan, math.nan, 0
    values, errors, trusted = np.transpose(found)
    if len(found) > 1:
        error = float(np.std(values, ddof=1)) / math.sqrt(len(values))
        if size.where(is_binned=True).records:  # the scatter does not show a bias that all share
            error = math.hypot(error, errors.mean())
    else:  # one realisation says nothing of their scatter
        error = math.nan if size.where(is_random=True).records else errors[0]
    return values.mean(), error, int(np.sum(trusted == 0))
