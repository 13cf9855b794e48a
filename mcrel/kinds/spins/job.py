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
from mcrel.jobs.stored import StoredRun
from mcrel.kinds.spins.inputs import couplings_in, inputs_of, read_inputs
from mcrel.kinds.spins.models import (
    Effort,
    ModelSection,
    count_realisations,
    couplings_of,
    is_random,
    recipe_of,
)
from mcrel.spins import methods
from mcrel.spins.walker import Walker

_SECONDS_A_WALKER, _SECONDS_A_LEVEL, _SECONDS_A_REALISATION = 0.1, 2e-4, 0.05  # to fit and assemble


class SpinsCard(Card, kw_only=True):
    seed: int = 0
    beta: Axis | None = None
    bin_width: float | None = None
    sweeps: int | None = None
    target_error: float | None = None
    realisations: int | None = None
    models: dict[str, ModelSection]

    def tables(self) -> Tables:
        return Tables("models", "model", self.models)


class SpinsJob(Job[SpinsCard]):
    card_type = SpinsCard
    assemble = staticmethod(assemble)
    prefers_sums = True

    @classmethod
    def of_run(cls, run: StoredRun) -> Any:
        return super(SpinsJob, _Format1Job if run.format_version == 1 else cls).of_run(run)

    @classmethod
    def read_inputs(cls, card: SpinsCard, sources: Sources) -> xr.Dataset:
        return read_inputs(card.tables().entries, sources)

    def inputs_after(self, earlier: Self) -> xr.Dataset:
        return inputs_of(self.tables[0].entries, self._couplings | earlier._couplings)

    def prepare(self) -> None:
        card, self.tables = self.card, [self.card.tables()]
        entries, target_error = self.tables[0].entries, check_target(card.target_error)
        self._couplings = couplings_in(entries, self.inputs)
        self._realisations = count_realisations(card.realisations, list(card.models.values()))
        families = {
            entry.label: [f"{entry.name}/{index}" for index in range(self._realisations)]
            for entry in entries
            if is_random(entry.section)
        }
        self.about = {
            "beta": None if card.beta is None else axis_values("beta", card.beta).tolist(),
            "bin_width": None
            if card.bin_width is None
            else checks.real("bin_width", card.bin_width, positive=True),
            "n_spins": self.inputs.n_spins.sel(model=[entry.label for entry in entries]).values.tolist(),
        }
        if families:
            self.about |= {"models": [entry.label for entry in entries], "realisations": families}
        effort = Effort(
            card.sweeps, target_error, checks.integer("seed", card.seed, low=0), self.prefers_sums
        )
        for entry in entries:
            with naming(entry.place):
                for index, name in enumerate(families.get(entry.label, [entry.name])):
                    couplings = self._couplings[entry.name]
                    if entry.label in families:
                        couplings = couplings_of(entry.section, effort.seed, index)
                    self.tasks += recipe_of(entry.section, name, couplings, effort).tasks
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
            "realisations": self.card.realisations,
        }

    def forecast(self, workers: int | None) -> str | None:
        return methods.forecast(self.own_tasks())

    def seconds_to_assemble(self, rows: int, points: int) -> float:
        fits = sum(_SECONDS_A_WALKER + _SECONDS_A_LEVEL * walker.graph.levels for walker in self._walkers)
        return fits + _SECONDS_A_REALISATION * sum(map(len, self.about.get("realisations", {}).values()))


class _Format1Job(SpinsJob):
    """Runs of that format enumerated sparse models too, and their tasks are worked out from the card."""

    prefers_sums = False
