"""The binomial distribution outside kernels."""

import math

import numpy as np

from mcrel.core.checks import Floats, Integers


def log_binomial_run(outcomes: Integers, trials: float, odds: float) -> Floats:
    """Up to a constant, over a run of outcomes. Summed ratios keep their digits at any number of trials."""
    is_possible, logs = (outcomes >= 0) & (outcomes < trials + 1), np.full(len(outcomes), -math.inf)
    before = outcomes[is_possible][:-1]
    logs[is_possible] = np.append(0, np.cumsum(np.log((trials - before) * odds / (before + 1))))
    return logs
