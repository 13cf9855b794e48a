"""Effective sample size and R-hat, as Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021) define them.

The tests hold them to arviz-stats, which gives the same numbers in some ten times as long. Arrays are (chain, draw).
"""

import math
from functools import lru_cache

import numpy as np

from mcrel.base.checks import Floats

_BLOM_OFFSET = 3 / 8  # correctness: of normal scores
_DIRECT_LAGS = 16  # speed: most chains here forget within so many draws, and need no Fourier transform


def halved(chains: Floats) -> Floats:
    """Each chain as two, which shows a drift as a disagreement. An odd middle draw is left out."""
    half = chains.shape[1] // 2
    return np.concatenate([chains[:, :half], chains[:, -half:]])


def effective_size(chains: Floats) -> float:
    """For the mean. Correlations are summed in pairs while those are positive, and never rise (Geyer, 1992)."""
    draws, means = chains.shape[1], chains.mean(axis=1)
    centred = chains - means[:, None]
    lags = 2 * max((draws - 1) // 2, 1)
    covariances = np.array(
        [
            np.einsum("ij,ij", centred[:, lag:], centred[:, : draws - lag])
            for lag in range(min(lags, _DIRECT_LAGS))
        ]
    )
    variance = covariances[0] / chains.size + means.var(ddof=1)
    if not variance > 0:
        return chains.size if variance == 0 else math.nan

    def correlations(sums: Floats) -> Floats:
        return np.append(1.0, 1 - (sums[0] * draws / (draws - 1) - sums[1:]) / chains.size / variance)

    pairs = (found := correlations(covariances)).reshape(-1, 2).sum(axis=1)
    if (pairs > 0).all() and lags > _DIRECT_LAGS:
        padded = 1 << (2 * draws).bit_length()
        power = (np.abs(np.fft.rfft(centred, padded)) ** 2).sum(axis=0)
        pairs = (found := correlations(np.fft.irfft(power)[:lags])).reshape(-1, 2).sum(axis=1)
    last = int(np.argmax(np.append(pairs[:-1] <= 0, True)))
    half_pair = found[2 * last] if found[2 * last] > 0 or pairs[last] >= 0 else 0.0
    time = -1 + 2 * np.minimum.accumulate(pairs[:last]).sum() + half_pair
    return float(chains.size / max(time, 1 / math.log10(chains.size)))


def rhat(chains: Floats) -> float:
    draws = chains.shape[1]
    between, within = chains.mean(axis=1).var(ddof=1), chains.var(axis=1, ddof=1).mean()
    return float(np.sqrt(between / within + (draws - 1) / draws))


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
