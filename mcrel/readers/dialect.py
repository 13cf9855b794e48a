"""Which delimiter and which quotes a text has."""

import re
from statistics import fmean, mode
from typing import Any

from mcrel.core.errors import InputError
from mcrel.readers.numbers import looks_numeric
from mcrel.readers.options import DELIMITER_WORDS, TableOptions, override
from mcrel.readers.parser import WIDE_GAP, Dialect, rows_of

SAMPLE_CHARACTERS = 20_000

_GAP = re.compile(" {2,}")
_COMMA_OUTSIDE_A_NUMBER = re.compile(r"(?<!\d),|,(?!\d)")
_NAME_IN_R = re.compile(r'"[^" ]+"')
_ROW_OF_R = re.compile(r'(?=.*")(("[^"]*"|[-+.\de]+|NA|TRUE|FALSE)\s+)+')  # as write.table quotes its text


def detect_dialect(sample: list[str], options: TableOptions, *, labels: bool) -> Dialect:
    """The dialect of a file that begins with these lines, none of them blank."""
    dialect = _detected(sample, options, labels=labels)
    if options.quotes is None:
        is_of_r = dialect.delimiter in (" ", "\t") and _NAME_IN_R.fullmatch(sample[0].strip())
        return dialect._replace(has_row_names=bool(is_of_r) and all(line[0] == '"' for line in sample))
    return Dialect(dialect.delimiter, (dialect.quote or '"') if options.quotes else "", presumed=False)


def _detected(sample: list[str], options: TableOptions, *, labels: bool) -> Dialect:
    body = sample[len(sample) // 2 :]  # clear of any title
    if options.delimiter is not None:
        delimiter = DELIMITER_WORDS.get(options.delimiter, options.delimiter)
        return _with_quote(delimiter, sample, _sniff(sample, [delimiter]) if len(delimiter) == 1 else None)
    if all(_ROW_OF_R.fullmatch(line + " ") and "\t" not in line and '" ' in line.strip() for line in body):
        return Dialect(" ")
    candidates = [mark for mark in ",;\t|" if fmean(mark in line for line in body) >= 0.5]
    aligned = any(_GAP.search(line.strip()) for line in body)
    only_in_numbers = not any(map(_COMMA_OUTSIDE_A_NUMBER.search, body))
    if "," in candidates and only_in_numbers and (aligned or options.decimal == ","):
        candidates.remove(",")
    if candidates:
        found = _sniff(sample, candidates)
        if found is None and len(candidates) > 1:
            raise InputError(f"the delimiter may be any of {candidates}; {override('delimiter')}")
        dialect = _with_quote((found and found.delimiter) or candidates[0], sample, found)
        if mode(map(len, rows_of(body, dialect))) > 1:
            return dialect
    return _spaces_or_whole_lines(body, aligned=aligned, phrases=labels and options.columns is None)


def _sniff(sample: list[str], delimiters: list[str]) -> Any:
    import clevercsv

    text = "".join(sample)
    text = text[:SAMPLE_CHARACTERS].rsplit("\n", 1)[0] if len(text) > SAMPLE_CHARACTERS else text
    return clevercsv.Detector().detect(text, delimiters=delimiters)


def _with_quote(delimiter: str, sample: list[str], found: Any) -> Dialect:
    if found is None or not (found.quotechar or '"' in "".join(sample)[:SAMPLE_CHARACTERS]):
        # Quotes may yet come, further down. Between tabs they are seldom needed, and more likely text.
        return Dialect(delimiter, "" if delimiter == "\t" else '"')
    return Dialect(delimiter, found.quotechar or "", presumed=False)


def _spaces_or_whole_lines(body: list[str], *, aligned: bool, phrases: bool) -> Dialect:
    """CSV has no notion of a run of spaces, which may divide columns or the words of one label."""
    rows = rows_of(body, Dialect(" "))
    if mode(map(len, rows)) <= 1:
        return Dialect("")
    if aligned:
        for dialect in Dialect(" "), Dialect(WIDE_GAP):
            if len({len(row) for row in rows_of(body, dialect)}) == 1:
                return dialect
    if phrases and fmean(looks_numeric(cell) for row in rows for cell in row) <= 0.5:
        return Dialect("")
    return Dialect(" ")
