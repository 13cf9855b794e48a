"""Spin models, by a sum over all states."""

import numpy as np
from scipy.special import entr, logsumexp


def energies(couplings, fields=0):
    n = len(couplings)
    spins = 1 - 2 * (np.arange(2**n)[:, None] >> np.arange(n) & 1)
    return -((spins @ np.triu(couplings, 1)) * spins).sum(axis=1) - (spins * fields).sum(axis=1)


def signs(n, is_negative):
    """±1 couplings from a rule on i < j, which count from 1."""
    return np.array([[1 - 2 * is_negative(*sorted((i + 1, j + 1))) for j in range(n)] for i in range(n)])


def star(n, l):
    return signs(n, lambda i, j: i == 1 and j <= l)


def curve(energy, beta, bin_width=None):
    """ln Z, resolution, relevance and specific heat of a list of states."""
    log_z = logsumexp(-beta * energy)
    chance = np.exp(-beta * energy - log_z)
    labels = np.floor((beta * energy + log_z) / bin_width) if bin_width else energy
    masses = np.bincount(np.unique(labels, return_inverse=True)[1], chance)
    return log_z, entr(chance).sum(), entr(masses).sum(), beta**2 * chance @ (energy - chance @ energy) ** 2
