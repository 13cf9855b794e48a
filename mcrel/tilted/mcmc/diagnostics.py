"""Monte Carlo error, effective sample size and R-hat of a mean, for chains of any length.

The last two are as Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021) define them. The tests hold them to
arviz-stats, which gives the same numbers in some ten times as long. Arrays are (chain, draw).
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from mcrel.core.checks import Floats, Integers
from mcrel.core.status import LEAST_ESS, RHAT_LIMIT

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

_BLOM_OFFSET = 3 / 8  # correctness: of normal scores
_DIRECT_LAGS = 16  # speed: most chains here forget within so many draws, and need no Fourier transform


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
        bulk, folded = normal_scores(halved(spaced))
        ess, rhat = effective_size(bulk), math.nan
        if len(chains) > 1:
            # Folding a series of two values about its median can leave a constant, whose R-hat is NaN.
            rhat = float(np.fmax(split_rhat(bulk), split_rhat(folded)))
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
        error = float(batches.std(ddof=1) / np.sqrt(effective_size(halved(batches))))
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


def halved(chains: Floats) -> Floats:
    """Each chain as two, which shows a drift as a disagreement. An odd middle draw is left out."""
    half = chains.shape[1] // 2
    return np.concatenate([chains[:, :half], chains[:, -half:]])


def effective_size(chains: Floats) -> float:
    """For the mean. Correlations are summed in pairs while those are positive, and never rise (Geyer, 1992)."""
    centred, squares, between = _scatter(chains)
    variance = squares / chains.size + between
    if not variance > 0:
        return chains.size if variance == 0 else math.nan
    found = _correlations(centred, squares, variance)
    pairs = found.reshape(-1, 2).sum(axis=1)
    last = int(np.argmax(np.append(pairs[:-1] <= 0, True)))
    half_pair = found[2 * last] if found[2 * last] > 0 or pairs[last] >= 0 else 0.0
    time = -1 + 2 * np.minimum.accumulate(pairs[:last]).sum() + half_pair
    return float(chains.size / max(time, 1 / math.log10(chains.size)))


def _correlations(centred: Floats, squares: float, variance: float) -> Floats:
    """By lag, in whole pairs, at least as far as the first pair that is not positive."""
    draws = centred.shape[1]
    lags, within = 2 * max((draws - 1) // 2, 1), squares * draws / (draws - 1)

    def correlation(sums: Any) -> Any:
        return 1 - (within - sums) / centred.size / variance

    found = [1.0, correlation(_lagged_sum(centred, 1))]
    while found[-2] + found[-1] > 0 and len(found) < lags:
        if len(found) == _DIRECT_LAGS:
            power = (np.abs(np.fft.rfft(centred, 1 << (2 * draws).bit_length())) ** 2).sum(axis=0)
            return np.append(1.0, correlation(np.fft.irfft(power)[1:lags]))
        found += [correlation(_lagged_sum(centred, lag)) for lag in (len(found), len(found) + 1)]
    return np.array(found)


def _lagged_sum(centred: Floats, lag: int) -> float:
    return np.einsum("ij,ij", centred[:, lag:], centred[:, : centred.shape[1] - lag])


def split_rhat(chains: Floats) -> float:
    draws, (_, squares, between) = chains.shape[1], _scatter(chains)
    within = squares / (chains.size - len(chains))
    return float(np.sqrt(between / within + (draws - 1) / draws))


def _scatter(chains: Floats) -> tuple[Floats, float, float]:
    """The draws less their chain's mean, the sum of their squares, and the variance of the means."""
    means = chains.sum(axis=1) / chains.shape[1]
    centred, apart = chains - means[:, None], means - means.sum() / len(means)
    return centred, _lagged_sum(centred, 0), apart @ apart / (len(means) - 1)


def normal_scores(chains: Floats) -> tuple[Floats, Floats]:
    """Of the ranks of the draws, and of the ranks of their distances from the median. Ties share their mean rank."""
    order = _order_of(chains.ravel())
    rising = chains.ravel()[order]
    distances = np.abs(rising - (rising[(len(rising) - 1) // 2] + rising[len(rising) // 2]) / 2)
    nearest = np.argsort(distances, kind="stable")  # quick, as they fall and then rise
    scores = np.empty((2, chains.size))
    scores[0, order], scores[1, order[nearest]] = _scores_of(rising), _scores_of(distances[nearest])
    return scores[0].reshape(chains.shape), scores[1].reshape(chains.shape)


def _order_of(values: Floats) -> Integers:
    """As `np.argsort`, but quicker: a radix sort of the rounded values leaves little for the exact sort to do."""
    rounded = (values - values.min()) * (np.iinfo(np.uint16).max / np.ptp(values))
    nearly = np.argsort(rounded.astype(np.uint16), kind="stable")
    return nearly[np.argsort(values[nearly], kind="stable")]


def _scores_of(rising: Floats) -> Floats:
    edges = np.flatnonzero(np.concatenate([[True], rising[1:] != rising[:-1], [True]]))
    return np.repeat(_score_by_half_rank(len(rising))[edges[:-1] + edges[1:] - 1], np.diff(edges))


@lru_cache(maxsize=4)
def _score_by_half_rank(size: int) -> Floats:
    from scipy.special import ndtri

    return ndtri((np.arange(2, 2 * size + 1) / 2 - _BLOM_OFFSET) / (size + 1 - 2 * _BLOM_OFFSET))
