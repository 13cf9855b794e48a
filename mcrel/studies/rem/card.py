"""Cards of the kinds "rem" and "phase_diagram"."""

from typing import Any

from mcrel.cards.axes import Axis, WholeAxis, axis_values, size_values
from mcrel.cards.job import Job
from mcrel.cards.sections import Card, Section
from mcrel.core import checks
from mcrel.core.errors import naming
from mcrel.core.sweep import sweep
from mcrel.engine.tasks import Task
from mcrel.rem.averages import averages_task, finish
from mcrel.rem.clamping import entropy_cuts, phase_boundary
from mcrel.rem.model import MAX_N, RandomEnergies
from mcrel.rem.realisations import realisations_recipe

MAX_POINTS_A_CURVE = 2000
MAX_CURVES = 20_000
MAX_BOUNDARIES = 100


class RemCard(Card, kw_only=True):
    seed: int = 0
    n: WholeAxis
    gamma: Axis
    delta_over_critical: Axis
    realisations: int = 0
    annealed: bool = False

    GROWS = ("n", "gamma", "delta_over_critical", "realisations")


class RemJob(Job[RemCard]):
    card_type = RemCard
    finish = staticmethod(finish)

    def prepare(self) -> None:
        card, seed, key = self.card, checks.integer("seed", self.card.seed, low=0), "delta_over_critical"
        points = sweep(
            n=size_values("n", card.n, high=MAX_N), gamma=axis_values("gamma", card.gamma).tolist()
        )
        ratios = checks.axis(key, axis_values(key, card.delta_over_critical), low=0)
        checks.integer(f"the number of values of {key}", len(ratios), high=MAX_POINTS_A_CURVE)
        count = checks.integer("realisations", card.realisations, low=0)
        checks.integer("the number of curves", len(points) * (count + 1), high=MAX_CURVES)
        realisations: list[Task[Any]] = []
        for point in points:
            model = RandomEnergies.checked(**point)
            deltas = model.deltas(ratios * model.critical_delta)
            self.tasks.append(averages_task(model, deltas))
            realisations += realisations_recipe(model, deltas, count, seed).tasks
        self.tasks += realisations
        self.about = {key: ratios.tolist(), "annealed": card.annealed}


class CutSection(Section):
    """A path across the boundary, along ν."""

    gamma: float
    ratio: float


class PhaseCard(Card, kw_only=True):
    gamma: Axis
    nu: Axis
    cut_nu: Axis
    cuts: list[CutSection]

    GROWS = ("gamma", "nu", "cut_nu", "cuts")


class PhaseJob(Job[PhaseCard]):
    """All is in closed form, so it has no tasks."""

    card_type = PhaseCard

    def prepare(self) -> None:
        card = self.card
        nus, along = axis_values("nu", card.nu), axis_values("cut_nu", card.cut_nu)
        checks.integer("the number of values of nu", len(nus), high=MAX_BOUNDARIES)
        checks.integer("the number of cuts", len(card.cuts), high=MAX_BOUNDARIES)
        self.groups["summary"] = phase_boundary(axis_values("gamma", card.gamma), nus)
        with naming("cuts"):
            self.groups["cuts"] = entropy_cuts([(cut.gamma, cut.ratio) for cut in card.cuts], along)


JOBS = {"rem": RemJob, "phase_diagram": PhaseJob}
