"""From the chains of one point to its means, errors and verdict."""

import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcrel.base.checks import Floats
from mcrel.base.diagnostics import ChainReader, Estimate, estimate
from mcrel.base.tasks import Arrays, Item, parallel_map
from mcrel.tilted.ensembles import Ensemble, flattest_profile
from mcrel.tilted.table import OBSERVABLES, bin_edges

ENTROPIES = ("resolution", "relevance")


def over_points(
    summarize: Callable[[Item], dict[str, Any]], points: Sequence[Item], workers: int | None
) -> dict[str, NDArray[Any]]:
    """The rows of `summarize_point`, as columns."""
    # ArviZ silences warnings for a moment, and threads that do so at once can leave them silenced for good.
    with warnings.catch_warnings():
        rows = parallel_map(summarize, points, workers)
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def summarize_point(
    ensemble: Ensemble, readers: Mapping[str, Sequence[ChainReader]], draws: int, unvisited_variance: Floats
) -> dict[str, Any]:
    """Each observable's mean, error, ESS and R-hat, and whether the point has converged."""
    flattest = flattest_profile(ensemble)
    extremes = {
        "resolution": (0.0, flattest.resolution),
        "relevance": (0.0, flattest.relevance),
        "largest": (ensemble.n, flattest.k[-1]),
        "n_observed": (1, flattest.n_observed),
    }
    row: dict[str, Any] = {}
    estimates = {}
    for name, variance in zip(OBSERVABLES, unvisited_variance, strict=True):
        result = estimate(readers[name], draws)
        total = draws * len(readers[name])
        if result.constant:
            result = _judge_constant(result, extremes[name], ensemble.n, name, len(readers[name]), total)
        elif draws:
            floor = math.sqrt(variance / total)
            result = result._replace(error=float(np.maximum(result.error, floor)))
        estimates[name] = result
        row |= {name: result.mean, f"{name}_error": result.error}
        row |= {f"{name}_ess": result.ess, f"{name}_rhat": result.rhat}
    judged = [estimates[name] for name in ENTROPIES]
    return row | {
        "ess": np.min([result.ess for result in judged]),
        "rhat": np.max([result.rhat for result in judged]),
        "converged": all(result.mixed for result in judged),
        "draws": draws,
    }


def _judge_constant(
    result: Estimate, extremes: tuple[float, float], n: int, name: str, chains: int, total: int
) -> Estimate:
    """A series may stand still only where chains from different starts agree on an extreme."""
    at_extreme = any(math.isclose(result.mean, extreme, abs_tol=1e-12) for extreme in extremes)
    result = result._replace(error=(math.log(n) if name in ENTROPIES else n) / total)
    return result._replace(ess=total, rhat=1.0) if at_extreme and chains > 1 else result


def unvisited_variance(states: Sequence[Arrays]) -> Floats:
    """A floor under the variance of the mean of each observable, times the number of draws.

    It comes from jumps that were proposed between the phases, so it allows for a phase too rare to be seen.
    """
    crossings = np.zeros(1 + len(OBSERVABLES))
    for state in states:
        crossings[: len(state["crossings"])] += state["crossings"]  # chains of version 1 kept fewer
    return 2 * crossings[1:] / max(crossings[0], 1)


def mean_profile(n: int, states: Sequence[Arrays], draws: Sequence[int]) -> tuple[Floats, Floats]:
    """The mean m_k in each bin of k, and its standard error from the scatter of the chains."""
    widths = np.diff(bin_edges(n))
    sums = np.array([state["occupancy"] for state in states]).reshape(-1, len(widths)) / widths
    total, kept = sum(draws), np.array(draws, float)[:, None]
    with np.errstate(all="ignore"):
        mean = sums.sum(axis=0) / np.float64(total)
        scatter = np.nansum((sums - kept * mean) ** 2 / kept, axis=0)
        return mean, np.sqrt(scatter / np.float64(total * (np.count_nonzero(draws) - 1)))
