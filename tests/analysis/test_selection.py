import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcrel import InputError, analysis, readers
from mcrel.analysis.subsets import Annealing, letters_of, relevances
from tests.common import real_data, reference, within
from tests.naive.tilted import entropies

TABLE = np.random.default_rng(0).poisson(np.linspace(0.1, 1, 12), (300, 12))


def plain_relevance(rows):
    return entropies(np.unique(rows, axis=0, return_counts=True)[1].tolist())[1]


@pytest.mark.filterwarnings("ignore::mcrel.ReliabilityWarning")
@given(st.integers(0, 10**6), st.integers(1, 300), st.integers(1, 5))
def test_hashed_relevance_equals_counting_rows(seed, rows, size):
    table = np.random.default_rng(seed).poisson(1, (rows, 5))
    subsets = np.array(list(itertools.combinations(range(5), size)))
    expected = [plain_relevance(table[:, subset]) for subset in subsets]
    assert relevances(letters_of(table.T), subsets) == within(expected, 1e-12)
    assert analysis.select_variables(table, size).relevance.item() == within(max(expected), 1e-12)


def test_a_table_that_is_counted_in_parts():
    table = np.random.default_rng(0).zipf(1.5, (100_000, 3)) % 500
    assert relevances(letters_of(table.T), np.array([[0, 1, 2]])) == within([plain_relevance(table)], 1e-12)


@pytest.mark.filterwarnings("ignore::mcrel.ReliabilityWarning")
def test_annealing_finds_the_exhaustive_optimum_with_any_workers():
    annealed = [analysis.select_variables(TABLE, 6, restarts=2, steps=450, rng=0, workers=w) for w in (1, 2)]
    assert annealed[0].identical(annealed[1]) and not annealed[0].exhaustive
    task = Annealing(letters_of(TABLE.T), 6, 5000, 0, 0)
    state = task.step(task.start(), 5000)[0]
    np.testing.assert_equal(state, task.step(task.step(task.start(), 77)[0], 4923)[0])
    assert sorted(state.best[:6]) == analysis.select_variables(TABLE, 6)["columns"].values.tolist()


@pytest.mark.parametrize("index", [0, 1, pytest.param(2, marks=pytest.mark.slow)])
def test_reference_subsets(index):
    case = reference("samples")["selection"][index]
    found = analysis.select_variables(
        readers.read_variables(real_data(case["file"]))[0], len(case["columns"]), max_gaps=1, rng=0
    )
    assert found["columns"].values.tolist() == case["columns"]
    assert found.relevance.item() == pytest.approx(case["relevance"], abs=1e-6)


def test_the_selected_columns_beat_the_other_choices():
    relevance = analysis.compare_subsets(TABLE, [2, 4], rng=0).relevance
    assert (relevance.sel(choice="selected") >= relevance.drop_sel(choice="selected after shuffling")).all()


def test_a_column_of_accented_labels_is_compared_in_one_normal_form():
    table = [["\u00e9", "a"], ["e\u0301", "a"], ["-", "b"], ["o", "b"]]
    assert analysis.select_variables(table, 2, max_gaps=1).resolution.item() == pytest.approx(1.5 * np.log(2))


ALIGNMENTS = {
    "a.fa": ">a\nAC-\nD\n>b\nac.E\n\n>c\nWCWE\n",
    "a.sto": "# STOCKHOLM 1.0\n#=GF ID x\na AC\nb AC\nc WC\n\na .D\n#=GR a SS ..\nb -E\nc WE\n//\n",
    "a.txt": "AC-D\nAC-E\nWCWE\n",
}


@pytest.mark.parametrize("name", ALIGNMENTS)
@pytest.mark.slow_past(1)
def test_alignments(shell, name):
    Path(name).write_text(ALIGNMENTS[name])
    assert ["".join(row) for row in readers.read_variables(name)[0].values] == [
        "AC-D",
        "AC-E",
        "WCWE",
    ]
    assert json.loads(shell(f"select {name} --size 2 --json -o a.h5").out)["columns"] == [0, 1]
    assert "counted from 0" in shell("show a.h5").out
    shell.refuses(f"select {name} --size 5", "4 columns")
    Path(name).write_text(ALIGNMENTS[name].replace("WE", "W"))
    shell.refuses(f"select {name} --size 2", "line 3" if name == "a.txt" else "sequence 'c'", "3 letters")


@pytest.mark.parametrize("table", [[], [1, 2], ["ab", "a"], np.zeros((2, 2, 2))])
def test_bad_tables(table):
    with pytest.raises(InputError, match="columns"):
        analysis.select_variables(table, 1)


def gappy_family():
    """Columns 0 to 2 have no gaps. The others are gaps in 30 to 80% of the rows, and hold more letters."""
    random = np.random.default_rng(0)
    rows = np.array(list("ACDEFGHIKL"))[random.zipf(1.5, (500, 7)) % [2, 2, 2, 10, 10, 10, 10]]
    return np.where(random.random(rows.shape) < [0, 0, 0, 0.3, 0.5, 0.7, 0.8], "-", rows)


@pytest.mark.parametrize("gap", ["-", ".", None])
def test_columns_of_gaps_are_left_out_by_default(gap):
    table = np.where(gappy_family() == "-", gap, gappy_family())
    assert analysis.select_variables(table, 2, max_gaps=1)["columns"].min() > 2
    found, clean = (analysis.select_variables(rows, 2) for rows in (table, table[:, :3]))
    assert found["columns"].equals(clean["columns"]) and found.max_gaps == 0.2
    compared = [analysis.compare_subsets(rows, [2], rng=0) for rows in (table, table[:, :3])]
    assert compared[0].identical(compared[1])
    with pytest.raises(InputError, match="3 columns with at most 20% gaps; raise max_gaps"):
        analysis.select_variables(table, 4)


def test_the_selector_and_the_command_leave_them_out_too(shell):
    assert analysis.RelevanceSelector(5).fit(gappy_family()).columns_.tolist() == [0, 1, 2]
    Path("a.fa").write_text("".join(f">{at}\n{''.join(row)}\n" for at, row in enumerate(gappy_family())))
    said = shell("select a.fa --size 3").out
    assert "Columns [0, 1, 2]" in said and "4 of 7 columns are over 20% gaps" in said
    assert "left out" not in shell("select a.fa --size 3 --max-gaps 1").out


@pytest.mark.parametrize("symbols", ["+-", "+-0", "x."])
@pytest.mark.parametrize("delimiter", ["", ","])
def test_signs_and_binary_patterns_are_not_left_out(tmp_path, symbols, delimiter):
    rows = np.array(list(symbols))[TABLE[:, -4:] % len(symbols)]
    (tmp_path / "signs.txt").write_text("\n".join(map(delimiter.join, rows)))
    read = readers.read_variables(tmp_path / "signs.txt", readers.TableOptions(header=False))[0]
    for table in (rows, read):
        assert analysis.select_variables(table, 4).relevance.item() == within(plain_relevance(rows), 1e-12)
