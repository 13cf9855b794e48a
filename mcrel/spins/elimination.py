"""The exact spectrum of a sparse model, by summing out one variable after another."""

import hashlib
import itertools
import math
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from mcrel.core.checks import Floats, Integers
from mcrel.engine.recipe import Recipe
from mcrel.engine.states import Arrays
from mcrel.engine.tasks import SMALL_MEMORY, Task
from mcrel.engine.threads import Pool, stop_if_abandoned
from mcrel.engine.work import Work
from mcrel.spectrum import Spectrum
from mcrel.spins.blocks import ListedLevels, spectrum_of
from mcrel.spins.boundary import Removal, completions_for, sum_out
from mcrel.spins.elimination_cost import MOST_BITS, EliminationOrder, needs_logs, odd_terms, steps_of
from mcrel.spins.terms import Ladder, Terms

# Counts are kept times 2 to this power, so that they use a float's whole range.
_FIRST_EXPONENT = -MOST_BITS // 2
_LARGEST_COMPLETION = 2.0**62  # larger ones belong to boundaries that are refused
_SECONDS_AN_ITERATION = 0.01  # as forecast; it bears on the keys of stored tasks
_CELLS_A_CHUNK = 2**20  # that one thread takes; it bears only on speed
_DIGITS_OF_KEY = 12


class Summed(NamedTuple):
    round: Integers  # one number: the next iteration
    table: Floats
    window: Integers  # the first column that holds any count, and the one after the last
    lowest: Integers  # one number: the level of that first column


class Elimination(Task[Summed]):
    """One iteration removes one variable, or several if they are cheap. Here a variable is known by its step.

    Odd terms get one more spin, which is summed out last. All terms then keep their sign if every spin is flipped.
    """

    def __init__(
        self, terms: Terms, order: EliminationOrder, name: str, energy_bin: float | None, threads: int
    ) -> None:
        self.order = order
        self.seconds = order.total_seconds
        self._terms = terms
        self._name = name
        self._energy_bin = energy_bin
        self._threads = threads
        added, enters = steps_of(terms, order.variables)
        odd, by_step = odd_terms(terms), np.argsort(added, kind="stable")
        extra = sparse.csr_array((np.ones(len(odd)), (odd, 0 * odd)), (len(added), 1))
        self._members = sparse.hstack([terms.members[:, order.variables], extra], "csr")[
            by_step
        ].sorted_indices()
        self._strengths = terms.strengths[by_step].astype(np.int64)
        self._first_terms = np.searchsorted(added[by_step], np.arange(terms.n + 2))
        self._enters = np.append(enters, added[odd].min(initial=terms.n))
        ticks = np.cumsum(order.seconds) // _SECONDS_AN_ITERATION
        self._first_steps = [*np.unique(ticks, return_index=True)[1].tolist(), terms.n + 1]
        parts = self._members.indptr, self._members.indices, self._strengths, self._first_steps
        self._digest = hashlib.sha256(np.concatenate(parts).astype("<i8").tobytes()).hexdigest()

    @property
    def key(self) -> str:
        """A checkpoint is of use only to the same terms in the same order."""
        return f"sums/{self._name}/{self._digest[:_DIGITS_OF_KEY]}"

    @property
    def about(self) -> dict[str, Any]:
        terms = self._terms
        ladder = Ladder(float(terms.unit or 1), -float(terms.strengths.sum()), terms.spacing)
        return {
            "role": "sums",
            "model": self._name,
            "ladder": list(ladder),
            "energy_bin": self._energy_bin,
            "in_logs": needs_logs(terms),
            "copies": terms.colours,  # one for each colour of the extra spin
        }

    @property
    def length(self) -> int:
        return len(self._first_steps) - 1

    @property
    def kept_memory(self) -> int:
        return int(self.order.table_bytes)

    @property
    def memory(self) -> int:
        return SMALL_MEMORY + int(self.order.memory)

    def start(self) -> Summed:
        one = 0.0 if needs_logs(self._terms) else 2.0**_FIRST_EXPONENT
        return Summed(np.array(0), np.full((1, 1), one), np.array([0, 1]), np.array(0))

    def step(self, state: Summed, budget: int) -> tuple[Summed, Arrays]:
        table, window, lowest = state.table, tuple(state.window.tolist()), int(state.lowest)
        goal = int(state.round) + budget
        with closing(Pool(self._threads)) as pool:
            for variable in range(self._first_steps[goal - budget], self._first_steps[goal]):
                stop_if_abandoned()
                removal = self._removal(variable)
                table, window = _next_table(removal, table, window, pool)
                lowest += removal.least_shift + window[0]
        return Summed(np.array(goal), table, np.array(window), np.array(lowest)), {}

    def _boundary_after(self, step: int) -> Integers:
        return step + 1 + np.flatnonzero(self._enters[step + 1 :] <= step)

    def _removal(self, variable: int) -> Removal:
        boundary = self._boundary_after(variable)
        first, stop = self._first_terms[variable : variable + 2]
        starts = self._members.indptr[first : stop + 1].astype(np.int64)
        strengths = self._strengths[first:stop]

        def places(variables: Integers) -> Integers:
            return np.where(variables == variable, len(boundary), np.searchsorted(boundary, variables))

        return Removal(
            self._terms.colours,
            self._terms.q is None,
            needs_logs(self._terms),
            np.minimum(completions_for(self._terms.colours), _LARGEST_COMPLETION).astype(np.int64),
            len(boundary),
            places(self._boundary_after(variable - 1)),
            starts - starts[0],
            places(self._members.indices[starts[0] : starts[-1]]),
            strengths,
            int(np.minimum(strengths, 0).sum()),
        )


def _next_table(
    removal: Removal, old: Floats, window: tuple[int, ...], pool: Pool
) -> tuple[Floats, tuple[int, int]]:
    rows = int(removal.completions[removal.width, 0])
    new = np.empty((rows, window[1] - window[0] + int(np.abs(removal.strengths).sum())))
    chunks = list(itertools.pairwise([*range(0, rows, math.ceil(_CELLS_A_CHUNK / new.shape[1])), rows]))
    fill = partial(sum_out, removal, old, (window[0], window[1]), new)
    firsts, stops = zip(*(pool.map(fill, chunks) if len(chunks) > 1 else map(fill, chunks)), strict=True)
    return new, (min(firsts), max(stops))


def elimination_recipe(
    terms: Terms, order: EliminationOrder, energy_bin: float | None, name: str, threads: int
) -> Recipe[Spectrum]:
    return Recipe([Elimination(terms, order, name, energy_bin, threads)], summed_spectrum)


def summed_spectrum(work: Work) -> Spectrum:
    state, energy_bin = Summed(**next(work.states())), work.shared("energy_bin")
    values, ladder = state.table[0, slice(*state.window)], Ladder(*work.shared("ladder"))
    energy = ladder._replace(lowest=ladder.lowest + ladder.spacing * int(state.lowest)).energies(len(values))
    if work.shared("in_logs"):
        energy, logs = energy[values > -np.inf], values[values > -np.inf] - math.log(work.shared("copies"))
    else:
        energy = energy[values > 0]
        fraction, exponent = np.frexp(values[values > 0] / work.shared("copies"))
        logs = np.log(2 * fraction) + (exponent - 1 - _FIRST_EXPONENT) * math.log(2)
    return spectrum_of(ListedLevels(energy, logs), energy_bin)
