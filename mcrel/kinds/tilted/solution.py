"""The exact side of a tilted card: curves and transitions, as tasks and as stored groups."""

import math
from collections.abc import Sequence

import numpy as np
import xarray as xr

from mcrel.base.checks import Floats
from mcrel.base.errors import naming
from mcrel.base.tasks import Arrays, Calculation
from mcrel.jobs.work import Work
from mcrel.kinds.cards import Range, axis_values
from mcrel.tilted.ensembles import Ensemble
from mcrel.tilted.solver import check_solvable, solve
from mcrel.tilted.transitions import Transition, search

_CURVE_POINTS = 41
_AFFORDABLE_WORK = 2e9
_TRANSITION_FIELDS = ("beta_c", *Transition._fields[1:])


def transition_task(name: str, ensemble: Ensemble) -> Calculation:
    return Calculation(f"transition/{name}", _find_transition, ensemble, weight=8)


def transition_table(work: Work, tasks: Sequence[Calculation | None], sizes: dict[str, int]) -> xr.Dataset:
    """The transitions, laid out over dimensions of these sizes."""
    states = [work.final_state(task) if task else None for task in tasks]
    rows = np.array(
        [state["transition"] if state else [math.nan] * len(_TRANSITION_FIELDS) for state in states]
    )
    columns = dict(zip(_TRANSITION_FIELDS, rows.T, strict=True))
    columns |= {"first_order": columns["first_order"] == 1, "solved": np.array(list(map(bool, states)))}
    return xr.Dataset(
        {name: (tuple(sizes), values.reshape(*sizes.values())) for name, values in columns.items()}
    )


def transition_at(row: xr.Dataset) -> Transition:
    return Transition(*(row[name].item() for name in _TRANSITION_FIELDS))


def compared(summary: xr.Dataset, exact: xr.Dataset) -> xr.Dataset:
    """Add each point's exact mean, and its distance from that in standard errors."""
    curves = [
        dict(zip(*curve, strict=True))
        for curve in zip(exact.tilt.values, exact.resolution.values, strict=True)
    ]
    means = [[curve.get(beta, math.nan) for beta in summary.beta.values] for curve in curves]
    summary = summary.assign(resolution_exact=(("ensemble", "beta"), means))
    # The solver's own rounding keeps an error of zero from making a deviation infinite.
    error = np.hypot(summary.resolution_error, 1e-10)
    return summary.assign(deviation=(summary.resolution - summary.resolution_exact) / error)


class Solution:
    """`wanted` is the card's key `exact`. If it is not set, the ensembles that are affordable are solved."""

    def __init__(self, ensembles: dict[str, Ensemble], beta: Floats, wanted: bool | None) -> None:
        self._ensembles = ensembles
        span = Range(start=beta.min(), stop=beta.max(), num=_CURVE_POINTS)
        even = axis_values("beta", span) if np.ptp(beta) > 1e-6 else beta
        self._beta = np.union1d(beta, even).tolist()
        self._points: dict[str, list[Calculation]] = {}
        self._transitions: dict[str, Calculation] = {}
        for name, ensemble in ensembles.items():
            if wanted or (wanted is None and _is_affordable(ensemble)):
                with naming(f"ensembles.{name}"):
                    check_solvable(ensemble)
                self._points[name] = [
                    Calculation(f"exact/{name}/{value.hex()}", _solve_point, ensemble, value, weight=0.2)
                    for value in self._beta
                ]
                self._transitions[name] = transition_task(name, ensemble)
        self.tasks = [
            *(task for tasks in self._points.values() for task in tasks),
            *self._transitions.values(),
        ]

    def groups(self, work: Work) -> dict[str, xr.Dataset]:
        names = list(self._ensembles)
        curves = [self._curve(work, name) for name in names]
        table = np.full((4, len(names), max(1, *map(len, curves))), math.nan)
        for index, curve in enumerate(curves):
            table[:, index, : len(curve)] = curve.T
        beta, log_z, resolution, variance = (xr.Variable(("ensemble", "node"), values) for values in table)
        transitions = transition_table(
            work, list(map(self._transitions.get, names)), {"ensemble": len(names)}
        )
        n = xr.Variable("ensemble", [ensemble.n for ensemble in self._ensembles.values()])
        coexisting = (transitions.resolution_low < resolution) & (transitions.resolution_high > resolution)
        exact = xr.Dataset(
            {
                "tilt": beta.copy(),
                "log_z": log_z,
                "resolution": resolution,
                "resolution_var": variance,
                "rate": np.maximum(beta * resolution - log_z / n, 0),
                "envelope": coexisting & transitions.first_order,
            }
        )
        exact.tilt.attrs["long_name"] = "β of each node; rows are padded with NaN"
        exact.envelope.attrs["long_name"] = "two phases coexist, so that rate is only the convex envelope"
        return {
            "exact": exact.assign_coords(ensemble=names),
            "transition": transitions.assign_coords(ensemble=names),
        }

    def _curve(self, work: Work, name: str) -> Floats:
        """Rows of β, ln Z, mean and variance. The search for the transition adds rows where the curve is steep."""
        tasks = [*self._points[name], self._transitions[name]] if name in self._points else []
        rows = np.concatenate(
            [np.empty((0, 4)), *(state["curve"] for state in map(work.final_state, tasks) if state)]
        )
        rows = rows[np.unique(rows[:, 0], return_index=True)[1]]
        return rows[(self._beta[0] <= rows[:, 0]) & (rows[:, 0] <= self._beta[-1])]


def _is_affordable(ensemble: Ensemble) -> bool:
    """The cost follows n times the scatter of a count, which is large when few states share many points."""
    alpha, sizes = ensemble.classes()
    scatter = ensemble.n if alpha[0] == 0 else min(ensemble.n, 1000 * (1 + ensemble.n / float(alpha @ sizes)))
    return ensemble.n <= 250_000 and ensemble.n * scatter <= _AFFORDABLE_WORK / (1 + 9 * (alpha[0] == 0))


def _solve_point(ensemble: Ensemble, beta: float) -> Arrays:
    return {"curve": np.array([[beta, *solve(ensemble, beta)]])}


def _find_transition(ensemble: Ensemble) -> Arrays:
    found, tried = search(ensemble)
    return {
        "transition": np.array(found, float),
        "curve": np.array([[beta, *row] for beta, row in tried.items()]),
    }
