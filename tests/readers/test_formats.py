"""Every format against the same data, as its own library writes it."""

import bz2
import gzip
import io
import json
import pickle
import re
import sqlite3
import zipfile

import h5py
import numpy as np
import pandas as pd
import pytest
from Bio import AlignIO
from Bio.Align import MultipleSeqAlignment
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord
from scipy import io as scipy_io
from scipy import sparse

from mcrel import InputError, Profile, ReliabilityWarning, readers
from mcrel.readers import TableOptions, text

pytestmark = pytest.mark.filterwarnings("error::mcrel.ReliabilityWarning")

COUNTS = {"oak": 12, "ash": 7, "elm": 7, "fir": 1}
FRAME = pd.DataFrame({"tree": list(COUNTS), "count": list(COUNTS.values())})
TRAINS = {"1": [0.5, 1.25, 7.125], "2": [0.25, 3.5]}


def matlab_73(path, **variables):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            if isinstance(value, list):
                cells = [
                    file.create_dataset(f"#refs#/{name}{at}", data=[cell]).ref
                    for at, cell in enumerate(value)
                ]
                file.create_dataset(name, data=[cells], dtype=h5py.ref_dtype)
            else:
                file[name] = np.atleast_2d(value).T
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\x02IM")


WRITERS_OF_COUNTS = {
    "a.xlsx": FRAME.to_excel,
    "titled.xlsx": lambda path: FRAME.to_excel(path, index=False, startrow=2, startcol=1),
    "counter.json": lambda path: path.write_text(json.dumps(COUNTS)),
    "counter.txt": lambda path: path.write_text(json.dumps(COUNTS, indent=1)),
    "list.json": lambda path: path.write_text(json.dumps(list(COUNTS.values()))),
    "most_common.json": lambda path: path.write_text(json.dumps(list(COUNTS.items()))),
    "columns.json": FRAME.to_json,
    "records.json": lambda path: FRAME.to_json(path, orient="records"),
    "split.json": lambda path: FRAME.to_json(path, orient="split"),
    "a.jsonl": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "a.json.gz": lambda path: path.write_bytes(gzip.compress(json.dumps(COUNTS).encode("utf-16"))),
    "a.npy": lambda path: np.save(path, FRAME["count"].to_numpy(">f4")),
    "a.npz": lambda path: np.savez(path, counts=FRAME["count"]),
    "a.mat": lambda path: scipy_io.savemat(
        path, {"k": FRAME["count"].tolist(), "n": 27}, do_compression=True
    ),
    "v4.mat": lambda path: scipy_io.savemat(path, {"k": FRAME["count"].to_numpy(float)}, format="4"),
    "v73.mat": lambda path: matlab_73(path, k=FRAME["count"].to_numpy()),
    "a.mtx": lambda path: scipy_io.mmwrite(path, sparse.coo_array(FRAME[["count"]].to_numpy())),
    "text.xls": lambda path: FRAME.to_csv(path, sep="\t"),
}


@pytest.mark.parametrize("name", WRITERS_OF_COUNTS)
def test_counts(tmp_path, name):
    WRITERS_OF_COUNTS[name](tmp_path / name)
    assert readers.read_counts(tmp_path / name).profile == Profile.from_counts(COUNTS)


@pytest.mark.parametrize("name", [name for name in WRITERS_OF_COUNTS if name != "text.xls"])
def test_a_file_cut_short_is_refused(tmp_path, name):
    WRITERS_OF_COUNTS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match=re.escape(name)):
        readers.read_counts(path)


