"""Signs that a table was misread. They change nothing that is read: each is a warning that names an option."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from mcrel.core.checks import Floats
from mcrel.profile import Profile
from mcrel.readers.files import UserFile
from mcrel.readers.grid import Grid
from mcrel.readers.layout import Layout, Row
from mcrel.readers.numbers import looks_numeric
from mcrel.readers.options import FIRST_SPACE, override
from mcrel.readers.parser import rows_of
from mcrel.readers.text import shown

if TYPE_CHECKING:
    from mcrel.readers.table import Table

COUNT_NAME = re.compile(r"counts?|freq|frequency|occurrences", re.IGNORECASE)
TOTAL_NAME = re.compile(r"((grand|column|sub) ?)?totals?:?|sums?:?|all:?", re.IGNORECASE)
_SUMMARY_NAME = re.compile(
    r"((grand|column) )?totals?\b.*|(sums?|mean|average|median|std|sd):?", re.IGNORECASE
)
_FOOTER = re.compile(
    r"\(\d+ rows?.*\)|\[\d+ rows x .*\]|.*dtype: \w+|Levels: .*|(grand )?total\b.*\d.*", re.IGNORECASE
)
_NAME_OF_A_COLUMN = re.compile(
    r"((label|state|name|word|token|species|class|category|cluster|type|value|sample|site|plot|taxon|otu|gene|id|item)"
    r"[ _]?(s|id|name)?)|V1",
    re.IGNORECASE,
)
_ALSO_COUNTS = re.compile(r"n|abundance|reads|tally|number|m_?k|.*[ _](count|freq)s?|n_\w+", re.IGNORECASE)
_NAME_OF_K = re.compile(
    r"k|degree|multiplicity|size|coverage|depth|abundance|occurrences|count|times", re.IGNORECASE
)
_OF_A_SAMPLE = re.compile(
    r"(year|month|day|week|date|age|depth|elevation|altitude|area|richness|replicate|rep|block|plot|site|transect|"
    r"quadrat|treatment|id|total|library|n)([ _.(].*)?",
    re.IGNORECASE,
)
_YEARS = range(1800, 2101)
_FEWEST_ROWS = 4  # below this, anything may be a coincidence
# A first label that is seen once is suspect if no more than this share of the sample is.
_SHARE_SEEN_ONCE = 0.25
_ROUNDING_OF_TOTALS = 1e-3


def of_layout(
    grid: Grid, layout: Layout, head: list[Row], lines: list[int], *, labels: bool
) -> Iterator[str]:
    """About the lines that were skipped, and a first row that was taken for data."""
    options, start = grid.options, layout.title_rows
    numeric = list(map(looks_numeric, head[-1]))

    def is_like_data(row: Row) -> bool:
        return any(numeric) and [looks_numeric(cell.strip()) for cell in row] == numeric

    for line, comment in (grid.comments or {}).items():
        key = "skip_rows" if line <= grid.n_above else "skip_footer"
        is_above_header = key == "skip_rows" and layout.header
        is_unexplained = getattr(options, key) is None and options.comment is None and not is_above_header
        if is_unexplained and is_like_data(rows_of([comment], grid.dialect)[0]):
            yield (
                f"line {line}, {shown(comment)}, is skipped as a comment, but may be data; {override(key, 0)} to "
                f"read it, or {override('comment', '#')} to skip it"
            )
    if start:
        title, is_adjacent = head[start - 1], lines[start] == lines[start - 1] + 1 and not layout.header
        is_like_a_label = labels and (is_adjacent or (layout.width == 1 and " " not in title[0]))
        if is_like_a_label or (is_adjacent and any(map(looks_numeric, title))):
            yield (
                f"line {lines[start - 1]}, {shown(' '.join(title).strip())}, is skipped as a title, but may be data; "
                f"{override('skip_rows')} to {lines[start - 1]} for a title, or else to {lines[0] - 1}"
                + f", and {override('delimiter', FIRST_SPACE)} if labels hold spaces"
                * (grid.dialect.delimiter == " ")
            )
        names = [row[0] for row in head[start:]]
        is_one_name = (len(title), layout.width) == (1, 2) and title[0].isidentifier() and is_adjacent
        are_numbered = all(map(str.isdecimal, names)) and len(set(names)) == len(names)
        if is_one_name and are_numbered and not labels and options.columns is None:
            yield f"the first column may hold the row names that R writes; if it does, {override('columns', 1)}"
    rows = head[start:]
    if options.header is None and not layout.header and len(rows) > 2 and _may_be_a_header(rows):
        yield _header_or_not(lines[start], rows[0])


def _header_or_not(line: int, row: Row) -> str:
    return f"line {line}, {shown(', '.join(row))}, is read as data, but may be a header; {override('header')}"


def _may_be_a_header(rows: list[Row]) -> bool:
    """Of numbers, such as pandas' 0,1,2 or a row of years, which the layout cannot tell from data."""
    first, *others = rows
    at = [place for place, cell in enumerate(first) if looks_numeric(cell)]
    if len(first) > 1 and first[0].startswith("#") and not any(row[0].startswith("#") for row in others):
        return len(first[0]) > 1
    if len(at) > 1 and at[0] > 0 and _NAME_OF_A_COLUMN.fullmatch(first[0]):
        return True
    if not at or not all(first[place].isdecimal() for place in at):
        return False
    numbers = [int(first[place][:18]) for place in at]
    below = [row[place] for row in others if len(row) == len(first) for place in at]
    if len(at) > 1 and set(numbers) <= set(_YEARS) and numbers == sorted(set(numbers)):
        return not any(cell.isdecimal() and int(cell[:18]) in _YEARS for cell in below)
    if numbers[0] > (len(at) > 1) or any(after != before + 1 for before, after in pairwise(numbers)):
        return False
    if [row[at[0]] for row in rows[: len(at)]] == [first[place] for place in at] and len(rows) == len(at):
        return False  # a symmetric matrix
    if len(at) == 1 and len(first) > 1:
        return False
    if len(at) > 2:
        return not any(row[at[0] :] == first[at[0] :] for row in others)
    last = below[len(at) - 1 :: len(at)]
    return sum(looks_numeric(cell) and not cell.lstrip("-").isdecimal() for cell in last) > 0.9 * len(last)


