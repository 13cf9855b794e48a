"""Cards of kind "finite_size": the exact transition of generated samples, against their size."""

import xarray as xr
from msgspec.structs import asdict

from mcrel.assembly.finite_size import assemble
from mcrel.base import checks
from mcrel.base.sweep import Point, sweep
from mcrel.cards.axes import size_values
from mcrel.cards.sections import Card, Section
from mcrel.cards.sources import Sources
from mcrel.jobs.job import Job
from mcrel.kinds.tilted.ensembles import SOURCES, EnsembleSection, ensembles_of, read_samples
from mcrel.tilted.ensembles import MAX_SIZE
from mcrel.tilted.solver.transitions import transition_recipe


class FamilySection(Section):
    source: str
    n_states: int | None = None
    prior: float | list[float] | None = None
    mu: float | None = None
    p: list[float] | None = None
    multiplicity: list[int] | None = None


class FiniteSizeCard(Card, kw_only=True):
    seed: int = 0
    n: list[int]
    ensembles: dict[str, FamilySection]

    def points(self) -> dict[str, Point]:
        """By the name of their ensemble."""
        points = sweep(family=self.ensembles, n=size_values("n", self.n, high=MAX_SIZE))
        return {f"{point['family']} (n = {point['n']})": point for point in points}

    def sections(self) -> dict[str, EnsembleSection]:
        generated = [name for name, source in SOURCES.items() if "n" in source.needs]
        for name, family in self.ensembles.items():
            checks.choice(f"ensembles.{name}.source", family.source, generated)
        return {
            name: EnsembleSection(n=point["n"], **asdict(self.ensembles[point["family"]]))
            for name, point in self.points().items()
        }


class FiniteSizeJob(Job[FiniteSizeCard]):
    card_type = FiniteSizeCard
    assemble = staticmethod(assemble)

    @classmethod
    def read_inputs(cls, card: FiniteSizeCard, sources: Sources) -> xr.Dataset:
        return read_samples(card.sections(), checks.integer("seed", card.seed, low=0), sources)

    def prepare(self) -> None:
        ensembles = ensembles_of(self.card.sections(), self.inputs)
        for name, point in self.card.points().items():
            self.tasks += transition_recipe(ensembles[name], name, **point).tasks


JOB = FiniteSizeJob
