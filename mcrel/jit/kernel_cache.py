"""Where compiled code is kept. Whatever is wrong with it may cost a compilation, and nothing more.

This is the one place that uses Numba's private classes of `core.caching`.
"""

import os
import pickle
import tempfile
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Self

from numba.core.caching import CompileResultCacheImpl, FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys

PACKAGE = Path(__file__).parent.parent


def keep_in_cache(kernel: Any, folder: str) -> None:
    """Have a compiled function saved in this folder of the cache, if there is a place for it."""
    if not (root := cache_root()):
        return
    with suppress(RuntimeError, OSError):
        found = _cache_in(root / folder)(kernel.py_func)
        # Otherwise the user has given Numba other locators, with which edits to helpers would go unnoticed.
        if Path(found.cache_path).is_relative_to(root):
            kernel._cache = found


@cache
def cache_root() -> Path | None:
    places = (
        os.environ.get("NUMBA_CACHE_DIR") and Path(os.environ["NUMBA_CACHE_DIR"]).absolute(),
        os.environ.get("XDG_CACHE_HOME"),
        os.path.expanduser("~/.cache"),  # noqa: PTH111 (with no home it gives the text back, and does not raise)
        PACKAGE / "__pycache__",
    )
    for root in (Path(place) / "mcrel" for place in places if place and Path(place).is_absolute()):
        with suppress(OSError):
            root.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=root).close()
            return root
    return None


class _Locator:
    """Tells Numba where the code of one function goes. Each folder of each installation has a place of its own."""

    folder: ClassVar[Path]

    def __init__(self, function: Any, source: str) -> None:
        self._source, self._line = Path(source), function.__code__.co_firstlineno

    @classmethod
    def from_function(cls, function: Any, source: str) -> Self:
        return cls(function, source)

    def get_cache_path(self) -> str:
        package = self._source.parent
        return str(self.folder / f"{package.name}_{zlib.crc32(bytes(package)):08x}")

    def ensure_cache_path(self) -> None:
        Path(self.get_cache_path()).mkdir(parents=True, exist_ok=True)

    def get_source_stamp(self) -> int:
        return zlib.crc32(self._source.read_bytes())

    def get_disambiguator(self) -> str:
        return str(self._line)


@cache
def _cache_in(place: Path) -> type[FunctionCache]:
    """Numba takes classes, and not instances, for each of these three."""

    class Locator(_Locator):
        folder = place

    class Implementation(CompileResultCacheImpl):
        _locator_classes = [Locator]  # noqa: RUF012

    class Cache(_ForgivingCache):
        _impl_class: Any = Implementation

    return Cache


class _CheckedFiles(IndexDataCacheFile):
    """Numba numbers its files without a lock, so two types of CPU can take the same one. Each says what it holds."""

    def save(self, key: Any, data: Any) -> None:
        content = self._dump((key, data))
        super().save(key, (zlib.crc32(content), content))

    def load(self, key: Any) -> Any:
        checksum, content = super().load(key) or (None, b"")
        if checksum != zlib.crc32(content):
            return None
        saved_key, data = pickle.loads(content)
        return data if saved_key == key else None

    def _load_index(self) -> Any:
        with suppress(Exception):
            return dict(super()._load_index())
        return {}  # so the next save mends it


class _ForgivingCache(FunctionCache):
    def __init__(self, function: Any) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba would first register all that it can compile, which takes a third of a second. Loading needs only this.
        rtsys.initialize(target_context)
        with suppress(Exception):
            return self._load_overload(sig, target_context)
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)
