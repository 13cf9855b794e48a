"""How the partitions of n cover the plane of resolution and relevance (Fig. 3)."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from mcrel.core import checks
from mcrel.core.checks import Floats, Integers
from mcrel.core.errors import warn
from mcrel.core.status import as_summary
from mcrel.engine.recipe import Recipe
from mcrel.engine.states import Arrays
from mcrel.engine.tasks import FLOAT_BYTES, Loop, Task
from mcrel.engine.threads import worker_count
from mcrel.engine.work import Work
from mcrel.partitions.counting import check_enumerable, number_of_partitions
from mcrel.partitions.halves import Group, groups_of
from mcrel.partitions.listing import RankRange, split_ranks
from mcrel.partitions.pairing import MOST_SUM_BYTES, add_groups
from mcrel.partitions.walk import tables_for, walk

MAX_BINS = 2000
PLANE = ("resolution", "relevance")
# These bear on speed, and on the keys of stored tasks. Each task keeps a map of its own, so fine maps get fewer.
_CELLS_OF_ALL_TASKS, _FEWEST_TASKS, _MOST_TASKS, _LEAST_LENGTH = 2**20, 8, 1024, 2**23
_WALKED_A_CELL = 60_000  # with fewer partitions for each cell, it is as quick to visit them all
_SMALLEST_PAIRED, _TURNS_A_TASK = 105, 4
# Rough costs on one thread, which cut the work evenly. From so many partitions on, the time is forecast.
_SECONDS_A_PAIR, _SECONDS_A_HEAD, _SECONDS_A_TAIL, _SECONDS_A_GROUP = 1.3e-9, 3e-7, 1e-7, 2e-5
_LONG_ENUMERATION = 10**13
_BYTES_A_POINT = 130  # of a head or a tail, at the peak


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


class Pairing(Loop):
    """One turn pairs the heads and tails of some groups."""

    def __init__(self, n: int, bins: int, turns: range) -> None:
        about = {"role": "map", "n": n, "bins": bins}
        super().__init__(f"pairs/{n}/{bins}/{turns.start}-{turns.stop}", about, len(turns), len(turns))
        self._turns = turns

    @property
    def kept_memory(self) -> int:
        return 2 * FLOAT_BYTES * self.about["bins"] ** 2

    @property
    def memory(self) -> int:
        groups = chain.from_iterable(_turns_of(self.about["n"])[turn] for turn in self._turns)
        return super().memory + MOST_SUM_BYTES + _BYTES_A_POINT * max(one.heads + one.tails for one in groups)

    def start(self) -> Arrays:
        return {"cells": np.zeros((self.about["bins"] ** 2, 2))}

    def take_turns(self, state: Arrays, turns: range) -> None:
        n = self.about["n"]
        for turn in turns:
            add_groups(groups_of(n)[0], _turns_of(n)[self._turns[turn]], self.about["bins"], state["cells"])

    def result(self, state: Arrays) -> Arrays:
        return {"cells": state["cells"]}


def _seconds_of(group: Group) -> float:
    in_bulk = _SECONDS_A_HEAD * group.heads + _SECONDS_A_TAIL * group.tails
    return _SECONDS_A_GROUP + min(in_bulk, _SECONDS_A_PAIR * group.heads * group.tails)


@lru_cache(maxsize=2)
def _turns_of(n: int) -> list[list[Group]]:
    """Each takes about as long as the largest group."""
    groups = groups_of(n)[1]
    seconds = np.array(list(map(_seconds_of, groups)))
    firsts = np.unique(np.cumsum(seconds) // seconds.max(), return_index=True)[1].tolist()
    return [groups[first:stop] for first, stop in pairwise([*firsts, len(groups)])]


def map_recipe(n: int, bins: int, stored_keys: Iterable[str] = ()) -> Recipe[xr.Dataset]:
    """A run whose stored tasks visit each partition goes on with those."""
    n, bins = check_enumerable(n), checks.integer("bins", bins, high=MAX_BINS)
    most = min(max(_CELLS_OF_ALL_TASKS // bins**2, _FEWEST_TASKS), _MOST_TASKS)
    tasks: list[Task[Any]]
    is_small = n < _SMALLEST_PAIRED or number_of_partitions(n) < _WALKED_A_CELL * bins**2
    if is_small or any(key.startswith(MapBlock.prefix) for key in stored_keys):
        tasks = [MapBlock(n, *ranks, bins) for ranks in split_ranks(n, most=most, least_length=_LEAST_LENGTH)]
    else:
        turns = len(_turns_of(n))
        count = min(most, math.ceil(turns / _TURNS_A_TASK))
        tasks = [
            Pairing(n, bins, range(turns * at // count, turns * (at + 1) // count)) for at in range(count)
        ]
    return Recipe(tasks, summed_map, sum(task.kept_memory for task in tasks))


def density(n: int, *, bins: int = 100, workers: int | None = None) -> xr.Dataset:
    """How many profiles of n points have each resolution and relevance, exactly.

    The bins are equal on [0, ln n], the last one closed, and the coordinates are their centres. A size that
    takes minutes or more first warns of its estimated time.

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
    n is at most 300, which takes some hours. `estimate_density` goes further.

    Examples
    --------
    >>> from mcrel.partitions import density
    >>> cells = density(9, bins=4)
    >>> int(cells.n_partitions.sum()), int(cells.w_m.sum())
    (30, 256)
    """
    recipe = map_recipe(n, bins)
    if estimate := forecast(recipe, workers):
        warn(f"{estimate} A run card can be interrupted and resumed.")
    return recipe.run(workers)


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
    """For a long enumeration, its time."""
    task, threads = recipe.tasks[0], worker_count(workers)
    if (total := number_of_partitions(n := task.about["n"])) < _LONG_ENUMERATION:
        return None
    seconds = _SECONDS_A_PAIR * total
    if isinstance(task, Pairing):
        seconds = min(seconds, sum(map(_seconds_of, groups_of(n)[1])) * _slowing(n, task.about["bins"]))
    left = timedelta(seconds=round(seconds / min(threads, len(recipe.tasks))))
    return f"The {total:.3g} partitions will take roughly {left} on {threads} threads."


def _slowing(n: int, bins: int) -> float:
    """As measured: larger groups need more buckets, and finer bins more cells."""
    return (n / 130) ** 2 * (1 + (bins / 100) ** 2) / 2
