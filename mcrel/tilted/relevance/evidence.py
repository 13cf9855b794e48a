"""What speaks for a point with λ ≠ 0, beyond the agreement of its chains: ln Z, and the checks that it must pass.

Each chain keeps its part of the evidence in its state, so the verdict needs neither the ensemble nor a new adaptation.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from mcrel.core.checks import Floats
from mcrel.core.status import NO_EVIDENCE, OFF_REWEIGHTED, REASONS, TIES, TOO_LIGHT, UNWEIGHED
from mcrel.engine.states import Arrays
from mcrel.engine.work import Work
from mcrel.tilted.mcmc.diagnostics import estimate

TEMPERED_TRANSITION = "excursion"  # the stored name of that move
FORWARD, REVERSE = range(2)
# Of the weights of forward runs, and of their inverses for reverse runs.
TRIED, ENDED, LOG_SUM, LOG_SQUARES = range(4)
_DEVIATION = 4.5  # correctness: standard errors by which two estimates may differ
_ROUNDING = 1e-7  # of an exact ln Z
_MISSED_RUNS = 2.0  # correctness: so many that would have ended in a profile that no chain has seen


class Verdict(NamedTuple):
    log_z: float
    log_z_error: float
    unverified: str  # why, or nothing


def blank_evidence() -> Arrays:
    return {
        "exact_log_z": np.array(math.nan),  # if the draws are exact
        "log_z_offset": np.array(0.0),  # which the next, and the weights of annealing runs, lack
        "least_log_z": np.array(-math.inf),
        "are_weighed": np.array(1),
        # The means of both entropies, and their errors.
        "reweighted": np.array([[0.0, 0.0], [math.inf, math.inf]]),
        # Annealing runs, by phase and direction.
        "passages": np.tile([0.0, 0.0, -math.inf, -math.inf], (2, 2, 1)),
        "least_variance": np.zeros(2),  # of each entropy
        "least_error": np.zeros(2),
        "is_lumpy": np.array(0),  # whether a few profiles hold most of the weight
        "ascents_reach": np.zeros(2),  # the furthest that a forward run has ended from the chain
    }


def note_run(tally: Floats, log_weight: float) -> None:
    """-inf for a forward run that did not end in its own phase."""
    tally[TRIED] += 1
    tally[ENDED] += log_weight > -math.inf
    tally[LOG_SUM:] = np.logaddexp(tally[LOG_SUM:], [log_weight, 2 * log_weight])


def least_variances(point: Work, states: list[Arrays], draws: int) -> Floats:
    """As `variance_floors`, for both entropies.

    Between few heavy profiles the worm may find no way. Then only starts and accepted tempered transitions are
    independent.
    """
    if not (states := [state for state in states if "passages" in state]):
        return np.zeros(2)
    n = point.shared("n")
    move = list(point.shared("moves")).index(TEMPERED_TRANSITION)
    starts = sum(1 + state["accepted"][move] for state in states)
    reach = np.max([np.maximum(state["ascents_reach"], 1 / n) for state in states], axis=0)
    missed = states[0]["is_lumpy"] * reach * _MISSED_RUNS / starts
    return np.maximum(states[0]["least_variance"], np.maximum(states[0]["least_error"], missed) ** 2 * draws)


def verdict_on(point: Work, floors: Floats) -> Verdict:
    """A point with λ = 0 needs none of this, and the paper's chain gathers none. `floors` are its variance floors."""
    tilt = point.shared("relevance_tilt")
    if not tilt or not min(point.row_counts()):
        return Verdict(math.nan, math.nan, "")
    states = list(point.states())
    has_older_draws = any(record.joins for record in point.records.values())
    if has_older_draws or not all("passages" in state for state in states):
        return Verdict(math.nan, math.nan, REASONS[NO_EVIDENCE] * ("worm" in point.shared("moves")))
    shared = states[0]
    if not np.isnan(shared["exact_log_z"]):
        return Verdict(float(shared["exact_log_z"]), _ROUNDING, "")
    low, high, scatter = _log_z_between(np.array([state["passages"] for state in states]))
    log_z, error = float(shared["log_z_offset"]) + (low + high) / 2, math.hypot((high - low) / 2, scatter)
    least = max(float(state["least_log_z"]) for state in states)
    failed = {
        UNWEIGHED: not shared["are_weighed"],
        TIES: tilt < 0 and np.isinf(shared["reweighted"]).any(),
        OFF_REWEIGHTED: _differs(point, floors, *shared["reweighted"]),
        TOO_LIGHT: max(least, low) > high + 2 * _DEVIATION * scatter + _ROUNDING,
    }
    return Verdict(log_z, error, next((REASONS[why] for why, has_failed in failed.items() if has_failed), ""))


def _log_z_between(runs: Floats) -> tuple[float, float, float]:
    """ln Z from forward runs, which tends low; from reverse runs, which tends high; and the error of their mean."""
    tried, ended = runs[..., TRIED].sum(axis=0), runs[..., ENDED].sum(axis=0)
    log_sums, log_squares = (logsumexp(runs[..., field], axis=0) for field in (LOG_SUM, LOG_SQUARES))
    by_phase = []
    for phase in np.flatnonzero(ended.any(axis=1)):
        (ups, downs), (log_up, log_down) = ended[phase], log_sums[phase]
        if not ups:  # too short a run
            return math.nan, math.nan, math.nan
        low = log_up - math.log(tried[phase, FORWARD])
        high = math.log(ups / tried[phase, FORWARD] * tried[phase, REVERSE]) - log_down if downs else low
        known = ended[phase] > 0
        by_phase.append((low, high, np.exp(log_squares[phase, known] - 2 * log_sums[phase, known]).sum()))
    if not by_phase:
        return math.nan, math.nan, math.nan
    lows, highs, variances = np.transpose(by_phase)
    return float(logsumexp(lows)), float(logsumexp(highs)), math.sqrt(softmax(lows) ** 2 @ variances) / 2


def _differs(point: Work, floors: Floats, means: Floats, errors: Floats) -> bool:
    draws = min(point.row_counts())
    total = draws * len(point.records)
    for name, floor, mean, error in zip(("resolution", "relevance"), floors, means, errors, strict=False):
        if math.isfinite(error):
            drawn = estimate([partial(point.rows, key, name) for key in point.records], draws)
            least = max(math.sqrt(floor / total), math.log(point.shared("n")) / total)  # as in the summary
            if abs(drawn.mean - mean) > _DEVIATION * math.hypot(np.fmax(drawn.error, least), error):
                return True
    return False
