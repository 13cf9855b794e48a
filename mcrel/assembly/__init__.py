"""From the work of a run to the groups of its result. Each kind of card that has tasks has a module here.

Its `assemble` is given the work alone, never the card or the tasks, so it serves the runner and a reader alike. Any
task may be unfinished, or not yet begun.
"""

from collections.abc import Callable
from importlib import import_module

import xarray as xr

from mcrel.base import checks
from mcrel.base.work import Work

CARD_KINDS = (
    "tilted",
    "finite_size",
    "tail",
    "partitions",
    "spins",
    "spin_scaling",
    "optimal_machine",
    "machine_samples",
    "rem",
    "phase_diagram",
    "machines",
)


def of_kind(kind: str) -> Callable[[Work, int | None], dict[str, xr.Dataset]]:
    return import_module(f"{__name__}.{checks.choice('kind', kind, CARD_KINDS)}").assemble
