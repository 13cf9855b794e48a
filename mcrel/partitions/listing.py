"""Every partition in turn, from the single part n to n ones, in reverse lexicographic order."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar, NamedTuple

import numpy as np
import xarray as xr

from mcrel.core import checks
from mcrel.core.checks import Floats, Integers
from mcrel.core.quantities import described
from mcrel.engine.recipe import Recipe
from mcrel.engine.states import Arrays, State
from mcrel.engine.tasks import Task
from mcrel.engine.work import Work
from mcrel.jit import hot_kernel, kernel
from mcrel.jit.entropy import x_log_x
from mcrel.partitions.counting import bounded_partitions, check_enumerable, number_of_partitions
from mcrel.profile import Profile, unchecked_profile

MAX_TABLE_IN_MEMORY = 80
COLUMNS = dict.fromkeys(
    ("resolution", "relevance", "log_w_s", "log_w_k", "log_w_s_given_k", "log_w_m"), "float64"
) | dict.fromkeys(("largest", "n_observed"), "int16")
_N_COLUMNS = len(COLUMNS)
_MOST_TASKS, _LEAST_LENGTH = 64, 2**16  # these bear on speed, and on the keys of stored tasks
_ROW_BYTES = sum(np.dtype(dtype).itemsize for dtype in COLUMNS.values())
_ROWS_A_SLICE, _COPIES_OF_SLICE = 2**19, 4  # these bear on the forecast of memory


def profiles(n: int, *, start: int = 0) -> Iterator[Profile]:
    """Every Profile of size `n`, in the order of the rows of `table`, from row `start` on.

    Parameters
    ----------
    n
        The number of points in the sample.
    start
        The number of profiles to pass over.

    Returns
    -------
    iterator of Profile
        They are made one by one.

    Notes
    -----
    n is at most 300.

    Examples
    --------
    >>> from mcrel.partitions import profiles
    >>> [profile.n_observed for profile in profiles(4)]
    [1, 2, 2, 3, 4]
    """
    n = check_enumerable(n)
    bounded, parts = bounded_partitions(n), np.zeros((2, n), np.int64)
    start = checks.integer("start", start, low=0, high=int(bounded[n, n]) - 1)

    def walk(used: int) -> Iterator[Profile]:
        while used:
            yield unchecked_profile(*parts[:, used - 1 :: -1].copy())
            used = _advance(parts, used)

    return walk(_unrank(n, start, bounded, parts))


def table(n: int, *, workers: int | None = None) -> xr.Dataset:
    """The entropies and the counts of every profile of n points.

    Parameters
    ----------
    n
        The number of points in the sample.
    workers
        The number of threads, by default all usable CPUs.

    Returns
    -------
    xarray.Dataset
        `resolution`, `relevance`, `log_w_s`, `log_w_k`, `log_w_s_given_k`, `log_w_m`, `largest` and `n_observed` over
        `partition`.

    Notes
    -----
    n is at most 80. A card streams the table to disk, up to n = 300.

    Examples
    --------
    >>> from mcrel import partitions
    >>> partitions.table(4).n_observed.values
    array([1, 2, 2, 3, 4], dtype=int16)
    """
    advice = 'a card of kind "partitions" with table_n writes larger tables to disk'
    n = checks.integer("n", n, high=MAX_TABLE_IN_MEMORY, advice=advice)
    return table_recipe(n).run(workers)


@dataclass(frozen=True)
class RankRange(Task[State]):
    """A task that takes a range of the partitions of n. One iteration is one partition."""

    n: int
    first: int
    stop: int

    first_budget = 2**16
    prefix: ClassVar[str]  # of the key
    role: ClassVar[str]

    @property
    def key(self) -> str:
        return f"{self.prefix}/{self.n}/{self.first}-{self.stop}"

    @property
    def about(self) -> dict[str, Any]:
        return {"role": self.role, "n": self.n, "first": self.first}

    @property
    def length(self) -> int:
        return self.stop - self.first


def split_ranks(n: int, *, most: int, least_length: int) -> list[tuple[int, int]]:
    total = number_of_partitions(n)
    count = max(1, min(most, total // least_length))
    return list(pairwise(total * index // count for index in range(count + 1)))


class TableState(NamedTuple):
    rank: Integers  # one number: the next partition


@dataclass(frozen=True)
class TableBlock(RankRange[TableState]):
    prefix, role = "TableBlock", "table"

    @property
    def memory(self) -> int:
        return super().memory + _COPIES_OF_SLICE * _ROW_BYTES * min(self.length, _ROWS_A_SLICE)

    def start(self) -> TableState:
        return TableState(np.array(self.first))

    def step(self, state: TableState, budget: int) -> tuple[TableState, Arrays]:
        values = _score(self.n, int(state.rank), budget, bounded_partitions(self.n))
        rows = {name: values[row].astype(dtype) for row, (name, dtype) in enumerate(COLUMNS.items())}
        return TableState(state.rank + budget), rows


def table_recipe(n: int) -> Recipe[xr.Dataset]:
    ranges = split_ranks(n, most=_MOST_TASKS, least_length=_LEAST_LENGTH)
    held = 2 * _ROW_BYTES * number_of_partitions(n)  # the blocks, and the table that joins them
    return Recipe([TableBlock(n, *ranks) for ranks in ranges], _joined_table, held)


def _joined_table(blocks: Work) -> xr.Dataset:
    columns = {name: np.concatenate([blocks.rows(key, name) for key in blocks.records]) for name in COLUMNS}
    variables = {name: ("partition", values) for name, values in columns.items()}
    return described(xr.Dataset(variables, attrs={"n": blocks.shared("n")}), "partition_table")


@hot_kernel
def _unrank(n: int, rank: int, bounded: Integers, parts: Integers) -> int:
    """Fill `parts` with the sizes, largest first, and their multiplicities. Gives the number of sizes."""
    used, left, size = 0, n, n
    while left:
        size = min(size, left)
        if rank >= bounded[left - size, size]:
            rank -= bounded[left - size, size]
            size -= 1
            continue
        if used == 0 or parts[0, used - 1] != size:
            parts[0, used], parts[1, used] = size, 0
            used += 1
        parts[1, used - 1] += 1
        left -= size
    return used


@hot_kernel
def _advance(parts: Integers, used: int) -> int:
    """Break up the smallest part above 1. Gives the new number of sizes, or 0 after the last partition."""
    loose = 0
    if parts[0, used - 1] == 1:
        used, loose = used - 1, parts[1, used - 1]
    if used == 0:
        return 0
    size = parts[0, used - 1]
    parts[1, used - 1] -= 1
    used -= parts[1, used - 1] == 0
    loose += size
    while loose:
        size = min(size - 1, loose)
        parts[0, used], parts[1, used] = size, loose // size
        used, loose = used + 1, loose % size
    return used


@kernel
def _score(n: int, rank: int, count: int, bounded: Integers) -> Floats:
    log_factorial, parts, values = np.empty(n + 1), np.empty((2, n), np.int64), np.empty((_N_COLUMNS, count))
    for i in range(n + 1):
        log_factorial[i] = math.lgamma(i + 1.0)
    used = _unrank(n, rank, bounded, parts)
    for row in range(count):
        by_state = by_count = x_log_x(n)
        w_s = w_k = log_factorial[n]
        w_m, states = 0.0, 0
        for i in range(used):
            k, m = parts[0, i], parts[1, i]
            by_state -= m * x_log_x(k)
            by_count -= x_log_x(k * m)
            w_s -= m * log_factorial[k]
            w_k -= log_factorial[k * m]
            w_m -= log_factorial[m]
            states += m
        w_m += log_factorial[states]
        scores = (by_state / n, by_count / n, w_s, w_k, w_s - w_k, w_m, float(parts[0, 0]), float(states))
        for column in range(_N_COLUMNS):
            values[column, row] = scores[column]
        used = _advance(parts, used)
    return values
