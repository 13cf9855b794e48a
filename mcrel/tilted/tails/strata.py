"""An event's samples, divided by their largest count. Each band gets the tilt that makes the event typical in it.

No one tilt can do that for a resolution inside a first-order jump, as the condensate that it needs would grow or
melt. Within a narrow band it can do neither. Any bands and tilts give the right mean, so the constants here bear only
on speed, unless they say otherwise.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from mcrel.core.checks import Floats, Integers
from mcrel.core.streams import Stream
from mcrel.engine.threads import worker_count
from mcrel.jit import hot_kernel
from mcrel.jit.entropy import x_log_x
from mcrel.tilted.bands import Band, Landscape
from mcrel.tilted.mcmc.proposal.drawing import ProposalMemory, propose, room_for
from mcrel.tilted.mcmc.proposal.mixture import Mixture, mixture_within
from mcrel.tilted.mcmc.table import COUNT, ROWS, STATES, largest_count
from mcrel.tilted.tails.event import Event
from mcrel.tilted.weights import Weights, weights_of

# The range of |β| n ln n. Correctness: past the upper end, rounding would show in the weights.
_WEAKEST_TILT, _STRONGEST_TILT = 1e-2, 1e13
_TILT_PRECISION = 0.01  # of ln |β|, times √n
_TABULATED_COUNTS_A_CLASS = 256
_LARGEST_SAG = 1.5
NO_CONDENSATES = -1
TOTAL, SQUARES, HEAVIEST = range(TALLIES := 3)


class Stratum(NamedTuple):
    low: int
    high: int
    beta: float
    theta: float
    log_bound: float  # on the untilted weight of the event's samples in the band
    is_whole: bool  # or else it should be halved before it is sampled
    condensates: int  # the row that says which condensates were taken out of its event, or NO_CONDENSATES


class _StratumEvent(NamedTuple):
    low: int
    high: int
    beta: float
    edge: float
    log_scale: float
    last_count: int  # these two are those of the `Event`
    ties: int


def stratum_for(event: Event, low: int, high: int, condensates: int) -> Stratum:
    """Chernoff's bound holds at any β of the right sign. The β of the least bound is the one to sample at."""
    n, tried = event.ensemble.n, list[Stratum]()

    def log_bound(log_strength: float) -> float:
        beta = event.sign * math.exp(log_strength)
        landscape = _landscape(event, beta)
        nearest = min(tried, key=lambda other: abs(other.beta - beta), default=None)
        band = landscape.band(low, high, nearest.theta if nearest else None)
        bound = event.log_condensates + band.log_bound + beta * event.edge
        tried.append(Stratum(low, high, beta, band.theta, bound, _is_whole(landscape, band), condensates))
        return bound

    strengths = np.log(np.array([_WEAKEST_TILT, _STRONGEST_TILT]) / (1 + n * math.log(n)))
    minimize_scalar(log_bound, bounds=strengths, options={"xatol": _TILT_PRECISION / math.sqrt(n)})
    return min(tried, key=lambda stratum: stratum.log_bound)


def halves_of(event: Event, stratum: Stratum) -> list[Stratum]:
    middle = (least_largest(event, stratum) + stratum.high) // 2
    halves = ((stratum.low, middle), (middle + 1, stratum.high))
    return [stratum_for(event, *half, stratum.condensates) for half in halves if event.is_possible(*half)]


def least_largest(event: Event, stratum: Stratum) -> int:
    return max(stratum.low, -(-event.ensemble.n // event.ensemble.n_states))


def draw_from(event: Event, stratum: Stratum, draws: int, stream: Stream, tallies: Floats) -> None:
    """Add to `tallies`, in units of the stratum's bound."""
    weights, mixture = _proposal(event, stratum)
    log_scale = stratum.log_bound - event.log_condensates - stratum.beta * event.edge
    target = _StratumEvent(
        stratum.low, stratum.high, stratum.beta, event.edge, log_scale, event.last_count, event.ties
    )
    table = np.empty((ROWS, mixture.capacity), np.int64)
    _weigh_draws(weights, mixture, target, draws, (table, room_for(mixture.bundles)), stream, tallies)


def _landscape(event: Event, beta: float) -> Landscape:
    classes = len(event.ensemble.urn().sizes)
    return Landscape(weights_of(event.ensemble, beta, _TABULATED_COUNTS_A_CLASS * classes))


def _is_whole(landscape: Landscape, band: Band) -> bool:
    if band.high <= max(band.low, landscape.least_largest):
        return True
    return landscape.sag(band) <= _LARGEST_SAG if band.low else not landscape.hides_condensate(band)


@lru_cache(maxsize=worker_count(None) + 1)
def _proposal(event: Event, stratum: Stratum) -> tuple[Weights, Mixture]:
    landscape = _landscape(event, stratum.beta)
    return landscape.weights, mixture_within(
        landscape, landscape.band(stratum.low, stratum.high, stratum.theta)
    )


@hot_kernel
def _weigh_draws(
    weights: Weights,
    mixture: Mixture,
    target: _StratumEvent,
    draws: int,
    scratch: tuple[Integers, ProposalMemory],
    stream: Stream,
    tallies: Floats,
) -> None:
    """A draw's weight is its importance weight at β, times the factor e^(βS) that takes the tilt off again."""
    table, room = scratch
    for _ in range(draws):
        size, log_importance = propose(weights, mixture, table, room, stream)
        if size == 0 or not target.low <= largest_count(table, size) <= target.high:
            continue
        tilted_weight, s, tied = math.exp(log_importance - target.log_scale), 0.0, 0
        tallies[HEAVIEST] = max(tallies[HEAVIEST], tilted_weight)
        for column in range(size):
            s += table[STATES, column] * x_log_x(table[COUNT, column])
            tied += table[STATES, column] * (table[COUNT, column] == target.last_count)
        log_untilting = target.beta * (s - target.edge)
        if log_untilting <= 0:  # the draw is in the event
            weight = tilted_weight * math.exp(log_untilting)
            for taken in range(1, target.ties + 1):  # any of the tied states could have been those taken out
                weight *= taken / (tied + taken)
            tallies[TOTAL] += weight
            tallies[SQUARES] += weight * weight
