"""Cards of kind "partitions"."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from mcrel import partitions
from mcrel.cards.job import Job
from mcrel.cards.sections import Card
from mcrel.core import checks
from mcrel.core.errors import InputError, naming
from mcrel.core.quantities import described, description
from mcrel.partitions import density_map, estimated_map, listing
from mcrel.partitions.counting import check_enumerable
from mcrel.partitions.estimated_map import finish
from mcrel.store.manifest import Slot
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

    GROWS = ("replicas",)

    def defaults(self) -> dict[str, Any]:
        return {"replicas": estimated_map.DEFAULT_REPLICAS} if self.method == "estimate" else {}


class PartitionsJob(Job[PartitionsCard]):
    card_type = PartitionsCard
    finish = staticmethod(finish)

    def prepare(self) -> None:
        n, table_n = self.card.n, self.card.table_n
        if n is None and table_n is None:
            raise InputError("the card needs n, for a map, or table_n, for a table")
        self._map = None
        if checks.choice("method", self.card.method, ("enumerate", "estimate")) == "estimate":
            if n is None:
                raise InputError('method = "estimate" needs n')
            replicas = estimated_map.DEFAULT_REPLICAS if self.card.replicas is None else self.card.replicas
            seed = checks.integer("seed", self.card.seed or 0, low=0)
            self.tasks += estimated_map.estimate_recipe(n, self.card.bins, replicas, seed).tasks
        elif self.card.replicas is not None or self.card.seed is not None:
            raise InputError('replicas and seed need method = "estimate"')
        elif n is not None:
            self._map = density_map.map_recipe(n, self.card.bins, self.stored_keys)
            self.tasks += self._map.tasks
        if table_n is not None:
            with naming("table_n"):
                blocks = listing.table_recipe(check_enumerable(table_n)).tasks
            self.tasks += blocks
            self.slots = {block.key: Slot(offset=block.about["first"]) for block in blocks}
            columns = {name: (dtype, description(name)) for name, dtype in listing.COLUMNS.items()}
            self.layout = RowLayout("table", {"partition": partitions.number_of_partitions(table_n)}, columns)
            if table_n <= _LARGEST_LISTED:
                self.groups["listing"] = _listing(table_n)

    def forecast(self, workers: int | None) -> str | None:
        return density_map.forecast(self._map, workers) if self._map else None

    def seconds_to_finish(self, rows: int, points: int) -> float:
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


JOBS = {"partitions": PartitionsJob}
