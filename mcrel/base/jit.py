"""How kernels are compiled and where the compiled code is kept."""

import hashlib
import os
import re
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parent.parent
_IMPORT = re.compile(r"^from (mcrel[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile a function that may allocate arrays."""
    return _compile(function)


def hot_kernel(function: Function) -> Function:
    """Compile a function that allocates nothing, without reference counting.

    Counting is atomic, so threads that share an array would contend for its counter at every call.
    """
    return _compile(function, _nrt=False)


def vector_kernel(function: Function) -> Function:
    """Like `hot_kernel`, and sums may be reordered so that they compile to vector instructions."""
    return _compile(function, _nrt=False, fastmath={"reassoc", "contract", "nsz"})


def inline(function: Function) -> Function:
    """Compile a small helper that allocates nothing into each of its callers."""
    return _compile(function, _nrt=False, forceinline=True)


def _compile(function: Function, **options: Any) -> Function:
    # Numba notices edits to a kernel's own file only. Naming the folder after every source that
    # the file imports makes it notice edits to helpers too.
    root = _cache_root()
    previous = numba.config.CACHE_DIR  # type: ignore[attr-defined]
    if root:
        numba.config.CACHE_DIR = str(root / _fingerprint(function.__module__))  # type: ignore[attr-defined]
    try:
        compiler = numba.njit(nogil=True, error_model="numpy", cache=root is not None, **options)
        return cast(Function, compiler(function))
    finally:
        numba.config.CACHE_DIR = previous  # type: ignore[attr-defined]


@cache
def _cache_root() -> Path | None:
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    for folder in filter(None, (os.environ.get("NUMBA_CACHE_DIR"), user_cache, f"{_PACKAGE}/__pycache__")):
        root = Path(folder) / "mcrel"
        try:
            root.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=root).close()
        except OSError:
            continue
        return root
    return None


@cache
def _fingerprint(module: str) -> str:
    sources: dict[str, str] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        file = _PACKAGE.parent.joinpath(*name.split(".")).with_suffix(".py")
        if name not in sources and file.is_file():
            sources[name] = file.read_text(encoding="utf-8")
            for parent, names in _IMPORT.findall(sources[name]):
                waiting += [parent, *(f"{parent}.{child}" for child in re.findall(r"\w+", names))]
    return hashlib.sha256(repr(sorted(sources.items())).encode()).hexdigest()[:16]
