"""A spectrum as tasks, so that a Python call and a run card do the same work."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from mcrel.base.tasks import Arrays, Calculation, Task, run_tasks
from mcrel.spectrum import Spectrum


class Recipe(NamedTuple):
    tasks: Sequence[Task]
    finish: Callable[[Sequence[Arrays]], Spectrum]  # from the tasks' states

    def spectrum(self, workers: int | None) -> Spectrum:
        return self.finish([state for state, _ in run_tasks(self.tasks, workers)])


def in_one_step(
    name: str, levels: Callable[..., Arrays], *arguments: object, energy_bin: float | None = None
) -> Recipe:
    """`levels` gives the arrays `energy` and `log_degeneracy`."""

    def finish(states: Sequence[Arrays]) -> Spectrum:
        return Spectrum(
            states[0]["energy"], states[0]["log_degeneracy"], generic=False, energy_bin=energy_bin
        )

    return Recipe([Calculation(f"levels/{name}", levels, *arguments)], finish)
