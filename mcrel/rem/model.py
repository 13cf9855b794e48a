"""The parameters of a random energy model, checked."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from mcrel.core import checks
from mcrel.core.checks import Floats
from mcrel.core.errors import InputError
from mcrel.core.status import as_curve

MAX_N = 10**6
LOWEST_GAMMA, HIGHEST_GAMMA = 0.1, 100.0
QUANTITIES = ("log_z", "resolution", "specific_heat")
AVERAGES = (*QUANTITIES, "level_entropy")
# Correctness: entropies are differences of energies, and past this size rounding would show in them.
_DEEPEST_GROUND_STATE, _DEEPEST_OUTLIER = 1e10, 1e13
_OUTLIER_NATS = 40  # how much less likely than the ground state an outlier is


class RandomEnergies(NamedTuple):
    n: int
    gamma: float

    @classmethod
    def checked(cls, n: int, gamma: float, name: str = "n") -> Self:
        return cls(checks.integer(name, n, high=MAX_N), check_gamma(gamma))

    @property
    def log_states(self) -> float:
        return self.n * math.log(2)

    @property
    def critical_delta(self) -> float:
        return self.gamma * self.log_states ** (1 - 1 / self.gamma)

    @property
    def freezing_delta(self) -> float:
        """For γ < 1 the ground state takes over in a jump, later than Δ*."""
        return self.critical_delta / min(self.gamma, 1)

    @property
    def largest_delta(self) -> float:
        typical, rare = ((self.log_states + excess) ** (1 / self.gamma) for excess in (1, _OUTLIER_NATS))
        return min(_DEEPEST_GROUND_STATE / typical, _DEEPEST_OUTLIER / rare)

    def deltas(self, delta: ArrayLike) -> Floats:
        delta = checks.axis("delta", delta, low=0)
        if delta.max() > self.largest_delta:
            raise InputError(
                f"delta = {delta.max():g} is past the limit of {self.largest_delta:.3g} for this n and gamma, "
                f"which freeze at {self.freezing_delta:.3g}"
            )
        return delta

    def result(
        self, delta: Floats, values: ArrayLike, names: Sequence[str] = QUANTITIES, over: Sequence[str] = ()
    ) -> xr.Dataset:
        """The axes of `values` are `over`, then delta, then the quantity."""
        columns = np.moveaxis(np.asarray(values), -1, 0)
        variables = {name: ((*over, "delta"), column) for name, column in zip(names, columns, strict=True)}
        attributes = {"n": self.n, "gamma": self.gamma, "critical_delta": self.critical_delta}
        return as_curve(xr.Dataset(variables, {"delta": delta}, attributes), "rem", ["delta"])


def check_gamma(gamma: float) -> float:
    return checks.real("gamma", gamma, positive=True, low=LOWEST_GAMMA, high=HIGHEST_GAMMA)
