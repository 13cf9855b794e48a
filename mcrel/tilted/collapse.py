"""Where an ensemble collapses, as a value. `solver.search` finds it. Reports import it without Numba."""

import math
from typing import NamedTuple


class Transition(NamedTuple):
    """The peak of the variance of the resolution.

    It is `first_order` if two phases are well apart there: the distribution of the largest count must have two peaks,
    each with 5% of the weight or more, and a valley below half of the lower one. Two peaks with a shallower valley, as
    in a small sample or near the end of a first-order line, count as smooth.

    The two resolutions are those of the phases. At a smooth crossover they are the means of the samples
    whose largest count is above and below its median.
    """

    beta: float
    first_order: bool
    resolution_low: float
    resolution_high: float
    resolution_var: float

    def __str__(self) -> str:
        if math.isnan(self.beta):
            return "no transition"
        if self.first_order:
            return f"first order at β = {self.beta:.4g}, H from {self.resolution_high:.1f} to {self.resolution_low:.1f}"
        return f"smooth, steepest at β = {self.beta:.3g}"


TRANSITION_COLUMNS = ("beta_c", *Transition._fields[1:])
