"""The moves on a table, one a file. `move.py` says what a move is, and `relevance/chain.py` lists those for λ ≠ 0."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from mcrel.core.checks import Integers
from mcrel.jit import in_turn, inline_closure
from mcrel.tilted.mcmc.moves.independence import IndependenceProposal
from mcrel.tilted.mcmc.moves.move import Move, Position, Walk, observed
from mcrel.tilted.mcmc.moves.transfer import Transfer
from mcrel.tilted.mcmc.recorder import Iterations, kept_as, record

# An iteration makes them in this order. Checkpoints count their offers in it too, so a new one goes last.
MOVES: tuple[type[Move], ...] = (IndependenceProposal, Transfer)
NEVER = 0


class Toolbox(NamedTuple):
    """Each field is by move."""

    tools: tuple[Any, ...]
    every: Integers  # iterations, or NEVER
    offered: Integers
    accepted: Integers


Turn = tuple[Toolbox, Walk, int]  # the last is the iteration


def _when_due(
    place: int, attempt: Callable[..., tuple[Position, int, int]]
) -> Callable[[Turn, Position], Position]:
    @inline_closure
    def move(turn: Turn, at: Position) -> Position:
        toolbox, walk, iteration = turn
        every = toolbox.every[place]
        if every == 1 or (every != NEVER and (iteration + 1) % every == 0):
            at, offered, accepted = attempt(toolbox.tools[place], walk, at, iteration)
            if iteration >= walk.warmup:
                toolbox.offered[place] += offered
                toolbox.accepted[place] += accepted
        return at

    return move


def iterating(moves: Sequence[type[Move]]) -> Callable[[Toolbox, Walk, Position, Iterations], Position]:
    """The loop of a chain that makes those of these moves which are compiled."""
    make_moves = in_turn(
        [_when_due(place, move.attempt) for place, move in enumerate(moves) if move.is_compiled]
    )

    @inline_closure
    def iterate(toolbox: Toolbox, walk: Walk, at: Position, iterations: Iterations) -> Position:
        for iteration in range(iterations.first, iterations.stop):
            at = make_moves((toolbox, walk, iteration), at)
            number = kept_as(iterations, iteration)
            if number:
                at = observed(walk, at)
                table, spare = walk.tables[at.current], walk.tables[1 - at.current]
                record(walk.target, table, at.size, spare, walk.stream, walk.recorder, number)
        return at

    return iterate