def of_labels(file: UserFile, table: "Table", profile: Profile, ends: tuple[int, int]) -> None:
    """`ends` says how often the first row and the last were seen."""
    options, n = file.options, profile.n
    counted = [name for name in table.names if COUNT_NAME.fullmatch(name) or _ALSO_COUNTS.fullmatch(name)]
    as_counts = (
        "for counts give --counts, or --histogram for rows of (k, m_k), or --table for one sample a row"
    )
    if counted and options.columns is None:
        file.warn(f"the column {shown(counted[0])} is read as labels; {as_counts}; or {override('columns')}")
    elif profile.n_observed == n >= _FEWEST_ROWS - (len(table.names) > 1):
        has_spaces = table.width == 1 and all(" " in cell for cell in table.head[1:, 0])
        file.warn(
            f"no two rows are alike; {as_counts}; to leave out a column that numbers "
            f"the rows, {override('columns')}" + f" and {override('delimiter', 'space')}" * has_spaces
        )
    if file.format not in ("text", "excel") or n < _FEWEST_ROWS:
        return
    first, last = table.head[0].tolist(), table.texts[table.codes[-1]].tolist()
    if table.width == len(first) == 1 or (len(first) == 1 and not table.has_header):
        share_seen_once = (profile.m[0] - 1 if profile.k[0] == 1 else 0) / n
        may_be_a_header = options.header is None and not table.has_header and ends[0] == 1
        if may_be_a_header and _stands_out(first[0], table.head[1:, 0].tolist(), share_seen_once):
            file.warn(_header_or_not(table.lines[0], first))
        comments = [label for label in table.head[:, 0] if label.startswith("# ")]
        if comments and options.skip_rows is None:
            file.warn(f"{shown(comments[0])} is read as a label; if it is none, {override('comment', '#')}")
    is_summary = _FOOTER.fullmatch(last[0]) or (_SUMMARY_NAME.fullmatch(last[0]) and last[0].istitle())
    if ends[1] == 1 and options.skip_footer is None and is_summary:
        file.warn(_footer_or_not(table))


def _stands_out(label: str, others: list[str], share_seen_once: float) -> bool:
    """Whether a first label, which is seen nowhere else, may be the name of its column."""

    def shape(text: str) -> str:
        return "0" if looks_numeric(text) else re.sub(r"\d+", "0", re.sub(r"[^\W\d]+", "a", text))

    shapes = {shape(other) for other in others if other.strip('"')}  # a blank row may be saved as two quotes
    if _NAME_OF_A_COLUMN.fullmatch(label) or COUNT_NAME.fullmatch(label) or label.startswith("#"):
        return True
    is_long = len(others) >= 2 * _FEWEST_ROWS  # in a short list, names may differ in their number of words
    is_telling = is_long or not others[0].strip('"') or "0" in "".join([shape(label), *shapes])
    if is_telling and len(shapes) == 1 and shape(label) not in shapes:
        return True
    is_rare = share_seen_once <= _SHARE_SEEN_ONCE and is_long
    return is_rare and not any(map(str.isdecimal, label))


