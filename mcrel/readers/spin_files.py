"""Files about spins: the terms of a model, and rows of binary data."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from mcrel.core.errors import InputError, naming
from mcrel.readers.arrays import dense_numbers_in, numbers_in
from mcrel.readers.files import ARRAYS, TABLES, UserFile, recognised
from mcrel.readers.numbers import looks_like_a_name, looks_numeric, parse_numbers
from mcrel.readers.options import DETECT, TableOptions, override
from mcrel.readers.table import cells_of, table_of
from mcrel.readers.text import FilePath, shown

# If anything but a comma parts two numbers, a comma is a decimal mark.
_PARTED_OTHERWISE = re.compile(r";|\d\s+[-+\d]")
_COMMENT = re.compile(r"^\s*#.*|#\s.*")  # but not a spreadsheet's #N/A
_WORDS, _SIGNS = {"true": "1", "false": "0"}, {"+": "1", "-": "-1"}
_NAME_OF_STRENGTH = re.compile(r"J|(?i:weight|coupling|strength|j_?ij)")

OTHER_MODELS = 'set model = "edges" for rows of (i, j, J), or model = "triangle" for half a matrix'

Term = tuple[list[float], float]


def read_terms(path: FilePath, options: TableOptions = DETECT) -> tuple[dict[int, Term], str]:
    """The terms of a spin model, one a line: its variables, and last its J.

    Parameters
    ----------
    path
        Plain text. Comments after # and a first line of words are skipped.
    options
        Only `encoding` and `skip_rows` apply.

    Returns
    -------
    tuple
        The terms (variables, J) by line number, and a line that says how they were read.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("terms.txt").write_text("0 1 2 -1.5\\n2 0.5")
    >>> read_terms("terms.txt")[0]
    {1: ([0.0, 1.0, 2.0], -1.5), 2: ([2.0], 0.5)}
    """
    file = recognised(path, options, "terms", ("text",))
    with naming(path):
        options.check_unused("a file of terms", but=("encoding", "skip_rows"))
        numbered = islice(enumerate(file.lines(), 1), options.skip_rows, None)
        lines = {number: _COMMENT.sub("", line).replace('"', "").strip() for number, line in numbered}
        marks = r"[;\s]+" if any(map(_PARTED_OTHERWISE.search, lines.values())) else r"[,\s]+"
        rows = {
            number: cells
            for number, line in lines.items()
            if (cells := list(filter(None, re.split(marks, line))))
        }
        has_header = bool(rows) and not any(map(looks_numeric, rows[min(rows)]))
        header = f"; header on line {min(rows)}" if has_header else ""
        if has_header:
            _check_strength_is_last(rows[min(rows)], "move it there")
            is_padded = lines[min(rows)].endswith((",", ";"))
            if not is_padded and (cut := [number for number in rows if lines[number].endswith((",", ";"))]):
                raise InputError(f"line {cut[0]} has nothing in the last column, which must hold J")
        terms = {number: _term(number, rows[number]) for number in list(rows)[has_header:]}
        if not terms:
            raise InputError("there are no terms")
    return terms, f"{len(terms):,} terms{header}"


def _check_strength_is_last(names: Sequence[str], advice: str) -> None:
    named = [
        name for name in names if _NAME_OF_STRENGTH.fullmatch(name) and not (name == "J" and "I" in names)
    ]
    if named and names[-1] not in named:
        raise InputError(f"the column {shown(named[0])} must be the last; {advice}")


def _term(line: int, cells: list[str]) -> Term:
    if len(cells) < 2:
        raise InputError(f"line {line} must hold variables and then J, but has only {shown(cells[0])}")
    numbers = parse_numbers(
        cells, None, whole=False, locate=lambda at: f"line {line}: {shown(cells[at])}"
    ).tolist()
    return numbers[:-1], numbers[-1]


def read_edges(path: FilePath, options: TableOptions = DETECT) -> tuple[dict[int, Term], str]:
    """The couplings of a graph.

    Parameters
    ----------
    path
        A table with the columns i, j and J. With two columns, every J is 1. As in the Gset collection, a first line
        may give the numbers of spins and of edges.
    options
        What is not to be detected.

    Returns
    -------
    tuple
        The terms ((i, j), J) by line number, and a line that says how they were read.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("edges.csv").write_text("i,j,J\\n0,1,-1\\n1,2,0.5")
    >>> read_edges("edges.csv")[0]
    {2: ([0.0, 1.0], -1.0), 3: ([1.0, 2.0], 0.5)}
    """
    file = recognised(path, options, "edges", TABLES)
    if sizes := _sizes_above_edges(file):
        file.options = replace(options, skip_rows=sizes[0])
    table = table_of(file)
    if len(table.names) not in (2, 3):
        raise InputError(
            f"{path}: edges need the columns i, j and J, or i and j, but there are {len(table.names)}; "
            f"{override('columns')}"
        )
    with naming(path):
        _check_strength_is_last(table.names, override("columns"))
    rows = zip(table.lines.tolist(), table.numbers().tolist(), strict=True)
    terms = {line: (row[:2], (*row, 1.0)[2]) for line, row in rows}
    spins = {spin for pair, _ in terms.values() for spin in pair}
    if sizes:
        line, n_spins, n_edges = sizes
        last = n_spins - (0 in spins)
        if n_edges != len(terms) or max(spins) > last:
            raise InputError(
                f"{path}: line {line} announces {n_spins} spins and {n_edges} edges, but {len(terms)} edges follow, up "
                f"to spin {max(spins):g}; correct it, or {override('skip_rows', line)}"
            )
        terms |= {} if last in spins else {line: ([last], 0.0)}  # a spin without edges counts too
    elif len(table.names) == 2 and options.skip_rows is None and not table.has_header:
        (n_spins, n_edges), *others = (pair for pair, _ in terms.values())
        if n_edges == len(others) > 2 and n_spins >= np.max(others):
            file.warn(
                f"line {table.lines[0]} is read as an edge, but may give the numbers of spins and edges; "
                f"{override('skip_rows')} to {table.lines[0]} if it does, or else to {table.lines[0] - 1}"
            )
    return terms, table.description


def _sizes_above_edges(file: UserFile) -> tuple[int, int, int] | None:
    """The line that holds two whole numbers above rows of three, and those numbers."""
    if file.format != "text" or file.options.skip_rows is not None:
        return None
    with naming(file.path):
        cells = cells_of(file).cells.without_blank_rows()
    if cells.widths[:2].tolist() != [2, 3] or not all(map(str.isdecimal, first := cells.head(1)[0])):
        return None
    return int(cells.lines[0]), int(first[0]), int(first[1])


def read_matrix(path: FilePath, options: TableOptions = DETECT) -> tuple[Any, str]:
    """As `read_array`, with the advice that a card needs."""
    return numbers_in(recognised(path, options, "couplings", TABLES), advice=OTHER_MODELS)


def read_triangle(
    path: FilePath, options: TableOptions = DETECT, *, diagonal: bool | None = None
) -> tuple[Any, str]:
    """A matrix of couplings, of which the file has only the upper or the lower triangle.

    Parameters
    ----------
    path
        A square table or array whose other triangle is 0, or rows that grow or shrink by one cell.
    options
        What is not to be detected.
    diagonal
        Whether rows of unequal length include the diagonal. It must be given for those, as n rows fit n spins as well
        as n + 1.

    Returns
    -------
    tuple
        The symmetric matrix, and a line that says how it was read.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("upper.txt").write_text("1 2\\n3")
    >>> read_triangle("upper.txt", diagonal=False)[0].tolist()
    [[0.0, 1.0, 2.0], [1.0, 0.0, 3.0], [2.0, 3.0, 0.0]]
    """
    file = recognised(path, options, "couplings", TABLES)
    with naming(path):
        matrix = None if file.format in ARRAYS else _from_ragged_rows(file, diagonal)
    matrix, description = dense_numbers_in(file) if matrix is None else (matrix, "rows of unequal length")
    with naming(path):
        matrix = np.asarray(matrix, float)
        if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
            raise InputError(f"a triangle needs a square table or ragged rows, not the shape {matrix.shape}")
        upper, lower = np.triu(matrix, 1), np.tril(matrix, -1)
        if upper.any() and lower.any():
            raise InputError('both triangles hold couplings; for a full matrix set model = "matrix"')
    half = upper + lower
    return half + half.T, f"{description}; one triangle of {len(half):,} spins"


def _from_ragged_rows(file: UserFile, diagonal: bool | None) -> Any:
    """None if the rows do not grow or shrink by one."""
    cells = cells_of(file, is_ragged=True).cells.without_blank_rows()
    if len(cells.lines) == 0:
        raise InputError("there are no rows of data")
    rows = [[cell for cell in row if cell] for row in cells.head(len(cells.lines))]
    rows = [row[looks_like_a_name(row[0]) :] for row in rows if any(map(looks_numeric, row))]
    lengths, rising = list(map(len, rows)), list(range(1, len(rows) + 1))
    if not rows or lengths not in (rising, rising[::-1]):
        return None
    if diagonal is None:
        raise InputError(
            f"these {len(rows)} rows fit {len(rows)} spins with the diagonal, or {len(rows) + 1} without; "
            "set diagonal = true or false"
        )
    texts = [cell for row in rows for cell in row]
    values = parse_numbers(texts, file.options.decimal, whole=False, locate=lambda at: shown(texts[at]))
    offset = 0 if diagonal else 1
    n = len(rows) + offset
    matrix = np.zeros((n, n))
    matrix[np.tril_indices(n, -offset) if lengths == rising else np.triu_indices(n, offset)] = values
    return matrix


def read_binary(path: FilePath, options: TableOptions = DETECT) -> tuple[Any, str]:
    """Rows of binary data, with a column for each spin.

    Parameters
    ----------
    path
        A table or an array of 0 and 1, or of ±1. TRUE and + are 1, and one column of words such as 0110 has a spin for
        each character.
    options
        What is not to be detected.

    Returns
    -------
    tuple
        The array, and a line that says how it was read.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("votes.txt").write_text("011\\n110")
    >>> read_binary("votes.txt")[0].tolist()
    [[0.0, 1.0, 1.0], [1.0, 1.0, 0.0]]
    """
    file = recognised(path, options, "binary data", TABLES)
    if file.format in ARRAYS:
        return dense_numbers_in(file)
    table = table_of(file)
    words: list[str] = table.cells[:, 0].tolist() if len(table.names) == 1 else []
    cells, description = table.cells, table.description
    if words and all(re.fullmatch(r"[01]{2,}|[+-]{2,}", word) for word in words):
        if len(set(map(len, words))) > 1:
            row = next(row for row, word in enumerate(words) if len(word) != len(words[0]))
            raise InputError(f"{path}: {table.locate(row, 0)} is not as long as the first row")
        cells, description = (
            np.array(list(map(list, words)), object),
            f"{description}; one spin for each character",
        )
    table.refuse_text(but=[at for at, cell in enumerate(table.head[0]) if cell.lower() in _WORDS | _SIGNS])
    distinct, codes = np.unique(cells.astype(str), return_inverse=True)

    def locate(index: int) -> str:
        row, column = np.argwhere(codes == index)[0]
        return table.locate(row, min(column, len(table.names) - 1))

    with naming(path):
        meanings = _SIGNS if set(distinct) <= set(_SIGNS) else _WORDS
        texts = [meanings.get(text.lower(), text) for text in distinct.tolist()]
        return parse_numbers(texts, table.decimal, whole=True, locate=locate)[codes], description
