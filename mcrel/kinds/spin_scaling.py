"""Cards of kind "spin_scaling": how H[E] grows with the number of spins, as h_E ln n."""

import math
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec

from mcrel.assembly.spin_scaling import assemble
from mcrel.base import checks
from mcrel.base.errors import InputError, ReliabilityWarning, naming
from mcrel.base.recipe import Recipe
from mcrel.base.states import Arrays
from mcrel.base.tasks import Calculation, Named, Plan, Task
from mcrel.base.work import Work
from mcrel.cards.axes import WholeAxis, size_values
from mcrel.cards.sections import Card, Section
from mcrel.cards.tables import Entry, Tables, with_axes
from mcrel.jobs.job import Job
from mcrel.kinds.spins import models
from mcrel.spectrum import Spectrum
from mcrel.spins.catalogue import MODELS
from mcrel.spins.couplings import MAX_SPINS
from mcrel.spins.exact import is_trusted

_OF_SERIES = ("n", "n_beta", "beta")  # all other keys are the model's


class _Series(Section, kw_only=True):
    """Without `n_beta` or `beta`, H[E] is taken at its peak."""

    model: str
    n: WholeAxis
    periodic: bool | list[bool] | None = None
    disorder: str | None = None
    method: str | None = None
    replicas: int | None = None

    def others(self) -> dict[str, Any]:
        return {key: value for key, value in super().others().items() if key != "n"}


SeriesSection: Any = with_axes(
    _Series, n_beta=float, beta=float, dimension=int, q=int, p=int, fields=float, energy_bin=float
)


class ScalingCard(Card, kw_only=True):
    seed: int | None = None
    sweeps: int | None = None
    realisations: int | None = None
    series: dict[str, SeriesSection]


class ScalingJob(Job[ScalingCard]):
    card_type = ScalingCard
    assemble = staticmethod(assemble)

    def prepare(self) -> None:
        card, self.tables, self._sizes = self.card, [Tables("series", "series", self.card.series)], {}
        self._realisations = models.count_realisations(card.realisations, list(card.series.values()))
        self._effort = models.Effort(card.sweeps, None, checks.integer("seed", card.seed or 0, low=0))
        for entry in self.tables[0].entries:
            with naming(entry.place):
                largest = MODELS[checks.choice("model", entry.section.model, MODELS)].largest_n or MAX_SPINS
                sizes = sorted(size_values("n", entry.section.n, low=2, high=largest))
                self._sizes[f"series.{entry.table}.n"] = sizes
                for n in sizes:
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
        section = models.ModelSection(**keys, **MODELS[entry.section.model].sized(n, keys))
        models.check_model(section)
        key, about = f"{entry.name}/{n}", {"role": "relevance", "series": entry.name, "n": n}
        if models.has_own_method(section):  # its spectrum is quick, and too large to store
            recipe = models.recipe_of(section, "", None, self._effort)
            return [Calculation(key, about, _measure_at_once, recipe, beta, memory=recipe.tasks[0].memory)]
        about |= {"is_random": models.is_random(section), "is_binned": bool(section.energy_bin)}
        tasks: list[Task[Any]] = []
        for index in range(self._realisations if models.is_random(section) else 1):
            couplings = models.couplings_of(section, self._effort.seed, index)
            recipe = models.recipe_of(section, f"{key}/{index}", couplings, self._effort)
            tasks.append(_Measurement(f"{key}/{index}", about, recipe, beta))
        return tasks

    def growing(self) -> dict[str, Any]:
        return self._sizes | {"realisations": self.card.realisations}


class Measured(NamedTuple):
    relevance: float
    relevance_error: float
    trusted: bool


class _Measurement(Named[Measured], Plan[Measured]):
    """Its one round makes the spectrum, with the checkpoints of that spectrum's own tasks."""

    def __init__(self, key: str, about: dict[str, Any], recipe: Recipe[Spectrum], beta: float | None) -> None:
        super().__init__(key, about, 1)
        self._recipe, self._beta, self.usual_tasks = recipe, beta, len(recipe.tasks)

    @property
    def kept_memory(self) -> int:
        return sum(task.kept_memory for task in self._recipe.tasks)

    @property
    def memory(self) -> int:
        return self.kept_memory + max(task.memory - task.kept_memory for task in self._recipe.tasks)

    def decide(self, found: Work) -> Any | None:
        return None if found.records else "spectrum"

    def round(self, decision: Any) -> Sequence[Task[Any]]:
        return self._recipe.tasks

    def start_from(self, found: Work) -> Measured:
        return (
            _measure(self._recipe.finish(found), self._beta)
            if found.records
            else Measured(math.nan, math.nan, False)
        )

    def step(self, state: Measured, budget: int) -> tuple[Measured, Arrays]:
        return state, {}


def _measure_at_once(recipe: Recipe[Spectrum], beta: float | None) -> Measured:
    return _measure(recipe.run(1), beta)


def _measure(spectrum: Spectrum, beta: float | None) -> Measured:
    with warnings.catch_warnings(action="ignore", category=ReliabilityWarning):  # the report says it
        row = spectrum.peak() if beta is None else spectrum.curve(beta).isel(beta=0)
    return Measured(float(row.relevance), float(row.get("relevance_error", 0.0)), is_trusted(spectrum))


JOB = ScalingJob
