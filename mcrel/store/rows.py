"""A group too large for memory, filled block by block."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import h5netcdf
import h5py
import numpy as np
import xarray as xr

from mcrel.base.datasets import description

CHUNK_ROWS = 2**15


class RowLayout(NamedTuple):
    """Variables that share their dimensions. Tasks fill them along the last one.

    The rest of their group, such as its coordinates, is a result like any other.
    """

    group: str
    sizes: Mapping[str, int]
    dtypes: Mapping[str, str]

    @property
    def row_bytes(self) -> int:
        return sum(np.dtype(dtype).itemsize for dtype in self.dtypes.values())

    @property
    def total_bytes(self) -> int:
        return self.row_bytes * math.prod(self.sizes.values())

    def fill_value(self, name: str) -> float:
        """What stands where nothing has been written."""
        return math.nan if np.dtype(self.dtypes[name]).kind == "f" else 0

    def blank(self, group: xr.Dataset) -> xr.Dataset:
        shape, dimensions = tuple(self.sizes.values()), tuple(self.sizes)
        return group.assign(
            {
                name: (dimensions, np.full(shape, self.fill_value(name), dtype), description(name))
                for name, dtype in self.dtypes.items()
            }
        )

    def create(self, file: h5py.File) -> None:
        """Add the variables to their group, empty. Space is taken only as blocks are written."""
        *outer, length = self.sizes.values()
        chunks = (*[1] * len(outer), math.ceil(length / math.ceil(length / CHUNK_ROWS)))
        with h5netcdf.File(file, "a") as netcdf:
            group = netcdf[self.group]
            for dimension, size in self.sizes.items():
                if dimension not in group.dimensions:
                    group.dimensions[dimension] = size
            for name, dtype in self.dtypes.items():
                fill = None if self.fill_value(name) == 0 else math.nan
                variable = group.create_variable(
                    name, tuple(self.sizes), dtype, fillvalue=fill, chunks=chunks, fletcher32=True
                )
                variable.attrs.update(description(name))
