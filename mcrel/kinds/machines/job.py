"""The tasks of a machines card, and the results made from them."""

from dataclasses import asdict, replace
from functools import partial
from typing import Any

import msgspec
import numpy as np
import xarray as xr

from mcrel.base import checks
from mcrel.base.datasets import described, stacked
from mcrel.base.errors import InputError, naming
from mcrel.jobs.work import Work
from mcrel.kinds.cards import Axis, Card, Section, axis_values, size_values
from mcrel.kinds.machines import images
from mcrel.kinds.machines.experiment import Experiment, Measurements
from mcrel.kinds.study import Sources, Study
from mcrel.machines import DBN, Schedule
from mcrel.machines.boltzmann import check_enumerable
from mcrel.machines.training import MAX_EPOCHS
from mcrel.rem.model import check_gamma

FLAGS = ("saturated", "zero")
TrainingSection = msgspec.defstruct(
    "TrainingSection",
    [(name, type(default), default) for name, default in asdict(Schedule()).items()],
    bases=(Section,),
)


class NetworkSection(Section):
    """One network is trained for each number of `epochs`. With 0 it stays untrained, and is not refined."""

    layers: list[int]
    epochs: list[int] | int | None = None
    shuffled: bool = False


class MachinesCard(Card, kw_only=True):
    seed: int = 0
    repeats: int = 1
    gamma: Axis = msgspec.field(default_factory=lambda: [1.0, 2.0])
    beta: Axis | None = None
    bin_width: float = 0.1
    images: images.ImagesSection
    training: TrainingSection = msgspec.field(default_factory=TrainingSection)  # type: ignore[valid-type]
    networks: dict[str, NetworkSection]


class MachinesStudy(Study[MachinesCard]):
    card_type = MachinesCard
    tasks: list[Experiment]

    @classmethod
    def read_inputs(cls, card: MachinesCard, sources: Sources) -> xr.Dataset:
        with naming("images"):
            return images.read(card.images, sources)

    def prepare(self) -> None:
        card = self.card
        checks.integer("seed", card.seed, low=0)
        checks.integer("repeats", card.repeats, high=1000)
        self._measurements = Measurements(
            np.array([check_gamma(gamma) for gamma in axis_values("gamma", card.gamma)]),
            None if card.beta is None else np.sort(axis_values("beta", card.beta)),
            checks.real("bin_width", card.bin_width, positive=True),
        )
        with naming("training"):
            self._schedule = Schedule(**msgspec.structs.asdict(card.training))
        if not card.networks:
            raise InputError("the card has no [networks.NAME] section")
        self._experiments: dict[str, dict[int, list[Experiment]]] = {}
        for name, section in card.networks.items():
            with naming(f"networks.{name}"):
                listed = np.ravel(
                    self._schedule.epochs if section.epochs is None else section.epochs
                ).tolist()
                self._experiments[name] = {
                    epochs: [self._experiment(name, epochs, repeat) for repeat in range(card.repeats)]
                    for epochs in sorted(size_values("epochs", listed, low=0, high=MAX_EPOCHS))
                }
                if card.beta is not None:
                    check_enumerable(section.layers[-1])
        stages = [stage for network in self._experiments.values() for stage in network.values()]
        self.tasks = [stage[repeat] for repeat in range(card.repeats) for stage in stages]

    def _experiment(self, name: str, epochs: int, repeat: int) -> Experiment:
        """The networks of one repeat start from the same weights, so that controls differ in one thing only."""
        section, seed = self.card.networks[name], self.card.seed
        packed, n_pixels = self.inputs.images.values, int(self.inputs.n_pixels)
        data = partial(images.unpacked, packed, n_pixels, [seed, repeat] if section.shuffled else None)
        schedule = replace(
            self._schedule, epochs=epochs, refine_epochs=self._schedule.refine_epochs * (epochs > 0)
        )
        key, shape = f"{name}/{epochs}/{repeat}", (len(packed), n_pixels)
        return Experiment(self._measurements, key, data, shape, section.layers, schedule, seed, str(repeat))

    def growing(self) -> dict[str, Any]:
        return {"repeats": self.card.repeats}

    def seconds_for_results(self, rows: int) -> float:
        return 0.03 * len(self.tasks)

    def trained(self, work: Work, network: str | None, epochs: int | None, repeat: int) -> DBN:
        names = list(self._experiments)
        stages = self._experiments[
            checks.choice("network", names[0] if network is None and len(names) == 1 else network, names)
        ]
        stage = checks.choice(
            "epochs", str(max(stages) if epochs is None else epochs), list(map(str, stages))
        )
        task = stages[int(stage)][checks.integer("repeat", repeat, low=0, high=self.card.repeats - 1)]
        if (state := work.final_state(task)) is None:
            raise InputError(f"the training of {task.key} is unfinished")
        return task.network(state)

    def results(self, work: Work) -> dict[str, xr.Dataset]:
        found = {task.key: task.groups(work.final_state(task)) for task in self.tasks}

        def joined(group: str) -> xr.Dataset:
            def network(stages: dict[int, list[Experiment]]) -> xr.Dataset:
                return stacked({epochs: repeats(tasks) for epochs, tasks in stages.items()}, "epochs")

            def repeats(tasks: list[Experiment]) -> xr.Dataset:
                return stacked(dict(enumerate(found[task.key][group] for task in tasks)), "repeat")

            return stacked({name: network(stages) for name, stages in self._experiments.items()}, "network")

        groups = {group: joined(group) for group in found[self.tasks[0].key]}
        sizes = {
            name: xr.Dataset({"units": ("layer", section.layers)})
            for name, section in self.card.networks.items()
        }
        summary = _over_repeats(groups["repeats"]).assign(
            units=(("network", "layer"), stacked(sizes, "network").units.values),
            n_images=self.inputs.sizes["image"],
            blas_threads=self._schedule.threads,
        )
        return {"summary": described(summary), **groups}


def _over_repeats(repeats: xr.Dataset) -> xr.Dataset:
    """Means with their errors. A value that a finished repeat lacks, such as a peak, leaves no mean."""
    finished = repeats.resolution.isel(layer=0, drop=True).notnull()
    count, values = finished.sum("repeat"), repeats.drop_vars(FLAGS).drop_attrs()

    def total(terms: xr.Dataset) -> xr.Dataset:
        return terms.where(finished, 0).sum("repeat", skipna=False)

    mean = total(values) / count
    error = (total((values - mean) ** 2) / (count * (count - 1))) ** 0.5
    summary = mean.merge(error.rename({name: f"{name}_error" for name in error}))
    for flag in FLAGS:
        about = f"number of repeats whose entropy is {flag}"
        summary[flag] = repeats[flag].sum("repeat").astype(int).assign_attrs(long_name=about)
    return summary.assign(repeats=count.drop_attrs())
