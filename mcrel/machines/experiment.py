"""One task of a machines card: train a network, then measure it."""

from typing import Any, NamedTuple

import numpy as np

from mcrel.core.checks import Floats
from mcrel.core.sweep import Point
from mcrel.engine.states import Arrays
from mcrel.machines.boltzmann import DBN, RBM
from mcrel.machines.criticality import fit_with_control
from mcrel.machines.training import Training

BY_LAYER = (
    "resolution",
    "relevance",
    "singletons",
    "saturated",
    "zero",
    "shuffled_resolution",
    "shuffled_relevance",
)
BY_GAMMA = ("delta_over_critical", "shuffled_delta_over_critical")
CURVES = ("resolution", "relevance", "specific_heat")
COST_BETAS = (1.0, 1.2)
COST_BINS, COST_BIN = 120, 0.5  # nats
_BYTES_A_HIDDEN_STATE = 80  # of a spectrum and its curves at their peak, as measured


class Measurements(NamedTuple):
    gamma: Floats
    beta: Floats | None
    bin_width: float


class Experiment(Training):
    def __init__(self, point: Point, measurements: Measurements, *training: Any) -> None:
        super().__init__(*training)
        self._point, self._measurements = point, measurements
        self.kept_if_widened = self.length - 1  # the last iteration measures

    @property
    def about(self) -> dict[str, Any]:
        gamma, beta, _ = self._measurements
        return (
            super().about
            | self._point
            | {"covers": [gamma.tolist(), None if beta is None else beta.tolist()]}
        )

    @property
    def memory(self) -> int:
        enumerated = 0 if self._measurements.beta is None else 2 ** self.layers[-1]
        return super().memory + _BYTES_A_HIDDEN_STATE * enumerated

    def conclude(self, network: DBN) -> Arrays:
        activations = network.activations(self.data())
        profiles, fits = fit_with_control(activations, self._measurements.gamma, self._point["repeat"])
        found = {name: fits[name].values.astype(float) for name in (*BY_LAYER, *BY_GAMMA)}
        found |= {
            f"profile/{depth}": np.array([profile.k, profile.m]) for depth, profile in enumerate(profiles)
        }
        return found if self._measurements.beta is None else found | self._heat(network.layers[-1])

    def _heat(self, machine: RBM) -> Arrays:
        _, beta, bin_width = self._measurements
        assert beta is not None
        spectrum = machine.spectrum(workers=1)
        curve = spectrum.curve([*beta, 1], bin_width=bin_width)
        found = {f"curve/{name}": curve[name].values[:-1] for name in CURVES}
        found["model_resolution"] = curve.resolution.values[-1:].reshape(())
        found["gap"] = np.array(np.ptp(spectrum.energy[:2]))
        bins = np.minimum(spectrum.energy / COST_BIN, COST_BINS).astype(int)
        by_beta = spectrum.probability(COST_BETAS).probability.values
        found["costs"] = np.array([np.bincount(bins, row, COST_BINS + 1)[:-1] for row in by_beta])
        return found
