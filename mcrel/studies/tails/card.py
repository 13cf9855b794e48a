"""Cards of kind "tail"."""

import math
from typing import Any

import numpy as np

from mcrel.cards.axes import Axis, Range, axis_values
from mcrel.cards.sections import Card
from mcrel.cards.tables import Tables
from mcrel.core import checks
from mcrel.core.checks import Floats
from mcrel.core.errors import InputError, naming
from mcrel.studies.tilted.ensembles import EnsembleJob, SweptEnsemble, ensemble_tables
from mcrel.studies.tilted.exact import exact_tasks
from mcrel.tilted.ensembles import MAX_BETA
from mcrel.tilted.tails.event import SIDES
from mcrel.tilted.tails.probability import (
    DRAWS,
    TARGET_ERRORS,
    effort_for,
    either_entropy,
    finish,
    tail_recipe,
)

_NODES_A_DECADE = 8  # of |β|, on the exact curve


class TailCard(Card, kw_only=True):
    seed: int = 0
    resolution: Axis | None = None
    relevance: Axis | None = None
    side: str | list[str]
    target_error: float | None = None
    draws: int = DRAWS
    exact: bool | None = None
    ensembles: dict[str, SweptEnsemble]

    GROWS = ("resolution", "relevance", "side", "draws", "target_error")

    def defaults(self) -> dict[str, Any]:
        return {"resolution": [], "relevance": [], "target_error": TARGET_ERRORS[self.thresholds()[0]]}

    def thresholds(self) -> tuple[str, list[float]]:
        """Of which entropy, and their values."""
        entropy, axis = either_entropy(self.resolution, self.relevance)
        return entropy, axis_values(entropy, axis).tolist()

    def tables(self) -> Tables:
        entropy, thresholds = self.thresholds()
        return ensemble_tables(self.ensembles, **{entropy: len(thresholds)})


class TailJob(EnsembleJob[TailCard]):
    card_type = TailCard
    finish = staticmethod(finish)

    def plan(self) -> None:
        card, ensembles = self.card, self.ensembles
        entropy, thresholds = card.thresholds()
        sides = dict.fromkeys([card.side] if isinstance(card.side, str) else card.side)
        if not sides:
            raise InputError('side is empty; give "below", "above" or both')
        for side in sides:
            checks.choice("side", side, SIDES)
        effort = effort_for(entropy, card.target_error, card.draws)
        for entry in self.tables[0].entries:
            with naming(entry.place):
                for side in sides:
                    recipe = tail_recipe(
                        ensembles[entry.name], entropy, side, thresholds, entry.name, card.seed, effort
                    )
                    self.tasks += recipe.tasks
        tilts = {name: _tilts(ensemble.n) for name, ensemble in ensembles.items()}
        self.tasks += exact_tasks(ensembles, tilts, card.exact if entropy == "resolution" else False)


def _tilts(n: int) -> Floats:
    """Of both signs, from a tilt that barely moves the mean to the strongest."""
    count = math.ceil(_NODES_A_DECADE * math.log10(MAX_BETA * n))
    strengths = axis_values("beta", Range(start=1 / n, stop=MAX_BETA, num=count, log=True))
    return np.concatenate([-strengths[::-1], [0.0], strengths])


JOBS = {"tail": TailJob}
