"""The random energy model by drawing every level, and by general-purpose quadrature."""

import numpy as np
from scipy.integrate import quad


def thermodynamics(u):
    """ln Z, H and C of each row of levels."""
    log_z = np.logaddexp.reduce(u, axis=-1)
    p = np.exp(u - log_z[..., None])
    mean = (p * u).sum(axis=-1)
    return np.array([log_z, log_z - mean, (p * (u - mean[..., None]) ** 2).sum(axis=-1)])


def realisations(n, gamma, delta, count, rng):
    return thermodynamics(delta * rng.weibull(gamma, (count, 2**n)))


def level_entropies(n, gamma, delta, count, rng):
    """Of each realisation: H[s] less the mean logarithm of the density of levels."""
    z = rng.weibull(gamma, (count, 2**n))
    log_z, resolution, _ = thermodynamics(delta * z)
    log_density = np.log(2**n * gamma) + (gamma - 1) * np.log(z) - z**gamma
    return resolution - (np.exp(delta * z - log_z[:, None]) * log_density).sum(axis=1)


def two_states(gamma, delta):
    """The averages at n = 1, as a double integral over the two levels."""

    def mean(which):
        def inner(high):
            def integrand(low):
                return np.exp(-low) * thermodynamics(delta * np.array([low, high]) ** (1 / gamma))[which]

            return 2 * np.exp(-high) * quad(integrand, 0, high, epsabs=1e-9)[0]

        return quad(inner, 0, 45, epsabs=1e-9)[0]

    return [mean(which) for which in range(3)]


def annealed(n, gamma, delta):
    """ln Z, H, C and the differential entropy of z."""

    def weight(z):
        return gamma * z ** (gamma - 1) * np.exp(delta * z - z**gamma)

    def integral(function):
        return quad(lambda z: weight(z) * function(z), 0, (n * np.log(2)) ** (1 / gamma), limit=200)[0]

    total = integral(lambda z: 1)
    mean = delta * integral(lambda z: z) / total
    log_z = n * np.log(2) + np.log(total)
    variance = integral(lambda z: (delta * z - mean) ** 2) / total
    return log_z, log_z - mean, variance, -integral(lambda z: np.log(weight(z) / total)) / total
