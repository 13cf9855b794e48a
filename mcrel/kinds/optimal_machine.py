"""Cards of kind "optimal_machine": the toy machine against its μ, and against β (Fig. 10)."""

import pandas as pd
import xarray as xr

from mcrel import machines
from mcrel.base import checks
from mcrel.base.datasets import described
from mcrel.jobs.work import Work
from mcrel.kinds.cards import Axis, Card, axis_values
from mcrel.kinds.formats import number
from mcrel.kinds.study import Presentation, Report, Study
from mcrel.plots import drawn_by


class MachineCard(Card, kw_only=True):
    class_sizes: list[float]
    mu: Axis
    beta: Axis


class MachineStudy(Study[MachineCard]):
    """It takes no time, so it has no tasks."""

    card_type = MachineCard

    def prepare(self) -> None:
        self._beta, self._mu, self.tasks = (
            axis_values("beta", self.card.beta),
            axis_values("mu", self.card.mu),
            [],
        )
        checks.integer("the number of values of mu", len(self._mu), high=1000)
        self._machines = [machines.optimal(self.card.class_sizes, mu) for mu in self._mu]

    def results(self, work: Work) -> dict[str, xr.Dataset]:
        def over_mu(rows: list[xr.Dataset]) -> xr.Dataset:
            return described(xr.concat(rows, "mu").assign_coords(mu=self._mu))

        summary = over_mu([machine.curve(1).isel(beta=0, drop=True) for machine in self._machines])
        for quantity in ("specific_heat", "energy_var"):
            summary[f"beta_of_peak_{quantity}"] = "mu", [float(m.peak(quantity).beta) for m in self._machines]
        return {
            "summary": summary,
            "curves": over_mu([machine.curve(self._beta) for machine in self._machines]),
        }


def report(tree: xr.DataTree, brief: bool) -> Report:
    rows = tree["summary"].to_dataset().to_dataframe().reset_index()
    titles = {"mu": "μ", "resolution": "resolution", "relevance": "relevance", "noise": "noise"}
    titles |= {
        "beta_of_peak_energy_var": "β of largest Var E",
        "beta_of_peak_specific_heat": "of specific heat",
    }
    table = pd.DataFrame({title: rows[name].map(number) for name, title in titles.items()})
    return Report([table], [f"The relevance is largest at μ = {rows.mu[rows.relevance.idxmax()]:g}."])


STUDY = MachineStudy
PRESENTATION = Presentation(report, drawn_by("spectra", "optimal_machine"))
