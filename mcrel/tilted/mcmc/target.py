"""The law that a chain samples: a product of weights over the states, times a bias on their pooled profile."""

from typing import NamedTuple

import numpy as np

from mcrel.core.checks import Floats
from mcrel.jit import inline
from mcrel.tilted.ensembles import Ensemble
from mcrel.tilted.mcmc.observables import OBSERVABLES, Observation
from mcrel.tilted.weights import Weights, weights_of


class Target(NamedTuple):
    weights: Weights
    bias: Floats  # ln of the bias is Σ bias[i] · observable i
    is_biased: bool


def target_for(ensemble: Ensemble, beta: float, relevance_tilt: float) -> Target:
    """A tilt of the resolution needs no bias, as it is in the weights."""
    bias = np.array([ensemble.n * float(relevance_tilt) * (name == "relevance") for name in OBSERVABLES])
    return Target(weights_of(ensemble, beta), bias, relevance_tilt != 0)


@inline
def log_bias_ratio(target: Target, there: Observation, here: Observation) -> float:
    total = 0.0
    for i in range(len(target.bias)):
        total += target.bias[i] * (there.values[i] - here.values[i])
    return total
