"""The random energy model: 2^n states with u = -E = Δ z, P(z > x) = exp(-x^γ), and p = e^u / Z."""

from mcrel.rem.averages import annealed, fit, quenched, specific_heat_peak
from mcrel.rem.clamping import clamped, clamped_entropy, phase_boundary
from mcrel.rem.limits import critical_delta, limit
from mcrel.rem.realisations import sample

__all__ = [
    "annealed",
    "clamped",
    "clamped_entropy",
    "critical_delta",
    "fit",
    "limit",
    "phase_boundary",
    "quenched",
    "sample",
    "specific_heat_peak",
]
