"""The search for the β at which the variance of the resolution peaks, and for the phases there."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from mcrel.core.checks import Floats
from mcrel.engine.recipe import Recipe
from mcrel.engine.states import Arrays
from mcrel.engine.tasks import Plan, Task
from mcrel.engine.work import Work
from mcrel.jit.entropy import TINY
from mcrel.tilted.collapse import Transition
from mcrel.tilted.ensembles import MAX_BETA, Ensemble, check_ensemble, set_up_memory
from mcrel.tilted.relevance.plane import ProfileSum, check_solvable
from mcrel.tilted.solver.curve import curve_recipe, plane_recipe, solved_rows
from mcrel.tilted.solver.largest_count import largest_count_law
from mcrel.tilted.solver.moments import Moments

# These define a first-order transition. Two phases coexist if each holds this share, and the distribution between them,
# in so many bins and down to this probability, dips to this part of the lower peak.
_LEAST_SHARE = 0.05
_BINS, _LEAST_PROBABILITY = 40, 1e-5
_VALLEY = 0.5
# Correctness: β is found to within this, and to within this part of the peak's width.
_PRECISION, _PRECISION_IN_WIDTHS = 1e-6, 1e-3
# Correctness: a peak is looked for where it could beat the best by this factor, in intervals no narrower than this.
_RIVAL, _NARROWEST = 1.02, 1e-12
# Correctness: a jump is at most these multiples of what a smooth curve leaves unexplained in the mean and in ln Z.
_MARGIN_OF_MEAN, _MARGIN_OF_LOG_Z = 3, 10
_LEAST_VARIANCE = 1e-20  # below it there is only rounding
# The rest bears only on speed.
_FIRST_BETAS = [-MAX_BETA, -1.0, 0.0, 1.0, MAX_BETA]
_LEAST_ADVANCE = 0.01  # into an interval, as a share of it


def transition_recipe(ensemble: Ensemble, name: str = "", **about: Any) -> Recipe[Transition]:
    check_ensemble(ensemble)
    return Recipe([Search(ensemble, name, about)], lambda work: transitions_of(work)[0])


def line_recipe(ensemble: Ensemble, relevance_tilt: Iterable[float], name: str = "") -> Recipe[Transition]:
    """A search at each λ. It finishes with the first."""
    check_ensemble(ensemble)
    check_solvable(ensemble)
    searches = [
        LineSearch(ensemble, name, {"role": "line", "relevance_tilt": tilt}) for tilt in relevance_tilt
    ]
    return Recipe(searches, lambda work: transitions_of(work)[0])


def transitions_of(searches: Work) -> list[Transition]:
    """All is NaN where there is none, or where the search is unfinished."""
    rows = searches.gather("transition", (len(Transition._fields),)).tolist()
    return [Transition(beta, first_order == 1, *rest) for beta, first_order, *rest in rows]


class Searched(NamedTuple):
    transition: Floats  # the fields of a `Transition`
    curve: Floats  # a row for each β that was tried, as in `Solved`


@dataclass(frozen=True, eq=False)
class Search(Plan[Searched]):
    """Each round solves the next β on the way to the peak. The plan's own step then tells the phases apart."""

    ensemble: Ensemble
    name: str
    parameters: dict[str, Any]

    weight = 8.0
    usual_tasks, cost_of_end = 22, 5.0

    @property
    def key(self) -> str:
        return f"transition/{self.name}"

    @property
    def about(self) -> dict[str, Any]:
        return {"role": "transition", "ensemble": self.name} | self.parameters

    @property
    def length(self) -> int:
        return 1

    @property
    def memory(self) -> int:
        return super().memory + set_up_memory(self.ensemble)

    def decide(self, found: Work) -> list[float] | None:
        solved = {beta: Moments(*row) for beta, *row in solved_rows(found).tolist()}
        if not solved:
            return _FIRST_BETAS
        beta = _first_unsolved(solved, self.ensemble.n)
        return None if beta is None else [beta]

    def round(self, decision: list[float]) -> list[Task[Any]]:
        return list(curve_recipe(self.ensemble, decision, self.name, "search").tasks)

    def start_from(self, found: Work) -> Searched:
        return Searched(np.full(len(Transition._fields), math.nan), solved_rows(found))

    def step(self, state: Searched, budget: int) -> tuple[Searched, Arrays]:
        if (top := _peak(state.curve)) is None:
            return state, {}
        distribution = largest_count_law(self.ensemble, top[0], bins=_BINS, tolerance=_LEAST_PROBABILITY)
        return _with_phases(
            state, top, distribution.probability.values, distribution.resolution.fillna(0).values
        ), {}


