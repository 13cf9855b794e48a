"""Densities of states of Ising models, E = -Σ_(i<j) J_ij σ_i σ_j - Σ h_i σ_i (Fig. 1)."""

from mcrel.spins.couplings import square_lattice
from mcrel.spins.exact import from_couplings
from mcrel.spins.flat_histogram import estimate
from mcrel.spins.models import ferromagnet, nested, star

__all__ = ["estimate", "ferromagnet", "from_couplings", "nested", "square_lattice", "star"]
