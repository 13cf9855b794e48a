"""Cards of kind "finite_size": the exact transition of generated samples, against their size."""

import pandas as pd
import xarray as xr

from mcrel.base import checks
from mcrel.base.datasets import described
from mcrel.jobs.work import Work
from mcrel.kinds.cards import Card, Section, size_values
from mcrel.kinds.formats import fixed, number
from mcrel.kinds.study import Presentation, Report, Sources, Study
from mcrel.kinds.tilted.ensembles import EnsembleSection, read_ensembles, stored_ensembles
from mcrel.kinds.tilted.solution import transition_table, transition_task
from mcrel.plots import drawn_by
from mcrel.tilted.solver import MAX_EXACT_SIZE


class FamilySection(Section):
    source: str
    n_states: int | None = None
    prior: float | None = None


class FiniteSizeCard(Card, kw_only=True):
    seed: int = 0
    n: list[int]
    ensembles: dict[str, FamilySection]


class FiniteSizeStudy(Study[FiniteSizeCard]):
    card_type = FiniteSizeCard

    @classmethod
    def read_inputs(cls, card: FiniteSizeCard, sources: Sources) -> xr.Dataset:
        sections = {
            f"{name} (n = {n})": EnsembleSection(
                source=checks.choice(f"ensembles.{name}.source", family.source, ("zipf", "uniform", "nml")),
                n=n,
                n_states=family.n_states,
                prior=family.prior,
            )
            for name, family in card.ensembles.items()
            for n in size_values("n", card.n, high=MAX_EXACT_SIZE)
        }
        return read_ensembles(sections, checks.integer("seed", card.seed, low=0), sources)

    def prepare(self) -> None:
        self.tasks = self._searches = [
            transition_task(*named) for named in stored_ensembles(self.inputs).items()
        ]

    def results(self, work: Work) -> dict[str, xr.Dataset]:
        coordinates = {"ensemble": list(self.card.ensembles), "n": self.card.n}
        sizes = {"ensemble": len(self.card.ensembles), "n": len(self.card.n)}
        return {
            "summary": described(transition_table(work, self._searches, sizes).assign_coords(coordinates))
        }


def report(tree: xr.DataTree, brief: bool) -> Report:
    rows = tree["summary"].to_dataset().to_dataframe(("ensemble", "n")).reset_index()
    table = {
        "ensemble": rows.ensemble,
        "n": rows.n,
        "β": [fixed(beta, 5) for beta in rows.beta_c],
        "n Var H": [number(value, 5) for value in rows.n * rows.resolution_var],
        "H from": [fixed(value, 3) for value in rows.resolution_high],
        "to": [fixed(value, 3) for value in rows.resolution_low],
        "": rows.first_order.map({True: "first order", False: "smooth"}).where(rows.beta_c.notna(), ""),
    }
    return Report(
        [pd.DataFrame(table)], ["β is where the variance of the resolution peaks. All values are exact."]
    )


STUDY = FiniteSizeStudy
PRESENTATION = Presentation(report, drawn_by("tilted", "finite_size"))
