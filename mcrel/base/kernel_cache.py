"""Where compiled code is kept. Whatever is wrong with it may cost a compilation, and nothing more.

This is the one place that uses Numba's private classes of `core.caching`, and its setting `config.CACHE_DIR`.
"""

import os
import pickle
import tempfile
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys

PACKAGE = Path(__file__).parent.parent


def keep_in_cache(kernel: Any, folder: str) -> None:
    """Have a compiled function saved in this folder of the cache, if there is a place for it."""
    if not (root := cache_root()):
        return
    config = cast(Any, numba.config)
    previous, config.CACHE_DIR = config.CACHE_DIR, str(root / folder)
    with suppress(RuntimeError, OSError):
        found = _ForgivingCache(kernel.py_func)
        # Otherwise Numba has fallen back on a folder in which edits to helpers would go unnoticed.
        if Path(found.cache_path).is_relative_to(config.CACHE_DIR):
            kernel._cache = found
    config.CACHE_DIR = previous


def awaits_compilation(kernel: Any) -> bool:
    """Whether it has a place in the cache, and no code either there or in memory."""
    found = getattr(kernel, "_cache", None)
    return isinstance(found, _ForgivingCache) and not kernel.overloads and not found._cache_file._load_index()


@cache
def cache_root() -> Path | None:
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    for folder in filter(None, (os.environ.get("NUMBA_CACHE_DIR"), user_cache, f"{PACKAGE}/__pycache__")):
        root = Path(folder) / "mcrel"
        with suppress(OSError):
            root.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=root).close()
            return root
    return None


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
