"""How kernels are compiled. This is the one place that uses Numba's private option `_nrt`."""

import hashlib
import os
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from mcrel.core.faults import is_folder, listing
from mcrel.jit.drafts import Kernel
from mcrel.jit.kernel_cache import PACKAGE, keep_in_cache

Function = TypeVar("Function", bound=Callable[..., Any])
Shared = TypeVar("Shared")
Carried = TypeVar("Carried")

_OPTIONS = {
    "nopython": True,
    "nogil": True,
    "error_model": "numpy",
    "forceinline": False,
    "no_cfunc_wrapper": True,
}
_NO_REFERENCE_COUNTS = {"_nrt": False}
_DIGITS_OF_FOLDER = 16
_SIGNS_OF_KERNELS = (b"from mcrel.jit import", b"from numba")


def kernel(function: Function) -> Function:
    """Compile a function that may allocate arrays."""
    return _compile(function, _nrt=True, fastmath=False)


def hot_kernel(function: Function) -> Function:
    """Compile a function that allocates nothing, without reference counting.

    Counting is atomic, so threads that share an array would contend for its counter at every call.
    """
    return _compile(function, **_NO_REFERENCE_COUNTS, fastmath=False)


def vector_kernel(function: Function) -> Function:
    """Like `hot_kernel`, and sums may be reordered so that they compile to vector instructions."""
    return _compile(function, **_NO_REFERENCE_COUNTS, fastmath={"reassoc", "contract", "nsz"})


def inline(function: Function) -> Function:
    """Compile a small helper that allocates nothing into each of its callers. It rounds as they do."""
    return _compile(function, **_NO_REFERENCE_COUNTS, forceinline=True)


def inline_closure(function: Function) -> Function:
    """Like `inline`, for a function made inside another. It is kept only as part of its callers."""
    return _compile(function, **_NO_REFERENCE_COUNTS, forceinline=True, is_kept=False)


def in_turn(steps: Sequence[Callable[[Shared, Carried], Carried]]) -> Callable[[Shared, Carried], Carried]:
    """One kernel that makes `carried = step(shared, carried)` for each step. A kernel cannot loop over kernels."""
    if len(steps) == 1:
        return steps[0]
    first, rest = steps[0], in_turn(steps[1:])

    @inline_closure
    def both(shared: Shared, carried: Carried) -> Carried:
        return rest(shared, first(shared, carried))

    return both


def kernel_files(subject: str) -> list[Path]:
    """Where the kernels of a subject may take their helpers and constants from. A test holds them to that."""
    files = sorted({*_sources_in(PACKAGE / "jit"), *_sources_in(PACKAGE / subject)})
    return [file for file in files if any(sign in file.read_bytes() for sign in _SIGNS_OF_KERNELS)]


def _sources_in(folder: Path) -> list[Path]:
    inner = filter(is_folder, listing(folder, "[a-z]*"))
    return [*listing(folder, "*.py"), *(file for package in inner for file in _sources_in(package))]


def _compile(function: Function, *, is_kept: bool = True, **options: Any) -> Function:
    if cast(Any, numba.config).DISABLE_JIT:
        return function
    compiled = Kernel(function, targetoptions=_OPTIONS | options)
    if is_kept:
        keep_in_cache(compiled, _fingerprint(function.__module__.split(".")[1]))
    return cast(Function, compiled)


@cache
def _fingerprint(subject: str) -> str:
    """The name of a subject's cache folder. Numba itself notices edits to a kernel's own file only."""
    sources = b"".join(file.read_bytes() for file in kernel_files(subject))
    checked = os.environ.get("NUMBA_BOUNDSCHECK", "").encode()
    return hashlib.sha256(sources + checked).hexdigest()[:_DIGITS_OF_FOLDER]
