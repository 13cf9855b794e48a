"""Cards of kind "machine_samples": samples of the optimal machine, against its μ and their size."""

from typing import Any

from mcrel import machines
from mcrel.assembly.machine_samples import assemble
from mcrel.base import checks
from mcrel.base.errors import InputError
from mcrel.base.sweep import sweep
from mcrel.cards.axes import Axis, WholeAxis, axis_values, size_values
from mcrel.cards.sections import Card
from mcrel.jobs.job import Job
from mcrel.machines.samples import differential_entropy, sampling_task
from mcrel.spectrum import MAX_SAMPLED

MAX_MACHINES, MAX_DRAWS = 1000, 10**4


class SamplesCard(Card, kw_only=True):
    seed: int = 0
    class_sizes: WholeAxis
    mu: Axis
    n: WholeAxis
    draws: int = 10


class SamplesJob(Job[SamplesCard]):
    card_type = SamplesCard
    assemble = staticmethod(assemble)

    def prepare(self) -> None:
        card, sizes = self.card, size_values("class_sizes", self.card.class_sizes)
        self._axes = {
            "mu": axis_values("mu", card.mu).tolist(),
            "n": size_values("n", card.n, high=MAX_SAMPLED),
        }
        checks.integer("the number of values of mu", len(self._axes["mu"]), high=MAX_MACHINES)
        if len(sizes) < 2:
            raise InputError("class_sizes needs at least two sizes")
        settings = (
            checks.integer("draws", card.draws, low=2, high=MAX_DRAWS),
            checks.integer("seed", card.seed, low=0),
        )
        spectra = {mu: machines.optimal(sizes, mu) for mu in self._axes["mu"]}
        self.about = {"level_entropy": list(map(differential_entropy, spectra.values()))}
        for point in sweep(**self._axes):
            key, about = f"samples/{point['mu']!r}/{point['n']}", {"role": "samples"} | point
            self.tasks.append(sampling_task(key, about, spectra[point["mu"]], point["n"], *settings))

    def growing(self) -> dict[str, Any]:
        return self._axes


JOB = SamplesJob
