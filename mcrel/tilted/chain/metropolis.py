"""The paper's sampler, kept as a cross-check: one observation moves at a time, n times an iteration."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcrel.base import variates
from mcrel.base.checks import Integers
from mcrel.base.jit import hot_kernel
from mcrel.base.streams import Stream
from mcrel.tilted.chain.observables import observe
from mcrel.tilted.chain.recorder import Iterations, Offers, Recorder, kept_as, record
from mcrel.tilted.chain.table import COUNT, GROUP, ROWS, STATES, append, drop_empty_columns, starting_table
from mcrel.tilted.chain.task import Chain, ChainState
from mcrel.tilted.weights import Weights, transfer_ratio, weights_of

MAX_STATES = 5 * 10**7


class Labels(NamedTuple):
    labels: NDArray[np.int32]  # each observation's state


class _Sequence(NamedTuple):
    labels: NDArray[np.int32]
    counts: Integers  # by state
    groups: NDArray[np.int32]  # by state
    table: Integers  # room for the occupied states, and the empty ones of each class
    spare: Integers


@dataclass(frozen=True)
class MetropolisChain(Chain):
    default_warmup = 1000
    moves: ClassVar[list[str]] = ["transfer"]

    def _first_sample(self) -> Labels:
        table = starting_table(self.ensemble, self.index)
        table = table[:, np.argsort(table[GROUP], kind="stable")]
        counts = np.repeat(table[COUNT], table[STATES])
        return Labels(np.repeat(np.arange(len(counts), dtype=np.int32), counts))

    def _advance(self, state: ChainState, iterations: Iterations, recorder: Recorder) -> Labels:
        weights, n, n_states = weights_of(self.ensemble, self.beta), self.ensemble.n, self.ensemble.n_states
        sequence = _Sequence(
            state.sample.labels,
            np.bincount(state.sample.labels, minlength=n_states),
            np.repeat(np.arange(len(weights.sizes), dtype=np.int32), weights.sizes),
            *np.empty((2, ROWS, min(n, n_states) + len(weights.sizes) + 2), np.int64),
        )
        _sweep(weights, sequence, state.stream, iterations, recorder, state.offers)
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


@hot_kernel
def _sweep(
    weights: Weights,
    sequence: _Sequence,
    stream: Stream,
    iterations: Iterations,
    recorder: Recorder,
    offers: Offers,
) -> None:
    labels, counts, groups = sequence.labels, sequence.counts, sequence.groups
    for iteration in range(iterations.first, iterations.stop):
        accepted = 0
        for point in range(weights.n):
            donor, taker = labels[point], variates.below(stream, len(counts))
            ratio = transfer_ratio(weights, groups[donor], counts[donor], groups[taker], counts[taker])
            if taker != donor and variates.uniform(stream) < ratio:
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
            record(weights, sequence.table, size, sequence.spare, stream, recorder, number)
