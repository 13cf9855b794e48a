"""What the two samplers have in common: a chain's identity, its state and its draws."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from mcrel.core.checks import Integers
from mcrel.core.streams import Stream, stream
from mcrel.core.sweep import without_numbers
from mcrel.engine.states import Arrays, copied
from mcrel.engine.tasks import Sampling
from mcrel.engine.work import Work
from mcrel.tilted.ensembles import Ensemble
from mcrel.tilted.mcmc import stopping
from mcrel.tilted.mcmc.observables import OBSERVABLES
from mcrel.tilted.mcmc.occupancy import Occupancy, empty_occupancy
from mcrel.tilted.mcmc.profile_text import PROFILE, as_text
from mcrel.tilted.mcmc.recorder import Iterations, Offers, Recorder, recorder_for
from mcrel.tilted.mcmc.unseen import Unseen, empty_unseen, for_all_observables
from mcrel.tilted.memory import set_up_memory, table_memory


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
        return self.warmup + stopping.draws_at_check(number) * self.thin

    def shortfall(self, point: Work) -> float:
        return stopping.shortfall(point)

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