def _footer_or_not(table: "Table") -> str:
    return (
        f"line {table.lines[-1]}, {shown(', '.join(table.texts[table.codes[-1]]))}, is read as data, but may be "
        f"a total or a footer; {override('skip_footer')} to 1 to leave it out, or to 0 to keep it"
    )


def of_last_labels(file: UserFile, table: "Table") -> None:
    """A word such as Total in the last row, which its column holds nowhere else."""
    if file.options.skip_footer is not None or file.format not in ("text", "excel"):
        return
    is_new = ~(table.codes[:-1] == table.codes[-1]).any(axis=0)
    if any(map(_SUMMARY_NAME.fullmatch, table.texts[table.codes[-1, is_new]])):
        file.warn(_footer_or_not(table))


def of_last_row(file: UserFile, table: "Table", numbers: Floats) -> None:
    """`numbers` are those that were read from the table, a row for each of its rows."""
    if len(numbers) < _FEWEST_ROWS or file.format not in ("text", "excel"):
        return
    sums = numbers.sum(axis=0)

    def is_total(row: Floats) -> bool:
        is_whole = bool((row % 1 == 0).all())
        fits = np.isclose(row, sums - row, rtol=0 if is_whole else _ROUNDING_OF_TOTALS, atol=0)
        return bool(fits.all() and row.any())

    def is_named(row: int) -> bool:
        return any(map(_SUMMARY_NAME.fullmatch, table.texts[table.codes[row]]))

    # In a list of words, "total" and "mean" are words like any other, unless their count is past all the others.
    stands_out = numbers.shape[1] > 1 or numbers[-1, 0] > numbers[:-1].max()
    if len(numbers) == numbers.shape[1] and np.array_equal(numbers, numbers.T):
        return
    if file.options.skip_footer is None and (is_total(numbers[-1]) or (is_named(-1) and stands_out)):
        file.warn(_footer_or_not(table))
    elif file.options.skip_rows is None and is_total(numbers[0]) and (is_named(0) or numbers.shape[1] > 1):
        file.warn(
            f"line {table.lines[0]} is read as data, but is the sum of the other rows; if it is a total, "
            f"{override('skip_rows', table.lines[0])}"
        )


def of_counts(file: UserFile, table: "Table", column: int) -> None:
    """Rows of (k, m_k) are as well-formed as rows of (state, count)."""
    if len(table.names) != 2 or len(table.codes) < 2:
        return
    name, cells = table.names[1 - column], table.head[:, 1 - column]
    if all(cell.isdecimal() for cell in cells) and not _NAME_OF_A_COLUMN.fullmatch(name):
        steps = np.diff([float(cell) for cell in cells])
        has_gaps = (steps > 0).all() and (steps > 1).any() and cells[0] == "1"
        if _NAME_OF_K.fullmatch(name) or has_gaps:
            file.warn(
                f"the column {shown(name)} is read as the names of states, but the rows may be (k, m_k); "
                f"if they are, give --histogram, and if not, {override('columns')} to the counts"
            )


def of_states(file: UserFile, names: Sequence[str], counts: Floats) -> None:
    """In a table with a sample a row, a column may describe the samples and not count a state."""
    is_large = min(counts.shape) >= _FEWEST_ROWS - 1
    is_sum = (2 * counts == counts.sum(axis=1, keepdims=True)).all(axis=0) & is_large
    is_year = np.isin(counts, _YEARS).all(axis=0) & (2 * counts.mean(axis=0) > counts.mean(axis=0).sum())
    for name, is_suspect in zip(names, is_sum | is_year, strict=True):
        is_named = TOTAL_NAME.fullmatch(name) or _OF_A_SAMPLE.fullmatch(name)
        if file.options.columns is None and (is_suspect or is_named):
            file.warn(
                f"the column {shown(name)} is read as the counts of a state, but may be a total or describe the "
                f"samples; {override('columns')} to any names of the samples and then the counts"
            )


def of_points(file: UserFile, names: list[str], points: Floats) -> None:
    is_numbering = len(points) > _FEWEST_ROWS and points.shape[1] > 1 and (np.diff(points[:, 0]) == 1).all()
    if is_numbering and file.options.columns is None:
        file.warn(
            f"the column {shown(names[0])} numbers the rows, but is read as a coordinate; {override('columns')}"
        )
