"""What the kinds of card with [ensembles.NAME] have in common."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, Self

import xarray as xr

from mcrel.base import checks
from mcrel.cards.sections import Section
from mcrel.cards.sources import Sources
from mcrel.cards.tables import Entry, Tables
from mcrel.jobs.job import CardType, Job
from mcrel.kinds.tilted.ensembles import ensembles_of, inputs_of, read_samples

MAX_POINTS = 250_000


def ensemble_tables(sections: Mapping[str, Section], **axes: int) -> Tables:
    """`axes` are the card's own, with the numbers of their values."""
    tables = Tables("ensembles", "ensemble", sections)
    factors = "".join(f" times {length:,} values of {name}" for name, length in axes.items())
    what = f"the number of points, {len(tables.entries):,} ensembles{factors},"
    checks.integer(what, len(tables.entries) * math.prod(axes.values()), high=MAX_POINTS)
    return tables


class EnsembleJob(Job[CardType]):
    """Its card has a `seed`, and gives its `tables`."""

    @classmethod
    def entries_of(cls, card: Any, tables: Tables) -> list[Entry]:
        """One for each ensemble."""
        return tables.entries

    @classmethod
    def read_inputs(cls, card: Any, sources: Sources) -> xr.Dataset:
        seed = checks.integer("seed", card.seed, low=0)
        return read_samples(cls.entries_of(card, card.tables()), seed, sources)

    def inputs_after(self, earlier: Self) -> xr.Dataset:
        return inputs_of(self.entries, self.ensembles | earlier.ensembles)

    def prepare(self) -> None:
        card: Any = self.card
        self.tables = [card.tables()]
        self.entries = self.entries_of(card, self.tables[0])
        self.ensembles = ensembles_of(self.entries, self.inputs)
        self.plan()

    @abstractmethod
    def plan(self) -> None:
        """List the tasks for the `ensembles`."""
