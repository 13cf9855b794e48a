"""The tasks of a spins card, and the results made from them."""

import math
import warnings
from typing import Any

import xarray as xr

from mcrel.base import checks
from mcrel.base.canonical import QUANTITIES
from mcrel.base.datasets import described, stacked
from mcrel.base.errors import InputError, ReliabilityWarning, naming
from mcrel.jobs.work import Work
from mcrel.kinds.cards import Axis, Card, axis_values
from mcrel.kinds.spins.models import ModelSection, read_matrices, recipe_of
from mcrel.kinds.study import Sources, Study
from mcrel.spectrum import Spectrum
from mcrel.spins.exact import is_unresolved
from mcrel.spins.recipe import Recipe
from mcrel.spins.walker import Walker

_PEAKS = ("relevance", "specific_heat")


class SpinsCard(Card, kw_only=True):
    seed: int = 0
    beta: Axis | None = None
    bin_width: float | None = None
    sweeps: int | None = None
    models: dict[str, ModelSection]


class SpinsStudy(Study[SpinsCard]):
    card_type = SpinsCard

    @classmethod
    def read_inputs(cls, card: SpinsCard, sources: Sources) -> xr.Dataset:
        return read_matrices(card.models, sources)

    def prepare(self) -> None:
        card, self._recipes = self.card, {}
        self._beta = None if card.beta is None else axis_values("beta", card.beta)
        if card.bin_width is not None:
            checks.real("bin_width", card.bin_width, positive=True)
        for name, section in card.models.items():
            with naming(f"models.{name}"):
                seed = checks.integer("seed", card.seed, low=0)
                self._recipes[name] = recipe_of(name, section, self.inputs, card.sweeps, seed)
        self.tasks = [task for recipe in self._recipes.values() for task in recipe.tasks]
        if card.sweeps is not None and not any(isinstance(task, Walker) for task in self.tasks):
            raise InputError('sweeps is for models with method = "estimate", and the card has none')

    def growing(self) -> dict[str, Any]:
        """The default number of sweeps differs from model to model, so the runner compares the work itself."""
        sweeps = {} if self.card.sweeps is None else {"sweeps": self.card.sweeps}
        return sweeps | ({} if self._beta is None else {"beta": self._beta.tolist()})

    def seconds_for_results(self, rows: int) -> float:
        return sum(0.1 + 2e-4 * task.graph.levels for task in self.tasks if isinstance(task, Walker))

    def results(self, work: Work) -> dict[str, xr.Dataset]:
        spectra = {name: _spectrum(recipe, work) for name, recipe in self._recipes.items()}
        with warnings.catch_warnings(action="ignore", category=ReliabilityWarning):  # the report says it
            summaries = {name: self._summary(spectrum) for name, spectrum in spectra.items()}
        levels = {name: (spectrum or Spectrum([0], [0])).to_dataset() for name, spectrum in spectra.items()}
        for name in (name for name in spectra if spectra[name] is None):
            levels[name] = levels[name].assign(energy=("level", [math.nan]))
        summary = stacked(summaries, "model").assign(n_spins=self.inputs.n_spins)
        for flag in summary.keys() & {"too_coarse", "peak_relevance_too_coarse"}:
            summary[flag] = summary[flag] == 1  # stacking pads with NaN
        return {"summary": described(summary), "spectra": stacked(levels, "model")}

    def _summary(self, spectrum: Spectrum | None) -> xr.Dataset:
        if spectrum is None:
            blank = dict.fromkeys(("tilt", *QUANTITIES), ("node", [math.nan]))
            return xr.Dataset({**blank, "levels": 0, "method": "unfinished", "trusted": False})
        beta = spectrum.beta_grid() if self._beta is None else self._beta
        curve = spectrum.curve(beta, bin_width=self.card.bin_width)
        summary = curve.rename(beta="node").drop_vars("node").assign(tilt=("node", beta, {"long_name": "β"}))
        for quantity in _PEAKS:
            peak = spectrum.peak(quantity, bin_width=self.card.bin_width)
            for name, source in ((f"beta_of_peak_{quantity}", "beta"), (f"peak_{quantity}", quantity)):
                summary[name] = float(peak[source])
                summary[f"{name}_error"] = float(peak.get(f"{source}_error", 0.0))
            if quantity == "relevance" and "too_coarse" in peak:
                summary["peak_relevance_too_coarse"] = bool(peak.too_coarse)
        return summary.drop_attrs(deep=False).assign(
            levels=len(spectrum.energy),
            method="estimated" if spectrum.replicas else "binned" if spectrum.energy_bin else "exact",
            trusted=spectrum.replicas.converged if spectrum.replicas else not is_unresolved(spectrum),
        )


def _spectrum(recipe: Recipe, work: Work) -> Spectrum | None:
    """Walkers give an estimate at any time. Enumeration gives nothing until it has ended."""
    states = [
        work.state(task) if isinstance(task, Walker) else work.final_state(task) for task in recipe.tasks
    ]
    return recipe.finish(list(filter(None, states))) if all(states) else None
