"""The maximum likelihood of a sample of a few spins, by Newton's method over all states.

A model has p(s) = exp(Σ θ_a φ_a(s)) / Z, where φ_a is the product of the spins in mask a. The *cost* of a sample is
-ln p a point, which is ln Z - Σ θ_a ⟨φ_a⟩. Its infimum over θ is finite even where θ diverges.
"""

import math
from typing import NamedTuple

import numpy as np

from mcrel.core.checks import Floats, Integers
from mcrel.jit import hot_kernel, inline, vector_kernel
from mcrel.jit.walsh import walsh_transform

# These bear on correctness. A fit ends when the likelihood of the whole sample can gain about so many nats at most.
_PRECISION = 1e-5
_MOST_STEPS, _MOST_HALVINGS = 200, 40
_LEAST_PIVOT = 1e-13  # of the covariance, below which it is rounding
_LONGEST_STEP = 2.0  # in any θ; it bears only on speed


class ExponentialFamily(NamedTuple):
    """Working memory, which describes the θ that was last evaluated."""

    masks: Integers
    probabilities: Floats  # by state
    means: Floats  # by mask, of every product of spins
    factor: Floats  # the lower Cholesky factor of the covariance of the terms
    step: Floats
    trial: Floats


def model_for(masks: Integers, states: int) -> ExponentialFamily:
    terms = len(masks)
    return ExponentialFamily(
        masks, np.empty(states), np.empty(states), np.zeros((terms, terms)), np.empty(terms), np.empty(terms)
    )


@hot_kernel
def evaluate(model: ExponentialFamily, theta: Floats) -> float:
    """Set the probabilities and the means. Gives ln Z."""
    probabilities = model.probabilities
    probabilities[:] = 0
    for term in range(len(theta)):
        probabilities[model.masks[term]] = theta[term]
    walsh_transform(probabilities)
    top, total = -math.inf, 0.0
    for value in probabilities:
        top = max(top, value)
    for state in range(len(probabilities)):
        probabilities[state] = math.exp(probabilities[state] - top)
        total += probabilities[state]
    for state in range(len(probabilities)):
        probabilities[state] = model.means[state] = probabilities[state] / total
    walsh_transform(model.means)
    return top + math.log(total)


@inline
def cost_of(model: ExponentialFamily, theta: Floats, log_z: float, means: Floats) -> float:
    """For a sample with these `means`, by mask."""
    for term in range(len(theta)):
        log_z -= theta[term] * means[model.masks[term]]
    return log_z


@vector_kernel
def factorise(model: ExponentialFamily) -> float:
    """After `evaluate`. Gives half of ln det of the covariance."""
    masks, means, factor, total = model.masks, model.means, model.factor, 0.0
    for b in range(len(masks)):
        inverse = 1.0
        for a in range(b, len(masks)):
            value = (
                means[np.uint64(masks[a] ^ masks[b])]
                - means[np.uint64(masks[a])] * means[np.uint64(masks[b])]
            )
            for c in range(b):
                value -= factor[np.uint64(a), np.uint64(c)] * factor[np.uint64(b), np.uint64(c)]
            if a == b:
                value = max(value, _LEAST_PIVOT)
                inverse, total = 1 / math.sqrt(value), total + math.log(value) / 2
            factor[a, b] = value * inverse
    return total


@hot_kernel
def solve_upper(factor: Floats, values: Floats) -> None:
    """In place, with the transpose of the factor."""
    for a in range(len(values) - 1, -1, -1):
        values[a] /= factor[a, a]
        for b in range(a):
            values[b] -= factor[a, b] * values[a]


@inline
def _newton_step(model: ExponentialFamily, means: Floats) -> float:
    """Set the step. Gives the gradient times it, which is about what the cost can still lose."""
    step, gain = model.step, 0.0
    factorise(model)
    for a in range(len(step)):
        value = means[model.masks[a]] - model.means[model.masks[a]]
        for b in range(a):
            value -= model.factor[a, b] * step[b]
        step[a] = value / model.factor[a, a]
        gain += step[a] ** 2
    solve_upper(model.factor, step)
    return gain


@hot_kernel
def fit(model: ExponentialFamily, means: Floats, n: int, theta: Floats) -> float:
    """The least cost of `n` points with these `means`. `theta` is the first guess, and becomes the last."""
    cost = cost_of(model, theta, evaluate(model, theta), means)
    for _ in range(_MOST_STEPS):
        if n * _newton_step(model, means) < _PRECISION:
            break
        length = 1.0
        for change in model.step:
            length = min(length, _LONGEST_STEP / abs(change))
        for _ in range(_MOST_HALVINGS):
            for term in range(len(theta)):
                model.trial[term] = theta[term] + length * model.step[term]
            new_cost = cost_of(model, model.trial, evaluate(model, model.trial), means)
            if new_cost <= cost:
                break
            length /= 2
        cost = new_cost
        for term in range(len(theta)):
            theta[term] = model.trial[term]
    return cost
