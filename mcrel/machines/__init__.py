"""Learning machines: the optimal one, and Boltzmann machines held against the random energy model."""

from mcrel.machines.boltzmann import DBN, RBM
from mcrel.machines.clamped_fit import fit_clamped
from mcrel.machines.criticality import fit_layers
from mcrel.machines.generating import sample
from mcrel.machines.likeliest_path import exact_activations
from mcrel.machines.optimal_machine import optimal
from mcrel.machines.training import Schedule, shuffle_pixels, train_dbn, train_rbm

__all__ = [
    "DBN",
    "RBM",
    "Schedule",
    "exact_activations",
    "fit_clamped",
    "fit_layers",
    "optimal",
    "sample",
    "shuffle_pixels",
    "train_dbn",
    "train_rbm",
]
