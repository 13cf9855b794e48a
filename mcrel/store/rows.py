"""Variables too large for memory, filled block by block."""

import math
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple, Self

import h5py
import numpy as np
import xarray as xr

from mcrel.engine.work import Work
from mcrel.store import netcdf

CHUNK_ROWS = 2**15
_LEAST_CHUNK_ROWS, _CHUNK_BYTES = 2**9, 2**20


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

    def holding(self, work: Work) -> Self:
        """With room for the rows of each task, and for its longest text. If they may end up unequal, NaN pads them."""
        row_counts = work.row_counts()
        last, longest = list(self.sizes)[-1], max(row_counts, default=0)
        is_padded = self.is_open_ended or longest > self.sizes[last]
        columns = {
            name: (
                work.dtype_of(name) or dtype if _is_text(dtype) else "f8" if is_padded else dtype,
                attributes,
            )
            for name, (dtype, attributes) in self.columns.items()
        }
        if not is_padded:
            return self._replace(columns=columns)
        usual = sum(row_counts) // (int(np.count_nonzero(row_counts)) or 1)
        return self._replace(
            sizes={**self.sizes, last: max(longest, self.sizes[last])},
            columns=columns,
            chunk_rows=int(np.clip(usual // 2, _LEAST_CHUNK_ROWS, CHUNK_ROWS)),  # a chunk is stored whole
        )

    @property
    def row_bytes(self) -> int:
        return sum(np.dtype(dtype).itemsize for dtype, _ in self.columns.values())

    @property
    def total_bytes(self) -> int:
        return self.row_bytes * math.prod(self.sizes.values())

    def blank(self, group: xr.Dataset) -> xr.Dataset:
        """Where nothing has been written, a real number is NaN, a whole one is 0, and text is empty."""
        blanks = {}
        for name, (dtype, attributes) in self.columns.items():
            blank = np.full(tuple(self.sizes.values()), _fill_value(dtype) or np.zeros((), dtype), dtype)
            blanks[name] = tuple(self.sizes), blank, attributes
        return group.assign(blanks).set_coords(self._texts)

    def create(self, file: h5py.File) -> None:
        """Add the variables to their group, empty. Space is taken only as blocks are written."""
        *outer, length = self.sizes.values()
        for name, (dtype, attributes) in self.columns.items():
            options = storage_for(dtype, length, self.chunk_rows)
            options |= {"chunks": (*[1] * len(outer), *options["chunks"]), "fillvalue": _fill_value(dtype)}
            netcdf.add_variable(file[self.group], name, self.sizes, attributes, dtype=dtype, **options)
        netcdf.mark_coordinates(file[self.group], self._texts)

    @property
    def _texts(self) -> list[str]:
        """They are coordinates, so that they follow a selection, and whatever takes means passes over them."""
        return [name for name, (dtype, _) in self.columns.items() if _is_text(dtype)]

    def __str__(self) -> str:
        sizes = ", ".join(f"{dimension}: {size}" for dimension, size in self.sizes.items())
        return f"/{self.group} ({sizes}): {', '.join(self.columns)}"


def storage_for(dtype: Any, length: int, chunk_rows: int = CHUNK_ROWS) -> dict[str, Any]:
    """h5py's options for a column of so many rows. Text is compressed, which also makes its padding free."""
    most_rows = min(chunk_rows, max(_CHUNK_BYTES // np.dtype(dtype).itemsize, 1))
    chunks = (math.ceil(length / math.ceil(length / most_rows)),)
    return {"chunks": chunks, "fletcher32": True, "compression": "gzip" if _is_text(dtype) else None}


def _is_text(dtype: Any) -> bool:
    return bool(np.dtype(dtype).kind == "S")


def _fill_value(dtype: Any) -> float | None:
    return math.nan if np.dtype(dtype).kind == "f" else None
