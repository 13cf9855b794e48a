"""The tasks of a machines card."""

from dataclasses import asdict, replace
from functools import partial
from typing import Any, Self

import msgspec
import numpy as np
import xarray as xr

from mcrel.assembly.machines import assemble
from mcrel.base import checks
from mcrel.base.errors import naming
from mcrel.base.sweep import Point, sweep
from mcrel.cards.axes import Axis, WholeAxis, axis_values, size_values
from mcrel.cards.sections import Card, Section
from mcrel.cards.sources import Sources
from mcrel.cards.tables import Tables
from mcrel.jobs.job import Job
from mcrel.kinds.machines import images
from mcrel.kinds.machines.images import ImagesSection
from mcrel.machines import Schedule
from mcrel.machines.boltzmann import check_enumerable
from mcrel.machines.experiment import Experiment, Measurements
from mcrel.machines.training import MAX_EPOCHS
from mcrel.rem.model import check_gamma

MAX_REPEATS = 1000
_SECONDS_AN_EXPERIMENT = 0.03  # to assemble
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


class MachinesJob(Job[MachinesCard]):
    card_type = MachinesCard
    assemble = staticmethod(assemble)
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
        self.tables, self._epochs = [Tables("networks", "network", card.networks)], {}
        for entry in self.tables[0].entries:
            with naming(entry.place):
                section = entry.section
                stated = self._schedule.epochs if section.epochs is None else section.epochs
                epochs = sorted(size_values("epochs", stated, low=0, high=MAX_EPOCHS))
                self._epochs[f"networks.{entry.table}.epochs"] = epochs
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

    def growing(self) -> dict[str, Any]:
        return self._epochs | {
            "repeats": self.card.repeats,
            "gamma": self.about["gamma"],
            "beta": self.about["beta"] or [],
        }

    def seconds_to_assemble(self, rows: int, points: int) -> float:
        return _SECONDS_AN_EXPERIMENT * len(self.tasks)
