"""Cards of the kinds "spins" and "spin_scaling"."""

from typing import Any, Self

import msgspec
import xarray as xr

from mcrel.cards.axes import Axis, WholeAxis, axis_values, size_values
from mcrel.cards.job import Job
from mcrel.cards.sections import Card, Section
from mcrel.cards.sources import Sources
from mcrel.cards.tables import Entry, Tables, with_axes
from mcrel.core import checks
from mcrel.core.errors import InputError, naming
from mcrel.core.sweep import entry_name
from mcrel.engine.tasks import Calculation, Task, check_target
from mcrel.spins import methods, scaling
from mcrel.spins.catalogue import MODELS
from mcrel.spins.couplings import MAX_SPINS
from mcrel.spins.finish import finish
from mcrel.spins.walker import Walker
from mcrel.studies.spins.inputs import couplings_in, inputs_of, read_inputs
from mcrel.studies.spins.models import (
    ModelSection,
    SolverSettings,
    check_model,
    count_realisations,
    couplings_of,
    has_own_method,
    is_random,
    joint_of,
    recipe_of,
)

_SECONDS_A_WALKER, _SECONDS_A_LEVEL, _SECONDS_A_REALISATION = 0.1, 2e-4, 0.05  # to fit and finish
_OF_SERIES = ("n", "n_beta", "beta")  # all other keys are the model's


class SpinsCard(Card, kw_only=True):
    seed: int = 0
    beta: Axis | None = None
    bin_width: float | None = None
    sweeps: int | None = None
    target_error: float | None = None
    realisations: int | None = None
    models: dict[str, ModelSection]

    GROWS = ("sweeps", "beta", "target_error", "realisations")

    def tables(self) -> Tables:
        return Tables("models", "model", self.models)


class SpinsJob(Job[SpinsCard]):
    card_type = SpinsCard
    finish = staticmethod(finish)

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
            self.about |= {"realisations": families}
        settings = SolverSettings.of(
            card.sweeps, target_error, checks.integer("seed", card.seed, low=0), self.stored_keys
        )
        sweeps: dict[str, list[Entry]] = {}  # the entries that differ only in their uniform field
        for entry in entries:
            others = {key: value for key, value in entry.numbers.items() if key != "fields"}
            sweeps.setdefault(entry_name(entry.table, others), []).append(entry)
        for name, sweep in sweeps.items():
            for index in range(self._realisations) if is_random(sweep[0].section) else [None]:
                self._add_sweep(name, sweep, index, settings)
        if families or "joint" in self.about:
            self.about["models"] = [entry.label for entry in entries]
        self._walkers = [task for task in self.tasks if isinstance(task, Walker)]
        for key in ("sweeps", "target_error"):
            if getattr(card, key) is not None and not self._walkers:
                raise InputError(f'{key} is for models with method = "estimate", and the card has none')

    def _add_sweep(self, name: str, sweep: list[Entry], index: int | None, settings: SolverSettings) -> None:
        """Of one realisation, if there is an `index`. A field whose own tasks are stored goes on with those."""
        section, suffix = sweep[0].section, "" if index is None else f"/{index}"
        couplings = (
            self._couplings[sweep[0].name] if index is None else couplings_of(section, settings.seed, index)
        )
        fields = {
            one.name: one.section.fields or 0.0
            for one in sweep
            if one.name + suffix not in settings.stored_roles
        }
        with naming(sweep[0].place):
            joint = joint_of(
                section, name := f"{name}/joint{suffix}", couplings, list(fields.values()), settings
            )
        if joint:
            self.tasks += joint[1].tasks
            self.about.setdefault("joint", {})[name] = list(joint[0])
        for entry in sweep:
            if joint and entry.name in fields:
                known_as = entry.label if index is None else entry.name + suffix
                self.about.setdefault("in_field", {})[known_as] = [name, fields[entry.name]]
            else:
                with naming(entry.place):
                    self.tasks += recipe_of(entry.section, entry.name + suffix, couplings, settings).tasks

    def forecast(self, workers: int | None) -> str | None:
        return methods.forecast(self.own_tasks())

    def seconds_to_finish(self, rows: int, points: int) -> float:
        fits = sum(_SECONDS_A_WALKER + _SECONDS_A_LEVEL * walker.graph.levels for walker in self._walkers)
        return fits + _SECONDS_A_REALISATION * sum(map(len, self.about.get("realisations", {}).values()))


class _SeriesKeys(Section, kw_only=True):
    """Without `n_beta` or `beta`, H[E] is taken at its peak."""

    model: str
    n: WholeAxis
    periodic: bool | list[bool] | None = None
    disorder: str | None = None
    method: str | None = None
    replicas: int | None = None

    GROWS = ("n",)


SeriesSection: Any = with_axes(
    _SeriesKeys, n_beta=float, beta=float, dimension=int, q=int, p=int, fields=float, energy_bin=float
)


class ScalingCard(Card, kw_only=True):
    seed: int | None = None
    sweeps: int | None = None
    realisations: int | None = None
    series: dict[str, SeriesSection]

    GROWS = ("realisations",)


class ScalingJob(Job[ScalingCard]):
    card_type = ScalingCard
    finish = staticmethod(scaling.finish)

    def prepare(self) -> None:
        card, self.tables = self.card, [Tables("series", "series", self.card.series)]
        self._realisations = count_realisations(card.realisations, list(card.series.values()))
        self._settings = SolverSettings.of(
            card.sweeps, None, checks.integer("seed", card.seed or 0, low=0), self.stored_keys
        )
        for entry in self.tables[0].entries:
            with naming(entry.place):
                largest = MODELS[checks.choice("model", entry.section.model, MODELS)].largest_n or MAX_SPINS
                for n in sorted(size_values("n", entry.section.n, low=2, high=largest)):
                    self.tasks += self._tasks_of(entry, n)

    def _tasks_of(self, entry: Entry, n: int) -> list[Task[Any]]:
        given = {
            key: value for key, value in msgspec.structs.asdict(entry.section).items() if value is not None
        }
        if "beta" in given and "n_beta" in given:
            raise InputError("give either beta or n_beta")
        beta = checks.real("n_beta", given["n_beta"]) / n if "n_beta" in given else given.get("beta")
        beta = None if beta is None else checks.real("beta", beta)
        keys = {key: value for key, value in given.items() if key not in _OF_SERIES}
        section = ModelSection(**keys, **MODELS[entry.section.model].sized(n, keys))
        check_model(section)
        key, about = f"{entry.name}/{n}", {"role": "relevance", "series": entry.name, "n": n}
        if has_own_method(section) and not section.fields:  # its spectrum is quick, and too large to store
            recipe = recipe_of(section, "", None, self._settings)
            return [
                Calculation(key, about, scaling.measure_at_once, recipe, beta, memory=recipe.tasks[0].memory)
            ]
        about |= {"is_random": is_random(section), "is_binned": bool(section.energy_bin)}
        tasks: list[Task[Any]] = []
        for index in range(self._realisations if is_random(section) else 1):
            couplings = None if has_own_method(section) else couplings_of(section, self._settings.seed, index)
            recipe = recipe_of(section, f"{key}/{index}", couplings, self._settings)
            tasks.append(scaling.Measurement(f"{key}/{index}", about, recipe, beta))
        return tasks


JOBS = {"spins": SpinsJob, "spin_scaling": ScalingJob}
