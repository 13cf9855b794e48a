"""One random point of the tilted ensemble, sampled at default settings and judged."""

import math
import time
import warnings
from typing import NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from benchmarks.truth.literal import literal_means
from benchmarks.truth.points import random_point
from mcrel import ReliabilityWarning, tilted
from mcrel.tilted.ensembles import MAX_SIZE

DRAWS = 2500  # the default of a card
_ROUNDING = 1e-11  # of the exact values


class Verdict(NamedTuple):
    index: int
    family: tuple[str, int]  # the kind of ensemble, and the decade of its size
    converged: bool
    seconds: float
    scores: dict[str, float]  # (mean - exact) / error; for m_k that of the worst bin
    varies: dict[str, bool]


def judge_point(index: int, largest: int = MAX_SIZE) -> Verdict:
    kind, size, ensemble, beta = random_point(index, largest)
    began = time.process_time()
    with warnings.catch_warnings(action="ignore", category=ReliabilityWarning):
        draws = tilted.sample(ensemble, beta, draws=DRAWS, rng=index, workers=1).squeeze("beta")
    seconds = time.process_time() - began
    means = tilted.summarize(draws, workers=1).squeeze("beta").assign(draws[["m_k", "m_k_error"]])
    solved = tilted.exact(ensemble, beta, workers=1)
    exact = {name: solved[name].item() for name in ("resolution", "resolution_var")}
    if literal := literal_means(ensemble, beta):
        exact |= literal | {"m_k": np.add.reduceat(literal["m_k"], draws.k.values - 1) / draws.k_width.values}
    scores = {name: score_of(means, name, value) for name, value in exact.items()}
    varies = {name: bool(np.ptp(draws[name].values)) for name in ("resolution", "relevance")}
    return Verdict(index, (kind, int(math.log10(size))), bool(means.converged), seconds, scores, varies)


def score_of(means: xr.Dataset, name: str, exact: ArrayLike) -> float:
    error = np.hypot(means[f"{name}_error"].values, _ROUNDING * np.maximum(exact, 1))
    return float(max(np.ravel((means[name].values - exact) / error), key=abs))


def scores_of(verdicts: list[Verdict], name: str, *, varying: bool = False) -> np.ndarray:
    """Of the converged points that could be judged."""
    judged = [verdict for verdict in verdicts if verdict.converged and name in verdict.scores]
    return np.array([verdict.scores[name] for verdict in judged if not varying or verdict.varies[name]])
