"""Opening mcrel's HDF5 files, and moving Datasets in and out of their groups."""

import errno
import json
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import xarray as xr

import mcrel
from mcrel.core.errors import InputError
from mcrel.core.faults import is_folder, naming_path
from mcrel.core.quantities import described
from mcrel.engine.resources import library_versions
from mcrel.store import netcdf
from mcrel.store.atomic import check_writable, replacing

FORMAT_VERSION = 3
# HDF5 1.10 is the first layout in which all metadata, the chunk index included, carries a checksum.
_LAYOUT = ("v110", "v110")
_TEXT_CHECKSUM = "text_crc32"
_VERIFIED_AT_ONCE = 2**20
# HDF5's own errors have no number, and a damaged address can make a seek fail. Other errors are the system's.
_SIGNS_OF_DAMAGE = (None, errno.EINVAL, errno.EOVERFLOW)
_REMEDY_FOR_PART = ". Delete it and any later parts, and the run resumes from the one before it"


class DamagedFileError(InputError):
    def __init__(self, path: Path, cause: object) -> None:
        detail = " ".join(str(cause).split())[:160]
        remedy = _REMEDY_FOR_PART if path.suffix == ".part" else ""
        super().__init__(f"{path} is damaged ({detail}); it was left as it is{remedy}")


@contextmanager
def creating(
    path: Path,
    attributes: Mapping[str, Any],
    scratch: Path | None = None,
    at_last: Callable[[], object] = lambda: None,
) -> Iterator[h5py.File]:
    """A new file that appears at `path`, complete, when the block ends. See `replacing`."""
    # h5py's own driver crashes on a full disk. So it writes through a Python file.
    with (
        replacing(path, scratch, at_last) as raw,
        h5py.File(raw, "w", libver=_LAYOUT, track_order=True) as file,
    ):
        file.attrs.update(
            {"format_version": FORMAT_VERSION, "mcrel_version": mcrel.__version__, **attributes}
        )
        yield file


def provenance() -> dict[str, str]:
    versions = {f"{name}_version": number for name, number in library_versions().items()}
    return {"written": datetime.now(UTC).isoformat(timespec="seconds"), **versions}


@contextmanager
def noticing_damage(path: Path) -> Iterator[None]:
    """HDF5 reports a failed checksum or a torn structure as any of these errors."""
    try:
        with naming_path(path):
            yield
    except (OSError, KeyError, RuntimeError, ValueError, TypeError, OverflowError) as error:
        if isinstance(error, InputError) or getattr(error, "errno", None) not in _SIGNS_OF_DAMAGE:
            raise
        raise DamagedFileError(path, error) from None


@contextmanager
def opened(path: Path) -> Iterator[h5py.File]:
    """One of mcrel's files, as it is now: replacing it meanwhile changes nothing, and no lock is taken."""
    if is_folder(path):
        raise InputError(f"{path} is a folder, not a result file")
    with ExitStack() as stack:
        raw = stack.enter_context(path.open("rb"))
        with noticing_damage(path):
            if raw.read(8) != b"\x89HDF\r\n\x1a\n":
                if path.suffix == ".part":
                    raise DamagedFileError(path, "it does not start as an HDF5 file")
                raise InputError(f"{path} is not an HDF5 file, or its start is damaged; it was left as it is")
            file = stack.enter_context(h5py.File(raw, "r"))
            if "mcrel_version" not in file.attrs or "format_version" not in file.attrs:
                raise InputError(f"{path} is an HDF5 file, but not one of mcrel's; it was left as it is")
            if file.attrs["format_version"] > FORMAT_VERSION:
                raise InputError(
                    f"{path} has format version {file.attrs['format_version']}, from a newer mcrel "
                    f"({file.attrs['mcrel_version']}); this one reads up to version {FORMAT_VERSION}"
                )
        yield file


def write_groups(file: h5py.File, groups: Mapping[str, xr.Dataset]) -> None:
    for name, dataset in groups.items():
        netcdf.write_group(
            file, name, described(dataset.assign_attrs({_TEXT_CHECKSUM: _text_checksum(dataset)}))
        )


def read_groups(file: h5py.File, path: Path, names: list[str]) -> dict[str, xr.Dataset]:
    groups = {}
    with noticing_damage(path):
        for name in names:
            dataset = groups[name] = netcdf.read_group(file[name])
            if dataset.attrs.pop(_TEXT_CHECKSUM) != _text_checksum(dataset):
                raise DamagedFileError(path, f"a label or a single number in /{name} fails its checksum")
    return groups


def read_attributes(file: h5py.File, path: Path) -> dict[str, Any]:
    with noticing_damage(path):
        items = [(name, value) for name, value in file.attrs.items() if not name.startswith("_")]
        return {name: value.item() if isinstance(value, np.generic) else value for name, value in items}


def verify(file: h5py.File, path: Path) -> None:
    """Read every stored number, a block at a time, so that HDF5 checks it."""

    def read(_: str, item: h5py.HLObject) -> None:
        if isinstance(item, h5py.Dataset) and item.fletcher32 and item.id.get_storage_size():
            for block in item.iter_chunks() if item.size > _VERIFIED_AT_ONCE else [()]:
                item[block]

    with noticing_damage(path):
        file.visititems(read)


def save(path: Path | str, tree: xr.DataTree, *, overwrite: bool = False) -> None:
    """Write a finished result: root attributes, and one level of groups."""
    check_writable(Path(path), overwrite=overwrite)
    with creating(
        Path(path), {"complete": 1, **provenance()} | {str(k): v for k, v in tree.attrs.items()}
    ) as file:
        write_groups(file, {name: node.to_dataset() for name, node in tree.children.items()})


def as_tree(attributes: Mapping[str, Any], groups: Mapping[str, xr.Dataset]) -> xr.DataTree:
    return xr.DataTree.from_dict({"/": xr.Dataset(attrs=attributes), **groups})


def _text_checksum(dataset: xr.Dataset) -> int:
    """HDF5 has no checksum for strings or scalars."""
    unguarded = {
        str(name): variable.values.tolist()
        for name, variable in dataset.variables.items()
        if variable.size and (variable.ndim == 0 or variable.dtype.kind in "OUT")
    }
    return zlib.crc32(json.dumps(unguarded, sort_keys=True).encode())
