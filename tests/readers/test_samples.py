import re
from pathlib import Path

import pytest

from mcrel import InputError, Profile
from mcrel.readers import TableOptions, read_counts, read_labels

DATA = Path(__file__).parents[3] / "shared" / "data"


@pytest.mark.parametrize(
    "text",
    [
        "1000\n12\n3",
        "1e3\n12.0\n+3\n0\n",
        "1000.000\n12.000\n3.000\n",
        "1000,0\n12,0\n3,0\n",
        "1,000\n12.0\n3\n",
        "1 000\n12\n3\n",
        '"count"\n"1000"\n"12"\n"3"\n',
        "Counts, by word\n\ncount\n1000\n\n12\n3\n\n",
        "# made by hand\n1000\n12\n3\n",
        "word,count\nthe,1000\nNA,12\n1851,3\n",
        "word, count\nthe, 1000\nof, 12\nwhale, 3\n",
        "the,1000\ndon't,12\n'tis,3\n",
        'the,1000\n"a, b",12\n"two\nlines",3\n',
        'the\t1000\n"\t12\n."\t3\n',
        "Title;\n;\nword;count\nthe;1000,0\nof;12,0\nwhale;3,0\n",
        "the\t1000,0\nof\t12,0\nwhale\t3,0\n",
        "the    1000,0\nof       12,0\nwhale     3,0\n",
        "Two words\nword count\nthe 1000\nof 12\nwhale 3\n",
        "   1000 the\n     12 of\n      3 whale\n",
        "city       people\nNew York     1000\nRome           12\nSan Jose        3\n",
        "state,count\n01,1000\n10,12\n11,3\n",
        ",0\n0,1000\n1,12\n2,3\n",
        '"x"\n"1" 1000\n"2" 12\n"3" 3\n',
        "the,1000,\nof,12,\nwhale,3,\n",
    ],
)
def test_counts_however_they_are_written(saved, text):
    assert read_counts(saved(text)).profile == Profile.from_counts([1000, 12, 3])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("5\n\n-2\n", "line 3: '-2' is negative"),
        ("5\n2.5\n", "line 2: '2.5' is not a whole number"),
        ("NaN\n5\n2\n", "line 1: 'NaN' is not a finite number"),
        ("NA\n5\n2\n", "line 1: 'NA' is not a finite number"),
        ("5\n2\nmany\n1\n", "line 3: 'many' is not a finite number"),
        ("word,count\na,1\nb,\n", "line 3, column 'count': '' is not"),
        ("5\n1e16\n", "line 2: '1e16' is past the limit"),
        ("5\n1.234\n", "line 2: '1.234' is ambiguous"),
        ("1.000\n5\n", "line 1: '1.000' is ambiguous"),
        ("1,234\n5\n2\n", "line 1: '1,234' is ambiguous"),
        ("1,000\n2,000\n", "several columns may hold the counts"),
        ("1,5\n2,7\n", "set columns (--columns)"),
        ("a,1\nb,2\na,3\n", "line 3: 'a' is listed twice"),
        ("a,1\nb,2\nTotal,3\n", "line 3: 'Total' sums the rows above"),
        ("New York 12\nRome 3\nOslo 1\n", "line 1 has 3 cells"),
        ("word,count\na,#REF!\nb,2\nc,1\n", "line 2, column 'count': '#REF!' is not"),
        ("word,count\na,about 5\nb,2\nc,1\n", "line 2, column 'count': 'about 5' is not"),
        ("0\n0\n", "the sample is empty"),
    ],
)
def test_bad_counts_name_the_file_and_the_cause(saved, text, message):
    path = saved(text)
    with pytest.raises(InputError, match=f"^{re.escape(str(path))}: [^/]*{re.escape(message)}.*$"):
        read_counts(path)


@pytest.mark.parametrize(
    ("text", "options", "counts"),
    [
        ("1.000\n5\n", {"decimal": "."}, [1, 5]),
        ("1.000\n5\n", {"decimal": ","}, [1000, 5]),
        ("1,000\n2,000\n", {"decimal": ","}, [1, 2]),
        ("1,000\n2,000\n", {"decimal": ".", "delimiter": "none"}, [1000, 2000]),
        ("1,5\n2,7\n", {"columns": [1]}, [5, 7]),
        ("a,1\nb,2\na,3\n", {"columns": [1]}, [1, 2, 3]),
        ("2024\n5\n7\n", {"header": True}, [5, 7]),
    ],
)
def test_options_settle_ambiguous_counts(saved, text, options, counts):
    assert read_counts(saved(text), TableOptions(**options)).profile == Profile.from_counts(counts)


