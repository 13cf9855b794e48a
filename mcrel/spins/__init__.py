"""Densities of states of Ising and Potts models, and Ising models fitted to data."""

from mcrel.spins.exact import from_couplings, from_terms, potts
from mcrel.spins.fitting import Fit, fit
from mcrel.spins.flat_histogram import estimate
from mcrel.spins.lattices import lattice, square_lattice
from mcrel.spins.models import ferromagnet, nested, star

__all__ = [
    "Fit",
    "estimate",
    "ferromagnet",
    "fit",
    "from_couplings",
    "from_terms",
    "lattice",
    "nested",
    "potts",
    "square_lattice",
    "star",
]
