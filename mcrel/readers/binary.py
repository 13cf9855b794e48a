"""Files of arrays: those of NumPy, SciPy, MATLAB and Matrix Market."""

import io
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from mcrel.core.errors import InputError
from mcrel.readers import matlab
from mcrel.readers.files import UserFile
from mcrel.readers.options import override
from mcrel.readers.text import check_shape, listed

_SPARSE_PARTS = {"format", "shape", "data"}
_PICKLED_BY_PYNAPPLE = "_metadata"


def load_arrays(file: UserFile) -> dict[str, Any]:
    """By name, every array or else the one chosen. A field of a struct is named `struct.field`."""
    if file.format == "npz":
        file.members()
    with file.for_library() as stream:
        arrays = dict(_flattened(_LOADERS[file.format](file, stream)))
    chosen = file.options.variable
    found = {
        name: array
        for name, array in arrays.items()
        if chosen in (None, name) or name.startswith(f"{chosen}.")
    }
    if chosen is not None and not found:
        raise InputError(f"there is no variable {chosen!r} among {listed(list(arrays))}")
    for name, array in found.items():
        if unread := matlab.object_in(array):
            raise InputError(
                f"the variable {name!r} is a MATLAB {unread.of_class}, which only MATLAB can read; save it as "
                f"numbers or with cellstr, or {override('variable')} to another"
            )
    return found


def load_array(file: UserFile) -> tuple[Any, str]:
    """The one array of a file, dense or sparse, and a line that describes it. Single numbers beside it are passed."""
    arrays = load_arrays(file)
    names = [name for name, array in arrays.items() if not is_single(array)] or list(arrays)
    if not names:
        raise InputError("there are no arrays")
    if len(names) > 1:
        raise InputError(f"there are {len(names)} arrays, {listed(names)}; {override('variable')} to one")
    array = arrays[names[0]]
    if isinstance(array, list) or not hasattr(array, "shape"):
        array = np.array(array, object)
    named = f"{names[0]!r}, a " if file.format in ("npz", "mat") and names[0] else ""
    return array, f"{named}{array.dtype} array of shape {array.shape}"


def is_single(value: Any) -> bool:
    return not isinstance(value, list) and getattr(value, "shape", ()) == ()


def dense(array: Any) -> Any:
    if not hasattr(array, "toarray"):
        return array
    check_shape(array.shape[0], math.prod(array.shape[1:]))
    return array.toarray()


def _flattened(arrays: Mapping[str, Any], within: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in arrays.items():
        if isinstance(value, list) and value and all(isinstance(one, dict) for one in value):
            value = {field: [one[field] for one in value] for field in value[0]}  # an array of structs
        if isinstance(value, dict):
            yield from _flattened(value, f"{within}{name}.")
        else:
            yield within + name, value


def _npy(file: UserFile, stream: Any) -> dict[str, Any]:
    return {file.stem: np.lib.format.read_array(stream)}


def _npz(file: UserFile, stream: Any) -> dict[str, Any]:
    with np.load(stream) as archive:
        if not set(archive) >= _SPARSE_PARTS:
            names: Any = [file.options.variable] if file.options.variable in archive else archive
            return {name: archive[name] for name in names if name != _PICKLED_BY_PYNAPPLE}
    from scipy import sparse

    stream.seek(0)
    return {"": sparse.load_npz(stream)}


def _mtx(file: UserFile, stream: Any) -> dict[str, Any]:
    from scipy.io import mminfo, mmread

    check_shape(1, mminfo(io.BytesIO(file.utf8))[2])
    return {file.stem: mmread(io.BytesIO(file.utf8), spmatrix=False)}


_LOADERS: Any = {"npy": _npy, "npz": _npz, "mat": lambda _, stream: matlab.load_matlab(stream), "mtx": _mtx}
