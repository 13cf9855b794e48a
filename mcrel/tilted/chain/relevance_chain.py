"""The sampler for a tilt of the relevance, under which a jump alone is almost never accepted."""

from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar

from mcrel.base.jit import hot_kernel
from mcrel.tilted.chain.moves import Toolbox, excursion, iterating
from mcrel.tilted.chain.moves.crawl import Crawl
from mcrel.tilted.chain.moves.hop import Hop
from mcrel.tilted.chain.moves.move import Move, Position, Walk
from mcrel.tilted.chain.moves.transfer import Transfer
from mcrel.tilted.chain.recorder import Iterations, Recorder
from mcrel.tilted.chain.table_chain import SetUp, TableChain, TableSample
from mcrel.tilted.chain.task import ChainState
from mcrel.tilted.relevance.annealing import Annealer
from mcrel.tilted.relevance.law import tilts_of
from mcrel.tilted.relevance.phases import survey

RELEVANCE_MOVES: tuple[type[Move], ...] = (Crawl, Transfer, Hop)
_iterate_with_relevance_moves = iterating(RELEVANCE_MOVES)


@hot_kernel
def _iterate(toolbox: Toolbox, walk: Walk, at: Position, iterations: Iterations) -> Position:
    return _iterate_with_relevance_moves(toolbox, walk, at, iterations)


class RelevanceSetUp(SetUp):
    iterate = staticmethod(_iterate)

    def _make_moves(self) -> list[Move]:
        self.survey = survey(self.ensemble, tilts_of(self.beta, self.relevance_tilt))
        return [Crawl(self.survey), Transfer(self.target.weights), Hop(self.survey.landmarks)]


@dataclass(frozen=True)
class RelevanceChain(TableChain):
    first_budget = 1
    set_up_type = RelevanceSetUp
    moves: ClassVar[list[str]] = [*(move.name for move in RELEVANCE_MOVES), excursion.NAME]

    def _advance(self, state: ChainState, iterations: Iterations, recorder: Recorder) -> TableSample:
        self.prepare()
        point = self._set_up()
        assert isinstance(point, RelevanceSetUp)
        found, sample, every = point.survey, state.sample, point.survey.excursion_every
        annealer = Annealer(found.untilted, found.anchors)
        if iterations.first == 0:  # not in `start`, which every restored checkpoint calls
            sample = sample._replace(table=found.start(self.index, annealer, state.stream))
        due = (
            range(iterations.first + -iterations.first % every, iterations.stop, every) if every else range(0)
        )
        for first, stop in pairwise(sorted({iterations.first, *due, iterations.stop})):
            if first in due:
                is_kept = first >= iterations.warmup
                table = excursion.excursion(
                    annealer, found.reached, sample.table, state.stream, recorder if is_kept else None
                )
                sample = sample if table is None else sample._replace(table=table)
                state.offers.offered[-1] += is_kept
                state.offers.accepted[-1] += is_kept and table is not None
            part = iterations._replace(first=first, stop=stop)
            sample = super()._advance(state._replace(sample=sample), part, recorder)
        return sample
