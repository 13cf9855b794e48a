"""Boltzmann machines by summing over every state, and one update of their training."""

from itertools import product

import numpy as np
from scipy.special import expit, logsumexp


def states(units):
    return np.array(list(product([0, 1], repeat=units)), float)


def log_joint(weights, visible_bias, hidden_bias):
    """ln p(v, h), by visible and hidden state."""
    visible, hidden = states(len(visible_bias)), states(len(hidden_bias))
    logs = visible @ weights @ hidden.T + (visible @ visible_bias)[:, None] + hidden @ hidden_bias
    return logs - logsumexp(logs)


def update(weights, visible_bias, hidden_bias, chains, batch, rate, steps, draw):
    """The new weights, biases and chains. `draw` turns probabilities into states."""
    for _ in range(steps):
        fantasies = draw(expit(chains @ weights.T + visible_bias))
        negative = expit(fantasies @ weights + hidden_bias)
        chains = draw(negative)
    positive = expit(batch @ weights + hidden_bias)
    return (
        weights + rate * (batch.T @ positive / len(batch) - fantasies.T @ negative / len(chains)),
        visible_bias + rate * (batch.mean(axis=0) - fantasies.mean(axis=0)),
        hidden_bias + rate * (positive.mean(axis=0) - negative.mean(axis=0)),
        chains,
    )
