"""Files of counts: of one sample's states, of its frequencies, or of several samples."""

import numpy as np
import pandas as pd

from mcrel.core.checks import LARGEST_EXACT_INTEGER, Floats
from mcrel.core.errors import InputError, naming_its_file
from mcrel.core.labels import row_keys
from mcrel.core.table_hints import names_the_samples
from mcrel.profile import Profile
from mcrel.readers import doubts
from mcrel.readers.doubts import COUNT_NAME, TOTAL_NAME
from mcrel.readers.files import TABLES, recognised
from mcrel.readers.numbers import mostly_numeric
from mcrel.readers.options import DETECT, TableOptions, override
from mcrel.readers.samples import Sample
from mcrel.readers.table import Table, table_of
from mcrel.readers.text import FilePath, shown

_ALONG_A_ROW = f"{override('transpose')} if the counts run along a row"
_NAMES_OF_M = ("m", "mk", "m_k")


@naming_its_file
def read_counts(path: FilePath, options: TableOptions = DETECT) -> Sample:
    """A sample in which each line, or each row of a table such as `word,count`, says how often one state was seen.

    Parameters
    ----------
    path
        A table, the output of `uniq -c`, a workbook, JSON or an array.
    options
        What is not to be detected.

    Returns
    -------
    Sample

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("trees.csv").write_text("tree,count\\noak,7\\nash,2\\nelm,2")
    >>> read_counts("trees.csv").profile
    Profile(k=[2, 7], m=[2, 1])
    """
    file = recognised(path, options, "counts", TABLES)
    table = table_of(file, may_be_tallied=True, advice=_ALONG_A_ROW)
    column = _count_column(table)
    counts = counts_in(table, column)
    _check_rows(table, column, counts)
    profile = Profile(*np.unique(counts, return_counts=True))
    doubts.of_last_row(file, table, counts[:, None])
    doubts.of_counts(file, table, column)
    note = f"; counts from column {shown(table.names[column])}" if len(table.names) > 1 else ""
    return Sample(profile, table.description + note)


@naming_its_file
def read_histogram(path: FilePath, options: TableOptions = DETECT) -> Sample:
    """A sample from rows of (k, m_k): m_k states were each seen k times. Counters of k-mers write these.

    Parameters
    ----------
    path
        A table, a workbook, JSON or an array, with k and m_k in that order.
    options
        What is not to be detected. `columns` names those two in a wider table, or if they are the other way round.

    Returns
    -------
    Sample

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("kmers.txt").write_text("1 40\\n2 9\\n7 1")
    >>> read_histogram("kmers.txt").profile
    Profile(k=[1, 2, 7], m=[40, 9, 1])
    """
    file = recognised(path, options, "counts", TABLES)
    table = table_of(file, keeps_index=options.columns is None, advice=_ALONG_A_ROW)
    if table.has_index and len(table.names) > 2:
        table = table.without(0)
    in_order = f"{override('columns')} to those of k and m_k, in that order"
    if len(table.names) != 2:
        raise InputError(
            f"a histogram has two columns, not {len(table.names)}; {in_order}, or {_ALONG_A_ROW}"
        )
    of_k = int(options.columns is None and table.names[0].lower() in _NAMES_OF_M)
    k, m = counts_in(table, of_k), counts_in(table, 1 - of_k)
    if (repeated := pd.Series(k).duplicated()).any():
        raise InputError(f"{table.locate(repeated.argmax(), of_k)} is a k that is listed twice; {in_order}")
    profile = Profile(k, m)
    if options.columns is None and (np.diff(m) > 0).all() and not (np.diff(k) > 0).all() and len(k) > 2:
        file.warn(f"the column of m_k rises and that of k does not, so they may be swapped; {in_order}")
    return Sample(profile, f"{table.description}; k from column {shown(table.names[of_k])}")


