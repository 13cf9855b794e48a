"""ln P(H ≤ h) and ln P(H ≥ h) in the untilted ensemble, however small."""

import math
import warnings
from collections.abc import Iterable

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from mcrel.base import checks
from mcrel.base.datasets import described
from mcrel.base.errors import InputError, ReliabilityWarning
from mcrel.base.recipe import Recipe
from mcrel.base.streams import Seed, seed_of
from mcrel.base.work import Work
from mcrel.tilted.ensembles import Ensemble, check_ensemble
from mcrel.tilted.tails.event import SIDES, event_of
from mcrel.tilted.tails.task import Effort, Tail, TailState, log_probability

TARGET_ERROR = 0.05
DRAWS = 10**8


def tail(
    ensemble: Ensemble,
    *,
    resolution: ArrayLike | None = None,
    relevance: ArrayLike | None = None,
    side: str,
    rng: Seed = None,
    target_error: float = TARGET_ERROR,
    draws: int = DRAWS,
    workers: int | None = None,
    name: str = "",
) -> xr.Dataset:
    """How improbable a resolution is: `log_probability` and `log_probability_error`, over `threshold`.

    `resolution` is one threshold h or a list of them. With `side="below"` the result is ln P(H ≤ h), and with
    `"above"` it is ln P(H ≥ h). Tails of the `relevance` are not offered yet.

    Each threshold is sampled until its error is at most `target_error`, or until it has had about `draws` draws. One
    that falls short has `converged` false, and a `ReliabilityWarning` says so. With a card's seed as `rng` and its
    ensemble's `name`, the results are those of the card.

    >>> from mcrel import tilted
    >>> null = tilted.Multinomial(100, [1], [200])  # 200 equally likely states
    >>> round(tail(null, resolution=2.7631, side="below", rng=1).log_probability.item())
    -158
    """
    check_ensemble(ensemble)
    if (resolution is None) == (relevance is None):
        raise InputError(
            f"give either resolution or relevance, got {'neither' if resolution is None else 'both'}"
        )
    if resolution is None:
        raise InputError("tails of the relevance are not offered yet; give thresholds of the resolution")
    thresholds = checks.axis("resolution", resolution)
    side, effort = checks.choice("side", side, SIDES), Effort.checked(target_error, draws)
    recipe = tail_recipe(ensemble, side, dict.fromkeys(thresholds.tolist()), name, seed_of(rng), effort)
    result = recipe.run(workers).sel(threshold=thresholds)
    if not result.converged.all():
        short = thresholds[~result.converged.values].tolist()
        message = f"the error is above {target_error:g} at resolution = {short}; raise draws"
        warnings.warn(message, ReliabilityWarning, stacklevel=2)
    return described(result.assign_attrs(n=ensemble.n, n_states=ensemble.n_states, side=side))


def tail_recipe(
    ensemble: Ensemble, side: str, thresholds: Iterable[float], name: str, seed: int, effort: Effort
) -> Recipe[xr.Dataset]:
    return Recipe(
        [Tail(event_of(ensemble, side, value), value, name, seed, effort) for value in thresholds], tails_of
    )


def tails_of(tails: Work, *dimensions: str) -> xr.Dataset:
    """Over these parameters and `threshold`, with each task as far as it has come."""
    states = [TailState(**state) if (state := tails.state(key)) else None for key in tails.records]
    values, errors = np.array([log_probability(state) if state else (math.nan,) * 2 for state in states]).T
    columns = {
        "log_probability": values,
        "log_probability_error": errors,
        "converged": errors <= tails.shared("target_error"),
        "draws": np.array([state.draws.sum() if state else 0 for state in states]),
    }
    axes = tails.axes(*dimensions, "threshold")
    shape = tuple(map(len, axes.values()))
    return xr.Dataset({name: (tuple(axes), column.reshape(shape)) for name, column in columns.items()}, axes)
