"""How lines divide into cells."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from statistics import fmean, mode
from typing import Any, NamedTuple

from mcrel.core.errors import InputError
from mcrel.readers.numbers import looks_numeric
from mcrel.readers.options import DELIMITER_WORDS, FIRST_SPACE, LAST_SPACE, TableOptions, override

SAMPLE_CHARACTERS = 20_000
WIDE_GAP = "  "

_GAP = re.compile(" {2,}")
_COMMA_OUTSIDE_A_NUMBER = re.compile(r"(?<!\d),|,(?!\d)")
_QUOTED = re.compile(r'\s*"((?:[^"]|"")+)"\s*')  # a line "" is an empty value, so must not turn blank
_ROW_OF_R = re.compile(r'(?=.*")(("[^"]*"|[-+.\de]+|NA|TRUE|FALSE)\s+)+')  # as write.table quotes its text


class Dialect(NamedTuple):
    """An empty `delimiter` makes each line one cell; an empty `quote` makes quotes ordinary text.

    A `presumed` quote is one that was neither seen in the sample nor asked for.
    """

    delimiter: str
    quote: str = '"'
    presumed: bool = True

    def rows(self, lines: Iterable[str], skipped: int = 0) -> Iterator[tuple[int, list[str]]]:
        """Each row's first line number and its cells."""
        if self.delimiter in ("", FIRST_SPACE, LAST_SPACE):
            yield from ((number, self._cut(line)) for number, line in enumerate(lines, skipped + 1))
            return
        reader = csv.reader(
            self._trimmed(lines),
            delimiter="\t" if self.delimiter == WIDE_GAP else self.delimiter,
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=True,
        )
        number = skipped + 1
        try:
            for row in reader:
                if self.presumed and skipped + reader.line_num > number and self._may_be_several(row):
                    raise InputError(
                        f"line {number} opens a quote that runs to line {skipped + reader.line_num}, "
                        f"over what may be rows of their own; {override('quotes')}"
                    )
                yield number, row
                number = skipped + reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"line {number} cannot be split into cells ({error}); "
                f"correct its quotes, {override('quotes')}, or {override('delimiter')}"
            ) from None

    def split_each(self, lines: list[str]) -> list[list[str]]:
        """The cells of those lines that can be split alone."""
        rows = []
        for line in lines:
            with suppress(InputError):
                rows += [row for _, row in self.rows([line])]
        return rows or [[]]

    def _cut(self, line: str) -> list[str]:
        if self.delimiter:
            return [*(line.split if self.delimiter == FIRST_SPACE else line.rsplit)(None, 1), "", ""][:2]
        quoted = self.quote and '"' in line and _QUOTED.fullmatch(line)
        return [quoted[1].replace('""', '"') if quoted else line]

    def _may_be_several(self, row: list[str]) -> bool:
        """Whether each line of this row would be as wide as it is, if its quotes were text."""
        lines = self.delimiter.join(row).split("\n")
        return self.delimiter.isspace() or all(line.count(self.delimiter) == len(row) - 1 for line in lines)

    def _trimmed(self, lines: Iterable[str]) -> Iterable[str]:
        if self.delimiter == WIDE_GAP:
            return (_GAP.sub("\t", line.strip()) for line in lines)
        return map(str.strip, lines) if self.delimiter == " " else lines


def detect_dialect(sample: list[str], options: TableOptions, *, labels: bool) -> Dialect:
    """The dialect of a file that begins with these lines, none of them blank."""
    dialect = _detected(sample, options, labels=labels)
    if options.quotes is None:
        return dialect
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
        if mode(map(len, dialect.split_each(body))) > 1:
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
    rows = Dialect(" ").split_each(body)
    if mode(map(len, rows)) <= 1:
        return Dialect("")
    if aligned:
        for dialect in Dialect(" "), Dialect(WIDE_GAP):
            if len({len(row) for row in dialect.split_each(body)}) == 1:
                return dialect
    if phrases and fmean(looks_numeric(cell) for row in rows for cell in row) <= 0.5:
        return Dialect("")
    return Dialect(" ")
