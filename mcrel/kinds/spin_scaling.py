"""Cards of kind "spin_scaling": how H[E] grows with the number of spins, as h_E ln n."""

from typing import NamedTuple

from mcrel.assembly.spin_scaling import assemble
from mcrel.base import checks
from mcrel.base.errors import InputError, naming
from mcrel.base.sweep import sweep
from mcrel.base.tasks import Calculation
from mcrel.cards.axes import size_values
from mcrel.cards.sections import Card, Section
from mcrel.jobs.job import Job
from mcrel.spins.catalogue import MODELS

_LARGEST_N = {name: model.largest_n for name, model in MODELS.items() if model.largest_n}


class SeriesSection(Section):
    """Without `n_beta`, H[E] is taken at its peak."""

    model: str
    n: list[int]
    n_beta: float | None = None


class ScalingCard(Card, kw_only=True):
    series: dict[str, SeriesSection]


class ScalingJob(Job[ScalingCard]):
    card_type = ScalingCard
    assemble = staticmethod(assemble)

    def prepare(self) -> None:
        if not self.card.series:
            raise InputError("the card has no [series.NAME] section")
        for name, section in self.card.series.items():
            with naming(f"series.{name}"):
                largest = _LARGEST_N[checks.choice("model", section.model, _LARGEST_N)]
                n_beta = None if section.n_beta is None else checks.real("n_beta", section.n_beta)
                for point in sweep(series=[name], n=sorted(size_values("n", section.n, low=2, high=largest))):
                    about, n = {"role": "relevance"} | point, point["n"]
                    self.tasks.append(Calculation(f"{name}/{n}", about, _measure, section.model, n, n_beta))


class Measured(NamedTuple):
    relevance: float


def _measure(model: str, n: int, n_beta: float | None) -> Measured:
    spectrum = MODELS[model].of_size(n).run(1)
    return Measured((spectrum.peak() if n_beta is None else spectrum.curve(n_beta / n)).relevance.item())


JOB = ScalingJob
