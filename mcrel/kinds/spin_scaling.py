"""Cards of kind "spin_scaling": how H[E] grows with the number of spins, as h_E ln n."""

import numpy as np
import pandas as pd
import xarray as xr

from mcrel.base import checks
from mcrel.base.datasets import described, stacked
from mcrel.base.errors import InputError, naming
from mcrel.base.tasks import Arrays, Calculation
from mcrel.jobs.work import Work
from mcrel.kinds.cards import Card, Section, size_values
from mcrel.kinds.formats import fixed
from mcrel.kinds.study import Presentation, Report, Study
from mcrel.plots import drawn_by
from mcrel.spins import models

_LARGEST = {"ferromagnet": models.MAX_FERROMAGNET, "star": models.MAX_STAR, "nested": models.MAX_NESTED}


class SeriesSection(Section):
    """The star has l = n/2. Without `n_beta`, H[E] is taken at its peak."""

    model: str
    n: list[int]
    n_beta: float | None = None


class ScalingCard(Card, kw_only=True):
    series: dict[str, SeriesSection]


class ScalingStudy(Study[ScalingCard]):
    card_type = ScalingCard

    def prepare(self) -> None:
        if not self.card.series:
            raise InputError("the card has no [series.NAME] section")
        self._series: dict[str, dict[int, Calculation]] = {}
        for name, section in self.card.series.items():
            with naming(f"series.{name}"):
                largest = _LARGEST[checks.choice("model", section.model, _LARGEST)]
                n_beta = None if section.n_beta is None else checks.real("n_beta", section.n_beta)
                self._series[name] = {
                    n: Calculation(f"{name}/{n}", _relevance, section.model, n, n_beta)
                    for n in sorted(size_values("n", section.n, low=2, high=largest))
                }
        self.tasks = [task for series in self._series.values() for task in series.values()]

    def results(self, work: Work) -> dict[str, xr.Dataset]:
        rows = {}
        for name, tasks in self._series.items():
            n, relevance = np.array(list(tasks), float), work.gather(tasks.values(), "relevance")
            slope = np.append(np.nan, np.diff(relevance) / np.diff(np.log(n)))
            about = {
                "long_name": "slope of the relevance against ln n, from the size before",
                "units": "nats",
            }
            rows[name] = xr.Dataset(
                {"n": ("size", n), "relevance": ("size", relevance), "h_e": ("size", slope, about)}
            )
        return {"summary": described(stacked(rows, "series"))}


def _relevance(model: str, n: int, n_beta: float | None) -> Arrays:
    spectrum = models.star(n, n // 2) if model == "star" else getattr(models, model)(n)
    return {
        "relevance": (
            spectrum.peak() if n_beta is None else spectrum.curve(n_beta / n).squeeze()
        ).relevance.values
    }


def report(tree: xr.DataTree, brief: bool) -> Report:
    rows = tree["summary"].to_dataset().to_dataframe(("series", "size")).dropna(subset="n").reset_index()
    rows = rows.groupby("series", sort=False).tail(2) if brief else rows
    columns = {"series": rows.series, "n": rows.n.astype(int)}
    columns |= {
        title: [fixed(value, 4) for value in rows[name]]
        for name, title in (("relevance", "H[E]"), ("h_e", "h_E"))
    }
    return Report([pd.DataFrame(columns)], ["h_E is the slope of H[E] against ln n, from the size before."])


STUDY = ScalingStudy
PRESENTATION = Presentation(report, drawn_by("spectra", "scaling"))
