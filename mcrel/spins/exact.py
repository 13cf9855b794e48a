"""The exact spectrum of any matrix, by the cheaper of two methods."""

import math
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mcrel.base import checks
from mcrel.base.errors import InputError, ReliabilityWarning
from mcrel.base.lattice import common_unit
from mcrel.base.recipe import Recipe
from mcrel.spectrum import BARE_SHARE, MANY_LEVELS, Spectrum
from mcrel.spins.blocks import block_levels, find_blocks
from mcrel.spins.couplings import Couplings, read_couplings
from mcrel.spins.enumeration import MAX_ENUMERATED, MAX_LEVELS, enumeration_recipe
from mcrel.spins.levels import in_one_step

# Speed and memory: so many states take as long as one combination of blocks, and so many of those can be listed.
_STATES_PER_COMBINATION, _MOST_LISTED = 500, 2**24
# These decide a warning: a level below this degeneracy is single or double, and levels are on a lattice to this share.
_BARE_BELOW, _LATTICE_TOLERANCE = 2.5, 1e-10


def from_couplings(
    couplings: Any,
    *,
    fields: ArrayLike | None = None,
    energy_bin: float | None = None,
    workers: int | None = None,
) -> Spectrum:
    """The density of states of a symmetric matrix, dense or sparse, whose diagonal is ignored.

    It takes any number of spins in a few exchangeable blocks, or up to 42 spins otherwise. Couplings and fields
    that are multiples of one unit give exact levels. Others need `energy_bin`: each state's energy is rounded to
    a multiple of it, and the spectrum is marked approximate.

    >>> from_couplings(np.ones((120, 120)) / 120)
    <Spectrum: 61 exact levels from -59.5 to 0.5>
    """
    spectrum = exact_recipe(read_couplings(couplings, fields), energy_bin).run(workers)
    if is_unresolved(spectrum):
        warnings.warn(UNRESOLVED, ReliabilityWarning, stacklevel=2)
    return spectrum


UNRESOLVED = (
    "nearly every state has an energy of its own, so H[E] only repeats H[s]; give a coarser energy_bin"
)


def is_unresolved(spectrum: Spectrum) -> bool:
    """A few states may differ in energy by design. On a fine lattice of energies they all do."""
    if np.mean(spectrum.log_degeneracy < math.log(_BARE_BELOW)) <= BARE_SHARE:
        return False
    heights = spectrum.energy - spectrum.energy[0]
    return bool(heights[-1] > MANY_LEVELS * (common_unit(heights, _LATTICE_TOLERANCE) or 0))


def exact_recipe(couplings: Couplings, energy_bin: float | None, name: str = "") -> Recipe[Spectrum]:
    if energy_bin is not None:
        energy_bin = checks.real("energy_bin", energy_bin, positive=True)
    blocks, n = find_blocks(couplings), couplings.n
    if blocks is None and n > MAX_ENUMERATED:
        advice = (
            "use spins.estimate"
            if couplings.unit
            else "round them to multiples of one unit for spins.estimate"
        )
        raise InputError(
            f"{n} spins are past the limit of {MAX_ENUMERATED} for couplings without exchangeable blocks; {advice}"
        )
    if not couplings.unit and not energy_bin:
        raise InputError(
            "the couplings and fields are not multiples of one unit, so nearly every state is a level of its own; "
            "state the precision of the energy with energy_bin"
        )
    span = abs(couplings.matrix).sum() + 2 * np.abs(couplings.fields).sum()
    if couplings.unit and span >= checks.LARGEST_EXACT_INTEGER:
        raise InputError(f"the couplings add up to {span:.3g} of their unit, past the limit of 2^53")
    too_fine = span * ((couplings.unit or 1) / energy_bin if energy_bin else 0.5) > MAX_LEVELS
    if blocks and (
        n > MAX_ENUMERATED
        or blocks.combinations * _STATES_PER_COMBINATION < 2**n
        or (too_fine and blocks.combinations <= _MOST_LISTED)
    ):
        return in_one_step(
            name, block_levels, blocks, couplings.unit or 1.0, energy_bin, energy_bin=energy_bin
        )
    return enumeration_recipe(couplings, energy_bin, name)
