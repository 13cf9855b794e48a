"""The samples whose resolution is on one side of a threshold, in terms of S = Σ q ln q = n (ln n - H)."""

import math
from dataclasses import dataclass

from scipy.special import xlogy

from mcrel.base.errors import InputError
from mcrel.tilted.ensembles import Ensemble

SIDES = ("below", "above")
_ROUNDING = (
    1e-13  # correctness: a sample whose S misses the threshold by this share of n ln n is at the threshold
)


@dataclass(frozen=True)
class Event:
    ensemble: Ensemble
    side: str
    threshold: float

    def __post_init__(self) -> None:
        n = self.ensemble.n
        least = _most_even(n, self.ensemble.n_states)
        if not least - self._slack <= self._at_threshold <= _most_even(n, 1) + self._slack:
            highest = math.log(n) - least / n
            raise InputError(
                f"resolution = {self.threshold!r} is outside the possible range, 0 to {highest:.15g} nats"
            )

    @property
    def sign(self) -> int:
        """That of the tilts which favour the event."""
        return -1 if self.side == "below" else 1

    @property
    def edge(self) -> float:
        """A sample is in the event if sign · (edge - S) ≥ 0."""
        return self._at_threshold + self.sign * self._slack

    def is_possible(self, low: int, high: int) -> bool:
        """For a sample whose largest count is in low..high."""
        n, states = self.ensemble.n, self.ensemble.n_states
        least_largest = -(-n // states)
        if high < least_largest:
            return False
        if self.side == "below":
            full, rest = divmod(n, high)
            return full * xlogy(high, high) + xlogy(rest, rest) >= self.edge
        leader = max(low, least_largest)
        return xlogy(leader, leader) + _most_even(n - leader, max(states - 1, 1)) <= self.edge

    @property
    def _at_threshold(self) -> float:
        return self.ensemble.n * (math.log(self.ensemble.n) - self.threshold)

    @property
    def _slack(self) -> float:
        return _ROUNDING * (1 + _most_even(self.ensemble.n, 1))


def _most_even(points: int, states: int) -> float:
    """The least S that so many points can have."""
    share, raised = divmod(points, states)
    return float((states - raised) * xlogy(share, share) + raised * xlogy(share + 1, share + 1))
