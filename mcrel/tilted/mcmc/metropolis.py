"""The paper's sampler, kept as a cross-check: one observation moves at a time, n times an iteration."""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcrel.core.checks import Integers
from mcrel.core.streams import Stream
from mcrel.engine.tasks import FLOAT_BYTES
from mcrel.jit import hot_kernel, inline, variates
from mcrel.jit.entropy import x_log_x
from mcrel.tilted.mcmc.observables import ChainTarget, observe, target_for
from mcrel.tilted.mcmc.recorder import Iterations, Offers, Recorder, kept_as, record
from mcrel.tilted.mcmc.table import COUNT, GROUP, ROWS, STATES, append, drop_empty_columns, starting_table
from mcrel.tilted.mcmc.task import Chain, ChainState
from mcrel.tilted.weights import Weights, transfer_ratio

MAX_STATES = 5 * 10**7
_LABEL_BYTES = 4


class Labels(NamedTuple):
    labels: NDArray[np.int32]  # each observation's state


class _Sequence(NamedTuple):
    labels: NDArray[np.int32]
    counts: Integers  # by state
    groups: NDArray[np.int32]  # by state
    pooled: Integers  # m_k, if the relevance is tilted
    relevance_tilt: float
    table: Integers  # room for the occupied states, and the empty ones of each class
    spare: Integers


@dataclass(frozen=True)
class MetropolisChain(Chain):
    default_warmup = 1000
    moves: ClassVar[list[str]] = ["transfer"]

    @property
    def kept_memory(self) -> int:
        return super().kept_memory + _LABEL_BYTES * self.ensemble.n

    @property
    def memory(self) -> int:
        """A step has the count and the class of every state, and two tables."""
        n, n_states = self.ensemble.n, self.ensemble.n_states
        return (
            super().memory
            + (FLOAT_BYTES + _LABEL_BYTES) * n_states
            + 2 * ROWS * FLOAT_BYTES * min(n, n_states)
        )

    def _first_sample(self) -> Labels:
        table = starting_table(self.ensemble, self.index)
        table = table[:, np.argsort(table[GROUP], kind="stable")]
        counts = np.repeat(table[COUNT], table[STATES])
        return Labels(np.repeat(np.arange(len(counts), dtype=np.int32), counts))

    def _advance(self, state: ChainState, iterations: Iterations, recorder: Recorder) -> Labels:
        n, n_states, relevance_tilt = self.ensemble.n, self.ensemble.n_states, self.relevance_tilt or 0.0
        target = target_for(self.ensemble, self.beta, relevance_tilt)
        weights, counts = target.weights, np.bincount(state.sample.labels, minlength=n_states)
        sequence = _Sequence(
            state.sample.labels,
            counts,
            np.repeat(np.arange(len(weights.sizes), dtype=np.int32), weights.sizes),
            np.bincount(counts, minlength=n + 1) if relevance_tilt else counts[:0],
            relevance_tilt,
            *np.empty((2, ROWS, min(n, n_states) + len(weights.sizes) + 2), np.int64),
        )
        _sweep(target, sequence, state.stream, iterations, recorder, state.offers)
        return state.sample


@hot_kernel
def _tabulate(weights: Weights, sequence: _Sequence) -> int:
    """One column for each occupied state, in time that follows n and not the number of states."""
    size = 0
    for group in range(len(weights.sizes)):
        size = append(sequence.table, size, group, 0, weights.sizes[group])
    for state in sequence.labels:
        if sequence.counts[state] > 0:
            sequence.table[STATES, sequence.groups[state]] -= 1
            size = append(sequence.table, size, sequence.groups[state], sequence.counts[state], 1)
            sequence.counts[state] = 0
    for state in sequence.labels:
        sequence.counts[state] += 1
    return size


@inline
def _move_one(pooled: Integers, old: int, new: int) -> float:
    """One state changes its count. Gives what n H[k] gains."""
    before = x_log_x(old * pooled[old]) + x_log_x(new * pooled[new])
    pooled[old] -= 1
    pooled[new] += 1
    return before - x_log_x(old * pooled[old]) - x_log_x(new * pooled[new])


@inline
def _accepts(sequence: _Sequence, donor: int, taker: int, ratio: float, stream: Stream) -> bool:
    """`ratio` is that of the weights. If the point is to move, `pooled` has already changed."""
    if sequence.relevance_tilt == 0:
        return variates.uniform(stream) < ratio
    pooled, giving, taking = sequence.pooled, sequence.counts[donor], sequence.counts[taker]
    gain = _move_one(pooled, giving, giving - 1) + _move_one(pooled, taking, taking + 1)
    if variates.uniform(stream) < ratio * math.exp(sequence.relevance_tilt * gain):
        return True
    _move_one(pooled, taking + 1, taking)
    _move_one(pooled, giving - 1, giving)
    return False


@hot_kernel
def _sweep(
    target: ChainTarget,
    sequence: _Sequence,
    stream: Stream,
    iterations: Iterations,
    recorder: Recorder,
    offers: Offers,
) -> None:
    weights, labels, counts, groups = target.weights, sequence.labels, sequence.counts, sequence.groups
    for iteration in range(iterations.first, iterations.stop):
        accepted = 0
        for point in range(weights.n):
            donor, taker = labels[point], variates.below(stream, len(counts))
            ratio = transfer_ratio(weights, groups[donor], counts[donor], groups[taker], counts[taker])
            if taker != donor and _accepts(sequence, donor, taker, ratio, stream):
                counts[donor] -= 1
                counts[taker] += 1
                labels[point] = taker
                accepted += 1
        if iteration >= iterations.warmup:
            offers.offered[0] += weights.n
            offers.accepted[0] += accepted
        number = kept_as(iterations, iteration)
        if number:
            size = drop_empty_columns(sequence.table, _tabulate(weights, sequence))
            observe(sequence.table, size, recorder.gauge, recorder.here)
            record(target, sequence.table, size, sequence.spare, stream, recorder, number)
