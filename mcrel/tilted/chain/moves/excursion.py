"""The global move under a tilt of the relevance: down one path to λ = 0, a jump there, and up another path.

It is an independence move on whole ascents. The descent stands for an ascent that could have made the current table.
It is rare and long, so it is made from Python, between the runs of the compiled moves.
"""

import math

import numpy as np

from mcrel.base import variates
from mcrel.base.checks import Integers
from mcrel.base.streams import Stream
from mcrel.tilted.chain.observables import observe
from mcrel.tilted.chain.recorder import Recorder
from mcrel.tilted.chain.unseen import RARE_JUMP, count_jumps, note_rare_jump
from mcrel.tilted.relevance.annealing import Annealer
from mcrel.tilted.relevance.phases import Phase

NAME = "excursion"


def excursion(
    annealer: Annealer, phases: list[Phase], table: Integers, stream: Stream, recorder: Recorder | None
) -> Integers | None:
    """Gives the new table, or None if it is rejected. The `recorder` learns of a phase that is too rare to visit."""
    annealer.put(table)
    old = _nearest(phases, annealer)
    new = (old + 1 + variates.below(stream, len(phases) - 1)) % len(phases)
    down, up = phases[old].path, phases[new].path
    assert down and up
    old_weight = annealer.climb(down, stream, downwards=True) + annealer.importance_at(down.anchor, stream)
    new_weight = annealer.draw_at(up.anchor, stream)
    if recorder:
        count_jumps(recorder.unseen, 1)
    if new_weight == -math.inf:
        return None
    new_weight += annealer.climb(up, stream)
    if _nearest(phases, annealer) != new:  # the way back would take another path
        return None
    offered, chance = annealer.table, math.exp(min(new_weight - old_weight, 0.0))
    if recorder and new != old and chance < RARE_JUMP:
        observe(table, table.shape[1], recorder.gauge, recorder.here)
        observe(offered, offered.shape[1], recorder.gauge, recorder.there)
        note_rare_jump(recorder.unseen, recorder.here, recorder.there, chance)
    return offered if variates.uniform(stream) < chance else None


def _nearest(phases: list[Phase], annealer: Annealer) -> int:
    entropies = annealer.entropies
    return int(np.argmin([math.dist(phase.entropies, entropies) for phase in phases]))
