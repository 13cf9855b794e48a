"""What chains keep beside their draws, by point. A Python call and a card both take it from here."""

from typing import Any

import numpy as np
import xarray as xr

from mcrel.core.checks import Floats
from mcrel.core.quantities import ACCEPTANCE, FLOOR
from mcrel.engine.states import Arrays
from mcrel.engine.work import Work
from mcrel.tilted.drawn_profiles import PROFILE
from mcrel.tilted.mcmc.occupancy import mean_profile
from mcrel.tilted.mcmc.table import bin_edges
from mcrel.tilted.mcmc.unseen import variance_floors
from mcrel.tilted.relevance.evidence import Verdict, least_variances, verdict_on


def point_of(chains: Work) -> tuple[str, ...]:
    """The dimensions over which these chains' points lie."""
    about = next(iter(chains.records.values())).about
    return tuple(name for name in ("ensemble", "beta", "relevance_tilt") if name in about)


def observed_in(chains: Work) -> list[str]:
    return [name for name in chains.columns if name != PROFILE]


def floors_of(point: Work, states: list[Arrays], observables: int) -> Floats:
    """`variance_floors`, with what a tilt of the relevance adds to those of the entropies, which come first."""
    draws = len(point.records) * min(point.row_counts())
    floors = variance_floors(states, draws, observables)
    least = least_variances(point, states, draws)
    floors[: len(least)] = np.maximum(floors[: len(least)], least)
    return floors


def measurements_of(chains: Work) -> xr.Dataset:
    """By point: the mean `m_k`, each observable's variance floor, each move's acceptance, and any `Verdict`."""
    over, observed = point_of(chains), observed_in(chains)
    axes, points = chains.axes(*over), chains.split(*over).values()
    moves = list(dict.fromkeys(name for point in points for name in point.shared("moves")))
    edges = bin_edges(max(chains.axes("n")["n"]))
    m_k = np.zeros((2, len(points), len(edges) - 1))
    floors, rates = np.empty((len(observed), len(points))), np.full((len(moves), len(points)), np.nan)
    for row, point in enumerate(points):
        states = list(point.states())
        begun = [record.rows for record in point.records.values() if record.done]
        mean = np.array(mean_profile(point.shared("n"), states, begun))
        m_k[:, row, : mean.shape[1]] = mean
        floors[:, row] = floors_of(point, states, len(observed))
        made = [moves.index(name) for name in point.shared("moves")]
        rates[made, row] = _acceptance(states, len(made))

    shape = tuple(map(len, axes.values()))
    variables: dict[str, Any] = {
        name: ((*over, "k"), values.reshape(*shape, -1))
        for name, values in zip(("m_k", "m_k_error"), m_k, strict=True)
    }
    for name, values in zip(observed, floors, strict=True):
        variables[name + FLOOR] = over, values.reshape(shape)
    for name, values in zip(moves, rates, strict=True):
        variables[name + ACCEPTANCE] = over, values.reshape(shape)
    if any(axes.get("relevance_tilt", ())):
        for name, column in zip(
            Verdict._fields, zip(*map(verdict_on, points, floors.T), strict=True), strict=True
        ):
            variables[name] = over, np.reshape(column, shape)
    widths = "k", np.diff(edges), {"long_name": "counts in the bin that starts at k"}
    return xr.Dataset(variables, axes | {"k": edges[:-1], "k_width": widths})


def _acceptance(states: list[Arrays], moves: int) -> Floats:
    """NaN for a move that was never made. A chain may have finished with another list of moves."""
    offered, accepted = np.zeros((2, moves))
    for state in states:
        if len(state["offered"]) <= moves:
            counted = len(state["offered"])
            offered[:counted] += state["offered"]
            accepted[:counted] += state["accepted"]
    return accepted / np.where(offered, offered, np.nan)
