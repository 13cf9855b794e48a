"""One random point with a tilt of the relevance, judged by the exact solution for one class of states.

The sampler is given the class split in two, so that it runs the code for several classes.
"""

import math
import time
import warnings
from dataclasses import dataclass

import numpy as np

from benchmarks.truth.profile_sums import exact_values
from benchmarks.truth.tilted_points import DRAWS, Verdict, score_of
from mcrel import Profile, ReliabilityWarning, tilted
from mcrel.tilted.ensembles import Ensemble, Urn

SMALLEST = 300
LARGEST, LARGEST_ON_FEW_STATES, FEW_STATES = 10_000, 20_000, 200
NEGATIVE, NEAR_LINE, POSITIVE = SORTS = ("λ < 0", "λ > 0 on or beside the line", "other λ > 0")
UNLIKE = "unlike states"
NAMES = ("resolution", "relevance", "log_z")
_MOST_SOLVED = 10  # to find the line


@dataclass(frozen=True)
class Split(Ensemble):
    """The same distribution, to 12 digits, with two classes."""

    whole: Ensemble

    @property
    def n(self) -> int:
        return self.whole.n

    @property
    def n_states(self) -> int:
        return self.whole.n_states

    def urn(self) -> Urn:
        urn, third = self.whole.urn(), -(-self.n_states // 3)
        return urn._replace(
            pseudo_counts=urn.pseudo_counts * [1 + 1e-12, 1], sizes=np.array([third, self.n_states - third])
        )


def solved(ensemble: Ensemble, beta: float, relevance_tilt: float) -> dict[str, float]:
    found = tilted.exact(ensemble, beta, relevance_tilt=relevance_tilt, workers=1)
    return {name: variable.item() for name, variable in found.items()}


def on_line(ensemble: Ensemble, relevance_tilt: float) -> tuple[float, float]:
    """β and the width of the transition there. Where the tangents of ln Z cross, the two sides weigh the same."""
    start, n = tilted.transition(ensemble, workers=1).beta, ensemble.n
    reach = 0.03 + 2 * relevance_tilt
    ends = [(beta, solved(ensemble, beta, relevance_tilt)) for beta in (start - 2 * reach, start + reach)]
    for _ in range(_MOST_SOLVED):
        (left, low), (right, high) = ends
        rise = high["resolution"] - low["resolution"]
        beta = (
            (low["log_z"] - high["log_z"]) / n + right * high["resolution"] - left * low["resolution"]
        ) / rise
        there = solved(ensemble, beta, relevance_tilt)
        if there["resolution_var"] > rise**2 / 16:
            break
        ends[there["resolution"] > low["resolution"] + rise / 2] = beta, there
    return beta, 1 / (n * math.sqrt(there["resolution_var"]))


def random_ensemble(rng, largest: int, kinds: tuple[str, ...]) -> Ensemble:
    is_few, kind = rng.random() < 0.4, rng.choice(kinds)
    n = round(
        _spread(rng, min(SMALLEST, largest / 10), min(largest, LARGEST_ON_FEW_STATES if is_few else LARGEST))
    )
    if is_few:
        n_states = round(_spread(rng, 3, FEW_STATES))
    else:
        n_states = round(
            _spread(rng, FEW_STATES, 10 * max(n, FEW_STATES)) if rng.random() < 0.7 else _spread(rng, n, 1e12)
        )
    if kind == "Dirichlet":
        return tilted.Dirichlet(n, n_states, _spread(rng, 1e-2, 100) / max(1, n_states / (10 * n)))
    return tilted.NML(n, n_states) if kind == "NML" else tilted.Multinomial(n, [1], [n_states])


def _spread(rng, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def random_relevance_point(index: int, largest: int = LARGEST_ON_FEW_STATES):
    rng, sort = np.random.default_rng([index, 27]), SORTS[index % len(SORTS)]
    if sort == NEAR_LINE:
        ensemble = random_ensemble(rng, largest, ("Dirichlet", "Multinomial"))
        beta, width = on_line(ensemble, relevance_tilt := _spread(rng, 0.003, 3))
        return sort, ensemble, beta + width * rng.uniform(-1, 1) * rng.choice([2, 12]), relevance_tilt
    ensemble = random_ensemble(rng, largest, ("Dirichlet", "NML", "Multinomial"))
    beta = float(rng.choice([-1, -1, 0, 1]) * _spread(rng, 0.02, 10))
    return sort, ensemble, beta, -_spread(rng, 1e-4, 3) if sort == NEGATIVE else _spread(rng, 0.01, 20)


def _judged(
    index: int, sort: str, ensemble: Ensemble, tilts: tuple[float, float], exact: dict[str, float]
) -> Verdict:
    """Its family is its sort and its λ."""
    began = time.process_time()
    with warnings.catch_warnings(action="ignore", category=ReliabilityWarning):
        draws = tilted.sample(ensemble, tilts[0], relevance_tilt=tilts[1], draws=DRAWS, rng=index, workers=1)
        seconds, means = time.process_time() - began, tilted.summarize(draws, workers=1)
    scores = {name: score_of(means, name, exact[name]) for name in NAMES}
    varies = {name: bool(np.ptp(draws[name].values)) for name in NAMES[:2]}
    return Verdict(index, (sort, tilts[1]), bool(means.converged.item()), seconds, scores, varies)


def judge_relevance_point(index: int, largest: int = LARGEST_ON_FEW_STATES) -> Verdict:
    sort, ensemble, *tilts = random_relevance_point(index, largest)
    return _judged(index, sort, Split(ensemble), tilts, solved(ensemble, *tilts))


def judge_unlike_states(index: int) -> Verdict:
    """Classes that really differ, on so few states that every vector of counts can be listed."""
    rng = np.random.default_rng([index, 28])
    n_states = int(rng.integers(2, 7))
    first = Profile.from_counts(rng.geometric(_spread(rng, 0.01, 0.5), n_states - rng.integers(2)))
    n = round(_spread(rng, 10, (5000, 1000, 150, 50, 28)[n_states - 2]))
    ensemble = tilted.Predictive(first, n_states=n_states, prior=_spread(rng, 0.01, 10), n=n)
    tilts = rng.choice([-1, -1, 0, 1]) * _spread(rng, 0.02, 10), rng.choice([-1, 1]) * _spread(rng, 0.01, 10)
    return _judged(index, UNLIKE, ensemble, tilts, exact_values(ensemble, *tilts))


def judge_relevance_tail(index: int, largest: int = 3000) -> float:
    """(estimate - reference) / error, or NaN if the tail is marked. A third are lower tails.

    The threshold is the exact mean at some λ. The reference takes that tilt off exact draws, with the exact ln Z.
    """
    rng, sign = np.random.default_rng([index, 29]), 1 if index % 3 else -1
    while True:
        ensemble = random_ensemble(rng, largest, ("Dirichlet", "NML", "Multinomial"))
        spread = ensemble.n * math.sqrt(solved(ensemble, 0, 0)["relevance_var"])
        relevance_tilt = sign * min(_spread(rng, 1, 12) / max(spread, 1), 3)
        draws = tilted.sample(ensemble, 0, relevance_tilt=relevance_tilt, draws=DRAWS, rng=index, workers=1)
        threshold = float(draws.relevance.quantile(0.5, method="nearest"))
        if draws.worm_acceptance.isnull().all():  # they are exact
            break
    beyond = sign * (draws.relevance.values.ravel() - threshold)
    weights = (beyond > -1e-12) * np.exp(-abs(relevance_tilt) * ensemble.n * np.maximum(beyond, 0))
    reference = draws.log_z.item() - relevance_tilt * ensemble.n * threshold + math.log(weights.mean())
    with warnings.catch_warnings(action="ignore", category=ReliabilityWarning):
        side = "above" if sign > 0 else "below"
        found = tilted.tail(Split(ensemble), relevance=threshold, side=side, rng=index, workers=1).squeeze()
    error = math.hypot(
        found.log_probability_error, weights.std() / weights.mean() / math.sqrt(len(weights)), 1e-9
    )
    return float(found.log_probability - reference) / error if found.converged else math.nan
