"""Finding the unit of which real numbers are whole multiples."""

from fractions import Fraction

import numpy as np

from mcrel.core.checks import LARGEST_EXACT_INTEGER, Floats

# Both bear on correctness. With more steps than the second over √tolerance, any number is a multiple of one.
ROUNDING = 1e-13
_FINEST_UNIT = 0.1


def common_unit(values: Floats, tolerance: float = ROUNDING) -> float | None:
    """The largest such unit, or None if the values look generic. `tolerance` is relative to the largest value.

    >>> common_unit(np.array([0.5, -1.5, 0.0])), common_unit(np.sqrt([2, 3, 5]))
    (0.5, None)
    """
    sizes = np.unique(np.abs(values))
    if not sizes.any():
        return 1.0
    if sizes[-1] < LARGEST_EXACT_INTEGER and (sizes == np.rint(sizes)).all():
        return float(np.gcd.reduce(sizes.astype(np.int64)))
    ratios, steps, most = sizes / sizes[-1], 1, int(_FINEST_UNIT / tolerance**0.5)
    while (off := np.abs(ratios * steps - np.rint(ratios * steps)) > tolerance * steps).any():
        finer = Fraction(float(ratios[off.argmax()] * steps)).limit_denominator(most // steps).denominator
        if finer == 1:
            return None
        steps *= finer
    return float(sizes[-1] / steps)
