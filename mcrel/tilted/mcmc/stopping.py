"""The convergence checks of a point's chains: when they fall, and how far the chains then are from a target error."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mcrel.engine.work import Work
from mcrel.tilted.mcmc.summary import ENTROPIES, summarize_chains

# These are part of the rule, and so bear on the bits.
_FIRST_CHECK, _CHECKS_A_DOUBLING = 512, 2
# A glance at the scatter of so many draws saves a whole summary, if even independent draws would miss by this factor.
_GLANCED_DRAWS, _PLAIN_MISS = 2**15, 1.1
# These bear only on the forecast: the draws that are worth one independent one, and the growth that convergence needs.
_USUAL_CORRELATION, _WHILE_UNCONVERGED = 2.0, 2.0


def draws_at_check(number: int) -> int:
    return round(_FIRST_CHECK * 2 ** (number / _CHECKS_A_DOUBLING))


def shortfall(point: Work) -> float:
    """As `Sampling.shortfall`."""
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


def meets(summary: Mapping[Any, Any], target: float) -> Any:
    """For one row of a summary, or for its columns."""
    return summary["converged"] & (_larger_error(summary) <= target)


def has_reached_target(point: Work) -> bool:
    """Of a finished point. If it ended at its cap, it has not been judged there."""
    stopped_early = not all(record.done >= record.length for record in point.records.values())
    return stopped_early or bool(meets(summarize_chains(point), point.target))


def _larger_error(summary: Mapping[str, Any]) -> Any:
    return np.maximum(*(summary[f"{name}_error"] for name in ENTROPIES))
