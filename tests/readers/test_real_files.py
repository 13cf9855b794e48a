"""Files in the layouts of real tools. Their right results were computed without mcrel."""

import json
import shutil
import warnings
from pathlib import Path

import pytest

import mcrel
from mcrel import ReliabilityWarning

INPUTS = Path(__file__).parents[1] / "fixtures" / "inputs"
COUNTS = {"n": 37, "n_observed": 10, "resolution": 1.904700, "relevance": 1.417624}
TREES = {"n": 12, "n_observed": 5, "relevance": 1.308605}
SPIKES = {"n_spikes": [12, 18], "msr": [0.298222, 0.283054]}
ALIGNMENT = {"relevance": 0.693147}
POINTS = {"n": 12}

# The command, the option that the file needs beside it, and the result.
CASES = [
    ("measure r_labels.txt", "", TREES),
    ("measure r_no_row_names.txt", "", {"n": 12, "n_observed": 7, "relevance": 1.098612}),
    ("measure r_subset.tsv", "", TREES),
    ("measure two_accents.txt", "", {"n": 5, "n_observed": 2}),
    ("measure counts_as_labels.csv", "--counts", COUNTS),
    ("measure unspaced.txt --words", "--characters", {"n": 24, "n_observed": 10}),
    ("measure histogram.tsv", "--histogram", COUNTS),
    ("measure histogram.tsv --counts", "--histogram", COUNTS),
    ("measure otu_numeric_ids.tsv --counts --columns 2", "--header", {"n": 11, "n_observed": 3}),
    ("measure uniq_top_row.txt --counts", "", {"n": 103, "n_observed": 4}),
    ("measure uniq_phrases.txt --counts", "", {"n": 104, "n_observed": 5}),
    ("measure savetxt_header.txt --counts --header", "", COUNTS),
    ("measure savetxt_header.txt --counts", "", COUNTS),
    ("measure savetxt_named.txt --counts --columns count", "", COUNTS),
    ("measure savetxt_footer.txt --counts", "", COUNTS),
    ("measure titled.csv --counts", "", COUNTS),
    ("measure one_row.txt --counts", "--transpose", COUNTS),
    ("measure r_table.txt --counts", "--transpose", {"n": 22, "n_observed": 3}),
    *((f"measure counts.{ending} --counts", "", COUNTS) for ending in ("xlsx", "npy", "json")),
    ("cluster pandas_points.csv --method average", "--header", POINTS),
    ("cluster total_points.csv --method average", "--skip-footer 1", POINTS),
    *(
        (f"msr {name}", "", SPIKES)
        for name in (
            "sorting.npz",
            "ts_group.npz",
            "late_start.nwb",
            "repeated_ids.nwb",
            "processing.nwb",
            "savetxt_spikes.txt",
        )
    ),
    ("msr spikes.mat", "", {"n_spikes": [12], "msr": [0.298821]}),
    ("msr recorder_ms.dat", "--time-unit ms", SPIKES),
    ("msr unit_a_column.csv", "--units columns", SPIKES),
    ("msr unit_a_line.txt", "--units lines", SPIKES),
    ("select blocks.aln --size 1", "", ALIGNMENT),
    ("select insertions.a3m --size 1", "", ALIGNMENT),
]


@pytest.fixture
def shell(shell):
    shutil.copytree(INPUTS, Path(), dirs_exist_ok=True)
    return shell


@pytest.mark.parametrize(("command", "option", "expected"), CASES, ids=[case[0] for case in CASES])
def test_the_right_result_and_no_warning(shell, command, option, expected):
    found = json.loads(shell(f"{command} {option} --json").out)
    if command.startswith("cluster"):
        found["n"] = len(found["n_clusters"])
    assert found["warnings"] == []
    for name, value in expected.items():
        assert found[name] == pytest.approx(value, abs=1e-6), name


@pytest.mark.parametrize(("command", "option"), [case[:2] for case in CASES if case[1]])
def test_without_its_option_a_file_is_refused_or_doubted_by_that_option(shell, capsys, command, option):
    with warnings.catch_warnings(action="ignore"):
        status = mcrel.cli.exit_status(f"{command} --json".split())
    out, err = capsys.readouterr()
    assert option.split()[0] in (err.splitlines()[-1] if status else " ".join(json.loads(out)["warnings"]))


@pytest.mark.slow
def test_warnings_are_stored_with_the_result(shell):
    with pytest.warns(ReliabilityWarning, match="--counts"):
        shell("measure counts_as_labels.csv -o trees.h5")
    assert "--counts" in mcrel.load("trees.h5")["inputs"].attrs["warnings"]
    assert "--counts" in json.loads(shell("show trees.h5 --json").out)["warnings"][0]
    Path("card.toml").write_text(
        'kind = "tilted"\nbeta = [0.0]\ndraws = 100\n[ensembles.trees]\nsource = "counts"\npath = "histogram.tsv"'
    )
    with pytest.warns(ReliabilityWarning, match="histogram"):
        shell("run card.toml")
    assert "may be (k, m_k)" in shell("show card.h5").out


@pytest.mark.parametrize(
    ("name", "model", "keys"),
    [
        ("edges.txt", "edges", "first_index = 1"),
        ("edges_gset.txt", "edges", 'convention = "physics"'),
        ("upper.txt", "triangle", ""),
    ],
)
def test_couplings(shell, name, model, keys):
    card = f'kind = "spins"\nbeta = [1.0]\n[models.glass]\npath = "{name}"\nmodel = '
    Path("card.toml").write_text(card + '"matrix"')
    shell.refuses("run card.toml", f'model = "{model}"')
    Path("card.toml").write_text(card + f'"{model}"\n{keys}')
    shell("run card.toml")
    spectrum = mcrel.spins.from_terms(
        [
            ((i - 1, j - 1), J)
            for i, j, J in (map(int, line.split()) for line in Path("edges.txt").read_text().splitlines())
        ]
    )
    assert spectrum.energy.tolist() == [-6, -2, 2, 6]
    assert mcrel.load("card.h5")["summary"].relevance.item() == pytest.approx(
        spectrum.curve(1.0).relevance.item()
    )
