"""What all samplers have in common: a chain's identity, its state, its draws and its convergence checks."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from mcrel.core.checks import Integers
from mcrel.core.streams import Stream, stream
from mcrel.core.sweep import without_numbers
from mcrel.engine.states import Arrays, copied
from mcrel.engine.tasks import Sampling
from mcrel.engine.work import Work
from mcrel.tilted.drawn_profiles import PROFILE, as_text
from mcrel.tilted.ensembles import Ensemble, set_up_memory, table_memory
from mcrel.tilted.mcmc.observables import OBSERVABLES
from mcrel.tilted.mcmc.occupancy import Occupancy, empty_occupancy
from mcrel.tilted.mcmc.recorder import Iterations, Offers, Recorder, recorder_for
from mcrel.tilted.mcmc.summary import ENTROPIES, summarize_chains
from mcrel.tilted.mcmc.unseen import Unseen, empty_unseen, for_all_observables

# These are part of the stopping rule, and so bear on the bits.
_FIRST_CHECK, _CHECKS_A_DOUBLING = 512, 2
# A glance at the scatter of so many draws saves a whole summary, if even independent draws would miss by this factor.
_GLANCED_DRAWS, _PLAIN_MISS = 2**15, 1.1
# These bear only on the forecast: the draws that are worth one independent one, and the growth that convergence needs.
_USUAL_CORRELATION, _WHILE_UNCONVERGED = 2.0, 2.0


class ChainState(NamedTuple):
    sample: Any  # where the chain is, in its sampler's own form
    occupancy: Occupancy
    unseen: Unseen
    offers: Offers
    stream: Stream
    iteration: Integers  # one number


@dataclass(frozen=True)
class Chain(Sampling[ChainState]):
    ensemble: Ensemble
    name: str
    beta: float
    index: int
    seed: int
    draws: int
    thin: int
    warmup: int
    target_error: float | None
    relevance_tilt: float | None = None  # None if it is no axis of the result
    keep_profiles: bool = False

    version = 4
    moves: ClassVar[list[str]]
    default_warmup: ClassVar[int]

    @property
    def point(self) -> str:
        return f"{self.name}/{self._tilts}"

    @property
    def _tilts(self) -> str:
        return f"{self.beta!r}/λ={self.relevance_tilt!r}" if self.relevance_tilt else repr(self.beta)

    @property
    def key(self) -> str:
        return f"chain/{self.point}/{self.index}"

    @property
    def about(self) -> dict[str, Any]:
        place = {"ensemble": self.name, "beta": self.beta, "chain": self.index}
        if self.relevance_tilt is not None:
            place["relevance_tilt"] = self.relevance_tilt
        return {"role": "chain", **place, "n": self.ensemble.n, "moves": self.moves}

    @property
    def length(self) -> int:
        return self.warmup + self.draws * self.thin

    @property
    def kept_memory(self) -> int:
        return table_memory(self.ensemble)

    @property
    def memory(self) -> int:
        return super().memory + set_up_memory(self.ensemble, with_relevance=bool(self.relevance_tilt))

    @property
    def _stream_key(self) -> str:
        """A Python call that names the card's table has the same one."""
        return f"chain/{without_numbers(self.name)}/{self.ensemble.fingerprint()}/{self._tilts}/{self.index}"

    def check_at(self, number: int) -> int:
        return self.warmup + round(_FIRST_CHECK * 2 ** (number / _CHECKS_A_DOUBLING)) * self.thin

    def shortfall(self, point: Work) -> float:
        draws = min(point.row_counts())
        glanced = (
            np.var([point.rows(key, name, 0, min(draws, _GLANCED_DRAWS)) for key in point.records])
            for name in ENTROPIES
        )
        if_independent = float(max(glanced)) / (draws * len(point.records)) / point.target**2
        if if_independent > _PLAIN_MISS**2:
            return _USUAL_CORRELATION * if_independent
        summary = summarize_chains(point)
        if meets(summary, point.target):
            return 1.0
        by_error = (_larger_error(summary) / point.target) ** 2
        return by_error if by_error > 1 else _WHILE_UNCONVERGED

    @abstractmethod
    def _first_sample(self) -> Any: ...

    @abstractmethod
    def _advance(self, state: ChainState, iterations: Iterations, recorder: Recorder) -> Any:
        """Gives the new sample. The rest of the state is changed in place."""

    def start(self) -> ChainState:
        n, offers = self.ensemble.n, Offers(*np.zeros((2, len(self.moves)), np.int64))
        words = stream(self.seed, self._stream_key)
        return ChainState(
            self._first_sample(), empty_occupancy(n), empty_unseen(n), offers, words, np.array(0)
        )

    def step(self, state: ChainState, budget: int) -> tuple[ChainState, Arrays]:
        state, first = copied(state), int(state.iteration)
        iterations = Iterations(first, first + budget, self.warmup, self.thin)
        recorder = recorder_for(
            self.ensemble.n, iterations, state.occupancy, state.unseen, self.keep_profiles
        )
        sample = self._advance(state, iterations, recorder)
        rows = {
            name: recorder.draws[i].astype(entry.dtype) for i, (name, entry) in enumerate(OBSERVABLES.items())
        }
        if self.keep_profiles:
            rows[PROFILE] = as_text(recorder.levels, self.ensemble.n)
        return state._replace(sample=sample, iteration=np.array(iterations.stop)), rows

    def restore(self, stored: Arrays) -> ChainState:
        state = super().restore(stored)
        return state._replace(unseen=for_all_observables(state.unseen))

    def rejoin(self, stored: Arrays, rows: int) -> tuple[ChainState, int]:
        """It keeps its sums of m_k, and warms up again on a new stream."""
        state = self.start()._replace(stream=stream(self.seed, f"{self._stream_key}/from {rows}"))
        state.occupancy.occupancy[:] = state.occupancy.before_batch[:] = stored["occupancy"]
        return state, rows * self.thin


def meets(summary: Mapping[Any, Any], target: float) -> Any:
    """For one row of a summary, or for its columns."""
    return summary["converged"] & (_larger_error(summary) <= target)


def has_reached_target(point: Work) -> bool:
    """Of a finished point. If it ended at its cap, it has not been judged there."""
    stopped_early = not all(record.done >= record.length for record in point.records.values())
    return stopped_early or bool(meets(summarize_chains(point), point.target))


def _larger_error(summary: Mapping[str, Any]) -> Any:
    return np.maximum(*(summary[f"{name}_error"] for name in ENTROPIES))
