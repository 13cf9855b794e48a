"""What the runner needs to know about a job."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import xarray as xr

from mcrel.base.tasks import Task
from mcrel.jobs.ledger import Settings, Slot
from mcrel.store.rows import RowLayout

if TYPE_CHECKING:
    from mcrel.jobs.work import Work


class Job(ABC):
    """Tasks, and how to turn what they have done into results. It is made from a card and its inputs alone."""

    kind: str
    card_text: str
    inputs: xr.Dataset
    checkpoint_seconds: float
    tasks: Sequence[Task]
    layout: RowLayout | None = None

    @property
    @abstractmethod
    def settings(self) -> Settings: ...

    @abstractmethod
    def with_inputs(self, inputs: xr.Dataset) -> Self:
        """The same card on the inputs that a run stored."""

    @abstractmethod
    def results(self, work: "Work") -> dict[str, xr.Dataset]:
        """The groups to store, `summary` among them. Any task may be unfinished or not yet begun."""

    def slot(self, task: Task) -> Slot:
        """Where the rows of a task go in `layout`."""
        return Slot()

    def seconds_for_results(self, rows: int) -> float:
        """A generous guess at how long `results` takes, so that a run can stop in time."""
        return 0.0
