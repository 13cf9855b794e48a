"""Monte Carlo error, effective sample size and R-hat of a mean, for chains of any length."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mcrel.core.checks import Floats
from mcrel.core.status import LEAST_ESS, RHAT_LIMIT
from mcrel.tilted.mcmc import mixing

# These bear on correctness.
_LEAST_DRAWS = 4  # of a chain; each half needs two
# A series that leaves its median fewer times than this may be owed so many more events.
_FEW_EVENTS, _EVENTS_OWED = 50, 4
_ROUNDING_VARIANCE = 1e-24
# These bear on memory and speed: the draws held at once, and generous seconds for a call, a held draw and any draw.
_MOST_IN_MEMORY = 2**19
_SECONDS_A_CALL, _SECONDS_A_HELD_DRAW, _SECONDS_A_DRAW = 2e-3, 6e-7, 2e-8

ChainReader = Callable[[int, int], Floats]
"""Gives draws start..stop of one chain."""


class Estimate(NamedTuple):
    mean: float
    error: float
    ess: float
    rhat: float
    constant: bool = False

    @property
    def mixed(self) -> bool:
        return self.rhat < RHAT_LIMIT and self.ess >= LEAST_ESS


def estimate(chains: Sequence[ChainReader], draws: int) -> Estimate:
    """Diagnose the first `draws` draws of each chain. A constant series has no error, ESS or R-hat.

    Past half a million draws in all, the error comes from batch means, and bulk ESS and R-hat from evenly
    spaced draws. That ESS is a lower bound.
    """
    if draws == 0:
        return Estimate(math.nan, math.nan, math.nan, math.nan)
    spacing = -(-draws * len(chains) // _MOST_IN_MEMORY)
    reduced = [_reduce(chain, draws, spacing) for chain in chains]
    spaced, batches, totals, extremes = (np.array(part) for part in zip(*reduced, strict=True))
    if extremes.min() == extremes.max():
        return Estimate(float(extremes.min()), math.nan, math.nan, math.nan, constant=True)
    mean = float(totals.sum() / (draws * len(chains)))
    if spaced.shape[1] < _LEAST_DRAWS or math.isnan(mean):
        return Estimate(mean, math.nan, math.nan, math.nan)
    with np.errstate(all="ignore"):
        bulk, folded = mixing.normal_scores(mixing.halved(spaced))
        ess, rhat = mixing.effective_size(bulk), math.nan
        if len(chains) > 1:
            # Folding a series of two values about its median can leave a constant, whose R-hat is NaN.
            rhat = float(np.fmax(mixing.rhat(bulk), mixing.rhat(folded)))
    return Estimate(mean, _error_of_mean(batches), ess, rhat)


def estimate_variance(chains: Sequence[ChainReader], draws: int, mean: Estimate) -> tuple[float, float]:
    """The variance of the series whose `mean` is known, and its error. That is NaN if the draws show none."""
    if draws == 0 or mean.constant:
        return 0.0 if draws else math.nan, math.nan

    def squares_of(chain: ChainReader) -> ChainReader:
        return lambda start, stop: (chain(start, stop) - mean.mean) ** 2

    spacing = -(-draws * len(chains) // _MOST_IN_MEMORY)
    _, batches, totals, _ = zip(
        *(_reduce(squares_of(chain), draws, spacing) for chain in chains), strict=True
    )
    scale = sum(totals) / (draws * len(chains))
    if len(batches[0]) < _LEAST_DRAWS:
        return scale, math.nan
    error = scale * _error_of_mean(np.array(batches) / scale) if np.ptp(batches) else 0.0
    # Squares about the draws' own mean fall short by that mean's squared error, which scatters by √2 times itself.
    return scale + mean.error**2, math.hypot(error, math.sqrt(2) * mean.error**2)


def _error_of_mean(batches: Floats) -> float:
    with np.errstate(all="ignore"):
        error = float(batches.std(ddof=1) / np.sqrt(mixing.effective_size(mixing.halved(batches))))
    # If the events are few, the median of the first values is already that of all.
    first = np.sort(batches.ravel()[: 2 * _FEW_EVENTS + 1])
    events = int(np.count_nonzero(batches != (first[(len(first) - 1) // 2] + first[len(first) // 2]) / 2))
    # A handful of events understates their rate as often as not.
    return error * math.sqrt(1 + _EVENTS_OWED / max(events, 1)) if events < _FEW_EVENTS else error


def _reduce(chain: ChainReader, draws: int, spacing: int) -> tuple[Floats, Floats, float, Floats]:
    """Evenly spaced draws, batch means, the sum, and the smallest and largest draw."""
    spaced, batches, total, extremes = [], [], 0.0, []
    block = spacing * max(1, _MOST_IN_MEMORY // spacing)
    for start in range(0, draws, block):
        values = chain(start, min(start + block, draws))
        whole = values[: len(values) // spacing * spacing].reshape(-1, spacing)
        spaced.append(whole[:, -1].copy())
        batches.append(whole.mean(axis=1) if spacing > 1 else spaced[-1].astype(float))
        total += float(values.sum())
        extremes += [values.min(), values.max()]
    return np.concatenate(spaced), np.concatenate(batches), total, np.array([min(extremes), max(extremes)])


def classic_rhat(draws: Floats) -> Floats:
    """Gelman and Rubin's ratio over the last two axes, (chain, draw). It is cheap, and catches stuck chains."""
    with np.errstate(all="ignore"):
        between = draws.mean(axis=-1).var(axis=-1, ddof=1)
        within = np.apply_along_axis(np.var, -1, draws).mean(axis=-1)  # one chain at a time, to spare memory
        return np.sqrt(1 + between / (within + _ROUNDING_VARIANCE))


def seconds_to_estimate(draws: int) -> float:
    """About three times what `estimate` takes on so many draws in all."""
    return _SECONDS_A_CALL + _SECONDS_A_HELD_DRAW * min(draws, _MOST_IN_MEMORY) + _SECONDS_A_DRAW * draws
