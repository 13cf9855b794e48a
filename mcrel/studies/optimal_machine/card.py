"""Cards of the kinds "optimal_machine" and "machine_samples"."""

from mcrel.cards.axes import Axis, WholeAxis, axis_values, size_values
from mcrel.cards.job import Job
from mcrel.cards.sections import Card
from mcrel.core import checks
from mcrel.core.errors import InputError
from mcrel.core.sweep import sweep
from mcrel.machines.optimal_machine import (
    differential_entropy,
    finish,
    machine_groups,
    optimal,
    sampling_task,
)
from mcrel.spectrum import MAX_SAMPLED

MAX_MACHINES, MAX_DRAWS = 1000, 10**4


class MachineCard(Card, kw_only=True):
    class_sizes: list[float]
    mu: Axis
    beta: Axis

    GROWS = ("mu", "beta")


class MachineJob(Job[MachineCard]):
    """It takes no time, so it has no tasks."""

    card_type = MachineCard

    def prepare(self) -> None:
        beta, mu = axis_values("beta", self.card.beta), axis_values("mu", self.card.mu)
        checks.integer("the number of values of mu", len(mu), high=MAX_MACHINES)
        self.groups = machine_groups(self.card.class_sizes, mu, beta)


class SamplesCard(Card, kw_only=True):
    seed: int = 0
    class_sizes: WholeAxis
    mu: Axis
    n: WholeAxis
    draws: int = 10

    GROWS = ("mu", "n")


class SamplesJob(Job[SamplesCard]):
    card_type = SamplesCard
    finish = staticmethod(finish)

    def prepare(self) -> None:
        card, sizes = self.card, size_values("class_sizes", self.card.class_sizes)
        axes = {
            "mu": axis_values("mu", card.mu).tolist(),
            "n": size_values("n", card.n, high=MAX_SAMPLED),
        }
        checks.integer("the number of values of mu", len(axes["mu"]), high=MAX_MACHINES)
        if len(sizes) < 2:
            raise InputError("class_sizes needs at least two sizes")
        draws = checks.integer("draws", card.draws, low=2, high=MAX_DRAWS)
        seed = checks.integer("seed", card.seed, low=0)
        spectra = {mu: optimal(sizes, mu) for mu in axes["mu"]}
        self.about = {"level_entropy": list(map(differential_entropy, spectra.values()))}
        for point in sweep(**axes):
            key, about = f"samples/{point['mu']!r}/{point['n']}", {"role": "samples"} | point
            self.tasks.append(sampling_task(key, about, spectra[point["mu"]], point["n"], draws, seed))


JOBS = {"optimal_machine": MachineJob, "machine_samples": SamplesJob}
