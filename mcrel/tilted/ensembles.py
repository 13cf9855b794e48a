"""The distributions of a sample that can be tilted by exp(β n H), their limits, and the memory that they need."""

import math
import zlib
from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from functools import lru_cache
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from mcrel.core import checks
from mcrel.core.checks import Floats, Integers
from mcrel.core.errors import InputError
from mcrel.profile import Profile, brief, check_profile

MAX_SIZE = 10**8
MAX_STATES = 10**12
MAX_BETA = 100.0  # of the tilt of the relevance too
MAX_SIZE_WITH_RELEVANCE = 10**7
MAX_CLASSES = 10**6  # distinct probabilities or priors
MAX_CODED_SPINS, MAX_CODED_TERMS, MAX_CODED_SIZE = 10, 64, 10**6
PRIOR_RANGE = (1e-30, 1e15)
FIT = "fit"

# Forecasts of memory are fitted to measured peaks, up to n = 10^8 and 10^5 classes. They have so many
# bytes in any case, for each class, and for each √(n · classes), which bounds the distinct counts of all classes.
_OF_TABLE, _OF_SET_UP = (20_000, 24, 2), (8_000_000, 600, 100)
_GROWTH_WITH_RELEVANCE = 2


class Urn(NamedTuple):
    """Classes of exchangeable states, and the weight of one state of each that holds q points:

        w(q) = p (p + 1) ... (p + q - 1) · q^(power · q) / q!     if it is `reinforced`, as in Pólya's urn
        w(q) = p^q · q^(power · q) / q!                           otherwise

    A sample's probability is proportional to the product of these over all states.
    """

    pseudo_counts: Floats  # p of each class, or its probability if not reinforced: positive, largest first
    sizes: Integers  # the number of states in each class
    reinforced: bool = False
    power: float = 0.0


class Ensemble(ABC):
    """A distribution of samples of `n` points on `n_states` states. It must be hashable, and must pickle."""

    n: int
    n_states: int

    @abstractmethod
    def urn(self) -> Urn:
        """All that the sampler and the solver know of the ensemble."""

    def fingerprint(self) -> str:
        """It keys random streams, so that the ensembles of a sweep get independent draws."""
        return _fingerprint(self)


@lru_cache(maxsize=16)
def _fingerprint(ensemble: Ensemble) -> str:
    pseudo_counts, sizes, reinforced, power = ensemble.urn()
    digest = zlib.crc32(pseudo_counts.astype("<f8").tobytes() + sizes.astype("<i8").tobytes())
    return f"{ensemble.n}/{reinforced:d}/{power:g}/{digest:08x}"


@dataclass(frozen=True, init=False)
class Predictive(Ensemble):
    """A second sample, as an observed one and a Dirichlet prior predict it (Eq. 34).

    Parameters
    ----------
    profile
        The observed sample.
    n_states
        The number of states, unseen ones included. By default it is twice the observed sample's size.
    prior
        The pseudo-count of each state, or "fit" for the one of greatest evidence, which is what real data need. The
        prior 1 on 2n states outweighs the data two to one. Counts that look uniform get a very large one.
    n
        The size of the second sample, by default that of the first.

    Notes
    -----
    n is at most 10^8, with 10^12 states.

    Examples
    --------
    >>> from mcrel import Profile
    >>> from mcrel.tilted import Predictive
    >>> Predictive(Profile.from_counts([4, 2, 1])).n_states
    14
    >>> round(Predictive(Profile.zipf(1338), prior="fit").prior, 6)
    0.033724
    """

    profile: Profile
    n_states: int
    prior: float
    n: int

    def __init__(
        self, profile: Profile, *, n_states: int | None = None, prior: float | str = 1.0, n: int | None = None
    ) -> None:
        check_profile(profile)
        n = checks.integer("n", profile.n if n is None else n, high=MAX_SIZE)
        n_states = checks.integer(
            "n_states", 2 * profile.n if n_states is None else n_states, high=MAX_STATES
        )
        if n_states < profile.n_observed:
            raise InputError(f"n_states = {n_states} is fewer than the {profile.n_observed} states observed")
        if isinstance(prior, str):
            from mcrel.tilted.evidence_of_prior import fitted_prior

            checks.choice("prior, if it is no number,", prior, (FIT,))
            prior = min(fitted_prior(profile, n_states), PRIOR_RANGE[1])
        vars(self).update(profile=profile, n_states=n_states, prior=_check_prior(prior), n=n)

    def classes(self) -> tuple[Floats, Integers]:
        """The pseudo-count k + prior of each class of exchangeable states, largest first, and its size."""
        k = np.append(self.profile.k[::-1], 0)
        sizes = np.append(self.profile.m[::-1], self.n_states - self.profile.n_observed)
        return k[sizes > 0] + self.prior, sizes[sizes > 0]

    def urn(self) -> Urn:
        return Urn(*self.classes(), reinforced=True)


