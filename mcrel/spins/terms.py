"""Models as lists of terms, of any order and with any number of colours.

A term is *broken* if the product of its spins is -1, or in a Potts model if its colours are not all the same. The
energy is -Σ J, and each broken term adds `spacing` times its J.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from mcrel.core import checks
from mcrel.core.checks import Floats, Integers
from mcrel.core.errors import InputError, naming, warn
from mcrel.spectrum import common_unit
from mcrel.spins.couplings import MAX_SPINS, Couplings, read_couplings, tolerance_of

MAX_COLOURS = 10**6
# These bear on speed, and on the keys of stored tasks: the residuals that `on_grid` works out, and its fewest units.
_RESIDUALS_TRIED = 200_000
_FEWEST_UNITS = 64


class Terms(NamedTuple):
    """If there is a `unit`, the strengths are whole numbers of it."""

    members: sparse.csr_array  # (term, variable)
    strengths: Floats
    unit: float | None
    q: int | None  # None for Ising spins

    @property
    def n(self) -> int:
        return int(self.members.shape[1])

    @property
    def orders(self) -> Integers:
        return np.diff(self.members.indptr).astype(np.int64)

    @property
    def colours(self) -> int:
        return self.q or 2

    @property
    def spacing(self) -> int:
        return 1 if self.q else 2


class Listing(NamedTuple):
    """Terms as they were given, before their unit is sought."""

    members: sparse.csr_array
    strengths: Floats


class Ladder(NamedTuple):
    """Evenly spaced energies: level i has unit · (lowest + spacing · i)."""

    unit: float
    lowest: float
    spacing: int

    def energies(self, levels: int) -> Floats:
        return self.unit * (self.lowest + self.spacing * np.arange(levels, dtype=np.float64))


Hamiltonian: TypeAlias = Couplings | Terms
"""Ising models of pairs and fields are `Couplings`, as they have faster methods."""


def read_model(given: Any, fields: ArrayLike | None = None, q: int | None = None) -> Hamiltonian:
    """From a matrix of couplings, or from terms (variables, J). Terms on the same variables add up."""
    q = None if q is None else checks.integer("q", q, low=2, high=MAX_COLOURS)
    if q and fields is not None:
        raise InputError("a Potts model takes no fields")
    if isinstance(given, Listing):
        return _model_of(given, fields, q)
    if isinstance(given, Mapping):
        given = given.items()
    if isinstance(given, Iterable) and not hasattr(given, "shape"):
        given = list(given)
        if not given or _looks_like_term(given[0]):
            return _model_of(listed_terms(given), fields, q)
    couplings = read_couplings(given, fields)
    return terms_of(couplings)._replace(q=q) if q else couplings


def read_terms(given: Any, q: int | None = None) -> Hamiltonian:
    """As `read_model`, but a plain list is never taken for a matrix: three edges (i, j, J) would look like one."""
    if not isinstance(given, Iterable) or isinstance(given, str):
        raise InputError(f"terms must be a list of pairs (variables, J), got {given!r}")
    is_plain = not (isinstance(given, Listing | Mapping) or hasattr(given, "shape"))
    return read_model(listed_terms(given) if is_plain else given, q=q)


def _looks_like_term(row: Any) -> bool:
    return isinstance(row, tuple | list) and len(row) > 0 and isinstance(row[0], Iterable)


def listed_terms(terms: Iterable[Any]) -> Listing:
    """The variables are numbered up to the largest that is named."""
    groups, strengths = [], []
    for place, term in enumerate(terms):
        with naming(f"term {place}"):
            if not _looks_like_term(term) or len(term) != 2:
                raise InputError(f"a term is (variables, J), such as ((0, 1), -1.0), got {term!r}")
            groups.append(checked_variables(term[0]))
            checks.real("J", term[1])
            strengths.append(term[1])
    if not any(groups):
        raise InputError("the model needs at least one term with a variable")
    orders, variables = np.array(list(map(len, groups))), np.array([v for group in groups for v in group])
    return Listing(members_of(orders, variables), np.array(strengths))


def checked_variables(variables: Iterable[Any], first: int = 0) -> list[int]:
    """Counted from 0, if they were given from `first`."""
    group = [checks.integer("a variable's index", v, low=first, high=MAX_SPINS - 1) for v in variables]
    if len(set(group)) < len(group):
        raise InputError(f"the variable {max(group, key=group.count)} is repeated")
    return [variable - first for variable in group]


def members_of(orders: Integers, variables: Integers, n: int | None = None) -> sparse.csr_array:
    """`variables` has those of each term, one term after another."""
    shape = len(orders), int(variables.max()) + 1 if n is None else n
    parts = np.ones(len(variables)), variables.copy(), np.append(0, np.cumsum(orders))
    return sparse.csr_array(parts, shape).sorted_indices()


def _model_of(listing: Listing, fields: ArrayLike | None, q: int | None) -> Hamiltonian:
    members, strengths = listing
    tolerance, n = tolerance_of(strengths, fields), members.shape[1]
    if fields is not None:
        own_fields = read_couplings(sparse.csr_array((n, n)), fields)
        members = sparse.vstack([members, sparse.eye_array(n)], "csr")
        strengths = np.append(strengths, own_fields.fields * (own_fields.unit or 1))
    strengths = checks.numbers("J", strengths)
    unit = common_unit(strengths, tolerance)
    strengths = np.rint(strengths / unit) if unit else strengths
    terms = Terms(members[strengths != 0], strengths[strengths != 0], unit, q)
    if q and (terms.orders == 1).any():
        message = (
            "a Potts term of one variable always has δ = 1, so it only shifts the energy; it is no field"
        )
        warn(message, stacklevel=4)
    return terms if q or not np.isin(terms.orders, (1, 2)).all() else _couplings_of(terms)


def _couplings_of(terms: Terms) -> Couplings:
    is_pair = terms.orders == 2
    ends = terms.members[is_pair].indices.reshape(-1, 2).T
    upper = sparse.csr_array((terms.strengths[is_pair], tuple(ends)), (terms.n, terms.n))
    fields = terms.members[~is_pair].T @ terms.strengths[~is_pair]
    return Couplings(sparse.csr_array(upper + upper.T), fields, terms.unit)


def terms_of(model: Hamiltonian) -> Terms:
    if isinstance(model, Terms):
        return model
    upper, held = sparse.triu(model.matrix, 1, "coo"), np.flatnonzero(model.fields)
    upper.eliminate_zeros()
    orders = np.repeat([2, 1], [upper.nnz, len(held)])
    members = members_of(orders, np.append(np.transpose(upper.coords), held), model.n)
    return Terms(members, np.append(upper.data, model.fields[held]), model.unit, None)


def on_grid(terms: Terms, largest_shift: float) -> Terms:
    """On the coarsest grid found that moves no state's energy by more than `largest_shift`.

    Summing out needs whole couplings. A state's energy moves by at most the sum of the sizes of the residuals. Equal
    couplings have equal residuals, which do add up in an ordered state, so the unit is chosen by that sum and not by a
    typical error.
    """
    strengths = terms.strengths * (terms.unit or 1)
    sizes, counts = np.unique(np.abs(strengths), return_counts=True)
    if not sizes.any():
        return terms
    # Every unit divides the size that carries the most energy. A residual is at most half a unit, so the last serves.
    main = sizes[np.argmax(sizes * counts)]
    most_parts = main * len(strengths) / (2 * largest_shift) + 1
    tries = max(_RESIDUALS_TRIED // len(sizes), _FEWEST_UNITS)
    units = main / np.unique(np.rint(np.geomspace(1, most_parts, tries)))[:, None]
    shifts = np.abs(sizes - units * np.rint(sizes / units)) @ counts
    unit = float(units[:, 0][shifts <= largest_shift].max(initial=units.min()))
    if terms.unit and terms.unit >= unit:
        return terms
    return terms._replace(strengths=np.rint(strengths / unit), unit=unit)
