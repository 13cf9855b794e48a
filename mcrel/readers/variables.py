"""Tables whose columns are variables: alignments and labels to select from, and measurements to cluster."""

import re
from statistics import mode

import numpy as np
import pandas as pd

from mcrel.core.errors import InputError, naming_its_file
from mcrel.readers import doubts
from mcrel.readers.alignments import NAMES, fits_without_insertions, read_sequences
from mcrel.readers.arrays import numbers_in
from mcrel.readers.files import ALIGNMENTS, ARRAYS, TABLES, UserFile, recognised
from mcrel.readers.numbers import mostly_numeric
from mcrel.readers.options import DETECT, TableOptions, override
from mcrel.readers.table import table_of
from mcrel.readers.text import FilePath, listed, shown

_DELIMITERS = set(",;\t")  # below a line such as ">50,age", they show it to be a header
_SEQUENCE = re.compile(r"[A-Za-z.-]{20,}|[01]{8,}")
_FEWEST_NAMED_ROWS = 4


@naming_its_file
def read_variables(path: FilePath, options: TableOptions = DETECT) -> tuple[pd.DataFrame, str]:
    """The letters of an alignment, or the cells of a table, with a column for each variable.

    Parameters
    ----------
    path
        An alignment in FASTA, A2M, A3M, Clustal, PHYLIP or Stockholm format, or a table or an array. In an alignment
        case is ignored, and `.` is the gap `-`. A single column of equally long words, such as 0110, has one variable
        for each character.
    options
        What is not to be detected.

    Returns
    -------
    tuple
        A data frame of the text itself, or of an array's numbers, and a line that says how it was read. The index of
        an alignment has the names of its sequences.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("family.fasta").write_text(">cat\\nMKV\\n>dog\\nMR-")
    >>> read_variables("family.fasta")[0].loc["dog"].tolist()
    ['M', 'R', '-']
    """
    file = recognised(path, options, "variables", TABLES + ALIGNMENTS)
    if file.format in ARRAYS:
        array, description = numbers_in(file)
        if array.ndim != 2:
            raise InputError(f"variables need rows and columns, but this is a {description}")
        return pd.DataFrame(array), description
    if file.format == "text" and options.format is None and _begins_like_fasta(file):
        file.format = "fasta"
    if file.format in ALIGNMENTS:
        return _alignment(file)
    table = table_of(file, labels=True)
    is_pair = len(table.names) == 2 and len(table.codes) >= _FEWEST_NAMED_ROWS and options.columns is None
    if is_pair and all(map(_SEQUENCE.fullmatch, table.head[len(table.head) // 2 :, 1])):
        file.warn(
            f"there are only two variables, which may be names and sequences; if so, {override('columns', 1)}"
        )
    if len(table.names) > 1:
        doubts.of_last_labels(file, table)
        return pd.DataFrame(table.cells, columns=table.names), table.description
    words = [(f"line {line}", word) for line, word in zip(table.lines, table.cells[:, 0], strict=True)]
    frame = _characters(words, f"; if the line is no data, {override('header')} or {override('skip_rows')}")
    if all(" " in word for _, word in words):
        file.warn(f"spaces are read as letters; if they divide columns, {override('delimiter', 'space')}")
    return frame, f"{table.description}; one variable for each character"


def _begins_like_fasta(file: UserFile) -> bool:
    """Where variables are expected, less is needed to show it than among labels."""
    lines = filter(str.strip, file.lines(file.options.skip_rows))
    return next(lines, "").lstrip().startswith(">") and not _DELIMITERS & set(next(lines, "").strip())


@naming_its_file
def read_points(path: FilePath, options: TableOptions = DETECT) -> tuple[np.ndarray, str]:
    """Rows of numbers, to be clustered.

    Parameters
    ----------
    path
        A table, a workbook, JSON or an array.
    options
        What is not to be detected. Unless `columns` are chosen, those that hold text are left out, and named.

    Returns
    -------
    tuple
        An array with a row for each point, and a line that says how it was read.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("points.csv").write_text("name,x,y\\na,0.5,2\\nb,1.5,3")
    >>> read_points("points.csv")[0].tolist()
    [[0.5, 2.0], [1.5, 3.0]]
    """
    file = recognised(path, options, "points", TABLES)
    if file.format in ARRAYS:
        return numbers_in(file)
    table = table_of(file)
    undecided = options.decimal is None and options.delimiter is None
    if undecided and (table.must_be_decimals or (table.may_be_decimals and table.has_title)):
        raise InputError(
            f"line {table.lines[0]} may be one number with a decimal comma, or two; "
            f"{override('decimal')} to ',' for one, or to '.' for two"
        )
    numeric = [at for at, cells in enumerate(table.head.T) if options.columns or mostly_numeric(cells)]
    if not numeric:
        raise InputError("no column holds numbers")
    points = np.column_stack([table.column(at) for at in numeric])
    doubts.of_last_row(file, table, points)
    doubts.of_points(file, [table.names[at] for at in numeric], points)
    texts = [name for at, name in enumerate(table.names) if at not in numeric]
    return points, table.description + f"; left out the text in {listed(texts)}" * bool(texts)


def _alignment(file: UserFile) -> tuple[pd.DataFrame, str]:
    records, note = read_sequences(file)
    is_a3m = len({len(row) for _, row in records}) > 1 and fits_without_insertions(file)
    advice = f"; if lower case marks insertions, {override('format', 'a3m')}" * is_a3m
    frame = _characters([(f"the sequence {shown(name)}", row) for name, row in records], advice)
    frame.index = pd.Index([name for name, _ in records], name="sequence")
    size = f"{len(frame):,} sequences and {frame.shape[1]:,} columns"
    return frame, f"{NAMES[file.format]} alignment of {size}{note}"


def _characters(words: list[tuple[str, str]], advice: str) -> pd.DataFrame:
    length = mode([len(word) for _, word in words] or [0])
    for name, word in words:
        if len(word) != length:
            raise InputError(f"{name} has {len(word)} letters, but most have {length}{advice}")
    if not length:
        raise InputError("there are no sequences")
    return pd.DataFrame(np.array([word for _, word in words]).view("U1").reshape(-1, length))
