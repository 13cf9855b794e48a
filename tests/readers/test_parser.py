"""The parser against Python's own `csv`, which takes a step for each cell."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcrel.readers.parser import Dialect, split

CELLS = st.text('ab1 ,;\t"\né', max_size=5)


@pytest.mark.parametrize("delimiter", ",;\t ")
@given(rows=st.lists(st.lists(CELLS, min_size=1, max_size=4), min_size=1, max_size=6))
def test_cells_and_lines_are_those_that_were_written(delimiter, rows):
    rows = [[cell.replace(" \n", "\n").replace("\t\n", "\n") + "x" for cell in row] for row in rows]
    text, lines = io.StringIO(), []
    for row in rows:
        lines.append(1 + text.getvalue().count("\n"))
        csv.writer(text, delimiter=delimiter, lineterminator="\n").writerow(row)
    cells = split(text.getvalue().encode(), Dialect(delimiter, presumed=False))
    assert [[cell.replace(" \n", "\n") for cell in row] for row in cells.head(len(rows) + 1)] == [
        [cell.strip() for cell in row] for row in rows
    ]
    assert cells.lines.tolist() == lines


@pytest.mark.parametrize(
    ("delimiter", "text", "rows"),
    [
        (" ", '  1   "a  b" "" 2 \n\n3', [["1", "a  b", "", "2"], [""], ["3"]]),
        (",", ",a,,\n \n", [["", "a", "", ""], [""]]),
        ("", 'a, b\n\n"c ""d"""\n""', [["a, b"], [""], ['c "d"'], ['""']]),
        ("  ", " blue tit   5 \n", [["blue tit", "5"]]),
        ("first-space", "  5 blue tit\n  3\n", [["5", "blue tit"], ["3", ""]]),
        ("last-space", "blue tit  5 \nrook\n", [["blue tit", "5"], ["rook", ""]]),
    ],
)
def test_spaces_and_empty_cells(delimiter, text, rows):
    assert split(text.encode(), Dialect(delimiter)).head(9) == rows
