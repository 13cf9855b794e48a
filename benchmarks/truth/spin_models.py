"""`spins.estimate` on seeded random models, judged by enumeration."""

import math
import warnings
from typing import NamedTuple

import numpy as np

from mcrel import ReliabilityWarning, Spectrum, spins

QUANTITIES = ("log_z", "resolution", "relevance", "specific_heat")
_TRIALS = 2_000_000  # of each replica, a fifth of the default
# In units of the inverse of the root mean square field on a spin, at which a glass freezes.
_BETAS = np.array([-1.0, 0.2, 0.5, 1.0, 2.0])


class Verdict(NamedTuple):
    converged: bool
    scores: np.ndarray  # (estimate - exact) / error, by quantity and β


def judge_model(index: int) -> Verdict:
    """Dense and sparse glasses and ferromagnets of 6 to 16 spins, with from a few levels to a thousand."""
    rng = np.random.default_rng(index)
    n, strongest = int(rng.integers(6, 17)), round(math.exp(rng.uniform(0, math.log(30))))
    weakest = -strongest if rng.random() < 0.75 else 1
    upper = np.triu(
        rng.integers(weakest, strongest + 1, (n, n)) * (rng.random((n, n)) < rng.uniform(0.3, 1.5)), 1
    )
    upper[0, 1] = strongest  # so that there is a coupling
    couplings, fields = upper + upper.T, rng.integers(-strongest, strongest + 1, n) * rng.integers(2)
    beta = _BETAS / math.sqrt(((couplings**2).sum() + (fields**2).sum()) / n)
    with warnings.catch_warnings(action="ignore", category=ReliabilityWarning):
        found = spins.estimate(couplings, fields=fields, sweeps=_TRIALS // n, rng=index, workers=1)
        return _verdict(found, spins.from_couplings(couplings, fields=fields, workers=1), beta)


def _verdict(found: Spectrum, exact: Spectrum, beta: np.ndarray) -> Verdict:
    curve, truth = found.curve(beta), exact.curve(beta)
    scores = [(curve[name] - truth[name]) / np.hypot(curve[f"{name}_error"], 1e-10) for name in QUANTITIES]
    return Verdict(found.replicas.converged, np.array(scores))


def judge_term_model(index: int) -> Verdict:
    """Ising and Potts models with terms of two to four variables, and whole or real strengths."""
    rng = np.random.default_rng([index, 17])
    q, is_real = (None, None, 3, 6)[index % 4], rng.random() < 0.5
    n = int(rng.integers(6, {None: 17, 3: 11, 6: 8}[q]))
    groups = [rng.permutation(n)[: rng.integers(2, 5)] for _ in range(rng.integers(n, 4 * n))]
    # Real ones are multiples of 1/128, so that they can be judged exactly, and no energy lies on the edge of a bin.
    strengths = (
        np.rint(128 * rng.normal(size=len(groups))) / 128 if is_real else rng.choice([-1, 1], len(groups))
    )
    terms, energy_bin = list(zip(groups, strengths, strict=True)), 0.3001 if is_real else None
    with warnings.catch_warnings(action="ignore", category=ReliabilityWarning):
        found = spins.estimate(terms, q=q, energy_bin=energy_bin, sweeps=_TRIALS // n, rng=index, workers=1)
        exact = spins.potts(terms, q, workers=1) if q else spins.from_terms(terms, workers=1)
        if energy_bin:  # both are binned alike, so the errors of the walk alone are judged
            found = Spectrum(found.energy, found.log_degeneracy, generic=False, replicas=found.replicas)
            exact = Spectrum(
                np.rint(exact.energy / energy_bin) * energy_bin, exact.log_degeneracy, generic=False
            )
        return _verdict(found, exact, _BETAS / math.sqrt(len(terms) / n))
