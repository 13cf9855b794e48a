"""Cards of kind "phase_diagram": where clamped states localise, and how (Fig. 13)."""

from typing import Any

import xarray as xr

from mcrel import rem
from mcrel.base import checks
from mcrel.base.datasets import described
from mcrel.base.errors import naming
from mcrel.cards.axes import Axis, axis_values
from mcrel.cards.sections import Card, Section
from mcrel.jobs.job import Job

MAX_CURVES = 100


class CutSection(Section):
    """A path across the boundary, along ν."""

    gamma: float
    ratio: float


class PhaseCard(Card, kw_only=True):
    gamma: Axis
    nu: Axis
    cut_nu: Axis
    cuts: list[CutSection]


class PhaseJob(Job[PhaseCard]):
    """All is in closed form, so it has no tasks."""

    card_type = PhaseCard

    def prepare(self) -> None:
        card = self.card
        nus, along = axis_values("nu", card.nu), axis_values("cut_nu", card.cut_nu)
        checks.integer("the number of values of nu", len(nus), high=MAX_CURVES)
        checks.integer("the number of cuts", len(card.cuts), high=MAX_CURVES)
        self.groups["summary"] = rem.phase_boundary(axis_values("gamma", card.gamma), nus)
        with naming("cuts"):
            entropies = [rem.clamped_entropy(cut.gamma, cut.ratio, along) for cut in card.cuts]
        places = {key: ("cut", [float(getattr(cut, key)) for cut in card.cuts]) for key in ("gamma", "ratio")}
        self.groups["cuts"] = described(xr.concat(entropies, "cut").assign(places))

    def growing(self) -> dict[str, Any]:
        axes = {key: axis_values(key, getattr(self.card, key)).tolist() for key in ("gamma", "nu", "cut_nu")}
        return axes | {"cuts": [(cut.gamma, cut.ratio) for cut in self.card.cuts]}


JOB = PhaseJob
