"""Seeded random points, log-uniform over all that the sampler accepts."""

import math
from typing import NamedTuple

import numpy as np

from mcrel import InputError, Profile, tilted
from mcrel.tilted.ensembles import MAX_BETA, MAX_SIZE, MAX_STATES, PRIOR_RANGE, Ensemble

KINDS = ("nml", "zipf", "uniform", "few counts", "power law", "multinomial", "dirichlet")
_USUAL_PRIORS = (1e-3, 1e3)
_LEAST_BETA = 1e-4
_MOST_COUNTS = 12
_MU_RANGE = (0.3, 5.0)
_MOST_CLASSES_SEARCHED = 100  # the search for a transition solves some fifty points
# A point of 10^8 can cost a thousand of 10^3, so only one point in a few draws its sizes from the whole range.
_WHOLE_RANGE_EVERY = 4
_USUAL_LARGEST = 10**5


class Point(NamedTuple):
    kind: str
    size: int  # of the larger of the two samples
    ensemble: Ensemble
    beta: float


def random_point(index: int, largest: int = MAX_SIZE) -> Point:
    """Point number `index`, with samples of at most `largest` points."""
    if index % _WHOLE_RANGE_EVERY:
        largest = min(largest, _USUAL_LARGEST)
    rng, kind = np.random.default_rng([index, largest]), KINDS[index % len(KINDS)]
    size, ensemble = random_ensemble(rng, kind, largest)
    return Point(kind, size, ensemble, _beta(rng, ensemble))


def random_ensemble(rng: np.random.Generator, kind: str, largest: int) -> tuple[int, Ensemble]:
    """And before it, the size of the larger of its two samples."""
    n = _whole(rng, largest)
    if kind in ("nml", "multinomial", "dirichlet"):
        return n, _without_first_sample(rng, kind, n)
    profile = _first_sample(rng, kind, n)
    unseen = rng.choice([0, _whole(rng, 2 * n), _whole(rng, MAX_STATES - profile.n_observed)])
    ensemble = tilted.Predictive(
        profile,
        n_states=profile.n_observed + int(unseen),
        prior=_prior(rng),
        n=profile.n if rng.random() < 0.5 else _whole(rng, largest),
    )
    return max(profile.n, ensemble.n), ensemble


def _without_first_sample(rng: np.random.Generator, kind: str, n: int) -> Ensemble:
    # Half of them have fewer states than points, or the range of states would leave few such.
    states = _whole(rng, MAX_STATES if rng.random() < 0.5 else 2 * n)
    classes = _whole(rng, _MOST_COUNTS)
    if kind == "nml":
        return tilted.NML(n, states)
    if kind == "multinomial":
        p = np.exp(rng.normal(0, _log_uniform(rng, 0.1, 10), classes))
        return tilted.Multinomial(n, p, [_whole(rng, max(states // classes, 1)) for _ in p])
    if rng.random() < 0.25:
        return tilted.Dirichlet(n, classes, [_prior(rng) for _ in range(classes)])
    return tilted.Dirichlet(n, states, _prior(rng))


def _prior(rng: np.random.Generator) -> float:
    return _log_uniform(rng, *(PRIOR_RANGE if rng.random() < 0.5 else _USUAL_PRIORS))


def _first_sample(rng: np.random.Generator, kind: str, n: int) -> Profile:
    if kind == "zipf":
        return Profile.zipf(n)
    if kind == "power law":
        return Profile.power_law(n, _log_uniform(rng, *_MU_RANGE))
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
        case 1 if len(ensemble.urn().sizes) <= _MOST_CLASSES_SEARCHED:
            try:
                return tilted.transition(ensemble).beta
            except InputError:  # one point or one state has no transition
                return beta
    return beta


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _whole(rng: np.random.Generator, high: int) -> int:
    return min(int(_log_uniform(rng, 1, high + 1)), high)
