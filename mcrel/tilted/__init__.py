"""Large deviations of the resolution (Marsili & Roudi, Eqs. 29-34)."""

from mcrel.tilted.ensembles import NML, Predictive
from mcrel.tilted.sampling import sample
from mcrel.tilted.solver import exact, largest_count_law, stochastic_complexity
from mcrel.tilted.spin_samples import nml_spins
from mcrel.tilted.summary import summarize
from mcrel.tilted.transitions import Transition, rate_function, transition

__all__ = [
    "NML",
    "Predictive",
    "Transition",
    "exact",
    "largest_count_law",
    "nml_spins",
    "rate_function",
    "sample",
    "stochastic_complexity",
    "summarize",
    "transition",
]
