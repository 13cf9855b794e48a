"""Files as the field's programs write them give the right result, or name the option that does."""

import itertools
import json
import shutil
import struct
import warnings
from collections import Counter
from pathlib import Path

import h5py
import numpy as np
import pytest

import mcrel
from mcrel import InputError, ReliabilityWarning, readers, spins
from mcrel.readers import TableOptions
from tests.common import ROOT, within

INPUTS = ROOT / "tests" / "fixtures" / "inputs"
pytestmark = pytest.mark.filterwarnings("error::mcrel.ReliabilityWarning")


def levels_of(spectrum):
    return list(
        zip(spectrum.energy.round(9).tolist(), np.exp(spectrum.log_degeneracy).round().tolist(), strict=True)
    )


def solved(path, model, keys=""):
    Path("card.toml").write_text(
        f'kind = "spins"\nbeta = 1\n[models.a]\nmodel = "{model}"\npath = "{path}"\n{keys}'
    )
    mcrel.run("card.toml", overwrite=True, figure=False)
    return levels_of(mcrel.load_spectrum("card.h5"))


@pytest.mark.parametrize(
    ("name", "model", "keys", "lowest"),
    [
        ("maxcut.txt", "edges", 'convention = "ising"', [(-3, 8)]),
        ("maxcut.txt", "terms", 'convention = "ising"\nfirst_index = 1', [(-3, 8)]),
        ("spin.coo", "edges", "", [(-1.5, 6), (-0.5, 6), (2.5, 2), (3.5, 2)]),
        ("binary.coo", "edges", "", [(-2, 1), (-1, 2), (0, 8), (1, 3), (2, 1), (3, 1)]),
        ("small.qubo", "edges", "", [(-2, 2), (-1, 4), (0, 2)]),
        ("self_pairs.txt", "edges", "first_index = 1", [(-3, 1), (-2, 2), (0, 2), (1, 1), (3, 2)]),
        ("qubit_labels.txt", "edges", "", [(-6, 4)]),
        ("graph.edgelist", "edges", "", [(-2, 6), (0, 6), (2, 2), (4, 2)]),
        (
            "fields_on_diagonal.csv",
            "matrix",
            'diagonal = "fields"',
            [(-4, 1), (-2, 1), (-1, 3), (0, 1), (2, 1), (7, 1)],
        ),
        ("blank_corner.csv", "matrix", "", [(-3, 4), (-1, 6), (1, 4), (7, 2)]),
        ("titled_terms.csv", "terms", "", [(-2, 4), (0, 8), (2, 4)]),
    ],
)
def test_models(shell, name, model, keys, lowest):
    assert solved(INPUTS / name, model, keys)[: len(lowest)] == lowest
    assert "Σ" in mcrel.load("card.h5")["inputs"].attrs["read"]


def test_what_is_ambiguous_is_flagged(shell):
    with pytest.raises(InputError, match="convention"):
        solved(INPUTS / "maxcut.txt", "edges")
    with pytest.raises(InputError, match='states the convention "ising"'):
        solved(INPUTS / "spin.coo", "edges", 'convention = "physics"')
    with pytest.warns(ReliabilityWarning, match='diagonal = "fields"'):
        solved(INPUTS / "fields_on_diagonal.csv", "matrix")
    with pytest.warns(ReliabilityWarning, match="diagonal"):
        spins.from_couplings([[0.5, 1], [1, 2]])


@pytest.mark.parametrize("convention", ["physics", "ising", "qubo"])
@pytest.mark.parametrize("method", ["exact", "estimate"])
def test_any_terms_equal_a_sum_over_states(shell, convention, method):
    terms = {(3, 8): 2, (8, 8): -1, (3, 20, 21): -3, (21,): 1, (8, 21): 1}
    Path("model.txt").write_text("".join(f"{' '.join(map(str, group))}\t{J}\n" for group, J in terms.items()))
    energies = Counter()
    for values in itertools.product((0, 1) if convention == "qubo" else (-1, 1), repeat=4):
        state = dict(zip((3, 8, 20, 21), values, strict=True))
        total = sum(J * np.prod([state[spin] for spin in set(group)]) for group, J in terms.items())
        energies[-total if convention == "physics" else total] += 1
    keys = f'convention = "{convention}"\nmethod = "{method}"' + "\nreplicas = 4" * (method == "estimate")
    assert solved("model.txt", "terms", keys) == sorted(energies.items())


def test_a_long_qubo_is_summed_out_with_its_constant(saved):
    terms = readers.read_edges(saved("".join(f"{i} {i + 1} 1\n" for i in range(59))), convention="qubo")[0]
    assert levels_of(spins.from_terms(terms.values()))[0] == (0, 4052739537881)  # a Fibonacci number


@pytest.mark.parametrize(
    ("text", "n"), [("4\n1 2 1\n", 4), ("name: 2x2\n5 9 1\n9 12 1\n", 3), ("3 2\n5 9 1\n9 12 1\n", 3)]
)
def test_only_a_line_of_sizes_makes_spins_of_unused_labels(shell, text, n):
    Path("model.txt").write_text(text)
    assert sum(states for _, states in solved("model.txt", "edges", 'convention = "ising"')) == 2**n


