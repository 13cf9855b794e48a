"""A model, reduced to its energy levels and their degeneracies."""

from mcrel.spectrum.density_of_states import (
    BARE_SHARE,
    MANY_LEVELS,
    MAX_SAMPLED,
    ROUNDING,
    Replicas,
    Spectrum,
    common_unit,
    jackknife_error,
    merge_levels,
)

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
