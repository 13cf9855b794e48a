"""Files of spin models: their terms, or their matrix of couplings."""

import re
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from mcrel.core import checks
from mcrel.core.errors import InputError, naming_its_file
from mcrel.readers import doubts
from mcrel.readers.arrays import numbers_in
from mcrel.readers.cells import collect_cells
from mcrel.readers.files import ARRAYS, TABLES, UserFile, recognised
from mcrel.readers.grid import Grid
from mcrel.readers.numbers import looks_like_a_name, looks_numeric, parse_numbers
from mcrel.readers.options import DETECT, TableOptions, override
from mcrel.readers.table import Table, cells_of, tabulate
from mcrel.readers.text import FilePath, shown
from mcrel.spins.conventions import ENERGIES, Term, in_physics

OTHER_MODELS = 'set model = "edges" for rows of (i, j, J), or model = "triangle" for half a matrix'
_DECLARED = {  # as dimod and qbsolv write it
    "ising": re.compile(rb"(?im)^#.*\bvartype *[:=] *SPIN"),
    "qubo": re.compile(rb"(?im)^#.*\bvartype *[:=] *BINARY|^p[ \t]+qubo\b"),
}
_OF_QBSOLV = re.compile(rb"(?im)^(c|p[ \t]+qubo)\b(?![,;]).*")
_COMMENT = re.compile(rb"(?m)^[ \t]*#(?!N/A|\S+[!?]).*|#[ \t].*")  # but not a spreadsheet's errors
_OF_NETWORKX = re.compile(rb"\{.*'weight': (?:np\.\w+\()?([^,)}]+).*\}|\{\}")
_SPACED_NUMBERS = re.compile(rb"(?m)^[ \t]*\d+[ \t]+[-+\d][-+\d.,eE \t]*$")
_NAME_OF_STRENGTH = re.compile(r"J|(?i:weight|coupling|strength|j_?ij)")


@naming_its_file
def read_terms(
    path: FilePath, options: TableOptions = DETECT, *, convention: str | None = None
) -> tuple[dict[int, Term], str]:
    """The terms of a spin model, one a row: its variables, and last its J. The rest is as for `read_edges`.

    Parameters
    ----------
    path, options, convention
        As for `read_edges`. Rows may differ in length.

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
    return _read(recognised(path, options, "terms", TABLES), convention, are_edges=False)


@naming_its_file
def read_edges(
    path: FilePath, options: TableOptions = DETECT, *, convention: str | None = None
) -> tuple[dict[int, Term], str]:
    """The couplings of a graph, as terms of E = -Σ J Π σ whatever the file's own convention.

    Parameters
    ----------
    path
        A table with the columns i, j and J, in which a row i i h is a field. With two columns, every J is 1. A first
        line may give the number of spins, and that of rows. Without one, labels that occur in no term are no spins,
        and the others are numbered anew in their order.
    options
        What is not to be detected.
    convention
        The file's energy: "physics" for -Σ J Π σ, "ising" for +Σ J Π σ, or "qubo" for +Σ Q Π x with x in {0, 1}.
        The files of dimod and qbsolv state theirs, and one that begins with two sizes, as in Gset, needs it. For any
        other it is "physics" by default.

    Returns
    -------
    tuple
        The terms (variables, J) by line number, and a line that says how they were read. Those that stand on no
        line, such as the constant of a QUBO, have numbers from 0 downwards.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("edges.csv").write_text("i,j,J\\n0,1,-1\\n1,2,0.5")
    >>> read_edges("edges.csv")[0]
    {2: ([0.0, 1.0], -1.0), 3: ([1.0, 2.0], 0.5)}
    """
    return _read(recognised(path, options, "edges", TABLES), convention, are_edges=True)


def _read(file: UserFile, convention: str | None, *, are_edges: bool) -> tuple[dict[int, Term], str]:
    convention = _declared(file, convention) if file.format == "text" else convention
    grid, sizes = _without_sizes(cells_of(file, is_ragged=True), are_edges)
    if len(sizes) == 3 and convention is None:
        raise InputError(
            f"line {sizes[0]} gives the sizes as max-cut and QUBO files do, which differ from physics in the "
            "energy; set convention to "
            + ", or ".join(f'"{name}" for {energy}' for name, energy in ENERGIES.items())
        )
    table = tabulate(file, grid if are_edges else _with_strength_last(grid))
    named = [name for name in table.names if _NAME_OF_STRENGTH.fullmatch(name)]
    if named and table.names[-1] not in named and not (named == ["J"] and "I" in table.names):
        raise InputError(f"the column {shown(named[0])} must be the last; {override('columns')}")
    if len(table.names) < 2 or (are_edges and len(table.names) > 3):
        wanted = (
            "edges need the columns i, j and J, or i and j" if are_edges else "terms need variables and J"
        )
        raise InputError(f"{wanted}, but there are {len(table.names)}; {override('columns')}")
    terms = _terms_in(file, table, are_edges)
    convention = checks.choice("convention", convention or "physics", ENERGIES)
    terms = in_physics(_renumbered(terms, sizes), convention)
    n_spins = sizes[1] if sizes else len({spin for spins, _ in terms.values() for spin in spins})
    energy = f'{ENERGIES[convention]} (convention "{convention}")'
    return terms, f"{table.description}; {n_spins:,} spins; {energy}"


def _declared(file: UserFile, convention: str | None) -> str | None:
    """Gives the convention, and leaves a plain table in the file's text."""
    text, options = file.utf8, file.options
    for name, declaration in _DECLARED.items():
        if declaration.search(text):
            if convention not in (None, name):
                raise InputError(
                    f'the file states the convention "{name}", not "{convention}"; leave that out'
                )
            convention, text = name, _OF_QBSOLV.sub(b"", text)
    text = _OF_NETWORKX.sub(lambda found: found[1] or b"1", text)
    if options.columns is None and options.skip_footer is None:  # or else a comment may be the header
        text = _COMMENT.sub(b"", text)
    if options.delimiter is None and any(b" " in row for row in _SPACED_NUMBERS.findall(text)):
        text, file.options = text.replace(b"\t", b" "), replace(options, delimiter="space")
    file.utf8 = text
    return convention


