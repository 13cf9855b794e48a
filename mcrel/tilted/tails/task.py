"""One tail probability as a task. Each iteration divides a stratum, or draws a batch from the neediest."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np

from mcrel.core import checks
from mcrel.core.checks import Floats, Integers
from mcrel.core.streams import Stream, stream
from mcrel.core.sweep import without_numbers
from mcrel.engine.states import Arrays, copied
from mcrel.engine.tasks import Check, Task
from mcrel.tilted.ensembles import set_up_memory
from mcrel.tilted.solver.moments import log_untilted
from mcrel.tilted.tails.event import Event
from mcrel.tilted.tails.strata import (
    HEAVIEST,
    NO_CONDENSATES,
    SQUARES,
    TALLIES,
    TOTAL,
    Stratum,
    draw_from,
    halves_of,
    least_largest,
    stratum_for,
)

LARGEST_TARGET = 0.2  # past it, the error of a logarithm is not the relative error of the probability
MAX_DRAWS = 10**13
# Correctness: the error allows for so many draws of the largest possible weight that have not come yet. A stratum with
# no draws adds nothing to the estimate, and so many times its bound to the error.
_MISSED_DRAWS, _UNSAMPLED_MARGIN = 2.0, 5.0
# Speed: a batch has so many draws over the number of classes, within this range. A visit adds this share to a stratum.
_BATCH_WORK, _BATCH_RANGE, _VISIT = 2**13, (8, 2**11), 0.3
# Speed: a stratum is divided if so many batches leave it with this relative error. It can lose a condensate only among
# so many classes, as each makes a new stratum.
_TRIAL_BATCHES, _FUTILE_ERROR, _MOST_CONDENSING_CLASSES = 8, 0.2, 200
_REMEMBERED_EVENTS = 256
# For the forecast of the time left: the most that an error counts, in targets; and the least that the work grows.
_MOST_FORESEEN, _DURING_A_VISIT = 10.0, 1.01
_LOG_BOUND = Stratum._fields.index("log_bound")


class Effort(NamedTuple):
    """A tail is sampled until it has this error, or about so many draws."""

    target_error: float
    most_draws: int

    @classmethod
    def checked(cls, target_error: float, draws: int) -> Self:
        return cls(
            checks.real("target_error", target_error, positive=True, high=LARGEST_TARGET),
            checks.integer("draws", draws, high=MAX_DRAWS),
        )


class TailState(NamedTuple):
    strata: Floats  # a row for each, with the fields of a `Stratum`
    # A row for each condensate that was taken out: the row of the one before it, its class and its count.
    leaders: Integers
    tallies: Floats  # of each one's draws
    draws: Integers  # from each
    visit: Integers  # the stratum that is being sampled, and the batches that it is still to get
    log_normaliser: Floats  # one number: ln of the untilted weight of all samples
    stream: Stream
    worked: Integers  # one number: the iterations so far


@dataclass(frozen=True)
class Tail(Task[TailState]):
    event: Event
    threshold: float
    name: str
    seed: int
    effort: Effort

    version = 3

    @property
    def key(self) -> str:
        return f"tail/{self.name}/{self.event.side}/{self.threshold!r}"

    @property
    def about(self) -> dict[str, Any]:
        place = {"ensemble": self.name, "side": self.event.side, "threshold": self.threshold}
        return {"role": "tail", **place, "n": self.event.ensemble.n}

    @property
    def target(self) -> float:
        return self.effort.target_error

    @property
    def length(self) -> int:
        return -(-self.effort.most_draws // self._batch)

    @property
    def _batch(self) -> int:
        return int(np.clip(_BATCH_WORK // len(self.event.ensemble.urn().sizes), *_BATCH_RANGE))

    @property
    def memory(self) -> int:
        """The proposal of the last stratum is still remembered while that of the next is made."""
        return super().memory + 2 * set_up_memory(self.event.ensemble)

    def start(self) -> TailState:
        ensemble = self.event.ensemble
        return TailState(
            np.array([stratum_for(self.event, 0, ensemble.n, NO_CONDENSATES)], float),
            np.zeros((0, 3), np.int64),
            np.zeros((1, TALLIES)),
            np.zeros(1, np.int64),
            np.zeros(2, np.int64),
            np.array(log_untilted(ensemble)),
            stream(self.seed, f"{without_numbers(self.key)}/{ensemble.fingerprint()}"),
            np.array(0),
        )

    def rejoin(self, stored: Arrays, rows: int) -> tuple[TailState, int]:
        """Each draw was weighed by the proposal that made it, so the tallies hold under any other."""
        state = self.restore(stored)
        return state, int(state.worked)

    def check(self, state: TailState) -> Check:
        """Between two visits."""
        shortfall = shortfall_of(log_probability(state)[1], self.target)
        return Check(int(state.worked), max(shortfall, _DURING_A_VISIT) if state.visit[1] else shortfall)

    def step(self, state: TailState, budget: int) -> tuple[TailState, Arrays]:
        state, batch = copied(state), self._batch
        for _ in range(min(budget, self.length - int(state.worked))):
            if not state.visit[1] and self.check(state).shortfall <= 1:
                break
            state.worked[...] += 1
            if not state.visit[1]:
                neediest = int(np.argmax(_by_stratum(state)[1] ** 2 / np.maximum(state.draws, batch)))
                if divided := self._divided(state, neediest):
                    state = divided
                    continue
                state.visit[:] = neediest, 1 + int(_VISIT * state.draws[neediest] / batch)
            index = state.visit[0]
            draw_from(*self._stratum(state, index), batch, state.stream, state.tallies[index])
            state.draws[index] += batch
            state.visit[1] -= 1
        return state, {}

    def _stratum(self, state: TailState, index: int) -> tuple[Event, Stratum]:
        low, high, beta, theta, log_bound, is_whole, condensates = state.strata[index].tolist()
        stratum = Stratum(int(low), int(high), beta, theta, log_bound, bool(is_whole), int(condensates))
        taken, row = [], stratum.condensates
        while row != NO_CONDENSATES:
            row, *condensate = state.leaders[row].tolist()
            taken.append(tuple(condensate))
        return _without(self.event, tuple(taken)), stratum

    def _divided(self, state: TailState, index: int) -> TailState | None:
        """A stratum that is known or found to hide its event is halved, or at a single count loses its condensate."""
        event, stratum = self._stratum(state, index)
        means, errors = _by_stratum(state)
        is_futile = (
            state.draws[index] >= _TRIAL_BATCHES * self._batch
            and errors[index] > _FUTILE_ERROR * means[index]
        )
        if stratum.is_whole and not is_futile:
            return None
        if least_largest(event, stratum) < stratum.high:
            return _replaced(state, index, halves_of(event, stratum))
        count, classes = stratum.high, len(event.ensemble.urn().sizes)
        if count == event.ensemble.n or classes > _MOST_CONDENSING_CLASSES:
            return None
        parts, condensates = [], state.leaders
        for group in range(classes):
            if (rest := event.without_condensate(group, count)).is_possible(0, count):
                parts.append(stratum_for(rest, 0, min(count, rest.ensemble.n), len(condensates)))
                condensates = np.vstack([condensates, [stratum.condensates, group, count]])
        return _replaced(state, index, parts)._replace(leaders=condensates)


@lru_cache(maxsize=_REMEMBERED_EVENTS)
def _without(event: Event, taken: tuple[tuple[int, int], ...]) -> Event:
    """`taken` has the class and the count of each condensate, the last one first."""
    return _without(event, taken[1:]).without_condensate(*taken[0]) if taken else event


def _replaced(state: TailState, index: int, parts: list[Stratum]) -> TailState:
    return state._replace(
        strata=np.vstack([np.delete(state.strata, index, axis=0), *parts]),
        tallies=np.vstack([np.delete(state.tallies, index, axis=0), np.zeros((len(parts), TALLIES))]),
        draws=np.append(np.delete(state.draws, index), np.zeros(len(parts), np.int64)),
    )


def shortfall_of(error: float, target: float) -> float:
    return min(error / target, _MOST_FORESEEN) ** 2


def log_probability(state: TailState) -> tuple[float, float]:
    """And its error. Before any draw has been in the event, they are NaN and infinite."""
    means, errors = _by_stratum(state)
    if not (total := means.sum()):
        return math.nan, math.inf
    log_weight = state.strata[:, _LOG_BOUND].max() + math.log(total)
    return min(float(log_weight - state.log_normaliser), 0.0), float(np.linalg.norm(errors) / total)


def _by_stratum(state: TailState) -> tuple[Floats, Floats]:
    """The estimate of each one's weight and its error, in units of the highest bound."""
    bounds = np.exp(state.strata[:, _LOG_BOUND] - state.strata[:, _LOG_BOUND].max())
    draws, heaviest = np.maximum(state.draws, 1), state.tallies[:, HEAVIEST]
    means = state.tallies[:, TOTAL] / draws
    scatter = np.maximum(state.tallies[:, SQUARES] / draws - means**2, 0) / draws
    missed = _MISSED_DRAWS * np.where(heaviest > 0, heaviest, 1) / draws
    return bounds * means, bounds * np.where(state.draws, np.sqrt(scatter + missed**2), _UNSAMPLED_MARGIN)
