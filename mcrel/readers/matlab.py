"""The variables of a MATLAB file, as arrays. Cell arrays become lists, and structs become dicts."""

import io
import zlib
from typing import Any, BinaryIO, NamedTuple

import h5py
import numpy as np
from scipy import sparse
from scipy.io import matlab

from mcrel.readers.text import check_unpacked

_HEADER_BYTES, _TAG_BYTES, _COMPRESSED = 128, 8, 15
_HDF5_VERSION = 2


class MatlabObject(NamedTuple):
    """A string, a categorical, a table or the like, of which the file's variable holds only a handle."""

    of_class: str


def object_in(value: Any) -> MatlabObject | None:
    if isinstance(value, list):
        return next(filter(None, map(object_in, value)), None)
    return value if isinstance(value, MatlabObject) else None


def load_matlab(stream: BinaryIO) -> dict[str, Any]:
    version, size = matlab.matfile_version(stream)[0], stream.seek(0, io.SEEK_END)
    if version == _HDF5_VERSION:
        with h5py.File(stream) as file:
            sizes: list[int] = []
            file.visititems(lambda _, node: sizes.append(getattr(node, "nbytes", 0)))
            check_unpacked(sum(sizes), size)
            return {name: _from_hdf5(node) for name, node in file.items() if not name.startswith("#")}
    if version:
        check_unpacked(_unpacked_bytes(stream), size)
    stream.seek(0)
    variables = matlab.loadmat(stream, simplify_cells=True, spmatrix=False)
    if (unnamed := variables.pop("None", None)) is not None:  # SciPy leaves the name of an object within it
        variables[np.asarray(unnamed.item()[0]).astype(str).item()] = unnamed
    return {name: _with_lists(value) for name, value in variables.items() if not name.startswith("__")}


def _unpacked_bytes(stream: BinaryIO) -> int:
    """Each variable begins with its type and its size. A compressed one has those of its content within."""
    stream.seek(_HEADER_BYTES - 2)
    tag_type, total = "<u4" if stream.read(2) == b"IM" else ">u4", 0
    while len(tag := stream.read(_TAG_BYTES)) == _TAG_BYTES:
        kind, size = np.frombuffer(tag, tag_type).tolist()
        end = stream.tell() + size
        if kind == _COMPRESSED:
            tag = zlib.decompressobj().decompress(stream.read(min(size, 4096)), _TAG_BYTES)
        total += int(np.frombuffer(tag, tag_type)[1])
        stream.seek(end)
    return total


def _with_lists(value: Any) -> Any:
    if isinstance(value, matlab.MatlabOpaque):  # its last two fields are its class and its handle
        return MatlabObject(np.asarray(value.ravel()[0].item()[-2]).astype(str).item())
    if isinstance(value, dict):
        return {name: _with_lists(field) for name, field in value.items()}
    if isinstance(value, list) or getattr(value, "dtype", None) == np.dtype(object):
        return list(map(_with_lists, value))
    return value


def _from_hdf5(node: Any) -> Any:
    """Version 7.3 stores every array transposed."""
    if "MATLAB_object_decode" in node.attrs:
        return MatlabObject(np.asarray(node.attrs.get("MATLAB_class", "object")).astype(str).item())
    if "MATLAB_sparse" in node.attrs:
        parts: list[Any] = [node[name][:] if name in node else [] for name in ("data", "ir", "jc")]
        return sparse.csc_array(tuple(parts), (int(node.attrs["MATLAB_sparse"]), len(node["jc"]) - 1))
    if isinstance(node, h5py.Group):
        return {name: _from_hdf5(field) for name, field in node.items()}
    if node.attrs.get("MATLAB_empty"):
        return np.empty(0)
    values = node[()].T.squeeze()
    if h5py.check_ref_dtype(node.dtype):
        return _followed(node.file, np.atleast_1d(values))
    if node.attrs.get("MATLAB_class") == b"char":
        rows = ["".join(map(chr, row)) for row in np.atleast_2d(values)]
        return rows[0] if len(rows) == 1 else np.array(rows)
    return values


def _followed(file: h5py.File, references: Any) -> list[Any]:
    return [_followed(file, one) if np.ndim(one) else _from_hdf5(file[one]) for one in references]
