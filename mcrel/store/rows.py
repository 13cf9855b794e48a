"""Variables too large for memory, filled block by block."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple, Self

import h5py
import numpy as np
import xarray as xr

from mcrel.store import netcdf

CHUNK_ROWS = 2**15
_LEAST_CHUNK_ROWS = 2**9


class RowLayout(NamedTuple):
    """Variables that share their dimensions. Tasks fill them along the last one.

    The rest of their group, such as its coordinates, is a result like any other.
    """

    group: str
    sizes: Mapping[str, int]
    columns: Mapping[str, tuple[Any, dict[str, str]]]  # the type and the attributes of each variable
    is_open_ended: bool = False  # the last size then follows the rows that there are
    chunk_rows: int = CHUNK_ROWS

    @classmethod
    def stored(cls, file: h5py.File, name: str) -> Self:
        """As the file itself has it: those variables of the group that have the most dimensions."""
        variables = netcdf.variables_of(file[name])
        first, dimensions = max(variables.values(), key=lambda found: len(found[1]))
        columns = {
            key: (variable.dtype, netcdf.attributes_of(variable))
            for key, (variable, _) in variables.items()
            if variable.ndim == first.ndim
        }
        return cls(name, dict(zip(dimensions, first.shape, strict=True)), columns)

    def only(self, names: Collection[str]) -> Self:
        return self._replace(columns={name: column for name, column in self.columns.items() if name in names})

    def holding(self, row_counts: Sequence[int]) -> Self:
        """With room for so many rows of each task. If they may end up unequal, all is padded with NaN."""
        last, longest = list(self.sizes)[-1], max(row_counts, default=0)
        if not self.is_open_ended and longest <= self.sizes[last]:
            return self
        usual = sum(row_counts) // (int(np.count_nonzero(row_counts)) or 1)
        return self._replace(
            sizes={**self.sizes, last: max(longest, self.sizes[last])},
            columns={name: ("f8", attributes) for name, (_, attributes) in self.columns.items()},
            chunk_rows=int(np.clip(usual // 2, _LEAST_CHUNK_ROWS, CHUNK_ROWS)),  # a chunk is stored whole
        )

    @property
    def row_bytes(self) -> int:
        return sum(np.dtype(dtype).itemsize for dtype, _ in self.columns.values())

    @property
    def total_bytes(self) -> int:
        return self.row_bytes * math.prod(self.sizes.values())

    def blank(self, group: xr.Dataset) -> xr.Dataset:
        """Where nothing has been written, a real number is NaN and a whole one is 0."""
        shape, dimensions = tuple(self.sizes.values()), tuple(self.sizes)
        return group.assign(
            {
                name: (dimensions, np.full(shape, _fill_value(dtype) or 0, dtype), attributes)
                for name, (dtype, attributes) in self.columns.items()
            }
        )

    def create(self, file: h5py.File) -> None:
        """Add the variables to their group, empty. Space is taken only as blocks are written."""
        *outer, length = self.sizes.values()
        chunks = (*[1] * len(outer), math.ceil(length / math.ceil(length / self.chunk_rows)))
        for name, (dtype, attributes) in self.columns.items():
            options = {"dtype": dtype, "fillvalue": _fill_value(dtype), "chunks": chunks, "fletcher32": True}
            netcdf.add_variable(file[self.group], name, self.sizes, attributes, **options)

    def __str__(self) -> str:
        sizes = ", ".join(f"{dimension}: {size}" for dimension, size in self.sizes.items())
        return f"/{self.group} ({sizes}): {', '.join(self.columns)}"


def _fill_value(dtype: Any) -> float | None:
    return math.nan if np.dtype(dtype).kind == "f" else None
