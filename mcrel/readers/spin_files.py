"""Files about spins: the terms of a model, and rows of binary data."""

import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from mcrel.base.errors import InputError, naming
from mcrel.readers.arrays import read_array
from mcrel.readers.numbers import looks_numeric, parse_numbers
from mcrel.readers.options import DETECT, TableOptions, override
from mcrel.readers.table import read_table
from mcrel.readers.text import FilePath, open_text, shown

# If anything but a comma parts two numbers, a comma is a decimal mark.
_PARTED_OTHERWISE = re.compile(r";|\d\s+[-+\d]")
_COMMENT = re.compile(r"^\s*#.*|#\s.*")  # but not a spreadsheet's #N/A
_WORDS, _SIGNS = {"true": "1", "false": "0"}, {"+": "1", "-": "-1"}
_NAME_OF_STRENGTH = re.compile(r"J|(?i:weight|coupling|strength|j_?ij)")

Term = tuple[list[float], float]


def read_terms(path: FilePath, options: TableOptions = DETECT) -> tuple[dict[int, Term], str]:
    """By line number, the variables and last J. Comments after # and a first line of words are skipped."""
    with naming(path), open_text(path, options.encoding) as file:
        options.check_unused("a file of terms", but=("encoding", "skip_rows"))
        numbered = islice(enumerate(file, 1), options.skip_rows, None)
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
    """By line number, the terms of a table with the columns i, j and J. With two columns, every J is 1."""
    table = read_table(path, options)
    if len(table.names) not in (2, 3):
        raise InputError(
            f"{path}: edges need the columns i, j and J, or i and j, but there are {len(table.names)}; "
            f"{override('columns')}"
        )
    with naming(path):
        _check_strength_is_last(table.names, override("columns"))
    rows = zip(table.lines.tolist(), table.numbers().tolist(), strict=True)
    return {line: (row[:2], (*row, 1.0)[2]) for line, row in rows}, table.description


def read_binary(path: FilePath, options: TableOptions = DETECT) -> tuple[Any, str]:
    """A column for each spin. TRUE and + are 1, and one column of words such as 0110 has a spin a letter."""
    if Path(path).suffix.lower() == ".npy":
        return read_array(path, options)
    table = read_table(path, options)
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
    distinct, codes = np.unique(cells.astype(str), return_inverse=True)

    def locate(index: int) -> str:
        row, column = np.argwhere(codes == index)[0]
        return table.locate(row, min(column, len(table.names) - 1))

    with naming(path):
        meanings = _SIGNS if set(distinct) <= set(_SIGNS) else _WORDS
        texts = [meanings.get(text.lower(), text) for text in distinct.tolist()]
        return parse_numbers(texts, table.decimal, whole=True, locate=locate)[codes], description