def _without_sizes(grid: Grid, are_edges: bool) -> tuple[Grid, list[int]]:
    """Also gives their line, the number of spins, and that of rows if it is there."""
    cells = grid.cells.without_blank_rows()
    rows = [list(filter(None, row)) for row in cells.head(len(cells.lines))]
    at = next((at for at, row in enumerate(rows[:-1]) if looks_numeric(row[0])), None)
    if at is None or len(rows[at]) > 2 or not all(map(str.isdecimal, rows[at])):
        return grid, []
    sizes, below = list(map(int, rows[at])), [row for row in rows[at + 1 :] if looks_numeric(row[0])]
    if len(sizes) == 2 and not ({len(row) for row in below} == {3} and (are_edges or sizes[1] == len(below))):
        return grid, []
    line = int(cells.lines[at])
    return grid._replace(cells=grid.cells.only(grid.cells.lines != line)), [line, *sizes]


def _with_strength_last(grid: Grid) -> Grid:
    """Terms of fewer variables get empty cells before their J. Below a full header, J must stand last already."""
    cells, options = grid.cells.without_blank_rows(), grid.options
    rows = dict(zip(cells.lines.tolist(), cells.head(len(cells.lines)), strict=True))
    is_term = {line: looks_numeric(next(filter(None, row))) for line, row in rows.items()}
    header = next((row for line, row in reversed(rows.items()) if not is_term[line]), [])
    width = max((len(row) for line, row in rows.items() if is_term[line]), default=0)
    if options.columns is not None or options.transpose:
        return grid
    for line in filter(is_term.__getitem__, rows):
        *variables, strength = filter(None, rows[line])
        if len(header) == len(rows[line]) and header[-1] and not rows[line][-1]:
            raise InputError(f"line {line} has nothing in the last column, which must hold J")
        if not variables:
            raise InputError(f"line {line} must hold variables and then J, but has only {shown(strength)}")
        rows[line] = [*variables, *[""] * (width - 1 - len(variables)), strength]
    options = replace(options, header=bool(options.header)) if not header else options
    return grid._replace(cells=collect_cells(rows.items()), options=options)


def _terms_in(file: UserFile, table: Table, are_edges: bool) -> dict[int, Term]:
    has_strength = not are_edges or len(table.names) == 3
    n_variables = len(table.names) - has_strength
    strengths = table.column(n_variables) if has_strength else np.ones(len(table.lines))
    columns = np.transpose([table.column(at, blank=np.nan) for at in range(n_variables)])
    lines = count(1) if table.column_lines else table.lines.tolist()
    terms = {}
    for line, row, strength in zip(lines, columns.tolist(), strengths.tolist(), strict=False):
        spins = [spin for spin in row if spin == spin]
        is_field = len(spins) == 2 and spins[0] == spins[1]
        if not spins or (not has_strength and is_field) or (are_edges and len(spins) < 2):
            raise InputError(f"line {line} is neither a coupling nor a field")
        terms[line] = spins[is_field:], strength
    if not has_strength and file.options.skip_rows is None and not table.has_header:
        (n_spins, n_edges), *others = columns
        if n_edges == len(others) > 2 and n_spins >= np.max(others):
            file.warn(
                f"line {table.lines[0]} is read as an edge, but may give the numbers of spins and edges; "
                f"{override('skip_rows')} to {table.lines[0]} if it does, or else to {table.lines[0] - 1}"
            )
    return terms


