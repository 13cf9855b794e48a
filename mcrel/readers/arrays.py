"""A file of numbers as an array: NumPy's formats, or a table of text."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from scipy import sparse

from mcrel.base.errors import InputError, naming
from mcrel.readers.options import DETECT, TableOptions
from mcrel.readers.table import read_table
from mcrel.readers.text import FilePath


@contextmanager
def reading_numpy(path: FilePath) -> Iterator[None]:
    """NumPy reports a damaged file, or one that holds pickled objects, as any of these errors."""
    with naming(path):
        try:
            yield
        except InputError:
            raise
        except (ValueError, OSError, EOFError, KeyError, BadZipFile) as error:
            raise InputError(f"this cannot be read as NumPy arrays of numbers: {error}") from None


def read_array(path: FilePath, options: TableOptions = DETECT) -> tuple[Any, str]:
    """The numbers of a .npy file, a SciPy sparse .npz file or a table, and a line that describes them."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".npy", ".npz"):
        table = read_table(path, options)
        return table.numbers(), table.description
    with reading_numpy(path):
        options.check_unused("NumPy files")
        array = np.load(path) if suffix == ".npy" else sparse.load_npz(path)
        if getattr(array, "dtype", np.dtype(object)).kind not in "biuf":
            raise InputError("this is not one array of real numbers")
    return array, f"{array.dtype} array of shape {array.shape}"
