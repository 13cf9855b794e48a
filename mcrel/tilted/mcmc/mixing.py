"""Effective sample size and R-hat, as Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021) define them.

The tests hold them to arviz-stats, which gives the same numbers in some ten times as long. Arrays are (chain, draw).
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from mcrel.core.checks import Floats

_BLOM_OFFSET = 3 / 8  # correctness: of normal scores
_DIRECT_LAGS = 16  # speed: most chains here forget within so many draws, and need no Fourier transform


def halved(chains: Floats) -> Floats:
    """Each chain as two, which shows a drift as a disagreement. An odd middle draw is left out."""
    half = chains.shape[1] // 2
    return np.concatenate([chains[:, :half], chains[:, -half:]])


def effective_size(chains: Floats) -> float:
    """For the mean. Correlations are summed in pairs while those are positive, and never rise (Geyer, 1992)."""
    means = chains.mean(axis=1)
    centred = chains - means[:, None]
    variance = _lagged_sum(centred, 0) / chains.size + means.var(ddof=1)
    if not variance > 0:
        return chains.size if variance == 0 else math.nan
    found = _correlations(centred, variance)
    pairs = found.reshape(-1, 2).sum(axis=1)
    last = int(np.argmax(np.append(pairs[:-1] <= 0, True)))
    half_pair = found[2 * last] if found[2 * last] > 0 or pairs[last] >= 0 else 0.0
    time = -1 + 2 * np.minimum.accumulate(pairs[:last]).sum() + half_pair
    return float(chains.size / max(time, 1 / math.log10(chains.size)))


def _correlations(centred: Floats, variance: float) -> Floats:
    """By lag, in whole pairs, at least as far as the first pair that is not positive."""
    draws = centred.shape[1]
    lags, within = 2 * max((draws - 1) // 2, 1), _lagged_sum(centred, 0) * draws / (draws - 1)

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


def rhat(chains: Floats) -> float:
    draws, means = chains.shape[1], chains.mean(axis=1)
    within = _lagged_sum(chains - means[:, None], 0) / (chains.size - len(chains))
    return float(np.sqrt(means.var(ddof=1) / within + (draws - 1) / draws))


def normal_scores(chains: Floats) -> tuple[Floats, Floats]:
    """Of the ranks of the draws, and of the ranks of their distances from the median. Ties share their mean rank."""
    order = np.argsort(chains, axis=None)
    rising = chains.ravel()[order]
    distances = np.abs(rising - (rising[(len(rising) - 1) // 2] + rising[len(rising) // 2]) / 2)
    nearest = np.argsort(distances, kind="stable")  # quick, as they fall and then rise
    scores = np.empty((2, chains.size))
    scores[0, order], scores[1, order[nearest]] = _scores_of(rising), _scores_of(distances[nearest])
    return scores[0].reshape(chains.shape), scores[1].reshape(chains.shape)


def _scores_of(rising: Floats) -> Floats:
    edges = np.flatnonzero(np.concatenate([[True], rising[1:] != rising[:-1], [True]]))
    return np.repeat(_score_by_half_rank(len(rising))[edges[:-1] + edges[1:] - 1], np.diff(edges))


@lru_cache(maxsize=4)
def _score_by_half_rank(size: int) -> Floats:
    from scipy.special import ndtri

    return ndtri((np.arange(2, 2 * size + 1) / 2 - _BLOM_OFFSET) / (size + 1 - 2 * _BLOM_OFFSET))
