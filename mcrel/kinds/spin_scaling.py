"""Cards of kind "spin_scaling": how H[E] grows with the number of spins, as h_E ln n."""

from typing import Any, NamedTuple

from mcrel.assembly.spin_scaling import assemble
from mcrel.base import checks
from mcrel.base.errors import naming
from mcrel.base.sweep import sweep
from mcrel.base.tasks import Calculation
from mcrel.cards.axes import WholeAxis, size_values
from mcrel.cards.sections import Card, Section
from mcrel.cards.tables import Tables, with_axes
from mcrel.jobs.job import Job
from mcrel.spins.catalogue import MODELS

_LARGEST_N = {name: model.largest_n for name, model in MODELS.items() if model.largest_n}


class _Series(Section, kw_only=True):
    """Without `n_beta`, H[E] is taken at its peak."""

    model: str
    n: WholeAxis

    def others(self) -> dict[str, Any]:
        return {"model": self.model}


SeriesSection: Any = with_axes(_Series, n_beta=float)


class ScalingCard(Card, kw_only=True):
    series: dict[str, SeriesSection]


class ScalingJob(Job[ScalingCard]):
    card_type = ScalingCard
    assemble = staticmethod(assemble)

    def prepare(self) -> None:
        self.tables, self._sizes = [Tables("series", "series", self.card.series)], {}
        for entry in self.tables[0].entries:
            with naming(entry.place):
                section = entry.section
                largest = _LARGEST_N[checks.choice("model", section.model, _LARGEST_N)]
                n_beta = None if section.n_beta is None else checks.real("n_beta", section.n_beta)
                sizes = self._sizes[f"series.{entry.table}.n"] = sorted(
                    size_values("n", section.n, low=2, high=largest)
                )
                for point in sweep(series=[entry.name], n=sizes):
                    about, n = {"role": "relevance"} | point, point["n"]
                    self.tasks.append(
                        Calculation(f"{entry.name}/{n}", about, _measure, section.model, n, n_beta)
                    )

    def growing(self) -> dict[str, Any]:
        return self._sizes


class Measured(NamedTuple):
    relevance: float


def _measure(model: str, n: int, n_beta: float | None) -> Measured:
    spectrum = MODELS[model].of_size(n).run(1)
    return Measured((spectrum.peak() if n_beta is None else spectrum.curve(n_beta / n)).relevance.item())


JOB = ScalingJob
