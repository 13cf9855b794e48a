"""The chain of a `SpinNML`."""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, cast

import numpy as np

from mcrel.core.checks import Integers
from mcrel.core.streams import Stream
from mcrel.jit import hot_kernel, inline
from mcrel.tilted.ensembles import SpinNML
from mcrel.tilted.mcmc.observables import Gauge, Observation, observe
from mcrel.tilted.mcmc.recorder import Iterations, Offers, Recorder, keep_draw, kept_as
from mcrel.tilted.mcmc.table import COUNT, ROWS
from mcrel.tilted.mcmc.task import Chain, ChainState
from mcrel.tilted.mcmc.unseen import note_reach
from mcrel.tilted.spin_code.likelihood import model_for
from mcrel.tilted.spin_code.moves import Code, SpinCounts, blank_sample, gift, leap, least_cost

GIFT, LEAP = range(2)
# These bear only on speed. Leaps are seldom taken under a strong tilt, where gifts have only a short way to go.
_LEAPS_SUFFICE, _LEAPS_HELP, _LEAST_MOVES, _MOST_LEAPS = (-0.08, 0.3), (-0.3, 0.8), 4, 32


class MovesPerIteration(NamedTuple):
    """Of one iteration."""

    gifts: int
    leaps: int
    steps: int  # of the couplings in a leap


def effort_for(ensemble: SpinNML, beta: float) -> MovesPerIteration:
    terms, states = len(ensemble.masks), ensemble.n_states
    gifts = states // 4 if _LEAPS_SUFFICE[0] < beta < _LEAPS_SUFFICE[1] else 2 * states
    leaps = min(terms + _LEAST_MOVES, _MOST_LEAPS) if _LEAPS_HELP[0] < beta < _LEAPS_HELP[1] else 1
    return MovesPerIteration(gifts + _LEAST_MOVES, leaps, terms // 2 + _LEAST_MOVES)


def code_for(ensemble: SpinNML, beta: float) -> Code:
    masks, states = ensemble.masks, ensemble.n_states
    # Half a point for each pattern of one term's spins, as in Jeffreys' prior.
    smoothing = 2**ensemble.order / 2
    dilation = 1 - beta / (1 + abs(beta))
    scratch = blank_sample(states, len(masks)), np.empty(states), np.empty(len(masks)), np.empty(len(masks))
    return Code(
        ensemble.n, ensemble.n_spins, float(beta), smoothing, dilation, model_for(masks, states), *scratch
    )


@dataclass(frozen=True)
class SpinChain(Chain):
    first_budget = 1
    moves: ClassVar[list[str]] = ["gift", "leap"]

    def _first_sample(self) -> SpinCounts:
        """Even chains start spread out, and odd ones collapsed."""
        ensemble = cast(SpinNML, self.ensemble)
        sample = blank_sample(ensemble.n_states, len(ensemble.masks))
        sample.counts[:] = np.bincount(
            np.arange(ensemble.n) % ensemble.n_states * (1 - self.index % 2), minlength=ensemble.n_states
        )
        return sample

    def _advance(self, state: ChainState, iterations: Iterations, recorder: Recorder) -> SpinCounts:
        ensemble = cast(SpinNML, self.ensemble)
        code, table = code_for(ensemble, self.beta), np.ones((ROWS, ensemble.n_states), np.int64)
        if math.isnan(state.sample.cost[0]):
            state.sample.cost[0] = least_cost(code, state.sample.counts, state.sample.centre)
        effort = effort_for(ensemble, self.beta)
        _iterate(code, effort, state.sample, table, state.stream, iterations, recorder, state.offers)
        return state.sample


@inline
def _observe(counts: Integers, table: Integers, gauge: Gauge, seen: Observation) -> None:
    for state in range(len(counts)):
        table[COUNT, state] = counts[state]
    observe(table, len(counts), gauge, seen)


@hot_kernel
def _iterate(
    code: Code,
    effort: MovesPerIteration,
    sample: SpinCounts,
    table: Integers,
    stream: Stream,
    iterations: Iterations,
    recorder: Recorder,
    offers: Offers,
) -> None:
    for iteration in range(iterations.first, iterations.stop):
        is_warm, is_probed = iteration >= iterations.warmup, False
        for _ in range(effort.leaps):
            offers.accepted[LEAP] += leap(code, sample, effort.steps, stream) and is_warm
        for _ in range(effort.gifts):
            is_taken, log_ratio = gift(code, sample, stream)
            offers.accepted[GIFT] += is_taken and is_warm
            if is_warm and not (is_taken or is_probed) and log_ratio > -math.inf:
                # A sample that never changes could still do so, about this often for each state that might gain.
                _observe(sample.counts, table, recorder.gauge, recorder.here)
                _observe(code.offer.counts, table, recorder.gauge, recorder.there)
                note_reach(
                    recorder.unseen, recorder.here, recorder.there, log_ratio + math.log(len(sample.counts))
                )
                is_probed = True
        offers.offered[GIFT] += effort.gifts * is_warm
        offers.offered[LEAP] += effort.leaps * is_warm
        number = kept_as(iterations, iteration)
        if number:
            _observe(sample.counts, table, recorder.gauge, recorder.here)
            keep_draw(table, len(sample.counts), recorder, number)
