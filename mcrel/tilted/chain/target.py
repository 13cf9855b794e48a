"""The law that a chain samples: a product of weights over the states, times a bias on their pooled profile."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from mcrel.base.checks import Floats
from mcrel.base.jit import inline
from mcrel.tilted.chain.observables import OBSERVABLES, Observation
from mcrel.tilted.weights import Weights


class Target(NamedTuple):
    weights: Weights
    bias: Floats  # ln of the bias is Σ bias[i] · observable i
    is_biased: bool


def target_for(weights: Weights, bias: Mapping[str, float]) -> Target:
    """`bias` is by the name of an observable. A tilt of the resolution needs none, as it is in the weights."""
    return Target(weights, np.array([float(bias.get(name, 0)) for name in OBSERVABLES]), any(bias.values()))


@inline
def log_bias_ratio(target: Target, there: Observation, here: Observation) -> float:
    total = 0.0
    for i in range(len(target.bias)):
        total += target.bias[i] * (there.values[i] - here.values[i])
    return total
