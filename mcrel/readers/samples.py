"""A file of labels as a Profile."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mcrel.base.labels import row_keys
from mcrel.base.table_hints import look_like_counts
from mcrel.profile import Profile
from mcrel.readers import doubts
from mcrel.readers.bulk import read_bulk
from mcrel.readers.files import ALIGNMENTS, TABLES, recognised
from mcrel.readers.options import DETECT, TableOptions
from mcrel.readers.table import Table, table_of
from mcrel.readers.text import FilePath


class Sample(NamedTuple):
    """A file's profile, and one line that says how the file was read."""

    profile: Profile
    description: str


def read_labels(path: FilePath, options: TableOptions = DETECT) -> Sample:
    """A sample in which each line, or each row of the chosen columns, is one observation.

    Parameters
    ----------
    path
        A table, a workbook, JSON, an array, or sequences, each of which is one label. Labels are compared as text.
    options
        What is not to be detected.

    Returns
    -------
    Sample

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("trees.txt").write_text("oak\\nash\\noak")
    >>> read_labels("trees.txt").profile
    Profile(k=[1, 2], m=[1, 1])
    """
    file = recognised(path, options, "labels", TABLES + ALIGNMENTS)
    keys: NDArray[Any]
    if (bulk := read_bulk(file)) and bulk.keys is not None:
        table, keys, n_empty = bulk.excerpt, bulk.keys, 0
        for doubt in table.doubts:
            file.warn(doubt)
    else:
        table = table_of(file, labels=True)
        keys, n_empty = row_keys(table.codes), int(np.count_nonzero(table.codes == 0))
    profile = Profile.from_counts(np.unique(keys, return_counts=True)[1])
    if _may_be_counts(table):
        file.warn(
            "this looks like counts, but was read as labels; give --counts, or --table for one sample a row"
        )
    else:
        ends = int(np.count_nonzero(keys == keys[0])), int(np.count_nonzero(keys == keys[-1]))
        doubts.of_labels(file, table, profile, ends)
    note = f"; an empty cell is a label ({n_empty:,} found)" if n_empty else ""
    return Sample(profile, table.description + note)


def _may_be_counts(table: Table) -> bool:
    if len(table.codes) == 1:
        return len(table.names) > 1 and all(cell.isdecimal() for cell in table.cells[0, 1:])
    if len(table.names) > 1 or not all(cell.isdecimal() for cell in table.head[:, 0]):
        return False
    return look_like_counts(np.asarray(pd.to_numeric(table.texts, errors="coerce"))[table.codes[:, 0]])
