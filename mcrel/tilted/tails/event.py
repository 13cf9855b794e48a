"""The samples whose resolution is on one side of a threshold, in terms of S = Σ q ln q = n (ln n - H)."""

import math
from dataclasses import dataclass
from functools import cached_property

from scipy.special import xlogy

from mcrel.core.errors import InputError
from mcrel.tilted.ensembles import Ensemble, Urn
from mcrel.tilted.weights import log_weight, weights_of

SIDES = ("below", "above")
# Correctness: a sample whose S misses the threshold by this share of n ln n is at the threshold.
_ROUNDING = 1e-13


@dataclass(frozen=True)
class Remainder(Ensemble):
    """What is left of an ensemble once one state of a class is known to hold so many points."""

    whole: Ensemble
    group: int
    n: int
    n_states: int

    def urn(self) -> Urn:
        return self._urn

    @cached_property
    def _urn(self) -> Urn:
        urn = self.whole.urn()
        sizes = urn.sizes.copy()
        sizes[self.group] -= 1
        return urn._replace(pseudo_counts=urn.pseudo_counts[sizes > 0], sizes=sizes[sizes > 0])


@dataclass(frozen=True)
class Event:
    """A sample is in it if sign · (edge - S) ≥ 0."""

    ensemble: Ensemble
    side: str
    edge: float
    # If condensates have been taken out: ln of their untilted weight and of the ways to choose them, the count of the
    # last one, and how many of them had that count.
    log_condensates: float = 0.0
    last_count: int = 0
    ties: int = 0

    @property
    def sign(self) -> int:
        """That of the tilts which favour the event."""
        return -1 if self.side == "below" else 1

    def without_condensate(self, group: int, count: int) -> "Event":
        """For the other states, if one of this class has this largest count."""
        ensemble, untilted = self.ensemble, weights_of(self.ensemble, 0.0, 0)
        # Tied condensates could have been taken in any order.
        ties = 1 + self.ties * (count == self.last_count)
        log_condensate = math.log(untilted.sizes[group] / ties) + log_weight(untilted, group, count)
        rest = Remainder(ensemble, group, ensemble.n - count, ensemble.n_states - 1)
        return Event(
            rest,
            self.side,
            self.edge - xlogy(count, count),
            self.log_condensates + log_condensate,
            count,
            ties,
        )

    def is_possible(self, low: int, high: int) -> bool:
        """For a sample whose largest count is in low..high."""
        n, states = self.ensemble.n, self.ensemble.n_states
        least_largest = -(-n // states)
        high = min(high, n)
        if high < max(low, least_largest):
            return False
        if self.side == "below":
            full, rest = divmod(n, high)
            return full * xlogy(high, high) + xlogy(rest, rest) >= self.edge
        condensate = max(low, least_largest)
        return xlogy(condensate, condensate) + _most_even(n - condensate, max(states - 1, 1)) <= self.edge


def event_of(ensemble: Ensemble, side: str, threshold: float) -> Event:
    n = ensemble.n
    least, most, edge = _most_even(n, ensemble.n_states), _most_even(n, 1), n * (math.log(n) - threshold)
    slack = _ROUNDING * (1 + most)
    if not least - slack <= edge <= most + slack:
        highest = math.log(n) - least / n
        raise InputError(
            f"resolution = {threshold!r} is outside the possible range, 0 to {highest:.15g} nats"
        )
    return Event(ensemble, side, edge - slack if side == "below" else edge + slack)


def _most_even(points: int, states: int) -> float:
    """The least S that so many points can have."""
    share, raised = divmod(points, states)
    return float((states - raised) * xlogy(share, share) + raised * xlogy(share + 1, share + 1))
