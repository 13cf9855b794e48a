"""A model, reduced to its energy levels and their degeneracies."""

from mcrel.spectrum.density_of_states import MAX_SAMPLED, Replicas, Spectrum, jackknife_error
from mcrel.spectrum.equal_energies import BARE_SHARE, MANY_LEVELS, ROUNDING, common_unit, merge_levels

__all__ = [
    "BARE_SHARE",
    "MANY_LEVELS",
    "MAX_SAMPLED",
    "ROUNDING",
    "Replicas",
    "Spectrum",
    "common_unit",
    "jackknife_error",
    "merge_levels",
]
