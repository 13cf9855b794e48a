"""The tempered transition: down one schedule to λ = 0, an independence proposal there, and up another schedule.

It is the global move under a tilt of the relevance: an independence move on whole forward runs. The reverse run stands
for a forward run that could have made the current table.
It is rare and long, so it is made from Python, between the runs of the compiled moves.
"""

import math
from typing import Any

import numpy as np

from mcrel.core.checks import Integers
from mcrel.core.streams import Stream
from mcrel.engine.states import Arrays
from mcrel.jit import variates
from mcrel.tilted.mcmc.moves.move import Move, Position, Walk
from mcrel.tilted.mcmc.observables import observe
from mcrel.tilted.mcmc.recorder import Recorder
from mcrel.tilted.mcmc.unseen import RARE_PROPOSAL, count_proposals, note_rare_proposal
from mcrel.tilted.relevance.annealing import Annealer
from mcrel.tilted.relevance.cells import most_columns
from mcrel.tilted.relevance.evidence import (
    FORWARD,
    REVERSE,
    TEMPERED_TRANSITION,
    blank_evidence,
    note_run,
)
from mcrel.tilted.relevance.phases import Phases

# This share of them come back to their own phase, which must be weighed even if no chain ever leaves it.
_SAME_PHASE = 0.2
# Correctness: tempered transitions that a visit to a rare phase lasts, over the share that reach it.
_TRIES_A_VISIT = 4


def tempered_transition(
    annealer: Annealer, phases: Phases, table: Integers, stream: Stream, kept: tuple[Recorder, Arrays] | None
) -> Integers | None:
    """Gives the new table, or None if it is rejected. After warm-up, what it learns is `kept`."""
    annealer.put(table)
    old, entropies = int(annealer.largest > phases.boundary), annealer.entropies
    new = old if variates.uniform(stream) < _SAME_PHASE else len(phases.schedules) - 1 - old
    old_weight, up = annealer.run_in_reverse(phases.schedules[old], stream), phases.schedules[new]
    if (new_weight := annealer.draw_at(up.reference, stream)) > -math.inf:
        new_weight += annealer.anneal_fully(up, stream)
    if (annealer.largest > phases.boundary) != new:  # the way back would take the other schedule
        new_weight = -math.inf
    offered, probability = annealer.table, math.exp(min(new_weight - old_weight, 0.0))
    if kept:
        recorder, evidence = kept
        note_run(evidence["passages"][old, REVERSE], -old_weight)
        note_run(evidence["passages"][new, FORWARD], new_weight)
        count_proposals(recorder.unseen, 1)
    if kept and new_weight > -math.inf:
        evidence["least_log_z"][...] = max(evidence["least_log_z"], annealer.log_weight(up.target))
        if new == old:
            reach = evidence["ascents_reach"]
            np.maximum(reach, np.abs(annealer.entropies - entropies), out=reach)
        elif probability < RARE_PROPOSAL:
            observe(table, table.shape[1], recorder.gauge, recorder.here)
            observe(offered, offered.shape[1], recorder.gauge, recorder.there)
            note_rare_proposal(
                recorder.unseen,
                recorder.here,
                recorder.there,
                probability * _TRIES_A_VISIT * phases.transition_every,
            )
    return offered if variates.uniform(stream) < probability else None


def _attempt(
    tools: tuple[Annealer, Phases, Arrays], walk: Walk, at: Position, iteration: int
) -> tuple[Position, int, int]:
    annealer, phases, evidence = tools
    table = walk.tables[at.current]
    kept = (walk.recorder, evidence) if iteration >= walk.warmup else None
    new = tempered_transition(annealer, phases, table[:, : at.size].copy(), walk.stream, kept)
    if new is None:
        return at, 1, 0
    table[:, : new.shape[1]] = new
    return Position(at.current, new.shape[1], False, math.nan), 1, 1


class TemperedTransition(Move):
    name = TEMPERED_TRANSITION
    attempt = staticmethod(_attempt)
    is_compiled = False
    blank_memory = staticmethod(blank_evidence)

    def __init__(self, point: Any) -> None:
        self._point = point
        self.columns = most_columns(point.target.weights)
        self.every = point.phases.transition_every

    def tools(self, memory: Arrays) -> tuple[Annealer, Phases, Arrays]:
        return Annealer(self._point.untilted, self._point.references), self._point.phases, memory
