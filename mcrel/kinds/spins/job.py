"""The tasks of a spins card."""

from typing import Any, Self

import xarray as xr

from mcrel.assembly.spins import assemble
from mcrel.base import checks
from mcrel.base.errors import InputError, naming
from mcrel.base.tasks import check_target
from mcrel.cards.axes import Axis, axis_values
from mcrel.cards.sections import Card
from mcrel.cards.sources import Sources
from mcrel.cards.tables import Tables
from mcrel.jobs.job import Job
from mcrel.kinds.spins.models import Effort, ModelSection, inputs_of, matrices_of, read_matrices, recipe_of
from mcrel.spins.walker import Walker

_SECONDS_A_WALKER, _SECONDS_A_LEVEL = 0.1, 2e-4  # to fit and assemble


class SpinsCard(Card, kw_only=True):
    seed: int = 0
    beta: Axis | None = None
    bin_width: float | None = None
    sweeps: int | None = None
    target_error: float | None = None
    models: dict[str, ModelSection]

    def tables(self) -> Tables:
        return Tables("models", "model", self.models)


class SpinsJob(Job[SpinsCard]):
    card_type = SpinsCard
    assemble = staticmethod(assemble)

    @classmethod
    def read_inputs(cls, card: SpinsCard, sources: Sources) -> xr.Dataset:
        return read_matrices(card.tables().entries, sources)

    def inputs_after(self, earlier: Self) -> xr.Dataset:
        return inputs_of(self.tables[0].entries, self._matrices | earlier._matrices)

    def prepare(self) -> None:
        card, self.tables = self.card, [self.card.tables()]
        entries, target_error = self.tables[0].entries, check_target(card.target_error)
        self._matrices = matrices_of(entries, self.inputs)
        self.about = {
            "beta": None if card.beta is None else axis_values("beta", card.beta).tolist(),
            "bin_width": None
            if card.bin_width is None
            else checks.real("bin_width", card.bin_width, positive=True),
            "n_spins": self.inputs.n_spins.sel(model=[entry.label for entry in entries]).values.tolist(),
        }
        effort = Effort(card.sweeps, target_error, checks.integer("seed", card.seed, low=0))
        for entry in entries:
            with naming(entry.place):
                self.tasks += recipe_of(entry, self._matrices[entry.name], effort).tasks
        self._walkers = [task for task in self.tasks if isinstance(task, Walker)]
        for key in ("sweeps", "target_error"):
            if getattr(card, key) is not None and not self._walkers:
                raise InputError(f'{key} is for models with method = "estimate", and the card has none')

    def growing(self) -> dict[str, Any]:
        """The default number of sweeps differs from model to model, so the runner compares the work itself."""
        return {
            "sweeps": self.card.sweeps,
            "beta": self.about["beta"],
            "target_error": self.card.target_error,
        }

    def seconds_to_assemble(self, rows: int, points: int) -> float:
        return sum(_SECONDS_A_WALKER + _SECONDS_A_LEVEL * walker.graph.levels for walker in self._walkers)