@dataclass(frozen=True, init=False)
class NML(Ensemble):
    """Samples of `n` points under the normalised maximum likelihood code of `n_states` states (Eq. 31).

    Parameters
    ----------
    n
        The number of points in the sample.
    n_states
        The number of states.

    Notes
    -----
    n is at most 10^8, with 10^12 states.

    Examples
    --------
    >>> from mcrel import tilted
    >>> tilted.exact(tilted.NML(100, 10), 0).resolution.round(3).item()
    1.556
    """

    n: int
    n_states: int

    def __init__(self, n: int, n_states: int) -> None:
        vars(self).update(
            n=checks.integer("n", n, high=MAX_SIZE),
            n_states=checks.integer("n_states", n_states, high=MAX_STATES),
        )

    def urn(self) -> Urn:
        return Urn(np.ones(1), np.array([self.n_states]), power=1.0)


@dataclass(frozen=True, init=False)
class SpinNML(Ensemble):
    """Samples under the normalised maximum likelihood code of a model of interacting spins (Eqs. 29-31).

    Its distribution is no product over states, so only `sample` takes it, and without a tilt of the relevance.

    Parameters
    ----------
    n
        The number of configurations in a sample, up to a million.
    n_spins
        Up to 10.
    order
        The model has every product of up to so many spins as a term: 1 gives fields alone, and 2 adds the couplings of
        all pairs. It may have 64 terms.

    Examples
    --------
    >>> code = SpinNML(1000, 6)
    >>> code.n_states, len(code.masks)
    (64, 21)
    """

    n: int
    n_spins: int
    order: int

    def __init__(self, n: int, n_spins: int, order: int = 2) -> None:
        n_spins = checks.integer("n_spins", n_spins, high=MAX_CODED_SPINS)
        n, order = checks.integer("n", n, high=MAX_CODED_SIZE), min(checks.integer("order", order), n_spins)
        vars(self).update(n=n, n_spins=n_spins, order=order, n_states=2**n_spins)
        checks.integer("the number of terms", len(self.masks), high=MAX_CODED_TERMS, advice="lower the order")

    @property
    def masks(self) -> Integers:
        """The bits of each name the spins of one term."""
        return 1 + np.flatnonzero(np.bitwise_count(np.arange(1, self.n_states)) <= self.order)

    def urn(self) -> Urn:
        raise InputError(
            "the NML code of spins is no product over states, so it has no exact solution and no tails; sample it"
        )

    def fingerprint(self) -> str:
        return f"{self.n}/spins/{self.n_spins}/{self.order}"


