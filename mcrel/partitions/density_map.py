"""How the partitions of n cover the plane of resolution and relevance (Fig. 3)."""

import math
import time
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from mcrel.core import checks
from mcrel.core.checks import Floats, Integers
from mcrel.core.errors import InputError, warn
from mcrel.core.status import as_summary
from mcrel.engine.recipe import Recipe
from mcrel.engine.states import Arrays
from mcrel.engine.tasks import FLOAT_BYTES
from mcrel.engine.threads import worker_count
from mcrel.engine.work import Work
from mcrel.partitions.counting import check_enumerable, number_of_partitions
from mcrel.partitions.listing import RankRange, split_ranks
from mcrel.partitions.walk import tables_for, walk

MAX_BINS = 2000
PLANE = ("resolution", "relevance")
# Past this size there are over 10^15 partitions, which take months of CPU time.
MAX_ON_ONE_MACHINE = 270
# These bear on speed, and on the keys of stored tasks. Each task keeps a map of its own, so fine maps get fewer.
_CELLS_OF_ALL_TASKS, _FEWEST_TASKS, _MOST_TASKS, _LEAST_LENGTH = 2**20, 8, 1024, 2**23
# From so many partitions on, the time is forecast, from a trial of so many.
_LONG_ENUMERATION, _TRIAL = 10**11, 2**26


class MapState(NamedTuple):
    rank: Integers  # one number: the next partition
    cells: Floats  # by cell, the number of partitions and their Σ W_m


@dataclass(frozen=True)
class MapBlock(RankRange[MapState]):
    bins: int

    first_budget = _LEAST_LENGTH
    prefix, role = "MapBlock", "map"

    @property
    def about(self) -> dict[str, Any]:
        return super().about | {"bins": self.bins}

    @property
    def kept_memory(self) -> int:
        return 2 * FLOAT_BYTES * self.bins**2

    def start(self) -> MapState:
        return MapState(np.array(self.first), np.zeros((self.bins**2, 2)))

    def step(self, state: MapState, budget: int) -> tuple[MapState, Arrays]:
        cells = state.cells.copy()
        walk(tables_for(self.n, self.bins), int(state.rank), budget, cells.ravel())
        return MapState(state.rank + budget, cells), {}


def map_recipe(n: int, bins: int) -> Recipe[xr.Dataset]:
    n, bins = check_enumerable(n), checks.integer("bins", bins, high=MAX_BINS)
    most = min(max(_CELLS_OF_ALL_TASKS // bins**2, _FEWEST_TASKS), _MOST_TASKS)
    ranges = split_ranks(n, most=most, least_length=_LEAST_LENGTH)
    blocks = [MapBlock(n, *ranks, bins) for ranks in ranges]
    return Recipe(blocks, summed_map, sum(block.kept_memory for block in blocks))


def density(n: int, *, bins: int = 100, workers: int | None = None) -> xr.Dataset:
    """How many profiles of n points have each resolution and relevance, by full enumeration.

    The bins are equal on [0, ln n], the last one closed, and the coordinates are their centres. A size that
    takes minutes or more first warns of its estimated time. Past n = 270 it would take months, and is refused:
    see `estimate_density`.

    Parameters
    ----------
    n
        The number of points in the sample.
    bins
        The number of cells on each axis.
    workers
        The number of threads, by default all usable CPUs.

    Returns
    -------
    xarray.Dataset
        `n_partitions` and their summed `w_m` over (resolution, relevance).

    Notes
    -----
    n is at most 270, or 300 from a card that is run in shards.

    Examples
    --------
    >>> from mcrel.partitions import density
    >>> cells = density(9, bins=4)
    >>> int(cells.n_partitions.sum()), int(cells.w_m.sum())
    (30, 256)
    """
    recipe = map_recipe(n, bins)
    if refusal := too_long_for_one_machine(n):
        raise InputError(refusal)
    if estimate := forecast(recipe, workers):
        warn(f"{estimate} A run card can be interrupted and resumed.")
    return recipe.run(workers)


def too_long_for_one_machine(n: int) -> str:
    """Why, if it is."""
    if n <= MAX_ON_ONE_MACHINE:
        return ""
    return (
        f"the {number_of_partitions(n):.2g} partitions of n = {n} would take months to enumerate; use "
        'estimate_density (in a card, method = "estimate"), or divide a card\'s run with --shard'
    )


def plane_of(n: int, bins: int) -> dict[str, Floats]:
    """The centres of the cells."""
    return dict.fromkeys(PLANE, (np.arange(bins) + 0.5) * (math.log(n) or 1) / bins)


def summed_map(blocks: Work) -> xr.Dataset:
    n, bins = blocks.shared("n"), blocks.shared("bins")
    number, weight = np.zeros(bins**2, np.int64), np.zeros(bins**2)
    for state in blocks.states():
        number += state["cells"][:, 0].astype(np.int64)
        weight += state["cells"][:, 1]
    cells = {
        "n_partitions": (PLANE, number.reshape(bins, bins)),
        "w_m": (PLANE, weight.round().reshape(bins, bins)),
    }
    return as_summary(
        xr.Dataset(cells, plane_of(n, bins), {"n": n}), "partitions", unfinished=not blocks.is_finished
    )


def forecast(recipe: Recipe[xr.Dataset], workers: int | None) -> str | None:
    """For a long enumeration, its time at the pace of a short trial."""
    total, trial = sum(task.length for task in recipe.tasks), recipe.tasks[len(recipe.tasks) // 2]
    if total < _LONG_ENUMERATION:
        return None
    state, _ = trial.step(trial.start(), 1)
    began, threads = time.perf_counter(), worker_count(workers)
    trial.step(state, _TRIAL)
    seconds = (time.perf_counter() - began) * total / _TRIAL / min(threads, len(recipe.tasks))
    return f"The {total:.3g} partitions will take about {timedelta(seconds=round(seconds))} on {threads} threads."
