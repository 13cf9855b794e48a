"""The toy optimal learning machine (Marsili & Roudi, Section 4.2.1): its curves, and what samples of it show."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy.optimize import curve_fit
from scipy.special import logsumexp, poch

from mcrel.core import checks
from mcrel.core.checks import Floats
from mcrel.core.status import as_summary
from mcrel.core.streams import generator
from mcrel.engine.tasks import Tabulation
from mcrel.engine.work import Work
from mcrel.spectrum import Spectrum

LOWEST_MU = 1e-100
OCTAVES = 31  # of k
# These bear on correctness. The power law is fitted where Poisson noise is small, and clear of the machine's two ends.
_LEAST_COUNT, _MARGIN, _FEWEST_OCTAVES = 8, 2.0, 4
_EXPONENTS = (1e-3, _LEAST_COUNT - 0.5)


class Sampled(NamedTuple):
    """Means over the draws."""

    resolution: float
    relevance: float
    proxy: float  # H[k] + H[s] - ln n, which Eq. 44 takes for the differential entropy of the coding cost
    proxy_error: float
    exponent: float
    exponent_error: float
    m_k: Floats  # over the counts of each octave


def optimal(class_sizes: ArrayLike, mu: float) -> Spectrum:
    """The coding costs E_c = E_0 + ln(W_c) / mu of classes of W_c states. The machine itself is at β = 1.

    Parameters
    ----------
    class_sizes
        The numbers of states W_c.
    mu
        The trade-off between resolution and relevance. At 1, samples follow Zipf's law.

    Returns
    -------
    Spectrum
        One level for each class.

    Examples
    --------
    >>> import numpy as np
    >>> from mcrel.machines import optimal
    >>> optimal(2 ** np.arange(20), 1.0).curve(1).relevance.round(6).item()  # ln 20
    2.995732
    """
    log_sizes = np.log(checks.axis("class_sizes", class_sizes, low=1))
    costs = log_sizes / checks.real("mu", mu, positive=True, low=LOWEST_MU)
    return Spectrum(costs + logsumexp(log_sizes - costs), log_sizes, generic=False)


def machine_groups(class_sizes: ArrayLike, mu: Floats, beta: Floats) -> dict[str, xr.Dataset]:
    """Each machine at β = 1 with the places of its peaks, and its curves."""
    spectra = [optimal(class_sizes, value) for value in mu]

    def over_mu(rows: list[xr.Dataset]) -> xr.Dataset:
        return xr.concat(rows, "mu").assign_coords(mu=mu)

    summary = over_mu([spectrum.curve(1).isel(beta=0, drop=True) for spectrum in spectra])
    for quantity in ("specific_heat", "energy_var"):
        summary[f"beta_of_peak_{quantity}"] = "mu", [float(s.peak(quantity).beta) for s in spectra]
    return {
        "summary": as_summary(summary, "optimal_machine", ["mu"]),
        "curves": over_mu([spectrum.curve(beta) for spectrum in spectra]),
    }


def differential_entropy(machine: Spectrum) -> float:
    """Of the coding cost, with each level spread over the gaps to its neighbours."""
    probabilities = machine.probability(1).probability.values[0]
    return float(machine.curve(1).relevance.item() + probabilities @ np.log(np.gradient(machine.energy)))


def _log_states_in_octave(start: Floats, mu: float, log_scale: float) -> Floats:
    """Poisson noise turns a power law of the means into m_k ∝ Γ(k - μ)/k!, which tends to k^(-1-μ)."""
    return log_scale + np.log(poch(start, -mu) - poch(2 * start, -mu))


def sampling_task(
    key: str, about: dict[str, Any], machine: Spectrum, n: int, draws: int, seed: int
) -> Tabulation:
    """Its final state is `Sampled`."""
    one_draw = partial(_one_draw, machine, n, seed, key)
    return Tabulation(key, about, (draws, 2 + OCTAVES), one_draw, partial(_means, machine, n))


def finish(work: Work, workers: int | None) -> dict[str, xr.Dataset]:
    over = ("mu", "n")
    summary = work.grid({name: work.gather(name) for name in Sampled._fields if name != "m_k"}, *over)
    summary.exponent.attrs["long_name"] = "μ fitted to m_k ~ k^(-1-μ)"
    summary["level_entropy"] = (
        "mu",
        work.about["level_entropy"],
        {"long_name": "differential entropy of the coding cost"},
    )
    m_k = (*over, "k"), work.gather("m_k", (OCTAVES,)).reshape(*summary.proxy.shape, OCTAVES)
    octaves = "k", 2 ** np.arange(OCTAVES), {"long_name": "first count of an octave"}
    return {
        "summary": as_summary(summary, "machine_samples", over, unfinished=summary.relevance.isnull()),
        "profiles": xr.Dataset({"m_k": m_k}, work.axes(*over) | {"k": octaves}),
    }


def _one_draw(machine: Spectrum, n: int, seed: int, key: str, draw: int) -> list[float]:
    """The two entropies, and the states in each octave."""
    profile = machine.sample(n, rng=generator(seed, f"{key}/{draw}"))
    return [
        profile.resolution,
        profile.relevance,
        *np.bincount(np.frexp(profile.k)[1] - 1, profile.m, OCTAVES),
    ]


def _means(machine: Spectrum, n: int, table: Floats) -> Sampled:
    """The exponent is a least-squares slope through the octaves of the mean m_k, between the machine's two cut-offs.

    The likelihood of one sample's counts, which the fit of a power law to data maximises, knows no upper cut-off.
    """
    draws = len(table)
    resolution, relevance = table.T[:2]
    starts = 2.0 ** np.arange(OCTAVES)
    m_k = table[:, 2:].mean(axis=0) / starts
    most, fewest = n * np.exp(-machine.energy[[0, -1]])
    is_fitted = (starts >= max(_LEAST_COUNT, _MARGIN * fewest)) & (2 * starts <= most / _MARGIN) & (m_k > 0)
    exponent = exponent_error = math.nan
    if is_fitted.sum() >= _FEWEST_OCTAVES:
        points = starts[is_fitted], np.log((m_k * starts)[is_fitted])
        bounds = np.transpose([_EXPONENTS, (-np.inf, np.inf)])
        (exponent, _), covariance = curve_fit(_log_states_in_octave, *points, (1.0, 0.0), bounds=bounds)
        exponent_error = math.sqrt(covariance[0, 0])
    proxy = resolution + relevance - math.log(n)
    error = proxy.std(ddof=1) / math.sqrt(draws)
    return Sampled(resolution.mean(), relevance.mean(), proxy.mean(), error, exponent, exponent_error, m_k)
