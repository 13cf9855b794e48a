"""Cards of kind "optimal_machine": the toy machine against its μ, and against β (Fig. 10)."""

from typing import Any

import xarray as xr

from mcrel import machines
from mcrel.base import checks
from mcrel.base.datasets import described
from mcrel.cards.axes import Axis, axis_values
from mcrel.cards.sections import Card
from mcrel.jobs.job import Job

MAX_MACHINES = 1000


class MachineCard(Card, kw_only=True):
    class_sizes: list[float]
    mu: Axis
    beta: Axis


class MachineJob(Job[MachineCard]):
    """It takes no time, so it has no tasks."""

    card_type = MachineCard

    def prepare(self) -> None:
        beta, mu = axis_values("beta", self.card.beta), axis_values("mu", self.card.mu)
        checks.integer("the number of values of mu", len(mu), high=MAX_MACHINES)
        spectra = [machines.optimal(self.card.class_sizes, value) for value in mu]

        def over_mu(rows: list[xr.Dataset]) -> xr.Dataset:
            return described(xr.concat(rows, "mu").assign_coords(mu=mu))

        summary = over_mu([spectrum.curve(1).isel(beta=0, drop=True) for spectrum in spectra])
        for quantity in ("specific_heat", "energy_var"):
            summary[f"beta_of_peak_{quantity}"] = "mu", [float(s.peak(quantity).beta) for s in spectra]
        self.groups = {"summary": summary, "curves": over_mu([spectrum.curve(beta) for spectrum in spectra])}

    def growing(self) -> dict[str, Any]:
        return {key: axis_values(key, getattr(self.card, key)).tolist() for key in ("mu", "beta")}


JOB = MachineJob
