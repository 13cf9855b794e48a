"""A file of labels as a Profile."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mcrel.core.errors import InputError, naming_its_file
from mcrel.core.labels import row_keys
from mcrel.core.table_hints import look_like_counts
from mcrel.profile import GroupedProfile, Profile
from mcrel.readers import doubts
from mcrel.readers.files import ALIGNMENTS, TABLES, UserFile, recognised
from mcrel.readers.options import DETECT, TableOptions, override
from mcrel.readers.table import Table, column_positions, table_of
from mcrel.readers.text import FilePath, shown

_MOST_JUDGED = 10**5  # rows, by which labels are suspected of being counts


class Sample(NamedTuple):
    """A file's profile, and one line that says how the file was read."""

    profile: Profile
    description: str


@naming_its_file
def read_labels(path: FilePath, options: TableOptions = DETECT, *, groups: str | int | None = None) -> Sample:
    """A sample in which each line, or each row of the chosen columns, is one observation.

    Parameters
    ----------
    path
        A table, a workbook, JSON, an array, or sequences, each of which is one label. Labels are compared as text.
    options
        What is not to be detected.
    groups
        The name or position of a column that holds each row's group, and is no part of its label. The profile keeps
        the groups, and `analysis.measure` and `compare` take only those to be independent.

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
    table, group_codes = _without_groups(file, groups)
    keys = table.codes[:, 0] if len(table.names) == 1 else pd.factorize(row_keys(table.codes))[0]
    counts, n_empty = np.bincount(keys), table.codes.size - np.count_nonzero(table.codes)
    if group_codes is None:
        profile = Profile.from_counts(counts)
    else:
        profile = GroupedProfile.from_codes(keys.astype(np.uint64), group_codes)
    if _may_be_counts(table):
        file.warn(
            "this looks like counts, but was read as labels; give --counts, or --table for one sample a row"
        )
    else:
        doubts.of_labels(file, table, profile, (counts[keys[0]], counts[keys[-1]]))
    note = f"; an empty cell is a label ({n_empty:,} found)" if n_empty else ""
    return Sample(profile, table.description + note)


def _without_groups(file: UserFile, groups: str | int | None) -> tuple[Table, NDArray[Any] | None]:
    """The columns of the labels, and a code for each row's group."""
    options = file.options
    if groups is None:
        return table_of(file, labels=True), None
    if options.columns is not None:
        file.options = replace(options, columns=[*options.columns, groups])
    elif options.header is None and not str(groups).isdecimal():
        file.options = replace(options, header=True)
    table = table_of(file)
    at = len(table.names) - 1 if options.columns else column_positions(table.names, [groups])[0]
    if len(table.names) == 1:
        raise InputError(f"there is no column of labels beside that of the groups; {override('delimiter')}")
    if not (codes := table.codes[:, at]).all():
        raise InputError(
            f"line {table.lines[codes.argmin()]} has no group in column {shown(table.names[at])}"
        )
    description = f"{table.description}; groups from column {shown(table.names[at])}"
    return replace(table.without(at), description=description), codes


def _may_be_counts(table: Table) -> bool:
    if len(table.codes) == 1:
        return len(table.names) > 1 and all(cell.isdecimal() for cell in table.cells[0, 1:])
    if len(table.names) > 1 or not all(cell.isdecimal() for cell in table.head[:, 0]):
        return False
    return look_like_counts(
        np.asarray(pd.to_numeric(table.texts, errors="coerce"))[table.codes[:_MOST_JUDGED, 0]]
    )