def result(shell, command):
    shutil.copy(INPUTS / command.split()[1], ".")
    return json.loads(shell(f"{command} --json").out)


def test_fits(shell):
    found = result(shell, "fit spin_a_line.txt --transpose")
    assert (found["n"], found["n_spins"]) == (40, 6)
    for options in ("", "--columns a,b,c", "--counts 3"):
        found = result(shell, f"fit aggregated.csv {options}")
        assert found["n"] == 120 and found["terms"]["coupling"][3:] == within([0.5149, 0.2887, 0.7326], 1e-4)
    assert "J(0) + J(0, 1) = 0.5493" in " ".join(result(shell, "fit constant_column.csv")["findings"])
    rows, description = readers.read_binary(INPUTS / "yes_no.csv")
    assert rows.shape == (30, 3) and rows[0].tolist() == [1, 1, 0] and "'yes' is up" in description


@pytest.mark.parametrize(("up", "down"), [("2", "1"), ("on", "off"), ("M", "F"), ("Y", "N")])
def test_any_two_values(saved, up, down):
    rows, description = readers.read_binary(
        saved(f"a,b\n{up},{down}\n{down},{down}\n"), TableOptions(header=True)
    )
    assert rows.tolist() == [[1, 0], [0, 0]] and "is up" in description


def test_units(saved):
    with pytest.warns(ReliabilityWarning, match="--columns Channel,Unit,Timestamp"):
        readers.read_spikes(INPUTS / "channel_unit.csv")
    trains = readers.read_spikes(INPUTS / "channel_unit.csv", TableOptions(columns=[0, 1, 2])).trains
    assert {unit: len(times) for unit, times in trains.items()} == dict.fromkeys(
        ["1/1", "1/2", "2/1", "2/2"], 12
    )
    assert list(readers.read_spikes(INPUTS / "silent_unit.txt", units="lines").trains) == ["0", "2", "4"]
    with pytest.raises(InputError, match=r"line 3.*--comment"):
        readers.read_spikes(INPUTS / "commented_lines.txt", units="lines")
    trains = readers.read_spikes(
        INPUTS / "commented_lines.txt", TableOptions(comment="#"), units="lines"
    ).trains
    assert list(trains) == ["0", "1", "2"]
    with pytest.raises(InputError, match=r"line 2.*'1\.x'"):
        readers.read_spikes(saved("0.1 0.2 0.3\n0.4 0.5 1.x\n"), units="lines")


def test_columns_that_are_not_data(saved):
    with pytest.raises(InputError, match=r"'total', sums the others.*--columns"):
        readers.read_count_table(INPUTS / "total_first.csv")
    with pytest.warns(ReliabilityWarning, match=r"'Year'.*--columns"):
        readers.read_count_table(saved("site,Year,oak,ash\na,2020,1,2\nb,2020,4,1\n"))
    assert readers.read_points(INPUTS / "r_one_column.txt")[0].shape == (6, 1)
    with pytest.warns(ReliabilityWarning, match="row names"):
        readers.read_points(saved("depth\n3 0.4\n12 0.5\n40 7.9\n"))


def test_labels(saved):
    assert readers.read_labels(INPUTS / "pasted_space.txt").profile.n_observed == 2
    with warnings.catch_warnings(action="error"):
        assert readers.read_labels(saved("Paris\nNew York\nSan Jose\nNew York\n")).profile.n == 4


def element(kind, data):
    return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)


def test_a_matlab_object_is_refused_by_name(tmp_path):
    with h5py.File(newer := tmp_path / "new.mat", "w", userblock_size=512) as file:
        file["words"], file["counts"] = np.array([[3707764736, 2, 1, 1, 2, 1]], np.uint32), [[3.0, 1.0]]
        file["words"].attrs.update(MATLAB_class=np.bytes_("string"), MATLAB_object_decode=3)
    with newer.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    handle = element(6, struct.pack("<II", 13, 0)) + element(5, struct.pack("<ii", 6, 1)) + element(1, b"")
    handle += element(6, struct.pack("<6I", 3707764736, 2, 1, 1, 2, 1))
    opaque = element(6, struct.pack("<II", 17, 0)) + b"".join(
        element(1, text) for text in (b"words", b"MCOS", b"string")
    )
    (older := tmp_path / "old.mat").write_bytes(
        b"MATLAB 5.0 MAT-file".ljust(124) + b"\0\1IM" + element(14, opaque + element(14, handle))
    )
    for path in (newer, older):
        with pytest.raises(InputError, match="'words' is a MATLAB string"):
            readers.read_labels(path)
    assert readers.read_counts(newer, TableOptions(variable="counts")).profile.n == 4


def test_the_line_that_tells_excel_the_delimiter_is_no_header(tmp_path):
    (tmp_path / "matrix.csv").write_text("sep=,\n0,1.5,2\n1.5,0,1\n2,1,0\n")
    assert readers.read_array(tmp_path / "matrix.csv")[0].tolist() == [[0, 1.5, 2], [1.5, 0, 1], [2, 1, 0]]
