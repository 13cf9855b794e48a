"""Families of models with random couplings. Each function gives one realisation: its terms and their strengths."""

import itertools
import math
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from mcrel.core import checks
from mcrel.core.checks import Floats
from mcrel.core.errors import InputError
from mcrel.spins.terms import Listing, members_of

MAX_TERMS = 2 * 10**6
_UNUSED_BITS = 12  # of a 64-bit word, so that a uniform number is exact and is neither 0 nor 1


def edwards_anderson(couplings: Any, disorder: str, random: np.random.Generator) -> Listing:
    """A J of variance 1 on each bond of a lattice."""
    upper = sparse.triu(couplings, 1, "coo")
    ends = np.repeat(np.transpose(upper.coords), upper.data.astype(int), axis=0)  # a side of 2 has two bonds
    members = members_of(np.full(len(ends), 2), ends.ravel(), upper.shape[0])
    return Listing(members, _strengths(len(ends), disorder, random))


def p_spin(n: int, p: int, disorder: str, random: np.random.Generator) -> Listing:
    """A J of variance p! / (2 n^(p-1)) on every p spins. At p = 2 this is the model of Sherrington and Kirkpatrick."""
    n, p = checks.integer("n", n, high=MAX_TERMS), checks.integer("p", p, high=20)
    if p > n:
        raise InputError(f"p = {p} is more than the n = {n} spins")
    count = checks.integer("the number of terms", math.comb(n, p), high=MAX_TERMS)
    variables = np.fromiter(itertools.chain.from_iterable(itertools.combinations(range(n), p)), np.int64)
    spread = math.sqrt(math.factorial(p) / (2 * n ** (p - 1)))
    return Listing(members_of(np.full(count, p), variables), spread * _strengths(count, disorder, random))


def _strengths(count: int, disorder: str, random: np.random.Generator) -> Floats:
    """From raw words, which NumPy promises to keep. So a run that is carried on meets the same realisations."""
    uniform = ((random.bit_generator.random_raw(count) >> _UNUSED_BITS) + 0.5) / 2 ** (64 - _UNUSED_BITS)
    is_binary = checks.choice("disorder", disorder, ("binary", "gaussian")) == "binary"
    return np.sign(uniform - 0.5) if is_binary else ndtri(uniform)
