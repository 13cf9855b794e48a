"""A user's couplings and fields, checked, and in whole units where they have one."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from mcrel.core import checks
from mcrel.core.checks import Floats
from mcrel.core.errors import InputError, warn
from mcrel.spectrum import ROUNDING, common_unit

MAX_SPINS = 2**20
_SINGLE_ROUNDING = 2e-7  # correctness: that of float32
# These bear on a message: a coupling is said to diverge from this share of the largest on, and so many are named.
_DIVERGING_SHARE, _MOST_NAMED = 0.3, 5


class Couplings(NamedTuple):
    """If there is a `unit`, the matrix and the fields are whole numbers of it."""

    matrix: sparse.csr_array  # symmetric, with no diagonal
    fields: Floats
    unit: float | None

    @property
    def n(self) -> int:
        return len(self.fields)


def tolerance_of(*given: Any) -> float:
    """The relative rounding of a user's arrays."""
    is_single = any(np.float32 == getattr(values, "dtype", None) for values in given)
    return _SINGLE_ROUNDING if is_single else ROUNDING


def read_couplings(couplings: Any, fields: ArrayLike | None) -> Couplings:
    """From a dense or sparse matrix. Its diagonal is no part of the energy, and is ignored."""
    given = couplings if sparse.issparse(couplings) else checks.numbers("couplings", couplings)
    if given.ndim != 2 or given.shape[0] != given.shape[1] or not given.shape[0]:
        raise InputError(f"couplings must be a square matrix, got shape {given.shape}")
    n = checks.integer("the number of spins", given.shape[0], high=MAX_SPINS)
    matrix = sparse.csr_array(given)
    matrix = sparse.csr_array(
        (checks.numbers("couplings", matrix.data), matrix.indices, matrix.indptr), (n, n)
    )
    tolerance = tolerance_of(couplings, fields)
    skew = abs(matrix - matrix.T).tocoo()
    if skew.nnz and skew.data.max() > tolerance * abs(matrix).max():
        i, j = (int(axis[skew.data.argmax()]) for axis in skew.coords)
        raise InputError(
            f"couplings must be symmetric, but [{i}, {j}] = {matrix[i, j]} and [{j}, {i}] = {matrix[j, i]}"
        )
    upper = sparse.triu(matrix, 1, "csr")
    fields = checks.numbers("fields", 0 if fields is None else fields)
    if fields.shape not in ((), (n,)):
        raise InputError(f"fields must be one number or {n} of them, got shape {fields.shape}")
    fields = np.broadcast_to(fields, n).copy()
    unit = common_unit(np.append(upper.data, fields), tolerance)
    if unit:
        upper.data, fields = np.rint(upper.data / unit), np.rint(fields / unit)
    return Couplings(sparse.csr_array(upper + upper.T), fields, unit)


def diverging_in_words(couplings: dict[Any, float]) -> str:
    """`couplings` has those of a fit that the data do not determine, by the name of their term.

    Reports use it too, so it stands apart from the fit, which imports Numba.
    """
    least = _DIVERGING_SHARE * max(map(abs, couplings.values()))
    large = [name for name, coupling in couplings.items() if abs(coupling) >= least]
    small = [name for name, coupling in couplings.items() if abs(coupling) < least]
    others = f", and the data do not determine {_listed(small)} either" if small else ""
    return f"{_listed(large)} diverge{others}"


def _listed(names: list[Any]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(map(str, names[:_MOST_NAMED])) + more


def warn_of_diagonal(matrix: Any) -> None:
    """One that is the same for all spins is a mere constant, as in a matrix of ones."""
    if np.ptp((matrix if sparse.issparse(matrix) else np.asarray(matrix, float)).diagonal()):
        warn("the diagonal of the couplings is left out; if it holds fields, pass it as fields", stacklevel=3)
