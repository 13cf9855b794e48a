"""Cards of kind "tail": the probability of rare resolutions, beside the Legendre transform of ln Z."""

import math
from typing import Any

import numpy as np
import xarray as xr

from mcrel.assembly.tail import assemble
from mcrel.base import checks
from mcrel.base.checks import Floats
from mcrel.base.errors import InputError, naming
from mcrel.cards.axes import Axis, Range, axis_values
from mcrel.cards.sections import Card
from mcrel.cards.sources import Sources
from mcrel.jobs.job import Job
from mcrel.kinds.tilted.ensembles import EnsembleSection, ensembles_of, read_samples
from mcrel.kinds.tilted.exact import exact_tasks
from mcrel.tilted.ensembles import MAX_BETA
from mcrel.tilted.tails.event import SIDES
from mcrel.tilted.tails.probability import DRAWS, TARGET_ERROR, tail_recipe
from mcrel.tilted.tails.task import Effort

_NODES_A_DECADE = 8  # of |β|, on the exact curve


class TailCard(Card, kw_only=True):
    seed: int = 0
    resolution: Axis
    side: str | list[str]
    target_error: float = TARGET_ERROR
    draws: int = DRAWS
    exact: bool | None = None
    ensembles: dict[str, EnsembleSection]


class TailJob(Job[TailCard]):
    card_type = TailCard
    assemble = staticmethod(assemble)

    @classmethod
    def read_inputs(cls, card: TailCard, sources: Sources) -> xr.Dataset:
        return read_samples(card.ensembles, checks.integer("seed", card.seed, low=0), sources)

    def prepare(self) -> None:
        card = self.card
        self._thresholds = axis_values("resolution", card.resolution).tolist()
        sides = dict.fromkeys([card.side] if isinstance(card.side, str) else card.side)
        if not sides:
            raise InputError('side is empty; give "below", "above" or both')
        self._sides = [checks.choice("side", side, SIDES) for side in sides]
        effort = Effort.checked(card.target_error, card.draws)
        ensembles = ensembles_of(card.ensembles, self.inputs)
        for name, ensemble in ensembles.items():
            with naming(f"ensembles.{name}"):
                for side in self._sides:
                    self.tasks += tail_recipe(ensemble, side, self._thresholds, name, card.seed, effort).tasks
        tilts = {name: _tilts(ensemble.n) for name, ensemble in ensembles.items()}
        self.tasks += exact_tasks(ensembles, tilts, card.exact)

    def growing(self) -> dict[str, Any]:
        return {"resolution": self._thresholds, "side": self._sides, "draws": self.card.draws}


def _tilts(n: int) -> Floats:
    """Of both signs, from a tilt that barely moves the mean to the strongest."""
    count = math.ceil(_NODES_A_DECADE * math.log10(MAX_BETA * n))
    strengths = axis_values("beta", Range(start=1 / n, stop=MAX_BETA, num=count, log=True))
    return np.concatenate([-strengths[::-1], [0.0], strengths])


JOB = TailJob
