"""Cards of kind "rem": the random energy model against Δ/Δ* (Fig. 14; Fig. 2 of Xie and Marsili)."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from mcrel import rem
from mcrel.base import checks
from mcrel.base.checks import Floats
from mcrel.base.datasets import described
from mcrel.base.errors import InputError
from mcrel.base.tasks import Arrays, Calculation
from mcrel.jobs.work import Work
from mcrel.kinds.cards import Axis, Card, axis_values, size_values
from mcrel.kinds.formats import number
from mcrel.kinds.study import Presentation, Report, Study
from mcrel.plots import drawn_by
from mcrel.rem.model import MAX_N, QUANTITIES, Model
from mcrel.rem.realisations import realisation

_ANNEALED = (*QUANTITIES, "level_entropy")
_GRID = ("n", "gamma", "delta_over_critical")


class RemCard(Card, kw_only=True):
    seed: int = 0
    n: list[int]
    gamma: Axis
    delta_over_critical: Axis
    realisations: int = 0
    annealed: bool = False


class RemStudy(Study[RemCard]):
    card_type = RemCard

    def prepare(self) -> None:
        card, seed = self.card, checks.integer("seed", self.card.seed, low=0)
        sizes, gammas = size_values("n", card.n, high=MAX_N), axis_values("gamma", card.gamma)
        ratios = checks.axis(_GRID[2], axis_values(_GRID[2], card.delta_over_critical), low=0)
        checks.integer("the number of values of delta_over_critical", len(ratios), high=2000)
        count = checks.integer("realisations", card.realisations, low=0)
        checks.integer("the number of curves", len(sizes) * len(gammas) * (count + 1), high=20_000)
        self._grid: dict[str, Any] = dict(zip(_GRID, (sizes, gammas, ratios), strict=True))
        self._averages, self._draws = [], []
        for n, gamma in product(sizes, gammas):
            model = Model.checked(n, gamma)
            key, deltas = f"{n}/{model.gamma!r}", model.deltas(ratios * model.critical_delta)
            self._averages.append(Calculation(key, _averages, model, deltas, weight=10))
            self._draws += [Calculation(f"{key}/{i}", _draw, model, deltas, seed, i) for i in range(count)]
        self.tasks = [*self._averages, *self._draws]

    def growing(self) -> dict[str, Any]:
        return {"realisations": self.card.realisations}

    def results(self, work: Work) -> dict[str, xr.Dataset]:
        models, points = (len(self._grid["n"]), len(self._grid["gamma"])), len(self._grid[_GRID[2]])

        def group(tasks: list[Calculation], name: str, quantities: tuple[str, ...]) -> xr.Dataset:
            values = work.gather(tasks, name, (points, len(quantities)))
            columns = np.moveaxis(values.reshape(*models, -1, points, len(quantities)), -1, 0)
            dimensions = ("n", "gamma", "realisation", _GRID[2])
            variables = {name: (dimensions, column) for name, column in zip(quantities, columns, strict=True)}
            return described(xr.Dataset(variables, self._grid))

        summary = group(self._averages, "quenched", QUANTITIES).squeeze("realisation")
        for name, title in (
            ("critical_delta", "Δ*"),
            ("peak_over_critical", "Δ/Δ* at the peak of the specific heat"),
        ):
            summary[name] = _GRID[:2], work.gather(self._averages, name).reshape(models), {"long_name": title}
        groups = {"summary": summary}
        if self.card.annealed:
            groups["annealed"] = group(self._averages, "annealed", _ANNEALED).squeeze("realisation")
        if self._draws:
            groups["realisations"] = group(self._draws, "drawn", QUANTITIES)
        return groups


def _averages(model: Model, deltas: Floats) -> Arrays:
    try:
        peak = rem.specific_heat_peak(*model)
    except InputError:  # it lies past the limit on Δ, which the card's own values keep to
        peak = np.nan
    return {
        "quenched": rem.quenched(*model, deltas, workers=1).to_dataarray().values.T,
        "annealed": rem.annealed(*model, deltas).to_dataarray().values.T,
        "critical_delta": np.array(model.critical_delta),
        "peak_over_critical": np.array(peak / model.critical_delta),
    }


def _draw(model: Model, deltas: Floats, seed: int, index: int) -> Arrays:
    return {"drawn": realisation(model, deltas, seed, index)}


def report(tree: xr.DataTree, brief: bool) -> Report:
    rows = tree["summary"].to_dataset().drop_dims(_GRID[2]).to_dataframe().reset_index()
    titles = {"gamma": "γ", "critical_delta": "Δ*", "peak_over_critical": "Δ/Δ* of the largest specific heat"}
    table = pd.DataFrame({"n": rows.n} | {title: rows[name].map(number) for name, title in titles.items()})
    findings = ["The summary holds exact averages over the disorder."]
    if "annealed" in tree.children:
        findings.append(
            "The annealed curves are the papers' approximation, which is wrong from about Δ* upwards."
        )
    return Report([table], findings)


STUDY = RemStudy
PRESENTATION = Presentation(report, drawn_by("rem", "curves"))
