"""The laws of a sample that can be tilted by exp(β n H)."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mcrel.base import checks
from mcrel.base.checks import Floats, Integers
from mcrel.base.errors import InputError
from mcrel.profile import Profile, check_profile

MAX_SIZE = 10**8
MAX_STATES = 10**12
MAX_BETA = 100.0
PRIOR_RANGE = (1e-30, 1e15)


class Urn(NamedTuple):
    """Classes of exchangeable states, and the weight of one state of each that holds q points:

        w(q) = p (p + 1) ... (p + q - 1) · q^(power · q) / q!     if it is `reinforced`, as in Pólya's urn
        w(q) = p^q · q^(power · q) / q!                           otherwise

    A sample's probability is proportional to the product of these over all states.
    """

    pulls: Floats  # p of each class: positive, and the largest first
    sizes: Integers  # the number of states in each class
    reinforced: bool = False
    power: float = 0.0


class Ensemble(ABC):
    """A law of samples of `n` points on `n_states` states. It must be hashable, and must pickle."""

    n: int
    n_states: int

    @abstractmethod
    def urn(self) -> Urn:
        """All that the sampler and the solver know of the ensemble."""


@dataclass(frozen=True, init=False)
class Predictive(Ensemble):
    """A second sample of `n` points, given an observed `profile` and a Dirichlet `prior` (Eq. 34).

    `n_states` counts the unseen states too. It defaults to twice `profile.n`, and `n` to `profile.n`.

    >>> Predictive(Profile.from_counts([4, 2, 1])).n_states
    14
    """

    profile: Profile
    n_states: int
    prior: float
    n: int

    def __init__(
        self, profile: Profile, *, n_states: int | None = None, prior: float = 1.0, n: int | None = None
    ) -> None:
        check_profile(profile)
        n = checks.integer("n", profile.n if n is None else n, high=MAX_SIZE)
        n_states = checks.integer(
            "n_states", 2 * profile.n if n_states is None else n_states, high=MAX_STATES
        )
        if n_states < profile.n_observed:
            raise InputError(f"n_states = {n_states} is fewer than the {profile.n_observed} states observed")
        prior = checks.real("prior", prior, positive=True, low=PRIOR_RANGE[0], high=PRIOR_RANGE[1])
        vars(self).update(profile=profile, n_states=n_states, prior=prior, n=n)

    def classes(self) -> tuple[Floats, Integers]:
        """The pseudo-count k + prior of each class of exchangeable states, largest first, and its size."""
        k = np.append(self.profile.k[::-1], 0)
        sizes = np.append(self.profile.m[::-1], self.n_states - self.profile.n_observed)
        return k[sizes > 0] + self.prior, sizes[sizes > 0]

    def urn(self) -> Urn:
        return Urn(*self.classes(), reinforced=True)


@dataclass(frozen=True, init=False)
class NML(Ensemble):
    """Samples of `n` points under the normalised maximum likelihood code of `n_states` states (Eq. 31)."""

    n: int
    n_states: int

    def __init__(self, n: int, n_states: int) -> None:
        vars(self).update(
            n=checks.integer("n", n, high=MAX_SIZE),
            n_states=checks.integer("n_states", n_states, high=MAX_STATES),
        )

    def classes(self) -> tuple[Floats, Integers]:
        """One class, whose pseudo-count is 0 as the code has no prior."""
        return np.zeros(1), np.array([self.n_states])

    def urn(self) -> Urn:
        return Urn(np.ones(1), np.array([self.n_states]), power=1.0)


def check_ensemble(ensemble: Ensemble) -> None:
    if not isinstance(ensemble, Ensemble):
        raise InputError(f"ensemble must be a Predictive or an NML, got a {type(ensemble).__name__}")


def check_beta(beta: ArrayLike) -> Floats:
    return checks.axis("beta", beta, low=-MAX_BETA, high=MAX_BETA)
