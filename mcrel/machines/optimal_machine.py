"""The toy optimal learning machine (Marsili & Roudi, Section 4.2.1)."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from mcrel.core import checks
from mcrel.spectrum import Spectrum

LOWEST_MU = 1e-100


def optimal(class_sizes: ArrayLike, mu: float) -> Spectrum:
    """The coding costs E_c = E_0 + ln(W_c) / mu of classes of W_c states. The machine itself is at β = 1.

    Parameters
    ----------
    class_sizes
        The numbers of states W_c.
    mu
        The trade-off between resolution and relevance. At 1, samples follow Zipf's law.

    Returns
    -------
    Spectrum
        One level for each class.

    Examples
    --------
    >>> import numpy as np
    >>> from mcrel.machines import optimal
    >>> optimal(2 ** np.arange(20), 1.0).curve(1).relevance.round(6).item()  # ln 20
    2.995732
    """
    log_sizes = np.log(checks.axis("class_sizes", class_sizes, low=1))
    costs = log_sizes / checks.real("mu", mu, positive=True, low=LOWEST_MU)
    return Spectrum(costs + logsumexp(log_sizes - costs), log_sizes, generic=False)
