"""The [spins] of a tilted card: NML samples of independent spins, at β = 0."""

import math

import numpy as np
import xarray as xr

from mcrel.base import checks
from mcrel.base.errors import naming
from mcrel.base.tasks import Arrays, Calculation
from mcrel.jobs.work import Work
from mcrel.kinds.cards import Section
from mcrel.tilted.spin_samples import check_spins, nml_spins

_COLUMNS = ("resolution", "resolution_error", "relevance", "relevance_error")


class SpinSection(Section):
    n: int
    n_spins: int
    draws: int = 400


class SpinSamples:
    def __init__(self, sections: dict[str, SpinSection], seed: int) -> None:
        self._names, self.tasks = list(sections), []
        for name, section in sections.items():
            with naming(f"spins.{name}"):
                sizes = check_spins(section.n, section.n_spins, checks.integer("draws", section.draws, low=2))
            self.tasks.append(Calculation(f"spins/{name}", _means, *sizes, seed))

    def groups(self, work: Work) -> dict[str, xr.Dataset]:
        columns = {name: ("spin_sample", work.gather(self.tasks, name)) for name in _COLUMNS}
        return {"spins": xr.Dataset(columns, {"spin_sample": self._names})} if self.tasks else {}


def _means(n: int, n_spins: int, draws: int, seed: int) -> Arrays:
    drawn = nml_spins(n, n_spins, draws=draws, rng=seed)
    means: Arrays = {}
    for name in ("resolution", "relevance"):
        values = drawn[name].values
        means |= {name: np.mean(values), f"{name}_error": np.std(values, ddof=1) / math.sqrt(draws)}
    return means
