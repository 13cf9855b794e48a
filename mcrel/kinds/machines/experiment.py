"""One task of a machines card: train a network, then measure it."""

from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from mcrel.base.checks import Floats
from mcrel.base.datasets import described
from mcrel.base.tasks import Arrays
from mcrel.machines import DBN, RBM
from mcrel.machines.criticality import fit_profiles
from mcrel.machines.training import Training

_BY_LAYER = ("resolution", "relevance", "singletons", "saturated", "zero")
_CURVES = ("resolution", "relevance", "specific_heat")
PEAKS = ("relevance", "specific_heat")
COST_BETAS = (1.0, 1.2)
_COST_BINS = 120  # each of half a nat


class Measurements(NamedTuple):
    gamma: Floats
    beta: Floats | None
    bin_width: float


class Experiment(Training):
    def __init__(self, measurements: Measurements, *training: Any) -> None:
        super().__init__(*training)
        self._measurements = measurements

    def conclude(self, network: DBN) -> Arrays:
        profiles = network.clamped(self.data())
        fits = fit_profiles(profiles, self.layers, self._measurements.gamma)
        found = {name: fits[name].values.astype(float) for name in (*_BY_LAYER, "delta_over_critical")}
        found |= {
            f"profile/{depth}": np.array([profile.k, profile.m]) for depth, profile in enumerate(profiles)
        }
        return found if self._measurements.beta is None else found | self._heat(network.layers[-1])

    def _heat(self, machine: RBM) -> Arrays:
        _, beta, bin_width = self._measurements
        assert beta is not None
        spectrum = machine.spectrum(workers=1)
        curve = spectrum.curve([*beta, 1], bin_width=bin_width)
        found = {f"curve/{name}": curve[name].values[:-1] for name in _CURVES}
        found["model_resolution"] = curve.resolution.values[-1:].reshape(())
        found["gap"] = np.array(np.ptp(spectrum.energy[:2]))
        bins = np.minimum(2 * spectrum.energy, _COST_BINS).astype(int)
        laws = spectrum.probability(COST_BETAS).probability.values
        found["costs"] = np.array([np.bincount(bins, law, _COST_BINS + 1)[:-1] for law in laws])
        return found

    def groups(self, state: Arrays | None) -> dict[str, xr.Dataset]:
        """What the final `state` holds. Without one, all is NaN."""
        gamma, beta, _ = self._measurements
        depth = len(self.layers)

        def variable(name: str, **sizes: int) -> tuple[list[str], Any]:
            return list(sizes), state[name] if state else np.full(list(sizes.values()), np.nan)

        layers = {"layer": np.arange(1, depth + 1)}
        measured = xr.Dataset(
            {name: variable(name, layer=depth) for name in _BY_LAYER}, layers | {"gamma": gamma}
        )
        measured["delta_over_critical"] = variable("delta_over_critical", layer=depth, gamma=len(gamma))
        tables = [state[f"profile/{at}"] if state else np.zeros((2, 0)) for at in range(depth)]
        padded = np.full((2, depth, max(1, *(table.shape[1] for table in tables))), np.nan)
        for at, table in enumerate(tables):
            padded[:, at, : table.shape[1]] = table
        profiles = {name: (("layer", "entry"), values) for name, values in zip("km", padded, strict=True)}
        groups = {"repeats": measured, "profiles": xr.Dataset(profiles, layers)}
        if beta is not None:
            curves = xr.Dataset(
                {name: variable(f"curve/{name}", beta=len(beta)) for name in _CURVES}, {"beta": beta}
            )
            measured.update({name: variable(name) for name in ("model_resolution", "gap")})
            for name in PEAKS:
                # A largest value at an end of the range is no peak.
                top = int(curves[name].values.argmax())
                measured[f"beta_of_peak_{name}"] = beta[top] if 0 < top < len(beta) - 1 else np.nan
            costs = {"probability": variable("costs", beta=len(COST_BETAS), cost=_COST_BINS)}
            middles = np.arange(_COST_BINS) / 2 + 0.25
            groups |= {
                "curves": curves,
                "costs": xr.Dataset(costs, {"beta": list(COST_BETAS), "cost": middles}),
            }
        return {name: described(group) for name, group in groups.items()}
