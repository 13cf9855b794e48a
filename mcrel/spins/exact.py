"""The exact spectrum of any model that one of the methods can reach."""

import math
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from mcrel.core import checks
from mcrel.core.status import as_summary, warned
from mcrel.engine.threads import worker_count
from mcrel.spectrum import BARE_SHARE, MANY_LEVELS, Spectrum, common_unit
from mcrel.spins.couplings import read_couplings, warn_of_diagonal
from mcrel.spins.joint import joint_if_cheaper
from mcrel.spins.methods import exact_recipe, run_after_forecast
from mcrel.spins.terms import Hamiltonian, read_terms

# These decide a warning: a level below this degeneracy is single or double, and levels are on a lattice to this share.
_BARE_BELOW, _LATTICE_TOLERANCE = 2.5, 1e-10


def from_couplings(
    couplings: Any,
    *,
    fields: ArrayLike | None = None,
    energy_bin: float | None = None,
    workers: int | None = None,
) -> Spectrum:
    """The density of states of E = -Σ_(i<j) J_ij σ_i σ_j - Σ h_i σ_i, by the cheapest exact method.

    It takes any model of up to 42 spins, spins in a few exchangeable blocks, the periodic square ferromagnet up to
    1024 × 1024, planar models and square tori without fields, and sparse models whose spins can be summed out within
    the machine's memory. Others are refused at once, with the change that would make them fit.

    Parameters
    ----------
    couplings
        A symmetric matrix, dense or sparse, whose diagonal is no part of the energy. A warning says so if it varies.
    fields
        One number, or one for each spin.
    energy_bin
        Couplings and fields that are multiples of one unit give exact levels. Others need this: each state's energy
        is rounded to a multiple of it, and the errors of the spectrum's curves cover that. Where spins are summed out,
        a state within a quarter of a bin of its edge, and usually far less, may be counted in the next bin.
    workers
        Threads to use; by default all CPUs.

    Returns
    -------
    Spectrum
        The levels. They are exact unless they were binned.

    Notes
    -----
    Any couplings may have 42 spins. Blocks of exchangeable spins may have 3·10^8 combinations of their
    magnetisations, and a sparse model 10^5 spins, if they can be summed out within the memory. A planar
    model may have 20,000 spins, and couplings whose sizes add up to 10^5 of their unit.

    Examples
    --------
    >>> import numpy as np
    >>> from mcrel.spins import from_couplings
    >>> from_couplings(np.ones((120, 120)) / 120)
    <Spectrum: 61 exact levels from -59.5 to 0.5>
    """
    model = read_couplings(couplings, fields)
    warn_of_diagonal(couplings)
    if energy_bin is None and model.fields.any() and not np.ptp(model.fields):
        field = float(np.ravel(np.asarray(fields))[0])
        if joint := joint_if_cheaper(read_couplings(couplings, None), [field], threads=worker_count(workers)):
            return joint[0].decoded(run_after_forecast(joint[1], workers)).at_field(field)
    return _spectrum_of(model, energy_bin, workers)


def from_terms(terms: Any, *, energy_bin: float | None = None, workers: int | None = None) -> Spectrum:
    """The density of states of E = -Σ J Π σ, with terms of any order. The limits are those of `from_couplings`.

    Parameters
    ----------
    terms
        Pairs (variables, J), or a dictionary from variables to J. Variables count from 0, and the model has a spin for
        every number up to the largest. Terms on the same variables add up.
    energy_bin, workers
        As for `from_couplings`.

    Returns
    -------
    Spectrum
        The levels. They are exact unless they were binned.

    Examples
    --------
    >>> from mcrel.spins import from_terms
    >>> from_terms([((0, 1, 2), 1), ((2, 3), -1), ((0,), 2)])
    <Spectrum: 5 exact levels from -4 to 4>
    """
    return _spectrum_of(read_terms(terms), energy_bin, workers)


def potts(terms: Any, q: int, *, energy_bin: float | None = None, workers: int | None = None) -> Spectrum:
    """The density of states of E = -Σ J δ, where δ is 1 if all variables of the term have the same colour.

    Parameters
    ----------
    terms
        As for `from_terms`, or an array of couplings such as `lattice` gives.
    q
        The number of colours, from 2 to a million.
    energy_bin, workers
        As for `from_couplings`.

    Returns
    -------
    Spectrum
        The levels. They are exact unless they were binned.

    Notes
    -----
    The variables must be sparsely enough coupled to be summed out within the memory.

    Examples
    --------
    >>> import numpy as np
    >>> from mcrel.spins import potts
    >>> triangle = potts([((0, 1), 1), ((1, 2), 1), ((0, 2), 1)], 3)
    >>> triangle.energy, np.exp(triangle.log_degeneracy).round()
    (array([-3., -1.,  0.]), array([ 3., 18.,  6.]))
    """
    return _spectrum_of(read_terms(terms, checks.integer("q", q, low=2)), energy_bin, workers)


def _spectrum_of(model: Hamiltonian, energy_bin: float | None, workers: int | None) -> Spectrum:
    spectrum = run_after_forecast(
        exact_recipe(model, energy_bin, threads=worker_count(workers)), workers, stacklevel=4
    )
    warned(verdict_on(spectrum), stacklevel=3)
    return spectrum


def verdict_on(spectrum: Spectrum, **flags: bool) -> xr.Dataset:
    """Its `status` alone."""
    if spectrum.replicas:
        return as_summary(xr.Dataset(), "spectrum", (), converged=spectrum.replicas.converged, **flags)
    return as_summary(xr.Dataset(), "spectrum", (), unresolved=is_unresolved(spectrum), **flags)


def is_trusted(spectrum: Spectrum) -> bool:
    return spectrum.replicas.converged if spectrum.replicas else not is_unresolved(spectrum)


def is_unresolved(spectrum: Spectrum) -> bool:
    """A few states may differ in energy by design. On a fine lattice of energies they all do."""
    if np.mean(spectrum.log_degeneracy < math.log(_BARE_BELOW)) <= BARE_SHARE:
        return False
    heights = spectrum.energy - spectrum.energy[0]
    return bool(heights[-1] > MANY_LEVELS * (common_unit(heights, _LATTICE_TOLERANCE) or 0))
