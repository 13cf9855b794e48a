"""Rows of binary data, to which a spin model is fitted."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mcrel.core.errors import InputError, naming_its_file
from mcrel.core.labels import row_keys
from mcrel.readers.arrays import numbers_in
from mcrel.readers.counts import counts_in
from mcrel.readers.doubts import COUNT_NAME
from mcrel.readers.files import ARRAYS, TABLES, UserFile, recognised
from mcrel.readers.numbers import looks_like_a_name, looks_numeric, parse_numbers
from mcrel.readers.options import DETECT, TableOptions, override
from mcrel.readers.table import Table, column_positions, table_of
from mcrel.readers.text import FilePath, check_shape, shown

_WORDS = {"true": "1", "false": "0", "yes": "1", "no": "0"}
_UP = ("+", "y", "t", "up", "on", "present", "yea", "for", "agree")
_ALSO_COUNTS = re.compile(r"num_occurrences|n|weight|multiplicity", re.IGNORECASE)


@naming_its_file
def read_binary(
    path: FilePath, options: TableOptions = DETECT, *, counts: str | int | None = None
) -> tuple[Any, str]:
    """Rows of binary data, with a column for each spin.

    Parameters
    ----------
    path
        A table or an array of any two values, such as 0 and 1, ±1, or yes and no. One column of words such as 0110 has
        a spin for each character.
    options
        What is not to be detected.
    counts
        The name or position of a column that says how often each row was seen. One named count or num_occurrences is
        found by itself.

    Returns
    -------
    tuple
        The array, and a line that says how it was read and which value is up.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("votes.txt").write_text("011\\n110")
    >>> read_binary("votes.txt")[0].tolist()
    [[0.0, 1.0, 1.0], [1.0, 1.0, 0.0]]
    """
    file, times = recognised(path, options, "binary data", TABLES), None
    if file.format in ARRAYS and counts is None and options.columns is None:
        rows, description = numbers_in(file)
    else:
        table, times = _without_counts(file, counts)
        rows, description = _numbers_in(table)
    values = pd.unique(rows.ravel())
    if len(values) == 2 and set(values) not in ({0, 1}, {-1, 1}) and np.isfinite(values).all():
        rows, description = (rows == values.max()).astype(float), f"{description}; {values.max():g} is up"
    if times is not None:
        check_shape(int(times.sum()), rows.shape[1])
        rows = rows.repeat(times.astype(int), axis=0)
    return rows, description


def _without_counts(file: UserFile, counts: str | int | None) -> tuple[Table, Any]:
    """The chosen columns, and the counts. Those are looked for among all, as a row without its count misleads."""
    options = file.options
    is_named = any(not str(column).isdecimal() for column in (*(options.columns or ()), counts or 0))
    header = True if is_named and options.header is None else options.header
    file.options = replace(options, columns=None, header=header)
    whole, times = table_of(file), None
    chosen = column_positions(whole.names, options.columns)
    found = [] if counts is None else column_positions(whole.names, [counts])
    for at, name in enumerate(whole.names if counts is None else ()):
        if len(whole.names) > 1 and (COUNT_NAME.fullmatch(name) or _ALSO_COUNTS.fullmatch(name)):
            values, rows = set(whole.texts[whole.codes[:, at]]), row_keys(whole.without(at).codes)
            is_spin = values <= set(whole.texts[np.unique(whole.without(at).codes)]) and len(values) <= 2
            if not is_spin and (at in chosen or len(pd.unique(rows)) == len(rows) or "occurrences" in name):
                found.append(at)
    if len(found) > 1:
        raise InputError(f"several columns may hold counts; {override('counts')} to one")
    table = whole.only([at for at in chosen if at not in found])
    description = whole.description + f"; {len(table.names)} of the columns" * (options.columns is not None)
    for at in found:
        times = counts_in(whole, at)
        description += f"; {times.sum():,.0f} observations, by the counts in column {shown(whole.names[at])}"
    return replace(table, description=description), times


def _numbers_in(table: Table) -> tuple[Any, str]:
    cells, description = table.cells, table.description
    words: list[str] = cells[:, 0].tolist() if len(table.names) == 1 else []
    if words and all(re.fullmatch(r"[01]{2,}|[+-]{2,}", word) for word in words):
        if short := [row for row, word in enumerate(words) if len(word) != len(words[0])]:
            raise InputError(f"{table.locate(short[0], 0)} is not as long as the first row")
        cells = np.array(list(map(list, words)), object)
        description += "; one spin for each character"
    codes, distinct = pd.factorize(cells.ravel())
    codes, texts = codes.reshape(cells.shape), [text.casefold() for text in distinct]
    values = sorted(set(texts), key=lambda text: (text in _UP or _WORDS.get(text) == "1", text))
    if set(values) <= {"+", "-"}:
        meanings = {"+": "1", "-": "-1"}
    elif len(values) == 2 and all(map(looks_like_a_name, values)):
        meanings = dict(zip(values, "01", strict=True))
    else:
        meanings = _WORDS
        known = [at for at, cell in enumerate(table.head[0]) if cell.casefold() in _WORDS]
        table.refuse_text(f"the data may have only two values; {override('columns')} to the spins", but=known)
    if ups := [text for text in values if meanings.get(text) == "1" and not looks_numeric(text)]:
        description += f"; {shown(ups[0])} is up"

    def locate(index: int) -> str:
        row, column = np.argwhere(codes == index)[0]
        return table.locate(row, min(column, len(table.names) - 1))

    texts = [meanings.get(text, text) for text in texts]
    return parse_numbers(texts, table.decimal, whole=True, locate=locate)[codes], description
