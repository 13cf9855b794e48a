"""Cards of kind "partitions": the density map of one size, and the table of all partitions of another."""

import numpy as np
import pandas as pd
import xarray as xr

from mcrel import partitions
from mcrel.base.datasets import described
from mcrel.base.errors import InputError, naming
from mcrel.base.tasks import Task, worker_count
from mcrel.jobs.ledger import Slot
from mcrel.jobs.work import Work
from mcrel.kinds.cards import Card
from mcrel.kinds.formats import fixed
from mcrel.kinds.study import Presentation, Report, Study
from mcrel.partitions import density_map, listing
from mcrel.partitions.counting import check_enumerable
from mcrel.plots import drawn_by
from mcrel.store.rows import RowLayout

_LARGEST_LISTED = 15


class PartitionsCard(Card, kw_only=True):
    n: int | None = None
    bins: int = 100
    table_n: int | None = None


class PartitionsStudy(Study[PartitionsCard]):
    card_type = PartitionsCard

    def prepare(self) -> None:
        n, table_n = self.card.n, self.card.table_n
        if n is None and table_n is None:
            raise InputError("the card needs n, for a map, or table_n, for a table")
        self._blocks = [] if n is None else density_map.map_tasks(n, self.card.bins)
        self._table: list[listing.TableBlock] = []
        if table_n is not None:
            with naming("table_n"):
                self._table = listing.table_tasks(check_enumerable(table_n))
            self.layout = RowLayout("table", {"partition": self._table[-1].stop}, listing.COLUMNS)
        self.tasks = [*self._blocks, *self._table]

    def slot(self, task: Task) -> Slot:
        return Slot(offset=task.first) if isinstance(task, listing.TableBlock) else Slot()

    def forecast(self) -> str | None:
        return density_map.forecast(self._blocks, worker_count(None)) if self._blocks else None

    def seconds_for_results(self, rows: int) -> float:
        return 1e-7 * len(self._blocks) * self.card.bins**2

    def results(self, work: Work) -> dict[str, xr.Dataset]:
        groups = {"summary": xr.Dataset()}
        if self.card.n:
            states = filter(None, map(work.state, self._blocks))
            groups["summary"] = density_map.summed_map(self.card.n, self.card.bins, states)
        if self.card.table_n:
            groups["table"] = xr.Dataset()
            blocks = np.array([(block.first, work.row_count(block)) for block in self._table]).T
            groups["progress"] = xr.Dataset(
                {"first_row": ("block", blocks[0]), "rows_done": ("block", blocks[1])}
            )
            if self.card.table_n <= _LARGEST_LISTED:
                groups["listing"] = _listing(self.card.table_n)
        return groups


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


def report(tree: xr.DataTree, brief: bool) -> Report:
    tables, findings, summary = [], [], tree["summary"]
    if "listing" in tree.children:
        rows = tree["listing"].to_dataset().to_dataframe()
        for name in ("resolution", "relevance"):
            rows[name] = [fixed(value, 4) for value in rows[name]]
        tables.append(rows.rename(columns={"w_s": "W_s", "w_k": "W_k", "w_s_given_k": "W_s|k", "w_m": "W_m"}))
    if "progress" in tree.children:
        findings.append(f"/table has {int(tree['progress'].rows_done.sum()):,} partitions.")
    if "w_m" in summary:
        n = int(summary.attrs["n"])
        findings.append(
            f"The map holds {int(summary.n_partitions.sum()):,} of the {partitions.number_of_partitions(n):,} "
            f"partitions of {n}; Σ W_m / 2^{n - 1} = {float(summary.w_m.sum()) / 2 ** (n - 1):.12f}."
        )
    return Report(tables, findings)


STUDY = PartitionsStudy
PRESENTATION = Presentation(report, drawn_by("partitions"))
