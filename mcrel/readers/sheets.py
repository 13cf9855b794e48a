"""The cells of a file that is not a table of text: a workbook, JSON, an array or sequences."""

import json
import re
import zipfile
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from mcrel.core.errors import InputError
from mcrel.core.labels import normalised
from mcrel.readers.alignments import NAMES, read_sequences
from mcrel.readers.binary import dense, load_array
from mcrel.readers.cells import Cells, collect_cells
from mcrel.readers.files import ARRAYS, UserFile
from mcrel.readers.grid import Grid
from mcrel.readers.options import FORMATS, override
from mcrel.readers.text import check_shape, listed, shown

_OF_EVERY_TABLE = ("header", "columns", "transpose", "decimal")
_MAY_BE_THOUSANDS = re.compile(r"-?\d+\.\d{3}")
_CELL_ADDRESS = re.compile(rb'\br="([A-Z]{1,3})(\d+)"')
# Speed and memory: the library holds every cell of a sheet's rectangle, filled or not, at some 40 bytes.
_CELLS_OF_TEXT_IN_ONE = 10


class _Pairs(list[tuple[str, Any]]):
    """A JSON object. A dict would hide a name that is given twice."""


def grid_of(file: UserFile) -> Grid:
    if file.format in ARRAYS:
        return _from_array(file)
    if file.format in NAMES:
        records, note = read_sequences(file)
        cells = collect_cells(enumerate(([letters] for _, letters in records), 1))
        return _plain(file, cells, f"the sequences of a {NAMES[file.format]} file{note}", has_header=False)
    return _from_workbook(file) if file.format == "excel" else _from_json(file)


def _plain(file: UserFile, cells: Cells, origin: str, *, has_header: bool) -> Grid:
    """These formats have no titles, and say whether they have a header."""
    header = has_header and not file.options.transpose if file.options.header is None else file.options.header
    return Grid(cells, replace(file.options, header=header, skip_rows=0), origin=origin)


def _text(value: Any) -> str:
    """A cell as a CSV file would hold it, but with no number that could be read in two ways."""
    if isinstance(value, float):
        text = str(int(value)) if value.is_integer() and abs(value) < 1e16 else repr(value)
        return text + "0" if _MAY_BE_THOUSANDS.fullmatch(text) else text
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    if isinstance(value, list | np.ndarray):
        return f"[{', '.join(map(_text, value))}]"
    return "" if value is None else normalised(str(value))


def _collected(rows: Iterable[Iterable[Any]], first_line: int = 1) -> Cells:
    return collect_cells(enumerate((list(map(_text, row)) for row in rows), first_line))


def _from_workbook(file: UserFile) -> Grid:
    from python_calamine import CalamineWorkbook

    options = file.options
    options.check_unused("a workbook", but=(*_OF_EVERY_TABLE, "sheet", "skip_rows", "skip_footer"))
    with file.for_library() as stream:
        if zipfile.is_zipfile(stream):
            file.members()
            _check_rectangles(stream)
        stream.seek(0)
        book = CalamineWorkbook.from_filelike(stream)
        names = book.sheet_names
        sheet = partial(book.get_sheet_by_name, load_merged_cells=False)
        if options.sheet is None:
            name, *others = filled = [name for name in names if sheet(name).height] or names[:1]
            if others:
                raise InputError(f"there are {len(filled)} sheets, {listed(filled)}; {override('sheet')}")
        elif (name := str(options.sheet)) not in names:
            if not name.isdecimal() or int(name) >= len(names):
                raise InputError(f"there is no sheet {name!r} among {listed(names)}")
            name = names[int(name)]
        rows = sheet(name).to_python(skip_empty_area=False)
    above, below = options.skip_rows or 0, options.skip_footer or 0
    cells = _collected(rows[above : max(len(rows) - below, 0)], above + 1)
    return Grid(cells, options, origin=f"the sheet {shown(name)}", n_above=above, n_below=below)


def _check_rectangles(stream: BinaryIO) -> None:
    """One stray cell in a far corner makes a small file unpack to billions."""
    with zipfile.ZipFile(stream) as archive:
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and (found := _CELL_ADDRESS.findall(archive.read(name))):
                letters = max({column for column, _ in found}, key=lambda column: (len(column), column))
                width = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1]))
                check_shape(int(found[-1][1]), width, weight=_CELLS_OF_TEXT_IN_ONE)


def _from_json(file: UserFile) -> Grid:
    file.options.check_unused("JSON", but=(*_OF_EVERY_TABLE, "encoding"))
    decode = json.JSONDecoder(object_pairs_hook=_Pairs, parse_int=str).decode
    is_lines, text = bool({".jsonl", ".ndjson"} & set(file.path.suffixes)), file.utf8.decode()
    try:
        content = [decode(line) for line in text.split("\n") if line.strip()] if is_lines else decode(text)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"this is not valid JSON ({error}); correct it, or {override('format', 'text')}"
        ) from None
    names, rows = _table_in(content)
    return _plain(file, _collected([names, *rows] if names else rows), "JSON", has_header=bool(names))


def _table_in(content: Any) -> tuple[list[str], list[Any]]:
    """The names of the columns, if there are any, and the rows."""
    if not isinstance(content, list):
        return [], [[content]]
    if not isinstance(content, _Pairs):
        if not content or not all(isinstance(one, _Pairs) for one in content):
            return [], [one if type(one) is list else [one] for one in content]
        names = list(dict.fromkeys(name for record in content for name, _ in record))
        return names, [list(map(dict(record).get, names)) for record in content]
    names, columns = [name for name, _ in content], [value for _, value in content]
    if not any(isinstance(column, list) for column in columns):
        return ["name", "value"], [[name or '""', value] for name, value in content]  # as a Counter is saved
    if all(isinstance(column, _Pairs) for column in columns):  # as pandas saves a frame
        frame = pd.DataFrame({at: dict(column) for at, column in enumerate(columns)}, dtype=object)
        return ["", *names], frame.where(frame.notna(), None).reset_index().to_numpy().tolist()
    if {"columns", "data"} <= set(names):
        return dict(content)["columns"], dict(content)["data"]
    if not all(type(column) is list for column in columns):
        raise InputError(
            f"the JSON object mixes lists with other values ({listed(names)}); save the data alone, "
            "as a list or as an object of counts"
        )
    check_shape(max(map(len, columns)), len(columns))
    return names, pd.DataFrame(columns, dtype=object).T.to_numpy().tolist()


def _from_array(file: UserFile) -> Grid:
    file.options.check_unused(FORMATS[file.format], but=(*_OF_EVERY_TABLE, "variable"))
    array, origin = load_array(file)
    array = dense(array)
    if array.dtype.names:
        return _plain(file, _collected([array.dtype.names, *array.ravel().tolist()]), origin, has_header=True)
    if array.ndim > 2 or array.size == 0:
        raise InputError(f"a table needs rows and columns, but this is {origin}")
    is_vector = array.ndim < 2 or (len(array) == 1 and not file.options.transpose)
    array = array.reshape(-1, 1) if is_vector else array
    check_shape(*array.shape)
    if array.dtype.kind == "O":
        return _plain(file, _collected(array.tolist()), origin, has_header=False)
    codes, distinct = pd.factorize(array.astype(array.dtype.newbyteorder("=")).ravel(), use_na_sentinel=False)
    each = _collected([value] for value in distinct.tolist())
    widths = np.full(len(array), array.shape[1], np.int32)
    lines = np.arange(1, len(array) + 1, dtype=np.int32)
    return _plain(file, Cells(each.texts, each.codes[codes], widths, lines), origin, has_header=False)
