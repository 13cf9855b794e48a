"""A Dataset as a group of an open HDF5 file, in the conventions of netCDF-4 and xarray, so that those open it too.

xarray has no public call for a file that is already open, and its own way takes ten times as long over the many small
variables of a result. The tests hold this file to what xarray reads.
"""

from collections.abc import Hashable, Mapping
from typing import Any

import h5py
import numpy as np
import xarray as xr

# netCDF-4 makes each dimension an HDF5 dimension scale. One without coordinates has this name, and then its length.
_BARE_DIMENSION = "This is a netCDF dimension but not a netCDF variable."
_OF_SCALES = {"CLASS", "NAME", "REFERENCE_LIST", "DIMENSION_LIST"}
_COORDINATES = "coordinates"  # the attribute that lists those which are not dimensions
_TRUE_TYPE = "dtype"  # netCDF has no booleans, so they are bytes with this attribute


def write_group(file: h5py.File, name: str, dataset: xr.Dataset) -> None:
    group = file.create_group(name, track_order=True)
    _write_attributes(group, dataset.attrs)
    mark_coordinates(group, [str(key) for key in dataset.coords if key not in dataset.dims])
    stored = {key: _store(group, str(key), variable) for key, variable in dataset.variables.items()}
    for key in dataset.dims:
        if key in stored:
            stored[key].make_scale(key)
    scales = {key: _scale(group, str(key), size) for key, size in dataset.sizes.items()}
    for key, variable in dataset.variables.items():
        for axis, dimension in enumerate(() if key in scales else variable.dims):
            stored[key].dims[axis].attach_scale(scales[dimension])


def add_variable(
    group: h5py.Group, name: str, sizes: Mapping[str, int], attributes: Mapping[str, Any], **options: Any
) -> None:
    """An empty one, with h5py's `options`."""
    variable = group.create_dataset(name, tuple(sizes.values()), track_order=True, **options)
    fill = {} if options.get("fillvalue") is None else {"_FillValue": options["fillvalue"]}
    _write_attributes(variable, {**fill, **attributes})
    for axis, (dimension, size) in enumerate(sizes.items()):
        variable.dims[axis].attach_scale(_scale(group, dimension, size))


def mark_coordinates(group: h5py.Group, names: list[str]) -> None:
    if names:
        group.attrs[_COORDINATES] = " ".join([*group.attrs.get(_COORDINATES, "").split(), *names])


def read_group(group: h5py.Group) -> xr.Dataset:
    attributes, variables = attributes_of(group), {}
    coordinates = attributes.pop(_COORDINATES, "").split()
    for name, (stored, dimensions) in variables_of(group).items():
        about = attributes_of(stored)
        coordinates += about.pop(_COORDINATES, "").split()
        values = np.array(stored.asstr()[()], str) if stored.dtype.kind == "O" else stored[()]
        variables[name] = dimensions, values.astype(about.pop(_TRUE_TYPE, values.dtype), copy=False), about
    return xr.Dataset(variables, attrs=attributes).set_coords(coordinates)


def variables_of(group: h5py.Group) -> dict[str, tuple[h5py.Dataset, tuple[str, ...]]]:
    """By name, each variable and the names of its dimensions."""
    stored = {name: group[name] for name in group}  # `items` would pass over one that is damaged
    scales = {item.id: name for name, item in stored.items() if item.is_scale}
    variables = {}
    for name, item in stored.items():
        if not item.is_scale:
            attached = (references[0] for references in item.attrs.get("DIMENSION_LIST", ()))
            variables[name] = item, tuple(scales[h5py.h5r.dereference(one, item.id)] for one in attached)
        elif not item.attrs["NAME"].decode().startswith(_BARE_DIMENSION):
            variables[name] = item, (name,)
    return variables


def attributes_of(item: h5py.HLObject) -> dict[str, Any]:
    """Without those of the format itself."""
    stored = {name: item.attrs[name] for name in item.attrs if name[0] != "_" and name not in _OF_SCALES}
    return {name: value[0] if np.shape(value) == (1,) else value for name, value in stored.items()}


def _store(group: h5py.Group, name: str, variable: xr.Variable) -> h5py.Dataset:
    values, attributes = variable.values, variable.attrs
    if values.dtype.kind == "b":
        values, attributes = values.astype(np.int8), attributes | {_TRUE_TYPE: "bool"}
    elif values.dtype.kind in "OUT":
        values = values.astype(h5py.string_dtype())
    # HDF5 has no checksum for the others.
    has_checksum = values.ndim > 0 and values.size > 0 and values.dtype.kind != "O"
    stored = group.create_dataset(name, data=values, track_order=True, fletcher32=has_checksum)
    _write_attributes(stored, attributes)
    return stored


def _scale(group: h5py.Group, name: str, size: int) -> h5py.Dataset:
    if name not in group:
        group.create_dataset(name, (size,), ">f4", track_order=True).make_scale(f"{_BARE_DIMENSION}{size:10}")
    return group[name]


def _write_attributes(item: h5py.HLObject, attributes: Mapping[Hashable, Any] | Mapping[str, Any]) -> None:
    for name, value in attributes.items():
        item.attrs[name] = str(value) if isinstance(value, str) else np.atleast_1d(value)
