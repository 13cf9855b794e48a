"""How the partitions of n cover the plane of resolution and relevance (Fig. 3)."""

import math
import time
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import xarray as xr

from mcrel.base import checks
from mcrel.base.datasets import described
from mcrel.base.errors import ReliabilityWarning
from mcrel.base.tasks import Arrays, copy_state, run_tasks, worker_count
from mcrel.partitions.counting import check_enumerable, number_of_partitions
from mcrel.partitions.ranks import RankRange, split_ranks
from mcrel.partitions.walk import tables_for, walk

MAX_BINS = 2000
_LONG_ENUMERATION = 10**11


@dataclass(frozen=True)
class MapBlock(RankRange):
    bins: int

    first_budget = 2**23
    prefix = "MapBlock"

    def start(self) -> Arrays:
        return {"rank": np.array(self.first), "cells": np.zeros((self.bins**2, 2))}

    def step(self, state: Arrays, budget: int) -> tuple[Arrays, Arrays]:
        state = copy_state(state)
        walk(tables_for(self.n, self.bins), int(state["rank"]), budget, state["cells"].ravel())
        state["rank"] += budget
        return state, {}


def map_tasks(n: int, bins: int) -> list[MapBlock]:
    n, bins = check_enumerable(n), checks.integer("bins", bins, high=MAX_BINS)
    # Each task keeps a map of its own, so fine maps get fewer tasks.
    most = min(max(2**20 // bins**2, 8), 1024)
    return [MapBlock(n, *ranks, bins) for ranks in split_ranks(n, most=most, least_length=2**23)]


def density(n: int, *, bins: int = 100, workers: int | None = None) -> xr.Dataset:
    """`n_partitions` and their summed `w_m` in each cell of (resolution, relevance), by full enumeration.

    The bins are equal on [0, ln n], the last one closed, and the coordinates are their centres. A size that
    takes minutes or more first warns of its estimated time.

    >>> cells = density(9, bins=4)
    >>> int(cells.n_partitions.sum()), int(cells.w_m.sum())
    (30, 256)
    """
    tasks = map_tasks(n, bins)
    if estimate := forecast(tasks, worker_count(workers)):
        warnings.warn(
            f"{estimate} A run card can be interrupted and resumed.", ReliabilityWarning, stacklevel=2
        )
    return summed_map(tasks[0].n, tasks[0].bins, [state for state, _ in run_tasks(tasks, workers)])


def summed_map(n: int, bins: int, states: Iterable[Arrays]) -> xr.Dataset:
    number, weight = np.zeros(bins**2, np.int64), np.zeros(bins**2)
    for state in states:
        number += state["cells"][:, 0].astype(np.int64)
        weight += state["cells"][:, 1]
    centres, plane = (np.arange(bins) + 0.5) * (math.log(n) or 1) / bins, ("resolution", "relevance")
    cells = {
        "n_partitions": (plane, number.reshape(bins, bins)),
        "w_m": (plane, weight.round().reshape(bins, bins)),
    }
    return described(xr.Dataset(cells, dict.fromkeys(plane, centres), {"n": n}))


def forecast(tasks: list[MapBlock], workers: int) -> str | None:
    """For a long enumeration, its time at the pace of a short trial."""
    total, trial = number_of_partitions(tasks[0].n), tasks[len(tasks) // 2]
    if total < _LONG_ENUMERATION:
        return None
    state, _ = trial.step(trial.start(), 1)
    began, budget = time.perf_counter(), 2**26
    trial.step(state, budget)
    seconds = (time.perf_counter() - began) * total / budget / min(workers, len(tasks))
    return f"The {total:.3g} partitions will take about {timedelta(seconds=round(seconds))} on {workers} threads."
