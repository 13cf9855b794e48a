import gzip
import re
import unicodedata

import pytest

from mcrel import InputError
from mcrel.readers import TableOptions, read_table, text

WORDS = "word,count\ncafé,3\nœuvre,2\n"


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings_and_line_endings(saved, encoding, newline, pack):
    table = read_table(saved(pack(WORDS.replace("\n", newline).encode(encoding))))
    assert table.names == ("word", "count")
    assert table.cells.tolist() == [["café", "3"], ["œuvre", "2"]]


def test_all_that_is_skipped_is_described(saved):
    table = read_table(saved('Weights;;\n\n;name;kg\n0;"a\nb";1,5\n1;c;1,250\n'))
    assert table.lines.tolist() == [4, 6]
    assert table.numbers(["kg"]).tolist() == [[1.5], [1.25]]
    assert table.description == (
        "2 rows, 2 columns split at semicolons; header on line 3 ('name, kg'); "
        "skipped 1 title line ('Weights'), an unnamed index column, 1 blank line"
    )


def test_a_point_is_decimal_in_measurements(saved):
    assert read_table(saved("1.234\n2.345\n")).numbers().tolist() == [[1.234], [2.345]]


def test_quotes_and_accents_far_down_a_file(saved):
    table = read_table(saved(("a,1\n" * 20_000 + '"é, b",2\n').encode("cp1252")))
    assert table.cells[-1].tolist() == ["é, b", "2"]


@pytest.mark.parametrize(
    ("content", "options", "cells"),
    [
        ("a,b\n1,2\n", {"header": False}, [["a", "b"], ["1", "2"]]),
        ("a,b\nc,d\n", {"header": True}, [["c", "d"]]),
        ("a,b,c\n1,2,3\n", {"columns": ["c", 0, "1"]}, [["3", "1", "2"]]),
        ("9,9\n\n1,2\n", {"skip_rows": 2}, [["1", "2"]]),
        ("1:2\n", {"delimiter": ":"}, [["1", "2"]]),
        ("1,5\t2\n", {"delimiter": "tab"}, [["1,5", "2"]]),
        (" 1,5   2\n", {"delimiter": "space"}, [["1,5", "2"]]),
        ("1,2\n", {"delimiter": "none"}, [["1,2"]]),
        ("кит,1\n".encode("koi8-r"), {"encoding": "koi8-r"}, [["кит", "1"]]),
    ],
)
def test_overrides(saved, content, options, cells):
    assert read_table(saved(content), TableOptions(**options)).cells.tolist() == cells


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "no rows of data"),
        (",,\n\n", {}, "no rows of data"),
        ("a,b\n", {"header": True}, "no rows of data below the header"),
        ("1,2\n3,4\n5\n6,7\n8,9\n", {}, "line 3 has 1 cell split at commas, but most have 2"),
        ("1\n3,4\n6,7\n8,9\n", {}, "line 1 has 1 cell"),
        ("a,1\n" * 300 + '"b,2\nc,3\n', {}, "line 301 cannot be split"),
        ("a,b\nc,d\ne,f\n", {}, "may be a header or data; set header (--header / --no-header)"),
        ("a,b\n1,2\n", {"columns": ["c"]}, "no column 'c' among 'a', 'b'"),
        ("a,b\n1,2\n", {"columns": [2]}, "positions 0 to 1"),
        ("a,a\n1,2\n", {"columns": ["a"]}, "several columns are named 'a'"),
        (b"PK\x03\x04\x00\x00", {}, "cannot be read as a zip archive"),
        (b"a\x00\x01\x00\x00", {}, "save it as CSV"),
        (gzip.compress(b"1\n" * 99, mtime=0)[:-9], {}, "gzip file is damaged"),
        (b"a\n\xe9\n", {"encoding": "utf-8"}, "line 2 is not valid utf-8"),
        ("1\n", {"encoding": "morse"}, "'morse' is unknown"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_problems_are_one_line_that_names_the_file(saved, content, options, message):
    with pytest.raises(InputError, match=rf"^.*sample\.txt: .*{re.escape(message)}.*$"):
        read_table(saved(content), TableOptions(**options))


def test_missing_file_and_folder(tmp_path):
    with pytest.raises(InputError, match="absent: No such file"):
        read_table(tmp_path / "absent")
    with pytest.raises(InputError, match="a folder"):
        read_table(tmp_path)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_LINES"])
def test_size_limits(saved, monkeypatch, limit, pack):
    monkeypatch.setattr(text, limit, 100)
    with pytest.raises(InputError, match="past the limit"):
        read_table(saved(pack(b"1\n" * 101)))


@pytest.mark.parametrize(
    "options", [{"header": "yes"}, {"delimiter": "::"}, {"columns": "a"}, {"skip_rows": -1}, {"decimal": ";"}]
)
def test_bad_options(options):
    with pytest.raises(InputError, match=next(iter(options))):
        TableOptions(**options)


@pytest.mark.parametrize("cell", ["−0.5", "5±1", "20°", "≥3", "1×2", "→", "µ", "e\u0301", "½", "№5"])
def test_valid_utf8_is_never_taken_for_another_encoding(saved, cell):
    table = read_table(saved(f"i,j,J\n0,1,1.5\n1,2,{cell}\n0,3,0.25\n2,3,1.0\n"))
    assert table.cells[1, 2] == unicodedata.normalize("NFC", cell)


def test_a_typographic_minus_is_a_minus(saved):
    assert read_table(saved("J\n1.5\n−0.5\n2e−1\n−3\n")).numbers().ravel().tolist() == [1.5, -0.5, 0.2, -3]
