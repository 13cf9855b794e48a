"""ln P(H ≤ h) and ln P(H ≥ h) in the untilted ensemble, however small."""

import math
import warnings
from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from mcrel.base import checks
from mcrel.base.datasets import described
from mcrel.base.errors import InputError, ReliabilityWarning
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
OUT_OF_REACH = "no tilt makes the threshold typical of a single phase, so its probability is not estimated"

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
    """How improbable an entropy is: `log_probability` and `log_probability_error`, over `threshold`.

    Give either `resolution` or `relevance`, as one threshold h or a list of them. With `side="below"` the result is
    ln P(H ≤ h), and with `"above"` it is ln P(H ≥ h).

    Each threshold is sampled until its error is at most `target_error`, by default 0.05 for the resolution and 0.1 for
    the relevance, or until it has had about `draws` draws. One that falls short has `converged` false, and a
    `ReliabilityWarning` says so. So has a relevance that no tilt makes typical, whose result is NaN. With a card's seed
    as `rng` and its ensemble's `name`, the results are those of the card.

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
            warnings.warn(
                f"at {entropy} = {thresholds[marked].tolist()}, {doubt}", ReliabilityWarning, stacklevel=2
            )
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
            else log_probability(TailState(**state))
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
