"""Large deviations of the resolution (Marsili & Roudi, Eqs. 29-34)."""

from mcrel.tilted.ensembles import NML, Predictive
from mcrel.tilted.sampling import sample, summarize

__all__ = ["NML", "Predictive", "sample", "summarize"]
