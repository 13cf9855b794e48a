"""The rules by which energies count as equal, as multiples of one unit, or as generic reals."""

import math
from fractions import Fraction

import numpy as np

from mcrel.core import checks
from mcrel.core.checks import Floats

# These bear on correctness. Energies that differ by rounding are merged if all other gaps are so many times wider. That
# rounding is taken at this quantile of their sizes, as small ones are differences of large ones.
_CLEAR_GAP, _TYPICAL_QUANTILE = 1000, 0.75
# Energies are generic if there are at least so many, this share of them is single or double, and they have no unit.
_FEWEST_GENERIC, BARE_SHARE = 3, 0.9
MANY_LEVELS = 100
_ROUNDING_OF_ONE = 1e-15
# Both bear on correctness. With more steps than the second over √tolerance, any number is a multiple of one.
ROUNDING = 1e-13
_FINEST_UNIT = 0.1


def merge_levels(energy: Floats, log_degeneracy: Floats) -> tuple[Floats, Floats]:
    """Sort, and add up the degeneracies of equal energies."""
    if not (energy[1:] > energy[:-1]).all():
        order = np.argsort(energy, kind="stable")
        energy, log_degeneracy = energy[order], log_degeneracy[order]
        starts = np.flatnonzero(np.append(True, energy[1:] > energy[:-1]))
        return energy[starts], np.logaddexp.reduceat(log_degeneracy, starts)
    return energy, log_degeneracy


def without_rounding(energy: Floats) -> Floats:
    """Sorted energies, each run of nearly equal ones as its first. Only if all other gaps are far wider."""
    sizes, gaps = np.abs(energy), np.diff(energy)
    rounding = ROUNDING * np.maximum(sizes[1:], np.quantile(sizes, _TYPICAL_QUANTILE, method="lower"))
    apart = gaps > rounding
    if (gaps < _CLEAR_GAP * rounding)[apart].any() or (energy == np.rint(energy)).all():
        return energy
    return np.maximum.accumulate(np.where(np.append(True, apart), energy, -np.inf))


def looks_generic(energy: Floats, log_degeneracy: Floats) -> bool:
    # Among many levels, a degeneracy that they all share is a symmetry, and tells no states apart.
    excess = log_degeneracy - (log_degeneracy.min() if len(energy) > MANY_LEVELS else 0)
    bare = np.isclose(excess, 0) | np.isclose(excess, math.log(2))
    if len(energy) < _FEWEST_GENERIC or bare.mean() < BARE_SHARE:
        return False
    rounding = _ROUNDING_OF_ONE * np.abs(energy).max() / np.ptp(energy)
    return common_unit(energy - energy[0], ROUNDING + rounding) is None


def common_unit(values: Floats, tolerance: float = ROUNDING) -> float | None:
    """The largest unit of which all values are whole multiples, or None if they look generic.

    `tolerance` is relative to the largest value.

    >>> common_unit(np.array([0.5, -1.5, 0.0])), common_unit(np.sqrt([2, 3, 5]))
    (0.5, None)
    """
    sizes = np.unique(np.abs(values))
    if not sizes.any():
        return 1.0
    if sizes[-1] < checks.LARGEST_EXACT_INTEGER and (sizes == np.rint(sizes)).all():
        return float(np.gcd.reduce(sizes.astype(np.int64)))
    ratios, steps, most = sizes / sizes[-1], 1, int(_FINEST_UNIT / tolerance**0.5)
    while (off := np.abs(ratios * steps - np.rint(ratios * steps)) > tolerance * steps).any():
        finer = Fraction(float(ratios[off.argmax()] * steps)).limit_denominator(most // steps).denominator
        if finer == 1:
            return None
        steps *= finer
    return float(sizes[-1] / steps)
