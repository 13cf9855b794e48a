"""A move among a few listed tables, whose weights are known. It crosses barriers that a strong λ puts between them.

If the chain is at a listed table, it draws another from the list by weight. That is a Gibbs step within one set of
tables, so it keeps the target in balance whatever the list holds.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

from mcrel.base import variates
from mcrel.base.checks import Floats, Integers
from mcrel.base.jit import hot_kernel, inline
from mcrel.base.states import Arrays
from mcrel.tilted.chain.moves.move import Move, Position, Walk, observed
from mcrel.tilted.chain.observables import observe
from mcrel.tilted.chain.table import COUNT, GROUP, ROWS, STATES
from mcrel.tilted.chain.unseen import note_reach
from mcrel.tilted.relevance.ties import Weighed

# Odd numbers with no pattern in their bits, which scramble a class and a count.
_SCRAMBLERS = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xBF58476D1CE4E5B9)
_HALF_WORD = np.uint64(32)


class Landmarks(NamedTuple):
    fingerprints: NDArray[np.uint64]
    tables: Integers  # padded to one size
    sizes: Integers
    log_chances: Floats  # within the list


@hot_kernel
def _fingerprint(table: Integers, size: int) -> np.uint64:
    """64 bits that do not depend on the order of the columns."""
    total = np.uint64(0)
    for column in range(size):
        word = (np.uint64(table[GROUP, column]) << _HALF_WORD) + np.uint64(table[COUNT, column] + 1)
        for scrambler in _SCRAMBLERS:
            word *= scrambler
            word ^= word >> _HALF_WORD
        total += word * np.uint64(table[STATES, column])
    return total


@hot_kernel
def place_in(landmarks: Landmarks, table: Integers, size: int) -> int:
    """-1 if the table is not listed."""
    own = _fingerprint(table, size)
    for place in range(len(landmarks.sizes)):
        if landmarks.fingerprints[place] == own:
            return place
    return -1


@hot_kernel
def pick(landmarks: Landmarks, uniform: float) -> int:
    for place in range(len(landmarks.sizes) - 1):
        uniform -= math.exp(landmarks.log_chances[place])
        if uniform < 0:
            return place
    return len(landmarks.sizes) - 1


@inline
def _attempt(landmarks: Landmarks, walk: Walk, at: Position, iteration: int) -> tuple[Position, int, int]:
    table, recorder = walk.tables[at.current], walk.recorder
    old = place_in(landmarks, table, at.size)
    if old < 0:
        return at, 0, 0
    if iteration >= walk.warmup:  # the errors allow for a listed table that is too rare to be drawn
        at, other = observed(walk, at), variates.below(walk.stream, len(landmarks.sizes))
        observe(landmarks.tables[other], landmarks.sizes[other], recorder.gauge, recorder.there)
        note_reach(recorder.unseen, recorder.here, recorder.there, landmarks.log_chances[other])
    new = pick(landmarks, variates.uniform(walk.stream))
    for row in range(ROWS):
        for column in range(landmarks.sizes[new]):
            table[row, column] = landmarks.tables[new, row, column]
    return Position(at.current, landmarks.sizes[new], False, math.nan), 1, int(new != old)


def landmarks_of(weighed: list[Weighed]) -> Landmarks:
    distinct = {_fingerprint(one.table, one.table.shape[1]): one for one in weighed}
    sizes = np.array([one.table.shape[1] for one in distinct.values()])
    tables = np.zeros((len(sizes), ROWS, sizes.max()), np.int64)
    for padded, size, one in zip(tables, sizes, distinct.values(), strict=True):
        padded[:, :size] = one.table
    log_chances = log_softmax([one.log_weight for one in distinct.values()])
    return Landmarks(np.array(list(distinct), np.uint64), tables, sizes, log_chances)


class Hop(Move):
    name = "hop"
    attempt = staticmethod(_attempt)

    def __init__(self, weighed: list[Weighed]) -> None:
        self._landmarks = landmarks_of(weighed)

    def tools(self, memory: Arrays) -> Landmarks:
        return self._landmarks
