"""The spin models that a card can name. To offer another, add one entry to `MODELS`."""

import itertools
import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from mcrel.core import checks
from mcrel.core.checks import Floats
from mcrel.core.errors import InputError
from mcrel.spins import models
from mcrel.spins.lattices import lattice, square_lattice, triangles
from mcrel.spins.peeling import MAX_PEELED
from mcrel.spins.terms import Listing, members_of

MAX_DIMENSION = 20
MAX_TERMS = 2 * 10**6
_UNUSED_BITS = 12  # of a 64-bit word, so that a uniform number is exact and is neither 0 nor 1


class SpinModel(NamedTuple):
    """`make` takes the model's keys, with the types given here, and gives a matrix of couplings or a `Listing`.

    If the model `is_random`, it also takes a generator as `random`. If it has a `largest_n`, it has a method of its
    own: it also takes `name`, and gives the recipe for its spectrum. Its `matrix` then serves in a field.
    """

    make: Callable[..., Any]
    needs: dict[str, Any]
    takes: dict[str, Any] = {}  # noqa: RUF012
    largest_n: int | None = None
    is_random: bool = False
    # The keys that give it n spins.
    sized: Callable[[int, dict[str, Any]], dict[str, Any]] = lambda n, keys: {"n": n}
    matrix: Callable[..., Any] | None = None


def _lattice(
    side: int | None = None,
    dimension: int | None = None,
    shape: list[int] | None = None,
    periodic: Any = True,
) -> Any:
    if (side is None) == (shape is None) or (shape is not None and dimension is not None):
        raise InputError("give either a side, with its dimension if that is not 2, or a shape")
    dimension = checks.integer("dimension", 2 if dimension is None else dimension, high=MAX_DIMENSION)
    return lattice([checks.integer("side", side)] * dimension if shape is None else shape, periodic=periodic)


def _side_of(n: int, keys: dict[str, Any]) -> dict[str, Any]:
    dimension = checks.integer("dimension", keys.get("dimension", 2), high=MAX_DIMENSION)
    if (side := round(n ** (1 / dimension))) ** dimension != n:
        raise InputError(
            f"no lattice of {dimension} equal sides has n = {n} spins; one has {side**dimension}"
        )
    return {"side": side}


def _baxter_wu(side: int) -> Listing:
    members = triangles(side)
    return Listing(members, np.ones(members.shape[0]))


def _edwards_anderson(disorder: str, random: np.random.Generator, **keys: Any) -> Listing:
    """A J of variance 1 on each bond of a lattice."""
    upper = sparse.triu(_lattice(**keys), 1, "coo")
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


_LATTICE = {"side": int, "dimension": int, "shape": list[int], "periodic": bool | list[bool]}
MODELS = {
    "ferromagnet": SpinModel(
        models.ferromagnet_recipe,
        {"n": int},
        largest_n=models.MAX_FERROMAGNET,
        matrix=models.ferromagnet_couplings,
    ),
    "star": SpinModel(
        models.star_recipe,
        {"n": int, "l": int},
        largest_n=models.MAX_STAR,
        matrix=models.star_couplings,
        sized=lambda n, _: {"n": n, "l": n // 2},
    ),
    "nested": SpinModel(
        models.nested_recipe,
        {"n": int},
        {"threshold": float},
        largest_n=MAX_PEELED,
        matrix=models.nested_couplings,
    ),
    "square_lattice": SpinModel(square_lattice, {"side": int}, sized=_side_of),
    "lattice": SpinModel(_lattice, {}, _LATTICE, sized=_side_of),
    "potts": SpinModel(lambda q, **keys: _lattice(**keys), {"q": int}, _LATTICE, sized=_side_of),
    "baxter_wu": SpinModel(_baxter_wu, {"side": int}, sized=_side_of),
    "edwards_anderson": SpinModel(
        _edwards_anderson, {"disorder": str}, _LATTICE, is_random=True, sized=_side_of
    ),
    "sk": SpinModel(partial(p_spin, p=2), {"n": int, "disorder": str}, is_random=True),
    "p_spin": SpinModel(p_spin, {"n": int, "p": int, "disorder": str}, is_random=True),
}
