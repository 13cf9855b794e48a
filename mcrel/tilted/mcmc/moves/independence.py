"""The independence proposal: a whole new table, in any phase, drawn without regard to the current one.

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
from mcrel.tilted.mcmc.proposal.drawing import ProposalMemory, log_importance_weight, propose, room_for
from mcrel.tilted.mcmc.proposal.mixture import Mixture, mixture_for
from mcrel.tilted.mcmc.unseen import RARE_PROPOSAL, count_proposals, note_rare_proposal

# These set the number of proposals in an iteration, and so bear only on speed.
_LONGEST_WAIT = 4096  # proposals that an iteration of warm-up makes for one acceptance
_TARGET_CORRELATION_TIME = 2.5  # in iterations
# The first tenth of warm-up is not timed, as the start can be far harder to leave than any other table.
_SETTLING_PART = 10


class _ProposalTools(NamedTuple):
    mixture: Mixture
    room: ProposalMemory
    waits: Integers  # Σ t and Σ t² over the numbers t of proposals that warm-up needed for one acceptance


@inline
def _proposals_per_iteration(waits: Integers) -> int:
    """Enough that draws are nearly independent. Σ t² / Σ t is the correlation time of single proposals."""
    total, squares = waits[0], waits[1]
    return max(1, round(squares / total / _TARGET_CORRELATION_TIME)) if total else 1


@inline
def _attempt(tools: _ProposalTools, walk: Walk, at: Position, iteration: int) -> tuple[Position, int, int]:
    """In warm-up, propose until one is accepted. Afterwards make a fixed number, as balance demands."""
    weights, mixture, recorder = walk.target.weights, tools.mixture, walk.recorder
    if math.isnan(at.log_importance):
        # Conditional sampling is made for likely tables, and could not leave a chain's first. Balance is not needed
        # yet.
        log_ratio = mixture.conditionals.usual_log_ratio if iteration < max(walk.warmup, 1) else math.nan
        log_importance = log_importance_weight(
            weights, mixture, walk.tables[at.current], at.size, tools.room.allotment, log_ratio
        )
        at = Position(at.current, at.size, at.is_observed, log_importance)
    warming, tried, accepted = iteration < walk.warmup, 0, 0
    for _ in range(_LONGEST_WAIT if warming else _proposals_per_iteration(tools.waits)):
        tried += 1
        spare = walk.tables[1 - at.current]
        size, log_importance = propose(weights, mixture, spare, tools.room, walk.stream)
        if size == 0:
            continue
        probability = math.exp(min(log_importance - at.log_importance, 0.0))
        if mixture.has_rare_phase and probability < RARE_PROPOSAL and not warming:
            at = observed(walk, at)
            observe(spare, size, recorder.gauge, recorder.there)
            note_rare_proposal(recorder.unseen, recorder.here, recorder.there, probability)
        if variates.uniform(walk.stream) < probability:
            at, moved = go_to_spare(walk, at, size, log_importance)
            accepted += moved
            if warming and moved:
                break
    if not warming:
        count_proposals(recorder.unseen, tried)
    elif iteration >= walk.warmup // _SETTLING_PART:
        tools.waits[0] += tried
        tools.waits[1] += tried * tried
    return at, tried, accepted


class IndependenceProposal(Move):
    name = "jump"  # as results and checkpoints have it
    attempt = staticmethod(_attempt)

    def __init__(self, point: Any) -> None:
        self._mixture = mixture_for(point.target.weights)
        self.columns = self._mixture.capacity
        # With bundles, a table's importance weight belongs to the draw that made it, so only this move may change it.
        self.runs_alone = self._mixture.bundles is not None

    @staticmethod
    def blank_memory() -> Arrays:
        return {"waits": np.zeros(2, np.int64)}

    def tools(self, memory: Arrays) -> _ProposalTools:
        return _ProposalTools(self._mixture, room_for(self._mixture.bundles), memory["waits"])