class LineSearch(Search):
    """The same at a tilt of the relevance. Further rounds find the distribution of the largest count at the peak."""

    weight = 40.0
    usual_tasks, cost_of_end = 60, 0.0

    @property
    def key(self) -> str:
        return f"transition/{self.name}/λ={self._tilt!r}"

    @property
    def _tilt(self) -> float:
        return self.parameters["relevance_tilt"]

    @property
    def memory(self) -> int:
        return self.round([0.0])[0].memory

    def decide(self, found: Work) -> Any:
        if betas := super().decide(searched := found.where(role="search")):
            return betas
        if (top := _peak(solved_rows(searched))) is None:
            return None
        edges, below = self._bins(top, found)
        missing = [edge for edge, row in zip(edges, below, strict=True) if np.isnan(row[0])]
        return {"beta": top[0], "largest": missing} if missing else None

    def round(self, decision: Any) -> list[Task[Any]]:
        if isinstance(decision, list):
            return list(plane_recipe(self.ensemble, decision, [self._tilt], self.name, "search").tasks)
        tilts = decision["beta"], self._tilt
        return [
            ProfileSum(
                f"{self.key}/up to {edge}", {"role": "band", "largest": edge}, self.ensemble, tilts, edge
            )
            for edge in decision["largest"]
        ]

    def start_from(self, found: Work) -> Searched:
        state = super().start_from(found.where(role="search"))
        if (top := _peak(state.curve)) is None:
            return state
        probability, moment = np.diff(self._bins(top, found)[1], axis=0).T
        return _with_phases(
            state, top, np.maximum(probability, 0), moment / np.maximum(probability, _LEAST_PROBABILITY**2)
        )

    def step(self, state: Searched, budget: int) -> tuple[Searched, Arrays]:
        return state, {}

    def _bins(self, top: list[float], found: Work) -> tuple[list[int], Floats]:
        """Their edges; and up to each, the probability and that times the mean resolution, or NaN if it is unsolved.

        Bins are halved until there are enough of them over the range in which the largest count lies.
        """
        n, (_, log_z, resolution, _) = self.ensemble.n, top
        bands = found.where(role="band")
        rows = zip(bands.axes("largest")["largest"], solved_rows(bands).tolist(), strict=True)
        solved = {edge: math.exp(row[1] - log_z) * np.array([1, row[2]]) for edge, row in rows}

        def up_to(edge: int) -> Any:
            if edge * self.ensemble.n_states < n:
                return 0.0, 0.0
            return (1.0, resolution) if edge >= n else solved.get(edge, (math.nan, math.nan))

        low, high = 0, (width := 2 ** n.bit_length())
        while True:
            edges = list(range(low, high + 1, width))
            below = np.array([up_to(edge) for edge in edges])
            if np.isnan(below).any() or width == 1 or len(edges) > _BINS // 2:
                return edges, below
            low = edges[np.count_nonzero(below[:, 0] < _LEAST_PROBABILITY) - 1]
            high, width = edges[-np.count_nonzero(below[:, 0] > 1 - _LEAST_PROBABILITY)], width // 2


def _peak(curve: Floats) -> list[float] | None:
    """The row with the largest variance, unless that is no peak."""
    tried = {beta: Moments(*row) for beta, *row in curve.tolist()}
    return max(curve.tolist(), key=lambda row: row[-1]) if tried and _neighbours_of_top(tried) else None


def _with_phases(state: Searched, top: list[float], probability: Floats, resolution: Floats) -> Searched:
    """From the bins of the largest count at the peak."""
    beta, *_, variance = top
    first_order, cut = _divide(probability) if len(probability) > 1 else (False, 0)
    sides = (slice(cut, None), slice(cut or None))
    low, high = sorted(
        float(np.average(resolution[side], weights=probability[side] + TINY)) for side in sides
    )
    return state._replace(transition=np.array(Transition(beta, first_order, low, high, variance), float))


