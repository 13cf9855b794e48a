"""Tables whose columns are variables: alignments and labels to select from, and measurements to cluster."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import mode

import numpy as np
import pandas as pd

from mcrel.base.errors import InputError, naming
from mcrel.base.table_hints import GAP_CODES, GAP_LETTERS, ROW_NAMES
from mcrel.readers.arrays import read_array
from mcrel.readers.numbers import mostly_numeric
from mcrel.readers.options import DETECT, TableOptions, override
from mcrel.readers.table import SAMPLE_ROWS, read_table
from mcrel.readers.text import FilePath, open_text, shown

_FASTA_ENDINGS = {".fa", ".fas", ".fasta", ".afa", ".faa", ".fna", ".a2m"}
_DELIMITERS = set(",;\t")  # below a line such as ">50,age", they show it to be a header
_STOCKHOLM = "# STOCKHOLM"


def read_variables(
    path: FilePath, options: TableOptions = DETECT, *, letters: bool = False
) -> tuple[pd.DataFrame, str]:
    """The letters of a FASTA or Stockholm alignment, or the cells of a table, with a column for each variable.

    In an alignment case is ignored, and `.` is the gap `-`. A single column of equally long words, such as
    0110, has one variable for each character.

    By default the frame holds whole numbers. The code of a letter is its Unicode number, so that A is 65 and a gap
    45. The codes of a table's cells say only which cells are equal. The frame's `attrs` tell `select_variables` the
    codes of gaps and the sequences' names. With `letters` it holds the text itself, and the sequences' names are its
    index.
    """
    if Path(path).suffix.lower() == ".npy":
        array, description = read_array(path, options)
        if array.ndim != 2:
            raise InputError(f"{path}: variables need rows and columns, but this is a {description}")
        return pd.DataFrame(array), description
    with naming(path), open_text(path, options.encoding) as file:
        lines = [line.strip() for line in file][options.skip_rows :]
        start = next(
            (at for at, line in enumerate(lines[:SAMPLE_ROWS]) if line.startswith((">", _STOCKHOLM))), None
        )
        if start is not None and (
            lines[start].startswith(_STOCKHOLM)
            or not (any(lines[:start]) or _DELIMITERS & set("".join(lines[start + 1 : start + 2])))
            or _FASTA_ENDINGS & set(Path(path).suffixes)
        ):
            options.check_unused("an alignment", but=("encoding", "skip_rows"))
            return _alignment(lines[start:], sum(map(bool, lines[:start])), letters)
    table = read_table(path, options, labels=True)
    if len(table.names) > 1:
        frame = pd.DataFrame(table.cells if letters else table.codes, columns=table.names)
        if not letters:
            frame.attrs[GAP_CODES] = tuple(np.flatnonzero(np.isin(table.texts, GAP_LETTERS)).tolist())
        return frame, table.description
    with naming(path):
        words = [(f"line {line}", word) for line, word in zip(table.lines, table.cells[:, 0], strict=True)]
        return _characters(words, letters), f"{table.description}; one variable for each character"


def read_points(path: FilePath, options: TableOptions = DETECT) -> tuple[np.ndarray, str]:
    """Rows of numbers. Unless columns are chosen, those that hold text are left out, and named."""
    if Path(path).suffix.lower() == ".npy":
        return read_array(path, options)
    table = read_table(path, options)
    undecided = options.decimal is None and options.delimiter is None
    if undecided and (table.must_be_decimals or (table.may_be_decimals and table.has_title)):
        raise InputError(
            f"{path}: line {table.lines[0]} may be one number with a decimal comma, or two; "
            f"{override('decimal')} to ',' for one, or to '.' for two"
        )
    numeric = np.array(
        [bool(options.columns) or mostly_numeric(cells) for cells in table.texts[table.codes[:SAMPLE_ROWS]].T]
    )
    if not numeric.any():
        raise InputError(f"{path}: no column holds numbers")
    names = np.array(table.names, object)
    note = f"; left out the text in {', '.join(map(shown, names[~numeric]))}" if not numeric.all() else ""
    return replace(
        table, names=tuple(names[numeric]), codes=table.codes[:, numeric]
    ).numbers(), table.description + note


def _alignment(lines: list[str], skipped: int, letters: bool) -> tuple[pd.DataFrame, str]:
    from Bio.SeqIO.FastaIO import SimpleFastaParser

    kind = "FASTA" if lines[0].startswith(">") else "Stockholm"
    records = list(SimpleFastaParser(filter(None, lines))) if kind == "FASTA" else _stockholm_records(lines)
    frame = _characters(
        [(f"the sequence {shown(name)}", text.upper().replace(".", "-")) for name, text in records], letters
    )
    if letters:
        frame.index = pd.Index([name for name, _ in records], name="sequence")
    else:
        frame.attrs[ROW_NAMES] = "\n".join(name for name, _ in records)
    note = f"; skipped {skipped} line(s) above it" if skipped else ""
    return frame, f"{kind} alignment of {len(frame):,} sequences and {frame.shape[1]:,} columns{note}"


def _stockholm_records(lines: list[str]) -> list[tuple[str, str]]:
    """Biopython's reader refuses a ragged alignment without saying which sequence is at fault."""
    if lines.count("//") != 1 or any(lines[lines.index("//") + 1 :]):
        raise InputError("a Stockholm file must hold one alignment, which ends with the line //")
    pieces: dict[str, list[str]] = defaultdict(list)
    for name, *letters in (line.split() for line in lines if line and not line.startswith(("#", "//"))):
        pieces[name] += letters
    return [(name, "".join(parts)) for name, parts in pieces.items()]


def _characters(words: list[tuple[str, str]], letters: bool) -> pd.DataFrame:
    length = mode([len(word) for _, word in words] or [0])
    for name, word in words:
        if len(word) != length:
            raise InputError(f"{name} has {len(word)} letters, but most have {length}")
    if not length:
        raise InputError("there are no sequences")
    frame = pd.DataFrame(
        np.array([word for _, word in words]).view("U1" if letters else np.uint32).reshape(-1, length)
    )
    if not letters:
        frame.attrs[GAP_CODES] = tuple(map(ord, "".join(GAP_LETTERS)))
    return frame