def _renumbered(terms: dict[int, Term], sizes: list[int]) -> dict[int, Term]:
    """From 0 or 1 as in the file, without gaps. With `sizes`, a spin without terms counts too."""
    labels = sorted({spin for spins, _ in terms.values() for spin in spins})
    if labels[0] < 0 or any(label % 1 for label in labels):
        line = next(line for line, (spins, _) in terms.items() if any(spin < 0 or spin % 1 for spin in spins))
        raise InputError(f"line {line}: a variable's index must be at least 0, and a whole number")
    first = min(labels[0], 1.0)
    if sizes:
        line, n_spins, *n_rows = sizes
        last = first + n_spins - 1
        if n_rows not in ([], [len(terms)]) or (labels[-1] > last and len(labels) != n_spins):
            raise InputError(
                f"line {line} announces {n_spins} spins{''.join(f' and {n} edges' for n in n_rows)}, but {len(terms)} "
                f"rows follow, up to spin {labels[-1]:g}; correct it, or {override('skip_rows', line)}"
            )
        if labels[-1] <= last:
            return terms if labels[-1] == last else terms | {line: ([last], 0.0)}
    number = dict(zip(labels, count(first), strict=False))
    return {line: ([number[spin] for spin in spins], strength) for line, (spins, strength) in terms.items()}


@naming_its_file
def read_matrix(path: FilePath, options: TableOptions = DETECT) -> tuple[Any, str]:
    """As `read_array`, but the diagonal may be blank."""
    file = recognised(path, options, "couplings", TABLES)
    if file.format in ARRAYS:
        return numbers_in(file, may_be_sparse=True)
    grid = cells_of(file)
    corner, *others = (grid.cells.without_blank_rows().head(1) or [[""]])[0]
    if not corner and options.header is None and all(map(looks_numeric, others)):
        if not all(cell.isdecimal() for cell in others) or len(set(others)) < len(others):
            grid = grid._replace(options=replace(grid.options, header=False))  # they cannot number the spins
        elif others != sorted(others, key=int):
            file.warn(
                f"the first row and column are read as names; if they are couplings, {override('header')}"
            )
    table = tabulate(file, grid, advice=OTHER_MODELS)
    table.refuse_text()
    if (blanks := np.argwhere((table.codes == 0) & (np.eye(len(table.codes), len(table.names)) == 0))).size:
        raise InputError(f"{table.locate(*blanks[0])} is not a finite number; {OTHER_MODELS}")
    numbers = np.column_stack([table.column(at, blank=0) for at in range(len(table.names))])
    doubts.of_last_row(file, table, numbers)
    return numbers, table.description


@naming_its_file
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
        The symmetric matrix with its diagonal, and a line that says how it was read.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("upper.txt").write_text("1 2\\n3")
    >>> read_triangle("upper.txt", diagonal=False)[0].tolist()
    [[0.0, 1.0, 2.0], [1.0, 0.0, 3.0], [2.0, 3.0, 0.0]]
    """
    file = recognised(path, options, "couplings", TABLES)
    matrix = None if file.format in ARRAYS else _from_ragged_rows(file, diagonal)
    matrix, description = numbers_in(file) if matrix is None else (matrix, "rows of unequal length")
    matrix = np.asarray(matrix, float)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"a triangle needs a square table or ragged rows, not the shape {matrix.shape}")
    upper, lower = np.triu(matrix, 1), np.tril(matrix, -1)
    if upper.any() and lower.any():
        raise InputError('both triangles hold couplings; for a full matrix set model = "matrix"')
    half = upper + lower
    return half + half.T + np.diag(np.diag(matrix)), f"{description}; one triangle of {len(half):,} spins"


def _from_ragged_rows(file: UserFile, diagonal: bool | None) -> Any:
    """None if the rows do not grow or shrink by one."""
    cells = cells_of(file, is_ragged=True).cells.without_blank_rows()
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
