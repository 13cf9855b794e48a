"""Cards of kind "finite_size": the exact transition of generated samples, against their size."""

from typing import Any

from msgspec.structs import asdict

from mcrel.assembly.finite_size import assemble
from mcrel.base import checks
from mcrel.base.sweep import sweep
from mcrel.cards.axes import WholeAxis, size_values
from mcrel.cards.sections import Card, Section
from mcrel.cards.tables import Entry, Tables, with_axes
from mcrel.kinds.tilted.ensemble_job import EnsembleJob, ensemble_tables
from mcrel.kinds.tilted.ensembles import SOURCES, EnsembleSection
from mcrel.tilted.ensembles import MAX_SIZE
from mcrel.tilted.solver.transitions import transition_recipe


class _Family(Section, kw_only=True):
    source: str
    priors: list[float] | None = None
    p: list[float] | None = None
    multiplicity: list[int] | None = None

    def defaults(self) -> dict[str, Any]:
        return EnsembleSection(**asdict(self)).defaults()


FamilySection: Any = with_axes(_Family, n_states=int, mu=float, prior=float)


class FiniteSizeCard(Card, kw_only=True):
    seed: int = 0
    n: WholeAxis
    ensembles: dict[str, FamilySection]

    def sizes(self) -> list[int]:
        return size_values("n", self.n, high=MAX_SIZE)

    def tables(self) -> Tables:
        generated = [name for name, source in SOURCES.items() if "n" in source.needs]
        for name, family in self.ensembles.items():
            checks.choice(f"ensembles.{name}.source", family.source, generated)
        return ensemble_tables(self.ensembles, n=len(self.sizes()))


class FiniteSizeJob(EnsembleJob[FiniteSizeCard]):
    card_type = FiniteSizeCard
    assemble = staticmethod(assemble)

    @classmethod
    def entries_of(cls, card: FiniteSizeCard, tables: Tables) -> list[Entry]:
        return [_of_size(**point) for point in sweep(family=tables.entries, n=card.sizes())]

    def plan(self) -> None:
        points = sweep(family=[family.name for family in self.tables[0].entries], n=self.card.sizes())
        for (name, ensemble), point in zip(self.ensembles.items(), points, strict=True):
            self.tasks += transition_recipe(ensemble, name, **point).tasks

    def growing(self) -> dict[str, Any]:
        return {"n": self.card.sizes()}


def _of_size(family: Entry, n: int) -> Entry:
    names = {field: f"{getattr(family, field)} (n = {n})" for field in ("name", "label", "place")}
    return family._replace(section=EnsembleSection(n=n, **asdict(family.section)), **names)  # type: ignore[arg-type]


JOB = FiniteSizeJob