@naming_its_file
def read_count_table(path: FilePath, options: TableOptions = DETECT) -> tuple[pd.DataFrame, str]:
    """Counts with a sample a row and a state a column, as `analysis.measure_table` takes them.

    Parameters
    ----------
    path
        A table. Its first column names the samples if it holds text, if it counts up by one, or if its header is a word
        such as plot, site or sample.
    options
        What is not to be detected. With `transpose`, each column of the file is a sample.

    Returns
    -------
    tuple
        A data frame of counts, and a line that says how it was read.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("plots.csv").write_text("plot,oak,ash\\nnorth,3,1\\nsouth,0,4")
    >>> read_count_table("plots.csv")[0].loc["south"].tolist()
    [0, 4]
    """
    file = recognised(path, options, "counts", TABLES)
    table = table_of(file, keeps_index=True)
    first = pd.Series(table.texts[table.codes[:, 0]])
    is_named = len(table.names) > 1 and (table.has_index or names_the_samples(table.names[0], first))
    states = table.names[is_named:]
    table.refuse_text(
        f"{override('columns')} to any names of the samples and then the counts", but=range(is_named)
    )
    counts = np.column_stack([counts_in(table, at) for at in range(is_named, len(table.names))])
    totals = counts.sum(axis=0)
    for name, total in zip(states, totals, strict=True):
        if _is_total(name, total, totals):
            raise InputError(
                f"the column, {shown(name)}, sums the others; {override('columns')} to the others"
            )
    if _is_total(last := first.iloc[-1], counts[-1].sum(), totals):
        raise InputError(f"the last row, {shown(last)}, sums the others; {override('skip_footer', 1)}")
    doubts.of_states(file, states, counts)
    doubts.of_last_row(file, table, counts)
    note = "; its first column names the samples" if is_named else "; the samples are numbered from 0"
    return pd.DataFrame(
        counts.astype(np.int64), first if is_named else None, states
    ), table.description + note


def _count_column(table: Table) -> int:
    if len(table.names) == 1:
        return 0
    named = [at for at, name in enumerate(table.names) if COUNT_NAME.fullmatch(name)]
    candidates = named or [at for at, cells in enumerate(table.head.T) if mostly_numeric(cells)]
    if table.names == ("name", "value") and table.description.startswith("JSON"):
        return 1
    if len(candidates) == 1:
        return candidates[0]
    if _is_split_at_a_decimal_comma(table) and candidates == [0, 1]:
        return 0
    ways = {
        f"{override('columns')} to one name or position": True,
        _ALONG_A_ROW: len(table.codes) <= 2,
        "give --histogram for rows of (k, m_k)": len(candidates) == 2,
        "give --table for one sample a row": len(candidates) > 2 and len(table.codes) > 1,
        f"{override('decimal')} if a comma is part of a number": len(candidates) == 2
        and table.delimiter == ",",
        "leave out --counts for labels": not candidates,
    }
    raise InputError(
        f"{'several columns' if candidates else 'no column'} may hold the counts ({table.description}); "
        + ", or ".join(way for way, may_help in ways.items() if may_help)
    )


def _is_split_at_a_decimal_comma(table: Table) -> bool:
    """Lines such as `12,0` give the same counts whether they are one number or two."""
    return set(table.texts[pd.unique(table.codes[:, -1])]) <= {"0", "00"}


def counts_in(table: Table, column: int) -> Floats:
    counts = table.column(column, whole=True)
    for wrong, fault in (
        (counts < 0, "is negative"),
        (counts != np.floor(counts), "is not a whole number"),
        (counts >= LARGEST_EXACT_INTEGER, "is past the limit of 2^53"),
    ):
        if wrong.any():
            where = table.locate(int(wrong.argmax()), column)
            raise InputError(f"{where} {fault}, so it cannot be a count")
    return counts


def _is_total(name: str, count: float, all_counts: Floats) -> bool:
    return bool(TOTAL_NAME.fullmatch(name) and 2 * count == all_counts.sum())


def _check_rows(table: Table, column: int, counts: Floats) -> None:
    """Refuse rows whose labels show that they are not one state each."""
    labels = np.delete(table.codes, column, axis=1)
    if labels.size == 0 or (column == 0 and _is_split_at_a_decimal_comma(table)):
        return
    if _is_total(last := table.texts[labels[-1, 0]], counts[-1], counts):
        raise InputError(
            f"line {table.lines[-1]}: {shown(last)} sums the rows above; {override('skip_footer', 1)} to leave "
            f"it out, or {override('columns')} to the counts alone to take each row as a state"
        )
    if labels.shape[1] == 1 and np.bincount(labels[:, 0])[1:].max(initial=0) <= 1:
        return
    repeated = pd.Series(row_keys(labels)).duplicated().to_numpy() & labels.any(axis=1)
    if repeated.any():
        row = repeated.argmax()
        raise InputError(
            f"line {table.lines[row]}: {shown(', '.join(table.texts[labels[row]]))} is listed twice; "
            f"add up its counts, or {override('columns')} to the counts alone to take each row as a state"
        )
