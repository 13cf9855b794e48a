"""The paper's sampler, kept as a cross-check: one observation moves at a time, n times an iteration."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcrel.base import variates
from mcrel.base.checks import Integers
from mcrel.base.jit import hot_kernel
from mcrel.base.streams import Stream
from mcrel.base.tasks import Arrays
from mcrel.tilted.chain import Chain, Recorder, Schedule, draw_number, is_kept, record
from mcrel.tilted.table import COUNT, STATES, append, drop_empty_columns, observe, starting_table
from mcrel.tilted.weights import Weights, transfer_ratio, weights_of

MAX_STATES = 5 * 10**7


class _Sequence(NamedTuple):
    labels: NDArray[np.int32]  # each observation's state
    counts: Integers  # by state
    groups: NDArray[np.int32]  # by state
    table: Integers  # room for the occupied states, and the empty ones of each class
    spare: Integers


@dataclass(frozen=True)
class MetropolisChain(Chain):
    def _first_sample(self) -> Arrays:
        table = starting_table(self.ensemble, self.index)
        table = table[:, np.argsort(table[0], kind="stable")]
        counts = np.repeat(table[COUNT], table[STATES])
        return {"labels": np.repeat(np.arange(len(counts), dtype=np.int32), counts)}

    def _advance(self, state: Arrays, schedule: Schedule, recorder: Recorder) -> None:
        weights, n, n_states = weights_of(self.ensemble, self.beta), self.ensemble.n, self.ensemble.n_states
        sequence = _Sequence(
            state["labels"],
            np.bincount(state["labels"], minlength=n_states),
            np.repeat(np.arange(len(weights.sizes), dtype=np.int32), weights.sizes),
            *np.empty((2, 3, min(n, n_states) + len(weights.sizes) + 2), np.int64),
        )
        _sweep(weights, sequence, state["stream"], schedule, recorder)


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
    schedule: Schedule,
    recorder: Recorder,
) -> None:
    labels, counts, groups = sequence.labels, sequence.counts, sequence.groups
    row = 0
    for iteration in range(schedule.first, schedule.stop):
        for point in range(weights.n):
            donor, taker = labels[point], variates.below(stream, len(counts))
            ratio = transfer_ratio(weights, groups[donor], counts[donor], groups[taker], counts[taker])
            if taker != donor and variates.uniform(stream) < ratio:
                counts[donor] -= 1
                counts[taker] += 1
                labels[point] = taker
        if is_kept(schedule, iteration):
            size = drop_empty_columns(sequence.table, _tabulate(weights, sequence))
            observe(sequence.table, size, recorder.gauge, recorder.here)
            record(
                weights,
                sequence.table,
                size,
                sequence.spare,
                stream,
                recorder,
                row,
                draw_number(schedule, iteration),
            )
            row += 1
