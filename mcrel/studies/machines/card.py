"""Cards of kind "machines"."""

from dataclasses import asdict, replace
from functools import partial
from typing import Any, Self

import msgspec
import numpy as np
import xarray as xr

from mcrel.cards.axes import Axis, WholeAxis, axis_values, size_values
from mcrel.cards.job import Job
from mcrel.cards.sections import Card, Section
from mcrel.cards.sources import Sources
from mcrel.cards.tables import Tables
from mcrel.core import checks
from mcrel.core.errors import naming
from mcrel.core.sweep import Point, sweep
from mcrel.machines import Schedule
from mcrel.machines.boltzmann import check_enumerable
from mcrel.machines.experiment import Experiment, Measurements
from mcrel.machines.finish import finish
from mcrel.machines.training import MAX_EPOCHS
from mcrel.rem.model import check_gamma
from mcrel.studies.machines import images
from mcrel.studies.machines.images import ImagesSection

MAX_REPEATS = 1000
_SECONDS_AN_EXPERIMENT = 0.03  # to finish
TrainingSection = msgspec.defstruct(
    "TrainingSection",
    [(name, type(default), default) for name, default in asdict(Schedule()).items()],
    bases=(Section,),
)


class NetworkSection(Section):
    """One network is trained for each number of `epochs`. With 0 it stays untrained, and is not refined."""

    layers: list[WholeAxis]
    epochs: WholeAxis | None = None
    shuffled: bool = False

    GROWS = ("epochs",)

    def numbers(self) -> dict[str, tuple[type, Any]]:
        return {f"units_{depth}": (int, units) for depth, units in enumerate(self.layers, 1)}

    def others(self) -> dict[str, Any]:
        return {"shuffled": self.shuffled}

    def at(self, numbers: dict[str, Any]) -> Self:
        return msgspec.structs.replace(self, layers=list(numbers.values()))


class MachinesCard(Card, kw_only=True):
    seed: int = 0
    repeats: int = 1
    gamma: Axis = msgspec.field(default_factory=lambda: list[Any]([1.0, 2.0]))
    beta: Axis | None = None
    bin_width: float = 0.1
    images: ImagesSection
    training: TrainingSection = msgspec.field(default_factory=TrainingSection)  # type: ignore[valid-type]
    networks: dict[str, NetworkSection]

    GROWS = ("repeats", "gamma", "beta")

    def defaults(self) -> dict[str, Any]:
        return {"beta": []}

    def __post_init__(self) -> None:
        training: Any = self.training
        for network in self.networks.values():
            network.epochs = training.epochs if network.epochs is None else network.epochs


class MachinesJob(Job[MachinesCard]):
    card_type = MachinesCard
    finish = staticmethod(finish)
    keeps_order = True

    @classmethod
    def read_inputs(cls, card: MachinesCard, sources: Sources) -> xr.Dataset:
        with naming("images"):
            return images.read(card.images, sources)

    def prepare(self) -> None:
        card = self.card
        checks.integer("seed", card.seed, low=0)
        checks.integer("repeats", card.repeats, high=MAX_REPEATS)
        self._measurements = Measurements(
            np.array([check_gamma(gamma) for gamma in axis_values("gamma", card.gamma)]),
            None if card.beta is None else np.sort(axis_values("beta", card.beta)),
            checks.real("bin_width", card.bin_width, positive=True),
        )
        with naming("training"):
            self._schedule = Schedule(**msgspec.structs.asdict(card.training))
        self.tables = [Tables("networks", "network", card.networks)]
        for entry in self.tables[0].entries:
            with naming(entry.place):
                section = entry.section
                epochs = sorted(size_values("epochs", section.epochs, low=0, high=MAX_EPOCHS))
                points = sweep(network=[entry.name], epochs=epochs, repeat=range(card.repeats))
                self.tasks += [self._experiment(section, point) for point in points]
                if card.beta is not None:
                    check_enumerable(section.layers[-1])
        self.tasks.sort(key=lambda task: task.about["repeat"])  # so that a first result of each comes early
        gamma, beta, _ = self._measurements
        self.about = {
            "gamma": gamma.tolist(),
            "beta": None if beta is None else beta.tolist(),
            "n_images": self.inputs.sizes["image"],
            "blas_threads": self._schedule.threads,
        }

    def _experiment(self, section: Any, point: Point) -> Experiment:
        """The networks of one repeat start from the same weights, so that controls differ in one thing only."""
        (name, epochs, repeat), seed = point.values(), self.card.seed
        packed, n_pixels = self.inputs.images.values, int(self.inputs.n_pixels)
        data = partial(images.unpacked, packed, n_pixels, [seed, repeat] if section.shuffled else None)
        schedule = replace(
            self._schedule, epochs=epochs, refine_epochs=self._schedule.refine_epochs * (epochs > 0)
        )
        key, shape = f"{name}/{epochs}/{repeat}", (len(packed), n_pixels)
        return Experiment(
            point, self._measurements, key, data, shape, section.layers, schedule, seed, str(repeat)
        )

    def seconds_to_finish(self, rows: int, points: int) -> float:
        return _SECONDS_AN_EXPERIMENT * len(self.tasks)


JOBS = {"machines": MachinesJob}
