"""The jump: a whole new table, in any phase, drawn without regard to the current one.

docs/derivations/jump.md shows why it keeps the target in balance.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from mcrel.core.checks import Integers
from mcrel.engine.states import Arrays
from mcrel.jit import inline, variates
from mcrel.tilted.mcmc.moves.move import Move, Position, Walk, go_to_spare, observed
from mcrel.tilted.mcmc.observables import observe
from mcrel.tilted.mcmc.proposal.bundles import Room, room_for
from mcrel.tilted.mcmc.proposal.drawing import log_importance, propose
from mcrel.tilted.mcmc.proposal.mixture import Mixture, in_bundles, mixture_for
from mcrel.tilted.mcmc.unseen import RARE_JUMP, count_jumps, note_rare_jump

# These set the number of jumps in an iteration, and so bear only on speed.
_LONGEST_WAIT = 4096  # jumps that an iteration of warm-up makes for one acceptance
_TARGET_CORRELATION_TIME = 2.5  # in iterations
# The first tenth of warm-up is not timed, as the start can be far harder to leave than any other table.
_SETTLING_PART = 10


class _Tools(NamedTuple):
    mixture: Mixture
    room: Room
    waits: Integers  # Σ t and Σ t² over the numbers t of jumps that warm-up needed for one acceptance


@inline
def _jumps_per_iteration(waits: Integers) -> int:
    """Enough that draws are nearly independent. Σ t² / Σ t is the correlation time of single jumps."""
    total, squares = waits[0], waits[1]
    return max(1, round(squares / total / _TARGET_CORRELATION_TIME)) if total else 1


@inline
def _attempt(tools: _Tools, walk: Walk, at: Position, iteration: int) -> tuple[Position, int, int]:
    """In warm-up, jump until one is accepted. Afterwards make a fixed number, as balance demands."""
    weights, mixture, recorder = walk.target.weights, tools.mixture, walk.recorder
    if math.isnan(at.importance):
        # Steering is made for likely tables, and could not leave a chain's first. Balance is not needed yet.
        steered = mixture.steering.usual_log_ratio if iteration < max(walk.warmup, 1) else math.nan
        importance = log_importance(
            weights, mixture, walk.tables[at.current], at.size, tools.room.dealt, steered
        )
        at = Position(at.current, at.size, at.is_observed, importance)
    warming, tried, accepted = iteration < walk.warmup, 0, 0
    for _ in range(_LONGEST_WAIT if warming else _jumps_per_iteration(tools.waits)):
        tried += 1
        spare = walk.tables[1 - at.current]
        size, importance = propose(weights, mixture, spare, tools.room, walk.stream)
        if size == 0:
            continue
        chance = math.exp(min(importance - at.importance, 0.0))
        if mixture.has_rare_phase and chance < RARE_JUMP and not warming:
            at = observed(walk, at)
            observe(spare, size, recorder.gauge, recorder.there)
            note_rare_jump(recorder.unseen, recorder.here, recorder.there, chance)
        if variates.uniform(walk.stream) < chance:
            at, moved = go_to_spare(walk, at, size, importance)
            accepted += moved
            if warming and moved:
                break
    if not warming:
        count_jumps(recorder.unseen, tried)
    elif iteration >= walk.warmup // _SETTLING_PART:
        tools.waits[0] += tried
        tools.waits[1] += tried * tried
    return at, tried, accepted


class Jump(Move):
    name = "jump"
    attempt = staticmethod(_attempt)

    def __init__(self, point: Any) -> None:
        self._mixture = mixture_for(point.target.weights)
        self.columns = self._mixture.capacity
        # The importance of a table made of bundles belongs to the draw that made it, so only a jump may change it.
        self.runs_alone = in_bundles(self._mixture)

    @staticmethod
    def blank_memory() -> Arrays:
        return {"waits": np.zeros(2, np.int64)}

    def tools(self, memory: Arrays) -> _Tools:
        return _Tools(self._mixture, room_for(self._mixture.bundles), memory["waits"])
