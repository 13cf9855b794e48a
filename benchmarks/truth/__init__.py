"""Whether error bars are honest: Monte Carlo against exact values, on seeded random cases."""

from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import median

import numpy as np

from benchmarks.common import Figure
from benchmarks.truth.relevance import (
    NAMES,
    SORTS,
    UNLIKE,
    judge_relevance_point,
    judge_relevance_tail,
    judge_unlike_states,
)
from benchmarks.truth.spin_models import judge_model, judge_term_model
from benchmarks.truth.tails import judge_tail
from benchmarks.truth.tilted_points import Verdict, judge_point, scores_of
from mcrel.engine.threads import worker_count

POINTS = 5000
TAILS = 500
RELEVANCE_POINTS, UNLIKE_POINTS, RELEVANCE_TAILS = 300, 100, 45
_USUAL_TILTS = "0 < λ ≤ 3"
MODELS = 100
LARGEST_SCORE = 6
SPREAD = (0.7, 1.2)
MOST_COST = 30
# An error from 16 replicas makes a score Student's t, whose spread is 1.07 and whose tails are heavier.
MODEL_SPREAD = (0.7, 1.3)


def figures() -> Iterator[Figure]:
    _compile()
    # Processes, so that the CPU time of each point is its own.
    with ProcessPoolExecutor(worker_count(None), get_context("spawn"), _compile) as pool:
        yield from _point_figures(list(pool.map(judge_point, range(POINTS))))
        split = pool.map(judge_relevance_point, range(RELEVANCE_POINTS))
        yield from relevance_figures([*split, *pool.map(judge_unlike_states, range(UNLIKE_POINTS))])
        yield from relevance_tail_figures(
            np.array(list(pool.map(judge_relevance_tail, range(RELEVANCE_TAILS))))
        )
        yield from _tail_figures(np.array(list(pool.map(judge_tail, range(TAILS)))))
        for title, judge in (("spin models", judge_model), ("models of terms", judge_term_model)):
            yield from model_figures(title, list(pool.map(judge, range(MODELS))))


def model_figures(title: str, models: list) -> Iterator[Figure]:
    scores = np.array([model.scores for model in models if model.converged])
    yield Figure(f"{title} converged, per cent of {MODELS}", 100 * len(scores) / MODELS, 95)
    yield Figure("their largest deviation, in errors", np.abs(scores).max(), ceiling=LARGEST_SCORE)
    yield Figure("spread of their standardised errors", scores.std(), *MODEL_SPREAD)
    bias = np.abs(scores.mean(axis=0)).max() * len(scores) ** 0.5
    yield Figure("their largest shared bias, in errors of the mean over models", bias, ceiling=4)


def _compile() -> None:
    judge_point(0)


def relevance_figures(verdicts: list[Verdict]) -> Iterator[Figure]:
    groups = {sort: [one for one in verdicts if one.family[0] == sort] for sort in (*SORTS, UNLIKE)}
    groups[_USUAL_TILTS] = [one for one in verdicts if one.family[0] != UNLIKE and 0 < one.family[1] <= 3]
    for title, chosen in groups.items():
        converged = 100 * np.mean([verdict.converged for verdict in chosen])
        seconds = [verdict.seconds for verdict in chosen]
        detail = f"median {median(seconds):.1f} s, longest {max(seconds):.0f} s"
        floor = 90 if title == _USUAL_TILTS else None
        yield Figure(f"{title}: converged, per cent of {len(chosen)}", converged, floor, detail=detail)
    for name in NAMES:
        largest = np.abs(scores_of(verdicts, name)).max()
        yield Figure(f"their largest deviation of {name}, in errors", largest, ceiling=LARGEST_SCORE)
    for name in NAMES[:2]:
        spread = scores_of(verdicts, name, varying=True).std()
        yield Figure(f"spread of their standardised errors, {name}", spread, *SPREAD)


def relevance_tail_figures(scores: np.ndarray) -> Iterator[Figure]:
    yield Figure(
        f"tails of the relevance converged, per cent of {len(scores)}", 100 * np.isfinite(scores).mean()
    )
    yield Figure("their largest deviation, in errors", np.nanmax(np.abs(scores)), ceiling=LARGEST_SCORE)


def _tail_figures(scores: np.ndarray) -> Iterator[Figure]:
    yield Figure(
        f"tails that reached their target error, per cent of {TAILS}", 100 * np.isfinite(scores).mean(), 99
    )
    yield Figure("their largest deviation, in errors", np.nanmax(np.abs(scores)), ceiling=LARGEST_SCORE)
    yield Figure(
        "root mean square of their standardised errors", np.nanmean(scores**2) ** 0.5, ceiling=SPREAD[1]
    )
    yield Figure("their shared bias, in errors", abs(np.nanmean(scores)), ceiling=0.2)


def _point_figures(verdicts: list[Verdict]) -> Iterator[Figure]:
    yield Figure(
        f"points converged, per cent of {len(verdicts):,}", 100 * np.mean([v.converged for v in verdicts]), 99
    )
    for name in ("resolution", "resolution_var", "relevance", "largest", "n_observed", "m_k"):
        scores = scores_of(verdicts, name)
        title, detail = f"largest deviation of {name}, in errors", f"{len(scores):,} points"
        yield Figure(title, np.abs(scores).max(), ceiling=LARGEST_SCORE, detail=detail)
    for name in ("resolution", "relevance"):
        scores = scores_of(verdicts, name, varying=True)
        yield Figure(
            f"spread of standardised errors, {name}", scores.std(), *SPREAD, f"{len(scores):,} points"
        )
    costs = defaultdict(list)
    for verdict in verdicts:
        costs[verdict.family].append(verdict.seconds)
    usual = {family: median(seconds) for family, seconds in costs.items()}
    for title, decades in (("below 10^6", range(6)), ("from 10^6 to 10^8", range(6, 9))):
        chosen = [verdict for verdict in verdicts if verdict.family[1] in decades]
        ratios = np.array([verdict.seconds / usual[verdict.family] for verdict in chosen])
        worst = chosen[ratios.argmax()]
        detail = f"{worst.seconds:.2f} s, point {worst.index}; {np.sum(ratios > MOST_COST)} of {len(chosen):,} miss"
        yield Figure(
            f"cost over the median of the kind and size, {title}",
            ratios.max(),
            ceiling=MOST_COST,
            detail=detail,
        )
