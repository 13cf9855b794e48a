"""The exact spectrum of a model without fields on the plane or the torus. docs/derivations/lattices.md has the method.

A bond that is not satisfied costs 2|J|. So Z is a polynomial Σ g(d) x^d, in which d sums |J| over those bonds. Each
task finds it modulo one prime, from its values at enough points. The primes together give every g as a whole number.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from mcrel.core.checks import Floats, Integers
from mcrel.engine.recipe import Recipe
from mcrel.engine.states import Arrays
from mcrel.engine.tasks import FLOAT_BYTES, Loop
from mcrel.engine.work import Work
from mcrel.spectrum import Spectrum
from mcrel.spins.blocks import ListedLevels, spectrum_of
from mcrel.spins.couplings import Couplings
from mcrel.spins.dissection import Joins, best_joins
from mcrel.spins.modular import PRIMES_BELOW, interpolated, pfaffian, power
from mcrel.spins.surfaces import Drawing, on_plane, on_torus, torus_of
from mcrel.spins.terms import Ladder

MAX_PLANAR, MAX_DEGREE = 20_000, 10**5  # spins, and Σ|J| in their unit
MAX_NEIGHBOURS = 500  # of one spin
_LANES = 64  # points in one turn; it bears on speed, and on the checkpoints
_SECTORS = {1: [1], 4: [1, 1, 1, -1]}  # the signs of the Pfaffians, whose sum is 1 or 2 times Z
# Rough times on one thread. They choose the method.
_SECONDS_A_PRODUCT, _SECONDS_A_PAIR_OF_POINTS, _SECONDS_A_PRIME = 1.4e-10, 1e-9, 1e-3
_REMEMBERED_GRAPHS = 4


class Planar(NamedTuple):
    n: int
    joins: Joins
    couplings: Integers  # of `joins.bonds`
    signs: Integers  # by Pfaffian, of the same
    parity: int | None  # that every d has, if they all have one
    is_mirrored: bool  # whether g(d) = g(degree - d)

    @property
    def degree(self) -> int:
        return int(np.abs(self.couplings).sum())

    @property
    def turns(self) -> int:
        """Each symmetry gives the value at a second point."""
        return math.ceil(
            (self.degree + 1) / (_LANES * (1 + self.is_mirrored) * (1 + (self.parity is not None)))
        )

    @property
    def seconds_a_prime(self) -> float:
        products = self.turns * _LANES * len(self.signs) * self.joins.products
        return _SECONDS_A_PRIME + _SECONDS_A_PRODUCT * products + _SECONDS_A_PAIR_OF_POINTS * self.degree**2

    @property
    def seconds(self) -> float:
        return self.seconds_a_prime * math.ceil((self.n + 1) / math.log2(PRIMES_BELOW))


def drawn(matrix: sparse.csr_array) -> tuple[Drawing, Joins] | None:
    """None unless the bonds fit the plane or a square torus."""
    bonds = np.transpose(sparse.triu(matrix, 1, "coo").coords).astype(np.int64)
    is_sparse = 0 < len(bonds) <= 3 * matrix.shape[0] and np.diff(matrix.indptr).max() <= MAX_NEIGHBOURS
    return _drawn(bonds.tobytes(), matrix.shape[0]) if is_sparse else None


@lru_cache(_REMEMBERED_GRAPHS)
def _drawn(listed: bytes, n: int) -> tuple[Drawing, Joins] | None:
    """The realisations of a random model share it."""
    bonds = np.frombuffer(listed, np.int64).reshape(-1, 2)
    if not (drawing := on_plane(bonds, n)):
        upper = sparse.csr_array((np.ones(len(bonds)), tuple(bonds.T)), (n, n))
        if (grid := torus_of(upper + upper.T)) is None:
            return None
        drawing = on_torus(grid)
    return drawing, best_joins(drawing.around)


def as_planar(model: Couplings) -> Planar | None:
    """None if the method does not take it."""
    if (
        model.fields.any()
        or not model.unit
        or model.n > MAX_PLANAR
        or abs(model.matrix).sum() > 2 * MAX_DEGREE
    ):
        return None
    if not (found := drawn(model.matrix)):
        return None
    drawing, joins = found
    couplings = model.matrix[tuple(drawing.spins.reshape(-1, 2)[joins.bonds].T)].astype(np.int64)
    # A flip changes d by the sum of the spin's |J|, modulo 2.
    parity = None if (abs(model.matrix).sum(axis=1) % 2).any() else int(couplings[couplings < 0].sum() % 2)
    # A graph is bipartite if doubling it, with bonds between the two copies only, doubles its parts.
    doubled = sparse.block_array([[None, model.matrix], [model.matrix, None]])
    is_bipartite = connected_components(doubled)[0] == 2 * connected_components(model.matrix)[0]
    return Planar(model.n, joins, couplings, drawing.signs[:, joins.bonds], parity, is_bipartite)


class Residues(Loop):
    """One turn evaluates Z at as many points as there are lanes. The result is g modulo the prime."""

    def __init__(
        self, model: Planar, prime: int, name: str, ladder: Ladder, energy_bin: float | None
    ) -> None:
        about = {"role": "residues", "model": name, "prime": prime, "spins": model.n}
        about |= {"ladder": list(ladder), "energy_bin": energy_bin}
        super().__init__(f"residues/{name}/{prime}", about, model.turns)
        self.model, self.seconds, self._prime = model, model.seconds_a_prime, prime

    @property
    def memory(self) -> int:
        joins = self.model.joins
        return super().memory + FLOAT_BYTES * _LANES * (joins.stack + joins.largest**2 + 4 * len(joins.bonds))

    def start(self) -> Arrays:
        return {"points": np.zeros((self.length, _LANES)), "values": np.zeros((self.length, _LANES))}

    def take_turns(self, state: Arrays, turns: range) -> None:
        p = self._prime
        for turn in turns:
            points: Any = 2.0 + _LANES * turn + np.arange(_LANES)
            is_bad: Any = np.zeros(_LANES, bool)
            while True:
                # A point is of no use if a division fails, or if its inverse is an earlier one.
                while (is_bad := is_bad | (np.abs(power(points, p - 2, p)) <= points)).any():
                    points, is_bad = points + is_bad * _LANES * self.length, np.zeros(_LANES, bool)
                values, is_bad = self._values(points)
                if not is_bad.any():
                    break
            state["points"][turn], state["values"][turn] = points, values

    def _values(self, x: Floats) -> tuple[Floats, Floats]:
        """A bond weighs (1 + x^|J|)/2 + σσ' sign(J) (1 - x^|J|)/2. The halves are left to `result`."""
        model, p = self.model, self._prime
        sizes, size_of = np.unique(np.abs(model.couplings), return_inverse=True)
        powers = np.array([power(x, size, p) for size in sizes.tolist()])[size_of]
        total, is_bad = np.zeros(_LANES), np.zeros(_LANES, bool)
        for sector, signs in zip(
            _SECTORS[len(model.signs)], model.signs * np.sign(model.couplings), strict=True
        ):
            values, pivots = pfaffian(model.joins, 1 + powers, signs[:, None] * (1 - powers), p)
            total, is_bad = total + sector * values, is_bad | (pivots == 0)
        return total % p, is_bad

    def result(self, state: Arrays) -> Arrays:
        model, p = self.model, self._prime
        points, values = state["points"].ravel(), state["values"].ravel()
        if model.is_mirrored:  # Z(1/x) = Z(x) / x^degree
            inverses = power(points, p - 2, p)
            points = np.append(points, inverses)
            values = np.append(values, values * power(inverses, model.degree, p) % p)
        if model.parity is not None:  # Z(-x) = ±Z(x)
            points, values = np.append(points, -points), np.append(values, (-1) ** model.parity * values)
        counts = interpolated(points[: model.degree + 1], values[: model.degree + 1], p).astype(np.int64)
        halves = len(model.couplings) + (len(model.signs) > 1)
        return {"residues": (counts * pow(2, model.n - halves, p) % p).astype(np.int32)}


