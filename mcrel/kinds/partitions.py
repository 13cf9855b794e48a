"""Cards of kind "partitions": the density map of one size, and the table of all partitions of another."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from mcrel import partitions
from mcrel.assembly.partitions import assemble
from mcrel.base import checks
from mcrel.base.datasets import described, description
from mcrel.base.errors import InputError, naming
from mcrel.cards.sections import Card
from mcrel.jobs.job import Job
from mcrel.jobs.ledger import Slot
from mcrel.partitions import density_map, estimated_map, listing
from mcrel.partitions.counting import check_enumerable
from mcrel.store.rows import RowLayout

_LARGEST_LISTED = 15
_SECONDS_A_CELL = 1e-7  # to add one task's map to the others


class PartitionsCard(Card, kw_only=True):
    n: int | None = None
    bins: int = 100
    table_n: int | None = None
    method: str = "enumerate"
    replicas: int | None = None
    seed: int | None = None


class PartitionsJob(Job[PartitionsCard]):
    card_type = PartitionsCard
    assemble = staticmethod(assemble)

    def prepare(self) -> None:
        n, table_n = self.card.n, self.card.table_n
        if n is None and table_n is None:
            raise InputError("the card needs n, for a map, or table_n, for a table")
        self._map, self._replicas = None, None
        if checks.choice("method", self.card.method, ("enumerate", "estimate")) == "estimate":
            if n is None:
                raise InputError('method = "estimate" needs n')
            self._replicas = (
                estimated_map.DEFAULT_REPLICAS if self.card.replicas is None else self.card.replicas
            )
            seed = checks.integer("seed", self.card.seed or 0, low=0)
            self.tasks += estimated_map.estimate_recipe(n, self.card.bins, self._replicas, seed).tasks
        elif self.card.replicas is not None or self.card.seed is not None:
            raise InputError('replicas and seed need method = "estimate"')
        elif n is not None:
            self._map = density_map.map_recipe(n, self.card.bins)
            self.tasks += self._map.tasks
        if table_n is not None:
            with naming("table_n"):
                self.tasks += listing.table_recipe(check_enumerable(table_n)).tasks
            columns = {name: (dtype, description(name)) for name, dtype in listing.COLUMNS.items()}
            self.layout = RowLayout("table", {"partition": partitions.number_of_partitions(table_n)}, columns)
            if table_n <= _LARGEST_LISTED:
                self.groups["listing"] = _listing(table_n)

    def growing(self) -> dict[str, Any]:
        return {"replicas": self._replicas}

    def check_unsharded(self) -> None:
        if self._map and self.card.n:
            density_map.check_one_machine(self.card.n)

    def slots(self) -> dict[str, Slot]:
        return {
            task.key: Slot(offset=task.first) for task in self.tasks if isinstance(task, listing.TableBlock)
        }

    def forecast(self, workers: int | None) -> str | None:
        is_too_long = not self.shard and (self.card.n or 0) > density_map.MAX_ON_ONE_MACHINE
        return density_map.forecast(self._map, workers) if self._map and not is_too_long else None

    def seconds_to_assemble(self, rows: int, points: int) -> float:
        return _SECONDS_A_CELL * len(self._map.tasks) * self.card.bins**2 if self._map else 0.0


def _listing(n: int) -> xr.Dataset:
    rows = [
        {
            "parts": " ".join(map(str, np.repeat(profile.k, profile.m)[::-1])),
            "resolution": profile.resolution,
            "relevance": profile.relevance,
            **partitions.counts(profile)._asdict(),
        }
        for profile in partitions.profiles(n)
    ]
    return described(pd.DataFrame(rows).rename_axis("partition").astype({"parts": object}).to_xarray())


JOB = PartitionsJob
