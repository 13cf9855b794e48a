"""A file of counts, labels or words as a Profile."""

import unicodedata
import warnings
from collections import Counter
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd
import regex

from mcrel.base.checks import LARGEST_EXACT_INTEGER, Floats
from mcrel.base.errors import InputError, ReliabilityWarning, naming
from mcrel.base.table_hints import look_like_counts, names_the_samples
from mcrel.profile import Profile
from mcrel.readers.numbers import mostly_numeric
from mcrel.readers.options import DETECT, TableOptions, override
from mcrel.readers.table import SAMPLE_ROWS, Table, read_table
from mcrel.readers.text import FilePath, open_text, shown

_WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+(?:'[\p{L}\p{M}\p{N}]+)*")
COUNT_NAMES = {"count", "counts", "freq", "frequency", "occurrences"}
TOTAL_NAMES = {"total", "grand total", "sum", "all"}


class Sample(NamedTuple):
    """A file's profile, and one line that says how the file was read."""

    profile: Profile
    description: str


def read_labels(path: FilePath, options: TableOptions = DETECT) -> Sample:
    """Each line, or each row of the chosen columns, is one observation. Labels are compared as text."""
    table = read_table(path, options, labels=True)
    labels = table.codes[:, 0] if len(table.names) == 1 else table.codes
    n_empty = np.count_nonzero(table.codes == 0)
    note = f"; an empty cell is a label ({n_empty:,} found)" if n_empty else ""
    if _may_be_counts(table):
        message = f"{path} looks like counts, but was read as labels; give --counts, or --table for one sample a row"
        warnings.warn(message, ReliabilityWarning, stacklevel=2)
    return Sample(Profile.from_labels(labels), table.description + note)


def _may_be_counts(table: Table) -> bool:
    if len(table.codes) == 1:
        return len(table.names) > 1 and all(cell.isdecimal() for cell in table.cells[0, 1:])
    if len(table.names) > 1 or not all(
        cell.isdecimal() for cell in table.texts[table.codes[:SAMPLE_ROWS, 0]]
    ):
        return False
    return look_like_counts(np.asarray(pd.to_numeric(table.texts, errors="coerce"))[table.codes[:, 0]])


def read_count_table(path: FilePath, options: TableOptions = DETECT) -> tuple[pd.DataFrame, str]:
    """Counts with a sample a row and a state a column, as `analysis.measure_table` takes them.

    Parameters
    ----------
    path
        A table. Its first column names the samples if it holds text, if it counts up by one, or if its header is a word
        such as plot, site or sample.
    options
        What is not to be detected.

    Examples
    --------
    >>> read_count_table("plots.csv")[0].shape  # doctest: +SKIP
    (50, 225)
    """
    table = read_table(path, options, keeps_index=True)
    first = pd.Series(table.texts[table.codes[:, 0]])
    is_named = len(table.names) > 1 and (table.has_index or names_the_samples(table.names[0], first))
    table_of_counts = replace(table, names=table.names[is_named:], codes=table.codes[:, is_named:])
    counts = np.column_stack(
        [table_of_counts.column(at, whole=True) for at in range(len(table_of_counts.names))]
    )
    with naming(path):
        for column, values in enumerate(counts.T):
            _check_counts(table_of_counts, column, values)
        for labels, totals, line in (
            (table_of_counts.names, counts.sum(axis=0), "column"),
            (first, counts.sum(axis=1), "row"),
        ):
            if (last := list(labels)[-1]).lower().rstrip(":") in TOTAL_NAMES and 2 * totals[
                -1
            ] == totals.sum():
                raise InputError(f"the last {line}, {shown(last)}, sums the others; remove it")
    note = "; its first column names the samples" if is_named else "; the samples are numbered from 0"
    frame = pd.DataFrame(
        counts.astype(np.int64),
        first if is_named else pd.Index(list(range(len(first)))),
        table_of_counts.names,
    )
    return frame, table.description + note


def read_counts(path: FilePath, options: TableOptions = DETECT) -> Sample:
    """Each line, or each row of a table such as `word,count`, says how often one state was seen."""
    table = read_table(path, options)
    with naming(path):
        column = _count_column(table)
    counts = table.numbers([column], whole=True)[:, 0]
    with naming(path):
        _check_counts(table, column, counts)
        profile = Profile.from_counts(counts)
        _check_states(table, column, counts)
    note = f"; counts from column {shown(table.names[column])}" if len(table.names) > 1 else ""
    return Sample(profile, table.description + note)


def read_words(path: FilePath, options: TableOptions = DETECT) -> Sample:
    """A word is a run of letters or digits, with any apostrophes inside it. Case is ignored."""
    counts: Counter[str] = Counter()
    with naming(path), open_text(path, options.encoding) as file:
        options.check_unused("prose", but=("encoding", "skip_rows"))
        for line in islice(file, options.skip_rows, None):
            counts.update(_WORD.findall(unicodedata.normalize("NFC", line).casefold().replace("’", "'")))
        if not counts:
            raise InputError("there are no words")
    commonest = ", ".join(shown(word) for word, _ in counts.most_common(3))
    return Sample(
        Profile.from_counts(counts), f"{counts.total():,} words, in any case; the commonest are {commonest}"
    )


def _count_column(table: Table) -> int:
    if len(table.names) == 1:
        return 0
    head = table.texts[table.codes[:SAMPLE_ROWS]]
    named = [at for at, name in enumerate(table.names) if name.lower() in COUNT_NAMES]
    candidates = named or [at for at, cells in enumerate(head.T) if mostly_numeric(cells)]
    if len(candidates) == 1:
        return candidates[0]
    if _is_split_at_a_decimal_comma(table) and candidates == [0, 1]:
        return 0
    cause = "several columns" if candidates else "no column"
    raise InputError(
        f"{cause} may hold the counts ({table.description}); {override('columns')} to one name or position"
        + (f", or {override('decimal')} if a comma is part of a number" if len(candidates) == 2 else "")
    )


def _is_split_at_a_decimal_comma(table: Table) -> bool:
    """Lines such as `12,0` give the same counts whether they are one number or two."""
    return set(table.texts[pd.unique(table.codes[:, -1])]) <= {"0", "00"}


def _check_counts(table: Table, column: int, counts: Floats) -> None:
    for wrong, fault in (
        (counts < 0, "is negative"),
        (counts != np.floor(counts), "is not a whole number"),
        (counts >= LARGEST_EXACT_INTEGER, "is past the limit of 2^53"),
    ):
        if wrong.any():
            raise InputError(f"{table.locate(int(wrong.argmax()), column)} {fault}, so it cannot be a count")


def _check_states(table: Table, column: int, counts: Floats) -> None:
    """Refuse rows whose labels show that they are not one state each."""
    labels = np.delete(table.codes, column, axis=1)
    if labels.size == 0 or (column == 0 and _is_split_at_a_decimal_comma(table)):
        return
    advice = f"or {override('columns')} to the counts alone to take each row as a state"
    last_label = table.texts[labels[-1, 0]]
    if last_label.lower().rstrip(":") in TOTAL_NAMES and 2 * counts[-1] == counts.sum():
        raise InputError(
            f"line {table.lines[-1]}: {shown(last_label)} sums the rows above; remove it, {advice}"
        )
    repeated = pd.DataFrame(labels).duplicated().to_numpy() & labels.any(axis=1)
    if repeated.any():
        row = repeated.argmax()
        label = shown(", ".join(table.texts[labels[row]]))
        raise InputError(f"line {table.lines[row]}: {label} is listed twice; add up its counts, {advice}")
