"""Rounding real couplings to whole numbers of a unit, which summing out needs.

A state's energy moves by at most the sum of the sizes of the residuals. Equal couplings have equal residuals, which do
add up in an ordered state, so the unit is chosen by that sum and not by a typical error.
"""

import numpy as np

from mcrel.spins.terms import Terms

# These bear on speed, and on the keys of stored tasks: the residuals that a search works out, and its fewest units.
_RESIDUALS_TRIED = 200_000
_FEWEST_UNITS = 64


def on_grid(terms: Terms, largest_shift: float) -> Terms:
    """On the coarsest grid found that moves no state's energy by more than `largest_shift`."""
    strengths = terms.strengths * (terms.unit or 1)
    sizes, counts = np.unique(np.abs(strengths), return_counts=True)
    if not sizes.any():
        return terms
    # Every unit divides the size that carries the most energy. A residual is at most half a unit, so the last serves.
    main = sizes[np.argmax(sizes * counts)]
    most_parts = main * len(strengths) / (2 * largest_shift) + 1
    tries = max(_RESIDUALS_TRIED // len(sizes), _FEWEST_UNITS)
    units = main / np.unique(np.rint(np.geomspace(1, most_parts, tries)))[:, None]
    shifts = np.abs(sizes - units * np.rint(sizes / units)) @ counts
    unit = float(units[:, 0][shifts <= largest_shift].max(initial=units.min()))
    if terms.unit and terms.unit >= unit:
        return terms
    return terms._replace(strengths=np.rint(strengths / unit), unit=unit)