def planar_recipe(model: Planar, unit: float, energy_bin: float | None, name: str) -> Recipe[Spectrum]:
    ladder = Ladder(unit, -model.degree, 2)
    return Recipe([Residues(model, p, name, ladder, energy_bin) for p in _primes(model.n)], joined_spectrum)


def _primes(bits: int) -> Iterator[int]:
    """The largest that the kernels take, until their product passes 2^bits."""
    divisors, product, number = np.arange(3, math.isqrt(PRIMES_BELOW) + 1, 2), 1, PRIMES_BELOW - 1
    while product <= 2**bits:
        if (number % divisors).all():
            product *= number
            yield number
        number -= 2


def degeneracies(work: Work) -> list[int]:
    """By the Chinese remainder theorem. They must add up to 2^n, which checks every run."""
    primes = [record.about["prime"] for record in work.records.values()]
    product = math.prod(primes)
    basis = np.array([product // p * pow(product // p, -1, p) for p in primes], object)
    counts = (basis @ work.gather("residues").astype(object) % product).tolist()
    if sum(counts) != 2 ** work.shared("spins"):
        raise ArithmeticError("the counts of a planar model do not add up to the number of its states")
    return counts


def joined_spectrum(work: Work) -> Spectrum:
    counts = degeneracies(work)
    energy = Ladder(*work.shared("ladder")).energies(len(counts))[[count > 0 for count in counts]]
    logs = np.array([math.log(count) for count in counts if count])
    return spectrum_of(ListedLevels(energy, logs), work.shared("energy_bin"))
