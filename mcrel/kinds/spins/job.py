"""The tasks of a spins card."""

from typing import Any

import xarray as xr

from mcrel.assembly.spins import assemble
from mcrel.base import checks
from mcrel.base.errors import InputError, naming
from mcrel.cards.axes import Axis, axis_values
from mcrel.cards.sections import Card
from mcrel.cards.sources import Sources
from mcrel.jobs.job import Job
from mcrel.kinds.spins.models import ModelSection, read_matrices, recipe_of
from mcrel.spins.walker import Walker

_SECONDS_A_WALKER, _SECONDS_A_LEVEL = 0.1, 2e-4  # to fit and assemble


class SpinsCard(Card, kw_only=True):
    seed: int = 0
    beta: Axis | None = None
    bin_width: float | None = None
    sweeps: int | None = None
    models: dict[str, ModelSection]


class SpinsJob(Job[SpinsCard]):
    card_type = SpinsCard
    assemble = staticmethod(assemble)

    @classmethod
    def read_inputs(cls, card: SpinsCard, sources: Sources) -> xr.Dataset:
        return read_matrices(card.models, sources)

    def prepare(self) -> None:
        card = self.card
        self.about = {
            "beta": None if card.beta is None else axis_values("beta", card.beta).tolist(),
            "bin_width": None
            if card.bin_width is None
            else checks.real("bin_width", card.bin_width, positive=True),
            "n_spins": self.inputs.n_spins.sel(model=list(card.models)).values.tolist(),
        }
        for name, section in card.models.items():
            with naming(f"models.{name}"):
                seed = checks.integer("seed", card.seed, low=0)
                self.tasks += recipe_of(name, section, self.inputs, card.sweeps, seed).tasks
        self._walkers = [task for task in self.tasks if isinstance(task, Walker)]
        if card.sweeps is not None and not self._walkers:
            raise InputError('sweeps is for models with method = "estimate", and the card has none')

    def growing(self) -> dict[str, Any]:
        """The default number of sweeps differs from model to model, so the runner compares the work itself."""
        stated = {"sweeps": self.card.sweeps, "beta": self.about["beta"]}
        return {key: value for key, value in stated.items() if value is not None}

    def seconds_to_assemble(self, rows: int) -> float:
        return sum(_SECONDS_A_WALKER + _SECONDS_A_LEVEL * walker.graph.levels for walker in self._walkers)