@pytest.mark.parametrize(
    ("text", "counts"),
    [
        ("0101\n101\n101\n101.0\n", [1, 2, 1]),
        ("NA\nNA\nnan\nnull\n", [2, 1, 1]),
        ("name\n1\n1\n2\n", [1, 2, 1]),
        ("Paris\nNew York\nSan Jose\nNew York\n", [1, 2, 1]),
        ("Paris\nNew  York\nSan Jose\nRio de Janeiro\nNew  York\nSan Jose\n", [1, 2, 2, 1]),
        ("control\ndose 1\ndose 2\ndose 1\n", [1, 2, 1]),
        ('"Call\nme\nme\nIshmael."\n', [1, 2, 1]),
        ("Smith, J\nDoe\nDoe\nRoe\n", [1, 2, 1]),
        ("#tag\n#tag\nx\n", [2, 1]),
        ("x y\n0 1\n0  1\n1 1\n", [2, 1]),
        (",x,y\n0,a,b\n1,a,b\n2,a,c\n", [2, 1]),
        ("   x  y\n0  a  b\n1  a  b\n2  a  c\n", [2, 1]),
        ("colour,shape\nred,round\nred,round\nred,flat\n", [2, 1]),
        ("red,round\nred,round\nred,flat\n", [2, 1]),
        ("Unnamed: 0,x\n0,a\n1,a\n2,b\n", [2, 1]),
        ("Votes of 1994\n\n01\n01\n10\n", [2, 1]),
        ("a\n\nb\n\nb\n\nc\n", [1, 2, 1]),
        ("a,\na,b\na,b\n", [1, 2]),
        ("1,11\n11,1\n", [1, 1]),
    ],
)
@pytest.mark.filterwarnings("ignore:.*may be a header:mcrel.ReliabilityWarning")
def test_labels(saved, text, counts):
    assert read_labels(saved(text)).profile == Profile.from_counts(counts)


def test_labels_from_chosen_columns_or_under_a_header(saved):
    expected = Profile.from_counts([2, 1])
    assert read_labels(saved("id,kind\n1,a\n2,a\n3,b\n"), TableOptions(columns=["kind"])).profile == expected
    assert read_labels(saved("kind\na\na\nb\n"), TableOptions(header=True)).profile == expected


@pytest.mark.parametrize(
    ("read", "name", "expected"),
    [
        (read_labels, "scotus_n9_N895.txt", (895, 128, 3.058058, 2.378979)),
        (read_counts, "moby_dick_word_counts.txt", (209994, 18855, 6.953811, 4.932037)),
        (read_labels, "nasdaq_m1.csv", (2225, 630, 5.619962, 2.882052)),
    ],
)
def test_published_data(read, name, expected):
    if not (DATA / name).exists():
        pytest.skip(f"{name} is third-party data that is not distributed with the package")
    profile = read(DATA / name).profile
    found = (profile.n, profile.n_observed, profile.resolution, profile.relevance)
    assert found == pytest.approx(expected, abs=1e-6)


WORDS = [f"w{number},2" for number in range(300)] + ['"Call,7', "me,9", 'Ishmael",2']


def test_quotes_far_down_a_list_of_words_swallow_no_rows(saved):
    expected, text = Profile.from_counts([2] * 301 + [7, 9]), "\n".join(WORDS)
    assert read_counts(saved(text.replace(",", "\t"))).profile == expected
    for delimiter in ", ":
        path = saved(text.replace(",", delimiter))
        with pytest.raises(InputError, match=r"line 301 opens a quote that runs to line 303.*--no-quotes"):
            read_counts(path)
        assert read_counts(path, TableOptions(quotes=False)).profile == expected
    assert read_counts(saved(text), TableOptions(quotes=True)).profile.n == 602


VOTES = "state,party\n" + "TX,R\nTX,D\nNY,D\n" * 10


@pytest.mark.parametrize(
    ("read", "text", "options", "n"),
    [
        (read_counts, "Word counts, 2024\n\na,5\nb,3\nc,1\n", {}, 9),
        (read_labels, "My survey, 2024\n" + VOTES, {}, 30),
        (read_labels, "Votes, by state\n\n" + VOTES, {}, 30),
        (read_labels, "My survey, 2024\n\n" + VOTES, {"columns": ["state", "party"]}, 30),
    ],
)
def test_a_title_as_wide_as_the_table_is_not_taken_for_data(saved, read, text, options, n):
    with pytest.raises(InputError, match=r"line 1, .* may be a title .*--skip-rows\) to 1"):
        read(saved(text), TableOptions(**options))
    assert read(saved(text), TableOptions(**options, skip_rows=1)).profile.n == n


def test_a_count_with_a_label_of_two_words_is_no_title(saved):
    with pytest.raises(InputError, match="line 1 has 3 cells"):
        read_counts(saved("12 new york\n5 rome\n1 york\n1 oslo\n"))


def test_missing_values_of_one_column_and_indexes_saved_twice(saved):
    assert read_labels(saved('x\n""\ny\n""\nx\n')).profile == Profile.from_counts([2, 2, 1])
    assert read_labels(saved(",Unnamed: 0,x\n0,0,a\n1,1,a\n2,2,b\n")).profile == Profile.from_counts([2, 1])
