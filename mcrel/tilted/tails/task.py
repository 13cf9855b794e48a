"""One tail probability as a task. Each iteration halves a stratum, or draws a batch from the one that needs it most."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from mcrel.base import checks
from mcrel.base.checks import Floats, Integers
from mcrel.base.states import Arrays, copied
from mcrel.base.streams import Stream, stream
from mcrel.base.tasks import Task
from mcrel.tilted.solver.moments import log_untilted
from mcrel.tilted.tails.event import Event
from mcrel.tilted.tails.strata import (
    HEAVIEST,
    SQUARES,
    TALLIES,
    TOTAL,
    Stratum,
    draw_from,
    halves_of,
    stratum_for,
)

LARGEST_TARGET = 0.2  # past it, the error of a logarithm is not the relative error of the probability
MAX_DRAWS = 10**13
# Correctness: the error allows for so many draws of the largest possible weight that have not come yet. A stratum with
# no draws adds nothing to the estimate, and so many times its bound to the error.
_MISSED_DRAWS, _UNSAMPLED_MARGIN = 2.0, 5.0
# Speed: a batch has so many draws over the number of classes, within this range. A visit adds this share to a stratum.
_BATCH_WORK, _BATCH_RANGE, _VISIT = 2**13, (8, 2**11), 0.3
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
    tallies: Floats  # of each one's draws
    draws: Integers  # from each
    visit: Integers  # the stratum that is being sampled, and the batches that it is still to get
    log_normaliser: Floats  # one number: ln of the untilted weight of all samples
    stream: Stream


@dataclass(frozen=True)
class Tail(Task[TailState]):
    event: Event
    name: str
    seed: int
    effort: Effort

    @property
    def key(self) -> str:
        return f"tail/{self.name}/{self.event.side}/{self.event.threshold!r}"

    @property
    def about(self) -> dict[str, Any]:
        place = {"ensemble": self.name, "side": self.event.side, "threshold": self.event.threshold}
        return {"role": "tail", **place, "n": self.event.ensemble.n, "target_error": self.effort.target_error}

    @property
    def length(self) -> int:
        return -(-self.effort.most_draws // self._batch)

    @property
    def _batch(self) -> int:
        return int(np.clip(_BATCH_WORK // len(self.event.ensemble.urn().sizes), *_BATCH_RANGE))

    def start(self) -> TailState:
        ensemble = self.event.ensemble
        return TailState(
            np.array([stratum_for(self.event, 0, ensemble.n)], float),
            np.zeros((1, TALLIES)),
            np.zeros(1, np.int64),
            np.zeros(2, np.int64),
            np.array(log_untilted(ensemble)),
            stream(self.seed, self.key),
        )

    def restore(self, stored: Arrays) -> TailState:
        return TailState(**stored)

    def step(self, state: TailState, budget: int) -> tuple[TailState, Arrays]:
        """Once the error is small enough, the iterations that are left do nothing."""
        state, batch = copied(state), self._batch
        for _ in range(budget):
            if not state.visit[1]:
                if log_probability(state)[1] <= self.effort.target_error:
                    break
                neediest = int(np.argmax(_by_stratum(state)[1] ** 2 / np.maximum(state.draws, batch)))
                if not _stratum(state, neediest).is_whole:
                    state = self._halved(state, neediest)
                    continue
                state.visit[:] = neediest, 1 + int(_VISIT * state.draws[neediest] / batch)
            index = state.visit[0]
            draw_from(self.event, _stratum(state, index), batch, state.stream, state.tallies[index])
            state.draws[index] += batch
            state.visit[1] -= 1
        return state, {}

    def _halved(self, state: TailState, index: int) -> TailState:
        halves = np.array(halves_of(self.event, _stratum(state, index)), float)
        return state._replace(
            strata=np.vstack([np.delete(state.strata, index, axis=0), halves]),
            tallies=np.vstack([np.delete(state.tallies, index, axis=0), np.zeros((len(halves), TALLIES))]),
            draws=np.append(np.delete(state.draws, index), np.zeros(len(halves), np.int64)),
        )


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


def _stratum(state: TailState, index: int) -> Stratum:
    low, high, beta, theta, log_bound, is_whole = state.strata[index].tolist()
    return Stratum(int(low), int(high), beta, theta, log_bound, bool(is_whole))
