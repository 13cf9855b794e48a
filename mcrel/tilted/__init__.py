"""Large deviations of the resolution (Marsili & Roudi, Eqs. 29-34)."""

from mcrel.tilted.chain.sampling import sample
from mcrel.tilted.chain.summary import summarize
from mcrel.tilted.drawn_profiles import observe, profiles
from mcrel.tilted.ensembles import NML, Dirichlet, Multinomial, Predictive, SpinNML
from mcrel.tilted.solver.curve import exact, stochastic_complexity
from mcrel.tilted.solver.largest_count import largest_count_law
from mcrel.tilted.solver.transitions import Transition, rate_function, transition
from mcrel.tilted.spin_samples import nml_spins
from mcrel.tilted.tails.probability import tail

__all__ = [
    "NML",
    "Dirichlet",
    "Multinomial",
    "Predictive",
    "SpinNML",
    "Transition",
    "exact",
    "largest_count_law",
    "nml_spins",
    "observe",
    "profiles",
    "rate_function",
    "sample",
    "stochastic_complexity",
    "summarize",
    "tail",
    "transition",
]
