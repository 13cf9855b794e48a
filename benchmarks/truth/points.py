"""Seeded random points, log-uniform over all that the sampler accepts and the exact solver can judge."""

import math
from typing import NamedTuple

import numpy as np

from mcrel import InputError, Profile, tilted
from mcrel.tilted.ensembles import MAX_BETA, MAX_STATES, PRIOR_RANGE, Ensemble
from mcrel.tilted.solver.moments import MAX_EXACT_SIZE

KINDS = ("nml", "zipf", "uniform", "few counts")
_USUAL_PRIORS = (1e-3, 1e3)
_LEAST_BETA = 1e-4
_MOST_COUNTS = 12
# The search for a transition solves some thirty points, and its cost grows as n² where states are few.
_LARGEST_SEARCH, _LARGEST_SEARCH_OF_FEW_STATES = 100_000, 10_000


class Point(NamedTuple):
    kind: str
    size: int  # of the larger of the two samples
    ensemble: Ensemble
    beta: float


def random_point(index: int, largest: int = MAX_EXACT_SIZE) -> Point:
    """Point number `index`, with samples of at most `largest` points."""
    rng = np.random.default_rng([index, largest])
    kind, n = KINDS[index % len(KINDS)], _whole(rng, largest)
    if kind == "nml":
        # Half of the codes have fewer states than points, or the range of states would leave few such.
        ensemble = tilted.NML(n, _whole(rng, MAX_STATES if rng.random() < 0.5 else 2 * n))
        return Point(kind, n, ensemble, _beta(rng, ensemble))
    profile = _first_sample(rng, kind, n)
    unseen = rng.choice([0, _whole(rng, 2 * n), _whole(rng, MAX_STATES - profile.n_observed)])
    ensemble = tilted.Predictive(
        profile,
        n_states=profile.n_observed + int(unseen),
        prior=_log_uniform(rng, *(PRIOR_RANGE if rng.random() < 0.5 else _USUAL_PRIORS)),
        n=profile.n if rng.random() < 0.5 else _whole(rng, largest),
    )
    return Point(kind, max(profile.n, ensemble.n), ensemble, _beta(rng, ensemble))


def _first_sample(rng: np.random.Generator, kind: str, n: int) -> Profile:
    if kind == "zipf":
        return Profile.zipf(n)
    if kind == "uniform":
        return Profile.uniform(n, _whole(rng, 100 * n), rng=rng)
    shares = rng.dirichlet(np.full(_whole(rng, _MOST_COUNTS), _log_uniform(rng, 0.1, 1000)))
    return Profile.from_counts(rng.multinomial(n, shares))


def _beta(rng: np.random.Generator, ensemble: Ensemble) -> float:
    """One point in ten is untilted, and one in ten is at its transition if that can be found in seconds."""
    beta = float(rng.choice([-1, 1]) * _log_uniform(rng, _LEAST_BETA, MAX_BETA))
    match rng.integers(10):
        case 0:
            return 0.0
        case 1 if ensemble.n <= (_LARGEST_SEARCH if _is_sparse(ensemble) else _LARGEST_SEARCH_OF_FEW_STATES):
            try:
                return tilted.transition(ensemble).beta
            except InputError:  # one point or one state has no transition
                return beta
    return beta


def _is_sparse(ensemble: Ensemble) -> bool:
    """Whether a state holds few points, give or take a few."""
    alpha, sizes = ensemble.classes()
    return ensemble.n <= 3 * (alpha @ sizes or ensemble.n_states)


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _whole(rng: np.random.Generator, high: int) -> int:
    return min(int(_log_uniform(rng, 1, high + 1)), high)