def test_a_choice_of_sheets_or_arrays_is_the_user_s(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        FRAME[:2].to_excel(book, sheet_name="north")
        FRAME.to_excel(book, sheet_name="all")
    scipy_io.savemat(tmp_path / "a.mat", {"north": [12, 7], "s": {"all": FRAME["count"].tolist()}})
    for name, option, values in (("a.xlsx", "sheet", ("all", 1)), ("a.mat", "variable", ("s.all", "s"))):
        with pytest.raises(InputError, match=f"'north'.*--{option}"):
            readers.read_counts(tmp_path / name)
        for value in values:
            assert readers.read_counts(tmp_path / name, TableOptions(**{option: value})).profile.n == 27


def test_a_name_given_twice_in_json_is_not_dropped(saved):
    with pytest.raises(InputError, match="'é' is listed twice"):
        readers.read_counts(saved('{"\\u00e9": 1, "b": 2, "e\\u0301": 3}'))


def test_labels_in_python_have_one_normal_form_too():
    labels = ["caf\u00e9", "cafe\u0301", "tea"]
    for form in (
        labels,
        np.array(labels),
        pd.Series(labels, dtype="category"),
        pd.DataFrame({"a": labels, "b": 0}),
    ):
        assert Profile.from_labels(form) == Profile.from_counts([2, 1])


def zipped(name):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(name, "1\n2\n")
    return buffer.getvalue()


def database():
    connection = sqlite3.connect(":memory:")
    connection.execute("create table trees (name)")
    return connection.serialize()


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (b"PAR1\x15\x04\x15\0", "Parquet"),
        (pickle.dumps(COUNTS), "pickle"),
        (gzip.compress(b"X\n\0\0\0\x03"), "file of R"),
        (bz2.compress(b"1\n2\n" * 99), "bzip2"),
        (zipped("counts.csv"), "zip archive"),
        (zipped("word/document.xml"), "Word"),
        (database(), "SQLite"),
        (b"%PDF-1.7\n", "PDF"),
        (b"<!DOCTYPE html>\n<p>Not found", "HTML"),
        (b"@read\nACGT\n+\nIIII\n", "FASTQ"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize(
    "read", ["labels", "counts", "words", "spikes", "variables", "points", "images", "terms"]
)
def test_other_formats_are_refused_by_name(saved, content, name, read):
    with pytest.raises(InputError, match=name) as refusal:
        getattr(readers, f"read_{read}")(saved(content))
    assert "encoding" not in str(refusal.value)


@pytest.mark.parametrize("content", ["PAR1\nBM\nBM\n", ">50\nlow\n>50\n", "[0, 1]\n[1, 1]\n[0, 1]\n"])
def test_labels_that_begin_like_a_format_are_labels(saved, content):
    assert readers.read_labels(saved(content)).profile == Profile.from_counts([2, 1])


def test_what_a_file_unpacks_to_is_limited(tmp_path, monkeypatch):
    zeros = np.zeros(10**6)
    np.savez_compressed(tmp_path / "a.npz", zeros)
    scipy_io.savemat(tmp_path / "a.mat", {"s": {"k": zeros}}, do_compression=True)
    with h5py.File(tmp_path / "a.nwb", "w") as file:
        file.update({"units/id": [0], "units/spike_times_index": [10**9]})
        file.create_dataset("units/spike_times", (10**9,), float, chunks=True)
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        FRAME.to_excel(book)
        book.sheets["Sheet1"]["XFD1000000"] = 1
    sparse.save_npz(tmp_path / "sparse.npz", sparse.coo_array((10**5, 10**5)))
    monkeypatch.setattr(text, "MAX_BYTES", 10**6)
    for name in ("a.npz", "a.mat", "a.nwb", "a.xlsx", "sparse.npz"):
        with pytest.raises(InputError, match="past the limit"):
            (readers.read_spikes if name == "a.nwb" else readers.read_counts)(tmp_path / name)


ROWS = ["MKV-AGHTWE" * 9, "MRVLSGHSWD" * 9, "MKVLAG--WE" * 9]


@pytest.mark.parametrize(
    "style", ["fasta", "clustal", "stockholm", "phylip", "phylip-relaxed", "phylip-sequential"]
)
@pytest.mark.parametrize("length", [9, 10])
def test_alignments_are_known_by_their_content(tmp_path, style, length):
    names = [f"{number}".rjust(length, "s") for number in range(3)]
    records = [SeqRecord(Seq(row), name, description="") for name, row in zip(names, ROWS, strict=True)]
    AlignIO.write(MultipleSeqAlignment(records), tmp_path / "family.txt", style)
    frame = readers.read_variables(tmp_path / "family.txt")[0]
    assert (list(frame.index), list(map("".join, frame.values))) == (names, ROWS)
    assert readers.read_labels(tmp_path / "family.txt", TableOptions()).profile.n == 3


def test_insertions_and_annotations_are_no_part_of_an_alignment(tmp_path):
    content = "#4\t1\n>ss_pred PSIPRED\nCCHH\n>a\nMKV-\n>b\nMRgsV..L\n"
    for name in ("a.a3m", "a.fasta"):
        (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match="--format a3m"), pytest.warns(ReliabilityWarning, match="ss_pred"):
        readers.read_variables(tmp_path / "a.fasta")
    for name, format in (("a.a3m", None), ("a.fasta", "a3m")):
        frame = readers.read_variables(tmp_path / name, TableOptions(format=format))[0]
        assert list(map("".join, frame.values)) == ["MKV-", "MRVL"]


def spikeinterface_file(path, n_segments=1):
    from spikeinterface.core import NpzSortingExtractor, NumpySorting

    samples = {int(unit): (np.array(times) * 8000).astype(int) for unit, times in TRAINS.items()}
    NpzSortingExtractor.write_sorting(NumpySorting.from_unit_dict([samples] * n_segments, 8000), path)


def pynapple_file(path):
    import pynapple

    support = pynapple.IntervalSet(0, 8)
    pynapple.TsGroup({int(unit): pynapple.Ts(np.array(t)) for unit, t in TRAINS.items()}, support).save(path)


def cell_array(path):
    cells = np.empty(2, object)
    cells[:] = list(map(np.array, TRAINS.values()))
    scipy_io.savemat(path, {"spikes": cells, "animal": "r12"})


WRITERS_OF_SPIKES = {
    "sorting.npz": spikeinterface_file,
    "group.npz": pynapple_file,
    "cells.mat": cell_array,
    "v73.mat": lambda path: matlab_73(path, spikes=list(TRAINS.values())),
    "long.mat": lambda path: scipy_io.savemat(
        path, {"spike_times": [0.5, 1.25, 7.125, 0.25, 3.5], "clusters": [1.0, 1, 1, 2, 2]}
    ),
}


@pytest.mark.parametrize("name", WRITERS_OF_SPIKES)
@pytest.mark.slow_past(1)
def test_spikes(tmp_path, name):
    WRITERS_OF_SPIKES[name](tmp_path / name)
    np.testing.assert_equal(readers.read_spikes(tmp_path / name).trains, TRAINS)


def test_segments_are_not_mixed(tmp_path):
    spikeinterface_file(tmp_path / "a.npz", n_segments=2)
    with pytest.raises(InputError, match="--segment"):
        readers.read_spikes(tmp_path / "a.npz")
    np.testing.assert_equal(readers.read_spikes(tmp_path / "a.npz", segment=1).trains, TRAINS)


@pytest.mark.parametrize(
    "arrays",
    [
        {"st": [1.5, 2, 3], "clu": [4, 4, 4]},
        {"st": [1.5, 2], "amplitudes": [3, 4]},
        {"a": [1, 2], "b": [4, 3]},
    ],
)
def test_arrays_are_units_only_if_that_is_plausible(tmp_path, arrays):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(InputError, match="--units arrays"):
        readers.read_spikes(tmp_path / "a.npz")
    assert list(readers.read_spikes(tmp_path / "a.npz", units="arrays").trains) == list(arrays)


@pytest.mark.parametrize(
    ("content", "diagonal"),
    [("1 2\n3", False), ("1\n2 3", False), ("0,1,2\n,0,3\n,,0", True), ("0 0 0\n1 0 0\n2 3 0", None)],
)
def test_triangles(saved, content, diagonal):
    assert readers.read_triangle(saved(content), diagonal=diagonal)[0].tolist() == [
        [0, 1, 2],
        [1, 0, 3],
        [2, 3, 0],
    ]


def test_the_first_line_of_gset_is_checked_and_counts_lone_spins(saved):
    assert readers.read_edges(saved("4 2\n1 2 1\n2 3 -1\n"), convention="physics")[0][1] == ([4], 0)
    with pytest.raises(InputError, match="announces 4 spins and 3 edges"):
        readers.read_edges(saved("4 3\n1 2 1\n2 3 -1\n"), convention="physics")


@pytest.mark.parametrize("shape", [(12,), (6, 2), (3, 2, 2)])
@pytest.mark.parametrize(
    "content",
    ["counts", "labels", "points", "binary", "variables", "images", "triangle", "epochs", "positions"],
)
@pytest.mark.filterwarnings("ignore::mcrel.ReliabilityWarning")
def test_a_sparse_array_is_read_or_refused_as_the_dense_one(tmp_path, content, shape):
    def outcome(save, array):
        save(tmp_path / "data.npz", array)
        try:
            found = getattr(readers, f"read_{content}")(tmp_path / "data.npz")[0]
        except InputError:
            return "refused"
        return np.asarray(found).tolist()

    array = np.reshape([1, 0, 1, 1, 0, 1, 0, 0, 1, 1, 1, 0], shape)
    assert outcome(sparse.save_npz, sparse.coo_array(array)) == outcome(np.savez, array)
