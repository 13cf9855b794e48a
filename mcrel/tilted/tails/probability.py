"""ln P(H ≤ h) and ln P(H ≥ h) in the untilted ensemble, however small."""

import math
from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from mcrel.core import checks
from mcrel.core.errors import InputError
from mcrel.core.status import as_summary, warned
from mcrel.core.streams import Seed, seed_of
from mcrel.engine.recipe import Recipe
from mcrel.engine.states import Arrays
from mcrel.engine.tasks import Task
from mcrel.engine.work import Work
from mcrel.tilted.ensembles import Ensemble, check_ensemble
from mcrel.tilted.relevance import tail as of_relevance
from mcrel.tilted.solver.finish import exact_groups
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
        The distribution of the samples before the tilt, such as `Predictive`, `NML`, `Multinomial` or `Dirichlet`.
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
        `log_probability` and the `rate` -ln P / n with their errors, `converged` and `status`, over `threshold`.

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
    tails = recipe.run(workers).isel(ensemble=0, side=0, drop=True).sel(threshold=thresholds)
    return warned(tails.assign_attrs(n=ensemble.n, n_states=ensemble.n_states, side=side))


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

    return Recipe(list(map(task, thresholds)), _summary_of)


def finish(work: Work, workers: int | None) -> dict[str, xr.Dataset]:
    """The tails, and what is solved exactly."""
    tails = work.where(role="tail")
    sizes = {name: part.shared("n") for name, part in tails.split("ensemble").items()}
    return {"summary": _summary_of(tails), **exact_groups(work, sizes, slice(None))}


def _summary_of(tails: Work) -> xr.Dataset:
    """Each as far as it has come."""
    over = ("ensemble", "side", "threshold")
    records, states = list(tails.records.values()), [tails.state(key) for key in tails.records]
    entropy, n = records[0].about.get("of", "resolution"), np.array([record.about["n"] for record in records])

    def estimate(state: Arrays) -> tuple[float, float]:
        if not state:
            return math.nan, math.nan
        return (
            of_relevance.log_probability(state)
            if entropy == "relevance"
            else log_probability(TailState(**state))
        )

    values, errors = np.transpose(list(map(estimate, states)))
    columns = {
        "log_probability": values,
        "log_probability_error": errors,
        "converged": errors <= tails.target,
        "draws": [state["draws"].sum() if state else 0 for state in states],
        "rate": abs(values) / n,
        "rate_error": errors / n,
    }
    summary = tails.grid(columns, *over).assign_attrs(entropy=entropy)
    summary["side"].attrs = {"long_name": "side of the threshold on which the event lies", "units": ""}
    is_finished = tails.grid({"it": [record.is_finished for record in records]}, *over).it
    return as_summary(summary, "tail", over, unfinished=~is_finished)
