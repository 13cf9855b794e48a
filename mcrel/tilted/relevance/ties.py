"""Tables in which the likeliest states all hold one count. At λ < 0 each count can be a phase of its own."""

from typing import NamedTuple

import numpy as np

from mcrel.base.checks import Integers
from mcrel.tilted.chain.table import STATES
from mcrel.tilted.relevance.law import Tilts, log_table_weight
from mcrel.tilted.relevance.pilot import Pilot

# These bear on which phases are found. So many counts, and numbers of states, are scored, and the best are kept.
_SCORED, _KEPT = 200, 48


class Weighed(NamedTuple):
    table: Integers
    log_weight: float


def weighed(pilot: Pilot, tilts: Tilts, table: Integers) -> Weighed:
    pilot.put(table)
    return Weighed(table, log_table_weight(pilot.untilted, tilts, pilot.cells))


def tied_tables(pilot: Pilot, tilts: Tilts) -> list[Weighed]:
    """The heaviest first."""
    n, sizes = pilot.n, pilot.untilted.weights.sizes
    spaced = np.geomspace(1, n, _SCORED).round().astype(int)
    counts = np.unique(np.concatenate([spaced, n // spaced, [n // min(n, sizes.sum())]]))
    tables = [
        weighed(pilot, tilts, table) for count in counts.tolist() for table in _tied_at(n, sizes, count)
    ]
    return sorted(tables, key=lambda one: -one.log_weight)[:_KEPT]


def _tied_at(n: int, sizes: Integers, count: int) -> list[Integers]:
    """The points left over go to the likeliest state, or to the next one after those that are tied."""
    tied = min(n // count, int(sizes.sum()))
    left = n - tied * count
    runs = [[(1, count + left), (tied - 1, count)]]
    if left and tied < sizes.sum():
        runs.append([(tied, count), (1, left)])
    return [_dealt(sizes, run) for run in runs]


def _dealt(sizes: Integers, runs: list[tuple[int, int]]) -> Integers:
    """Each run is a number of states and their count, from the likeliest state on. The others are empty."""
    columns, free = [], sizes.copy()
    for states, count in [*runs, (int(sizes.sum()), 0)]:
        taken = np.clip(states - (np.cumsum(free) - free), 0, free)
        columns.append([np.arange(len(sizes)), np.full(len(sizes), count), taken])
        free -= taken
    table = np.hstack(columns)
    return np.ascontiguousarray(table[:, table[STATES] > 0])
