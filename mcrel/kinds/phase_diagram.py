"""Cards of kind "phase_diagram": where clamped states localise, and how (Fig. 13)."""

import numpy as np
import pandas as pd
import xarray as xr

from mcrel import rem
from mcrel.base import checks
from mcrel.base.datasets import described
from mcrel.base.errors import naming
from mcrel.jobs.work import Work
from mcrel.kinds.cards import Axis, Card, Section, axis_values
from mcrel.kinds.formats import number
from mcrel.kinds.study import Presentation, Report, Study
from mcrel.plots import drawn_by


class CutSection(Section):
    """A path across the boundary, along ν."""

    gamma: float
    ratio: float


class PhaseCard(Card, kw_only=True):
    gamma: Axis
    nu: Axis
    cut_nu: Axis
    cuts: list[CutSection]


class PhaseStudy(Study[PhaseCard]):
    """All is in closed form, so it has no tasks."""

    card_type = PhaseCard

    def prepare(self) -> None:
        card, self.tasks = self.card, []
        nus, along = axis_values("nu", card.nu), axis_values("cut_nu", card.cut_nu)
        checks.integer("the number of values of nu", len(nus), high=100)
        checks.integer("the number of cuts", len(card.cuts), high=100)
        self._boundary = rem.phase_boundary(axis_values("gamma", card.gamma), nus)
        with naming("cuts"):
            entropies = [rem.clamped_entropy(cut.gamma, cut.ratio, along) for cut in card.cuts]
        places = {key: ("cut", [float(getattr(cut, key)) for cut in card.cuts]) for key in ("gamma", "ratio")}
        self._cuts = described(xr.concat(entropies, "cut").assign(places))

    def results(self, work: Work) -> dict[str, xr.Dataset]:
        return {"summary": self._boundary, "cuts": self._cuts}


def report(tree: xr.DataTree, brief: bool) -> Report:
    summary = tree["summary"].to_dataset()
    if brief:
        summary = summary.isel(
            gamma=np.unique(np.abs(summary.gamma.values - [[0.5], [1], [2]]).argmin(axis=1))
        )
    rows = summary.ratio.to_dataset("form").to_dataframe(("gamma", "nu")).reset_index()
    titles = {"gamma": "γ", "nu": "ν", "gumbel": "Gumbel form", "argmax": "argmax problem"}
    table = pd.DataFrame({title: rows[name].map(number) for name, title in titles.items()})
    return Report(
        [table], ["Clamped states localise above this Δ_s/Δ_t: smoothly for γ > 1, and in a jump otherwise."]
    )


STUDY = PhaseStudy
PRESENTATION = Presentation(report, drawn_by("rem", "phase_diagram"))
