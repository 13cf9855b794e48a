"""What a move is, and what it works on.

A move must keep the target in balance. The simplest way is to balance the product of its weights, write the table
that passed into the spare one, and call `go_to_spare`, which applies the bias.
"""

import math
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

from mcrel.core.checks import Integers
from mcrel.core.streams import Stream
from mcrel.engine.states import Arrays
from mcrel.jit import inline, variates
from mcrel.tilted.mcmc.observables import ChainTarget, log_bias_ratio, observe
from mcrel.tilted.mcmc.recorder import Recorder


class Walk(NamedTuple):
    """What stays the same throughout one step of a chain."""

    target: ChainTarget
    tables: Integers  # the current table and the spare one, in either order
    stream: Stream
    recorder: Recorder
    warmup: int


class Position(NamedTuple):
    """Where the chain is. A move is given one, and gives the next."""

    current: int  # which of the two tables
    size: int
    is_observed: bool  # whether `recorder.here` is of this table
    log_importance: float  # the log importance weight of the proposal that made the table, or NaN if none did


class Move:
    """One is made for each point, and shared by its chains."""

    name: ClassVar[str]  # stored, as in NAME_acceptance
    every = 1  # iterations

    attempt: ClassVar[Callable[..., tuple[Position, int, int]]]
    """A kernel. From the `tools`, the walk, the position and the iteration, it gives the new position, and how many
    tables it offered and how many were taken."""

    is_compiled: ClassVar[bool] = True
    """A move that is rare and long may have an `attempt` in plain Python. It then comes first in its iterations."""

    columns = 0  # that a table must have room for
    runs_alone = False  # whether no other move may be made at this point

    def __init__(self, point: Any) -> None:
        """Work out whatever depends on the point alone, from its `SetUp`."""

    @staticmethod
    def blank_memory() -> Arrays:
        """What each chain keeps for this move, in its checkpoints too."""
        return {}

    def tools(self, memory: Arrays) -> Any:
        """All that `attempt` needs in one step of one chain."""
        return ()


@inline
def observed(walk: Walk, at: Position) -> Position:
    """Make sure that `recorder.here` is of the current table."""
    if not at.is_observed:
        observe(walk.tables[at.current], at.size, walk.recorder.gauge, walk.recorder.here)
    return Position(at.current, at.size, True, at.log_importance)


@inline
def go_to_spare(walk: Walk, at: Position, size: int, log_importance: float) -> tuple[Position, bool]:
    """A second Metropolis test, on the bias alone. Two tests in a row keep the product of their targets in balance."""
    if walk.target.is_biased:
        at, recorder = observed(walk, at), walk.recorder
        observe(walk.tables[1 - at.current], size, recorder.gauge, recorder.there)
        if variates.uniform(walk.stream) >= math.exp(
            log_bias_ratio(walk.target, recorder.there, recorder.here)
        ):
            return at, False
    return Position(1 - at.current, size, False, log_importance), True
