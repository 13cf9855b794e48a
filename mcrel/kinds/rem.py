"""Cards of kind "rem": the random energy model against Δ/Δ* (Fig. 14; Fig. 2 of Xie and Marsili)."""

from typing import Any

from mcrel.assembly.rem import assemble
from mcrel.base import checks
from mcrel.base.sweep import sweep
from mcrel.base.tasks import Task
from mcrel.cards.axes import Axis, WholeAxis, axis_values, size_values
from mcrel.cards.sections import Card
from mcrel.jobs.job import Job
from mcrel.rem.averages import averages_task
from mcrel.rem.model import MAX_N, Model
from mcrel.rem.realisations import realisations_recipe

MAX_POINTS_A_CURVE = 2000
MAX_CURVES = 20_000


class RemCard(Card, kw_only=True):
    seed: int = 0
    n: WholeAxis
    gamma: Axis
    delta_over_critical: Axis
    realisations: int = 0
    annealed: bool = False


class RemJob(Job[RemCard]):
    card_type = RemCard
    assemble = staticmethod(assemble)

    def prepare(self) -> None:
        card, seed, key = self.card, checks.integer("seed", self.card.seed, low=0), "delta_over_critical"
        self._axes: dict[str, Any] = {
            "n": size_values("n", card.n, high=MAX_N),
            "gamma": axis_values("gamma", card.gamma).tolist(),
        }
        points = sweep(**self._axes)
        ratios = checks.axis(key, axis_values(key, card.delta_over_critical), low=0)
        checks.integer(f"the number of values of {key}", len(ratios), high=MAX_POINTS_A_CURVE)
        count = checks.integer("realisations", card.realisations, low=0)
        checks.integer("the number of curves", len(points) * (count + 1), high=MAX_CURVES)
        realisations: list[Task[Any]] = []
        for point in points:
            model = Model.checked(**point)
            deltas = model.deltas(ratios * model.critical_delta)
            self.tasks.append(averages_task(model, deltas))
            realisations += realisations_recipe(model, deltas, count, seed).tasks
        self.tasks += realisations
        self.about = {key: ratios.tolist(), "annealed": card.annealed}

    def growing(self) -> dict[str, Any]:
        return self._axes | {
            "delta_over_critical": self.about["delta_over_critical"],
            "realisations": self.card.realisations,
        }


JOB = RemJob
