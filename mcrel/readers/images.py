"""Images, as rows of black and white pixels."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcrel.core import checks
from mcrel.core.errors import InputError, naming_its_file
from mcrel.readers.arrays import numbers_in
from mcrel.readers.files import ARRAYS, TABLES, UserFile, recognised
from mcrel.readers.options import DETECT, TableOptions
from mcrel.readers.table import table_of
from mcrel.readers.text import FilePath

_IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
_LABEL_NAMES = ("label", "class", "target")


@naming_its_file
def read_images(
    path: FilePath,
    options: TableOptions = DETECT,
    *,
    threshold: float | None = None,
    label_column: int | None = None,
) -> tuple[NDArray[np.bool_], str]:
    """Images, as rows of pixels that are on or off.

    Parameters
    ----------
    path
        An IDX file, as MNIST comes in, an array, or a table with one image a row.
    options
        What is not to be detected.
    threshold
        Pixels above it are on. It defaults to 0.5 for pixels in [0, 1], and to 127 for pixels in [0, 255].
    label_column
        The position of a table's column of labels, which is left out. So is one named label, class or target.

    Returns
    -------
    tuple
        An array with a row for each image, and a line that says how it was read.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("digits.csv").write_text("label,a,b\\n7,0,255\\n1,200,3")
    >>> read_images("digits.csv")[0].tolist()
    [[False, True], [True, False]]
    """
    file = recognised(path, options, "images", (*TABLES, "idx"))
    if file.format in ARRAYS:
        pixels, source = numbers_in(file)[0], "an array"
    elif file.format == "idx":
        pixels, source = _read_idx(file), "an IDX file"
    else:
        pixels, source = _read_pixel_table(file, label_column)
    if label_column is not None and file.format in (*ARRAYS, "idx"):
        raise InputError(f"label_column is for tables of text, and does not apply to {source}")
    if pixels.ndim < 2 or pixels.size == 0:
        raise InputError(f"images need an axis of pixels, but the shape is {pixels.shape}; are these labels?")
    low, high = float(pixels.min()), float(pixels.max())
    if not math.isfinite(high - low) or (threshold is None and not 0 <= low <= high <= 255):
        raise InputError(
            f"the pixels are out of range: they run from {low:g} to {high:g}, "
            "and must lie in [0, 1] or [0, 255] unless a threshold is set"
        )
    threshold = (0.5 if high <= 1 else 127) if threshold is None else checks.real("threshold", threshold)
    if not low <= threshold < high:
        raise InputError(
            f"the pixels run from {low:g} to {high:g}, all on one side of {threshold:g}; set threshold"
        )
    images = pixels.reshape(len(pixels), -1) > threshold
    count = f"{len(images):,} images of {images.shape[1]:,} pixels"
    return images, f"{count} from {source}; {images.mean():.1%} of the pixels are above {threshold:g}"


def _read_idx(file: UserFile) -> NDArray[Any]:
    """Two zero bytes, a type, a rank, then the sizes and the values, all big-endian."""
    file.options.check_unused("an IDX file")
    data = file.data
    if len(data) < 4 or len(data) < (start := 4 + 4 * data[3]):
        raise InputError("the IDX file is truncated within its header")
    if data[2] not in _IDX_TYPES:
        raise InputError(f"the IDX file has the unknown type {data[2]:#04x}")
    shape, dtype = np.frombuffer(data[4:start], ">u4").tolist(), np.dtype(_IDX_TYPES[data[2]])
    if (expected := start + math.prod(shape) * dtype.itemsize) != len(data):
        raise InputError(
            f"the IDX file is {'truncated' if len(data) < expected else 'too long'}: "
            f"its shape {tuple(shape)} takes {expected:,} bytes, and it has {len(data):,}"
        )
    return np.frombuffer(data, dtype, offset=start).reshape(shape)


def _read_pixel_table(file: UserFile, label_column: int | None) -> tuple[NDArray[Any], str]:
    table, options = table_of(file), file.options
    width = len(table.names)
    labels = [at for at, name in enumerate(table.names) if name.lower() in _LABEL_NAMES]
    if label_column is not None:
        labels = [checks.integer("label_column", label_column, low=-width, high=width - 1) % width]
    elif not labels and options.columns is None and width > 64 and math.isqrt(width - 1) ** 2 == width - 1:
        raise InputError(
            f"{width} columns are a square image and one more, which may be a label; "
            "set label_column to 0 for the first or -1 for the last, or list the columns"
        )
    if len(labels) == width:
        raise InputError("there are labels, but no pixels")
    table.refuse_text(but=labels)
    left_out = "".join(f"; left out the column {table.names[at]!r}" for at in labels)
    pixels = table.numbers([at for at in range(width) if at not in labels])
    return pixels, f"a table ({table.description}{left_out})"
