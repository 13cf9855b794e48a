"""Spin models, by a sum over all states."""

from collections import Counter

import numpy as np
from scipy.optimize import minimize
from scipy.special import entr, logsumexp, softmax


def energies(couplings, fields=0):
    n = len(couplings)
    spins = 1 - 2 * (np.arange(2**n)[:, None] >> np.arange(n) & 1)
    return -((spins @ np.triu(couplings, 1)) * spins).sum(axis=1) - (spins * fields).sum(axis=1)


def signs(n, is_negative):
    """±1 couplings from a rule on i < j, which count from 1."""
    return np.array(
        [[(i != j) * (1 - 2 * is_negative(*sorted((i + 1, j + 1)))) for j in range(n)] for i in range(n)]
    )


def star(n, l):
    return signs(n, lambda i, j: i == 1 and j <= l)


def curve(energy, beta, bin_width=None):
    """ln Z, resolution, relevance and specific heat of a list of states."""
    log_z = logsumexp(-beta * energy)
    probability = np.exp(-beta * energy - log_z)
    labels = np.floor((beta * energy + log_z) / bin_width) if bin_width else energy
    masses = np.bincount(np.unique(labels, return_inverse=True)[1], probability)
    return (
        log_z,
        entr(probability).sum(),
        entr(masses).sum(),
        beta**2 * probability @ (energy - probability @ energy) ** 2,
    )


def term_energies(terms, q=None):
    """Of every state of an Ising model, or with `q` of a Potts model."""
    n, colours = 1 + max(v for variables, _ in terms for v in variables), q or 2
    states = np.arange(colours**n)[:, None] // colours ** np.arange(n) % colours
    total = np.zeros(len(states))
    for variables, strength in terms:
        own = states[:, list(variables)]
        total -= strength * ((own == own[:, :1]).all(axis=1) if q else (1 - 2 * own).prod(axis=1))
    return total


def kaufman(rows, columns, beta):
    """ln Z of the periodic square ferromagnet (Kaufman 1949)."""
    angles = np.pi * np.arange(2 * columns) / columns
    gamma = np.arccosh(np.cosh(2 * beta) / np.tanh(2 * beta) - np.cos(angles))
    gamma[0] = 2 * beta + np.log(np.tanh(beta))
    products = [np.prod(2 * f(rows * gamma[start::2] / 2)) for f in (np.cosh, np.sinh) for start in (0, 1)]
    return np.log(sum(products) / 2) + rows * columns / 2 * np.log(2 * np.sinh(2 * beta))


def least_cost(counts, masks):
    """The infimum of -ln p a point over a spin model's couplings, by a general optimiser."""
    signs = 1 - 2.0 * (np.bitwise_count(np.arange(len(counts))[:, None] & masks) % 2)
    means = counts @ signs / counts.sum()

    def cost(theta):
        return logsumexp(signs @ theta) - theta @ means, softmax(signs @ theta) @ signs - means

    return minimize(cost, np.zeros(len(masks)), jac=True, method="BFGS", options={"gtol": 1e-10}).fun


def joint(couplings):
    """By (E, M), the number of states."""
    n = len(couplings)
    magnetisations = n - 2 * np.bitwise_count(np.arange(2**n)).astype(int)
    return Counter(zip(energies(couplings).tolist(), magnetisations.tolist(), strict=True))
