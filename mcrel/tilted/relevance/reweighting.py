"""A second opinion that needs no chain: draws at λ = 0, weighted to the point."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from mcrel.core.checks import Floats
from mcrel.tilted.relevance.adaptation import Adaptation
from mcrel.tilted.relevance.table_weight import Tilts, entropies_of

# Correctness: so many proposals at each reference; and at λ < 0, where they are the only evidence, up to so many.
_PROPOSALS, _MOST_PROPOSALS = 2**13, 2**19
_LEAST_EFFECTIVE, _AIMED_EFFECTIVE = 500, 10**4  # draws
_MISSED_DRAWS, _DOUBT = 2.0, 5.0  # of the largest possible weight; and standard errors of Jensen's bound


class Reweighted(NamedTuple):
    least_log_z: float  # Jensen's bound, from the best reference
    means: Floats  # of both entropies
    errors: Floats  # infinite if too few draws count


def reweighted(adaptation: Adaptation, tilts: Tilts) -> Reweighted:
    found, effective = _reweighted(adaptation, tilts, _PROPOSALS)
    if tilts.crowding < 0 and _LEAST_EFFECTIVE * _PROPOSALS / _MOST_PROPOSALS < effective < _AIMED_EFFECTIVE:
        return _reweighted(
            adaptation, tilts, min(int(_PROPOSALS * _AIMED_EFFECTIVE / effective), _MOST_PROPOSALS)
        )[0]
    return found


def _reweighted(adaptation: Adaptation, tilts: Tilts, proposals: int) -> tuple[Reweighted, float]:
    """The draws of all references are pooled, each with the target's weight over the sum of their densities."""
    n, betas = adaptation.n, np.array([reference.beta for reference in adaptation.references])
    draws = [
        adaptation.proposals(reference, proposals, adaptation.stream) for reference in adaptation.references
    ]
    log_totals = np.array([logsumexp(rows[:, 0]) - math.log(proposals) for rows in draws])
    bounds = []
    for rows, beta, log_total in zip(draws, betas, log_totals, strict=True):
        shares = softmax(rows[:, 0])
        mean, error = _mean_and_error(shares, rows[:, 1:] @ [beta - tilts.concentration, -tilts.crowding])
        bounds.append(log_total + mean - _DOUBT * math.hypot(error, np.linalg.norm(shares)))
    log_importances = np.concatenate(
        [rows[:, 0] - log_total for rows, log_total in zip(draws, log_totals, strict=True)]
    )
    sums = np.concatenate(draws)[:, 1:]
    logs = log_importances - sums @ tilts - logsumexp(-np.outer(sums[:, 0], betas) - log_totals, axis=1)
    shares = softmax(logs)
    means, errors = _mean_and_error(shares, entropies_of(n, sums))
    effective = 1 / float(shares @ shares)
    if tilts.crowding < 0:
        # A table with H[k] = 0 has the largest weight that any can have. That bounds the ties that were never drawn.
        log_heaviest = log_totals[0] - tilts.crowding * n * math.log(n)
        missed = math.exp(
            min(
                log_heaviest - logsumexp(logs) + logsumexp(2 * log_importances) - logsumexp(log_importances),
                0,
            )
        )
        effective = min(effective, 1 / missed)
        errors = np.hypot(errors, _MISSED_DRAWS * missed * math.log(n))
    return Reweighted(
        max(bounds), means, np.where(effective >= _LEAST_EFFECTIVE, errors, math.inf)
    ), effective


def _mean_and_error(shares: Floats, values: Floats) -> tuple[Floats, Floats]:
    mean = shares @ values
    return mean, np.sqrt(shares**2 @ (values - mean) ** 2)
