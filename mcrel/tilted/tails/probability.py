"""ln P(H ≤ h) and ln P(H ≥ h) in the untilted ensemble, however small."""

import math
from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from mcrel.base import checks
from mcrel.base.datasets import described
from mcrel.base.errors import InputError, warn
from mcrel.base.findings import OUT_OF_REACH
from mcrel.base.recipe import Recipe
from mcrel.base.states import Arrays
from mcrel.base.streams import Seed, seed_of
from mcrel.base.tasks import Task
from mcrel.base.work import Work
from mcrel.tilted.ensembles import Ensemble, check_ensemble
from mcrel.tilted.tails import of_relevance
from mcrel.tilted.tails.event import SIDES, event_of
from mcrel.tilted.tails.task import Effort, Tail, TailState, log_probability

TARGET_ERRORS = {"resolution": 0.05, "relevance": 0.1}
DRAWS = 10**8


Thresholds = TypeVar("Thresholds")


def tail(
    ensemble: Ensemble,
    *,
    resolution: ArrayLike | None = None,
    relevance: ArrayLike | None = None,
    side: str,
    rng: Seed = None,
    target_error: float | None = None,
    draws: int = DRAWS,
    workers: int | None = None,
    name: str = "",
) -> xr.Dataset:
    """How improbable an entropy is, in the ensemble without a tilt.

    A threshold that falls short of its target has `converged` false, and a `ReliabilityWarning` says so. So has a
    relevance that no tilt makes typical, whose result is NaN.

    Parameters
    ----------
    ensemble
        The law of the samples before the tilt, such as `Predictive`, `NML`, `Multinomial` or `Dirichlet`.
    resolution
        One threshold h of H[s], or a list of them.
    relevance
        The same for H[k]. Give one of the two.
    side
        "below" for ln P(H ≤ h), or "above" for ln P(H ≥ h).
    rng
        A seed, or anything else that `numpy.random.default_rng` takes.
    target_error
        Each threshold is sampled until ln P has at most this error: by default 0.05 for the resolution, and 0.1 for
        the relevance.
    draws
        About the most draws for one threshold.
    workers
        The number of threads, by default all usable CPUs.
    name
        With a card's seed as `rng` and its ensemble's name here, the results are those of the card.

    Returns
    -------
    xarray.Dataset
        `log_probability`, its error, and `converged`, over `threshold`.

    Notes
    -----
    n is at most 10^8, or 10^7 for the relevance.

    Examples
    --------
    >>> from mcrel.tilted import tail
    >>> from mcrel import tilted
    >>> null = tilted.Multinomial(100, [1], [200])  # 200 equally likely states
    >>> round(tail(null, resolution=2.7631, side="below", rng=1).log_probability.item())
    -158
    """
    check_ensemble(ensemble)
    entropy, given = either_entropy(resolution, relevance)
    thresholds = checks.axis(entropy, given)
    side, effort = checks.choice("side", side, SIDES), effort_for(entropy, target_error, draws)
    recipe = tail_recipe(
        ensemble, entropy, side, dict.fromkeys(thresholds.tolist()), name, seed_of(rng), effort
    )
    result = recipe.run(workers).sel(threshold=thresholds)
    out_of_reach = result.draws.values == 0
    for marked, doubt in (
        (out_of_reach, OUT_OF_REACH),
        (
            ~result.converged.values & ~out_of_reach,
            f"the error is above {effort.target_error:g}; raise draws",
        ),
    ):
        if marked.any():
            warn(f"at {entropy} = {thresholds[marked].tolist()}, {doubt}")
    return described(result.assign_attrs(n=ensemble.n, n_states=ensemble.n_states, side=side))


def either_entropy(resolution: Thresholds | None, relevance: Thresholds | None) -> tuple[str, Thresholds]:
    if resolution is not None and relevance is None:
        return "resolution", resolution
    if relevance is not None and resolution is None:
        return "relevance", relevance
    raise InputError(
        f"give either resolution or relevance, got {'neither' if resolution is None else 'both'}"
    )


def effort_for(entropy: str, target_error: float | None, draws: int) -> Effort:
    return Effort.checked(TARGET_ERRORS[entropy] if target_error is None else target_error, draws)


def tail_recipe(
    ensemble: Ensemble,
    entropy: str,
    side: str,
    thresholds: Iterable[float],
    name: str,
    seed: int,
    effort: Effort,
) -> Recipe[xr.Dataset]:
    def task(threshold: float) -> Task[Any]:
        if entropy == "resolution":
            return Tail(event_of(ensemble, side, threshold), threshold, name, seed, effort)
        of_relevance.check_relevance(ensemble, threshold)
        return of_relevance.RelevanceTail(ensemble, side, threshold, name, seed, effort)

    return Recipe(list(map(task, thresholds)), tails_of)


def tails_of(tails: Work, *dimensions: str) -> xr.Dataset:
    """Over these parameters and `threshold`, with each task as far as it has come."""
    entropy = next(iter(tails.records.values())).about.get("of", "resolution")
    states = [tails.state(key) for key in tails.records]

    def estimate(state: Arrays) -> tuple[float, float]:
        return (
            of_relevance.log_probability(state)
            if entropy == "relevance"
            else log_probability(TailState.of(state))
        )

    values, errors = np.array([estimate(state) if state else (math.nan,) * 2 for state in states]).T
    columns = {
        "log_probability": values,
        "log_probability_error": errors,
        "converged": errors <= tails.shared("target_error"),
        "draws": np.array([state["draws"].sum() if state else 0 for state in states]),
    }
    axes = tails.axes(*dimensions, "threshold")
    shape = tuple(map(len, axes.values()))
    variables = {name: (tuple(axes), column.reshape(shape)) for name, column in columns.items()}
    return xr.Dataset(variables, axes, {"entropy": entropy})
