"""What the recipes for a spectrum share."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mcrel.core.checks import Floats
from mcrel.engine.recipe import Recipe
from mcrel.engine.tasks import Calculation
from mcrel.engine.work import Work
from mcrel.spectrum import Spectrum


class Listed(NamedTuple):
    energy: Floats
    log_degeneracy: Floats


class Ladder(NamedTuple):
    """Evenly spaced energies: level i has unit · (lowest + spacing · i)."""

    unit: float
    lowest: float
    spacing: int

    def energies(self, levels: int) -> Floats:
        return self.unit * (self.lowest + self.spacing * np.arange(levels, dtype=np.float64))


def in_one_step(
    name: str, levels: Callable[..., Listed], *arguments: object, memory: int, energy_bin: float | None = None
) -> Recipe[Spectrum]:
    about = {"role": "levels", "model": name, "energy_bin": energy_bin}
    return Recipe([Calculation(f"levels/{name}", about, levels, *arguments, memory=memory)], listed_spectrum)


def listed_spectrum(work: Work) -> Spectrum:
    return Spectrum(*Listed(**next(work.states())), generic=False, energy_bin=work.shared("energy_bin"))