class _ByClass(Ensemble):
    """An ensemble that is given by a number for each class of states. Equal urns make equal ensembles."""

    multiplicity: Integers

    def _identity(self) -> tuple[Any, ...]:
        return type(self), self.n, self.urn().pseudo_counts.tobytes(), self.multiplicity.tobytes()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _ByClass) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __repr__(self) -> str:
        shown = (f"{field.name}={brief(getattr(self, field.name))}" for field in fields(cast(Any, self)))
        return f"{type(self).__name__}({', '.join(shown)})"


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Multinomial(_ByClass):
    """Samples of `n` independent draws from known probabilities.

    `multiplicity[i]` states, by default one, each have a probability in proportion to `p[i]`. The attributes hold
    the distinct probabilities, normalised and largest first. States that cannot occur are left out.

    Parameters
    ----------
    n
        The number of points in the sample.
    p
        The probabilities. They are normalised for you.
    multiplicity
        The number of states that have each.

    Notes
    -----
    n is at most 10^8, with 10^12 states and 10^6 distinct probabilities.

    Examples
    --------
    >>> from mcrel.tilted import Multinomial
    >>> Multinomial(100, [1, 3, 1, 0]).p
    array([0.6, 0.2])
    >>> Multinomial(100, [1], [10**6]).n_states  # equally likely states
    1000000
    """

    n: int
    p: Floats
    multiplicity: Integers
    n_states: int

    def __init__(self, n: int, p: ArrayLike, multiplicity: ArrayLike | None = None) -> None:
        n, p = checks.integer("n", n, high=MAX_SIZE), checks.axis("p", p)
        if p.min() < 0:
            raise InputError(f"p must not be negative, got {p.min():g} at index {p.argmin()}")
        given = np.ones(len(p)) if multiplicity is None else multiplicity
        states = checks.counts("multiplicity", np.atleast_1d(checks.numbers("multiplicity", given)))
        if len(states) != len(p):
            raise InputError(f"p and multiplicity must have the same length, got {len(p)} and {len(states)}")
        possible = (p > 0) & (states > 0)
        if not possible.any():
            raise InputError("no state has a probability above 0")
        p, states = _classes("p", p[possible] / p[possible].max(), states[possible])
        p /= p @ states
        vars(self).update(n=n, p=p[p > 0], multiplicity=states[p > 0], n_states=int(states[p > 0].sum()))

    def urn(self) -> Urn:
        return Urn(self.p / self.p[0], self.multiplicity)


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Dirichlet(_ByClass):
    """Samples of `n` points from probabilities that are themselves drawn from a Dirichlet `prior` (Eq. 32).

    `prior` is one number, or one for each of the `n_states` states. Many states with a small prior give the
    Dirichlet process of concentration `n_states * prior`, whose samples follow Ewens' law.

    Parameters
    ----------
    n
        The number of points in the sample.
    n_states
        The number of states.
    prior
        The pseudo-counts.

    Notes
    -----
    n is at most 10^8, with 10^12 states and 10^6 distinct values of the prior.

    Examples
    --------
    >>> from mcrel.tilted import Dirichlet
    >>> process = Dirichlet(600, 10**12, prior=9e-10)
    >>> Dirichlet(100, 3, prior=[0.5, 2, 0.5]).prior
    array([2. , 0.5])
    """

    n: int
    n_states: int
    prior: float | Floats  # if the states differ, the distinct values, largest first
    multiplicity: Integers  # the number of states with each

    def __init__(self, n: int, n_states: int, prior: ArrayLike = 1.0) -> None:
        n = checks.integer("n", n, high=MAX_SIZE)
        n_states = checks.integer("n_states", n_states, high=MAX_STATES)
        priors = checks.axis("prior", prior)
        for extreme in (priors.min(), priors.max()):
            _check_prior(extreme.item())
        if np.ndim(prior) and len(priors) != n_states:
            raise InputError(f"prior has {len(priors)} values, but there are {n_states} states")
        priors, states = _classes("prior", priors, np.full(len(priors), n_states // len(priors)))
        shown = priors if len(priors) > 1 else priors.item()
        vars(self).update(n=n, n_states=n_states, prior=shown, multiplicity=states)

    def urn(self) -> Urn:
        return Urn(np.atleast_1d(self.prior), self.multiplicity, reinforced=True)


def _classes(name: str, values: Floats, states: Integers) -> tuple[Floats, Integers]:
    """The distinct values, largest first, and the number of states with each."""
    checks.integer("the number of states", states.sum(dtype=float), high=MAX_STATES)
    negated, group = np.unique(-values, return_inverse=True)
    advice = "round them, so that more are equal"
    checks.integer(f"the number of distinct values of {name}", len(negated), high=MAX_CLASSES, advice=advice)
    return -negated, np.bincount(group, states).astype(np.int64)


def _check_prior(prior: float) -> float:
    return checks.real("prior", prior, positive=True, low=PRIOR_RANGE[0], high=PRIOR_RANGE[1])


def check_ensemble(ensemble: Ensemble) -> None:
    if not isinstance(ensemble, Ensemble):
        raise InputError(
            f"ensemble must be a Predictive, an NML, a Multinomial, a Dirichlet or a SpinNML, "
            f"got a {type(ensemble).__name__}"
        )


def check_beta(beta: ArrayLike, name: str = "beta") -> Floats:
    return checks.axis(name, beta, low=-MAX_BETA, high=MAX_BETA)


def check_size_for_relevance(ensemble: Ensemble) -> None:
    if isinstance(ensemble, SpinNML):
        raise InputError("the NML code of spins takes no tilt of the relevance")
    checks.integer("n, where the relevance is tilted,", ensemble.n, high=MAX_SIZE_WITH_RELEVANCE)


def table_memory(ensemble: Ensemble) -> int:
    """Of a state that holds one table."""
    return _forecast(ensemble, *_OF_TABLE)


def set_up_memory(ensemble: Ensemble, *, with_relevance: bool = False) -> int:
    """Of the weights and the bands at one tilt, and of what is summed or proposed from them."""
    return _forecast(ensemble, *_OF_SET_UP) * (_GROWTH_WITH_RELEVANCE if with_relevance else 1)


@lru_cache(maxsize=16)
def _forecast(ensemble: Ensemble, least: int, a_class: int, a_count: int) -> int:
    classes = 1 if isinstance(ensemble, SpinNML) else len(ensemble.urn().sizes)  # that code has no urn
    return least + a_class * classes + a_count * math.isqrt(ensemble.n * classes)