def _first_unsolved(solved: dict[float, Moments], n: int) -> float | None:
    """Retrace the search from its start, to the first β that is not yet `solved`. None if it has found the peak."""
    tried: dict[float, Moments] = {}
    for beta in chain(_FIRST_BETAS, iter(lambda: _next_beta(tried, n), None)):
        if beta not in solved:
            return beta
        tried[beta] = solved[beta]
    if not (bounds := _neighbours_of_top(tried)):
        return None

    top = max(tried, key=lambda beta: tried[beta].resolution_var)
    width = 1 / (n * math.sqrt(tried[top].resolution_var))  # no peak is narrower
    asked = []

    def loss(offset: float) -> float:
        """Once it has met an unsolved β, the rest of the minimisation is ignored."""
        asked.append(beta := top + float(offset))
        return -solved[beta].resolution_var if beta in solved else 0.0

    # Brent's method has a tolerance relative to its argument, so that must be small.
    precision = min(_PRECISION, _PRECISION_IN_WIDTHS * width)
    minimize_scalar(loss, bounds=np.subtract(bounds, top), options={"xatol": precision})
    return next((beta for beta in asked if beta not in solved), None)


def _neighbours_of_top(tried: dict[float, Moments]) -> tuple[float, float] | None:
    """The β on each side of the largest variance, or None if that is no peak."""
    grid = sorted(tried)
    top = int(np.argmax([tried[beta].resolution_var for beta in grid]))
    if top in (0, len(grid) - 1) or tried[grid[top]].resolution_var < _LEAST_VARIANCE:
        return None
    return grid[top - 1], grid[top + 1]


def _next_beta(tried: dict[float, Moments], n: int) -> float | None:
    """Look into the interval that could hide the highest peak, however narrow.

    The mean's slope is n times the variance. A rise that the slopes at the ends do not explain may be a jump,
    and a jump J adds J²/4 to the variance. It would be where the tangents of ln Z cross.
    """
    ceiling, chosen = _RIVAL * max(point.resolution_var for point in tried.values()) + _LEAST_VARIANCE, None
    for (left, a), (right, b) in pairwise(sorted(tried.items())):
        width, rise = right - left, b.resolution - a.resolution
        jump = _hidden_jump(a, b, width, n)
        possible = max(a.resolution_var, b.resolution_var) + jump**2 / 4
        if possible > ceiling and width > _NARROWEST:
            crossing = (b.resolution * width - (b.log_weight - a.log_weight) / n) / (rise * width)
            ceiling, chosen = possible, left + width * min(max(crossing, _LEAST_ADVANCE), 1 - _LEAST_ADVANCE)
    return chosen


def _hidden_jump(a: Moments, b: Moments, width: float, n: int) -> float:
    """The largest jump of the mean that could lie between two solved points."""
    rise, slope_a, slope_b = b.resolution - a.resolution, n * a.resolution_var, n * b.resolution_var
    # Were the mean a parabola, both of these would be 0.
    miss_of_mean = rise - width * (slope_a + slope_b) / 2
    middle = (a.resolution + b.resolution) / 2 - width * (slope_b - slope_a) / 12
    miss_of_log_z = (b.log_weight - a.log_weight) / (n * width) - middle
    unexplained = _MARGIN_OF_MEAN * abs(miss_of_mean) + _MARGIN_OF_LOG_Z * abs(miss_of_log_z)
    return max(min(rise - width * min(slope_a, slope_b), unexplained), 0.0)


def _divide(distribution: Floats) -> tuple[bool, int]:
    """Whether the distribution has two phases, and the first bin of its upper part."""
    below = np.cumsum(distribution)[:-1]
    lower_peak = np.minimum(
        np.maximum.accumulate(distribution), np.maximum.accumulate(distribution[::-1])[::-1]
    )[:-1]
    shared = (below >= _LEAST_SHARE) & (below <= 1 - _LEAST_SHARE)
    dips = np.where(shared, distribution[:-1] / np.maximum(lower_peak, TINY), 1.0)
    if dips.min() <= _VALLEY:
        return True, int(dips.argmin()) + 1
    return False, int(np.abs(below - 0.5).argmin()) + 1
