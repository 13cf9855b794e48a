"""Every result says what it is, also one that an earlier release stored."""

import subprocess
import sys

import numpy as np
import pytest
from scipy.cluster import hierarchy

import mcrel
from mcrel import Profile, analysis
from mcrel.studies.analysis import OTHERS
from tests.common import ROOT

ROWS = np.random.default_rng(0).poisson(1, (60, 3))
TRAIN, TRACK = np.arange(1.0, 9) ** 2, np.column_stack([np.arange(70), np.arange(70) % 5])
CALLS = {
    "measure": lambda: analysis.measure(ROWS, np.arange(60) // 3, line=True),
    "measure_table": lambda: analysis.measure_table(ROWS.T),
    "compare": lambda: analysis.compare(Profile.zipf(50), "abracadabra"),
    "multiscale": lambda: analysis.multiscale_relevance(TRAIN),
    "msr": lambda: analysis.rank_units([TRAIN], positions=TRACK, rng=0),
    "spatial": lambda: analysis.spatial_information(TRAIN, TRACK),
    "select": lambda: analysis.select_variables(ROWS, 2, reference=0),
    "subsets": lambda: analysis.compare_subsets(ROWS, [1, 2], rng=0),
    "clustering": lambda: analysis.clustering_curve(hierarchy.linkage(ROWS)),
    "cluster": lambda: analysis.compare_linkages(ROWS),
    "clusterings": lambda: analysis.rank_clusterings({"a": ROWS[:, 0], "b": ROWS[:, 1]}),
    "representations": lambda: analysis.relevance_curve(ROWS.T),
    "bins": lambda: analysis.discretise(TRAIN),
}
STORED = [path for path in sorted(ROOT.glob("tests/fixtures/format_*/kinds/*.h5")) if path.stem in OTHERS]


def unnamed(dataset):
    return [name for name, variable in dataset.variables.items() if "long_name" not in variable.attrs]


@pytest.mark.filterwarnings("error::mcrel.ReliabilityWarning")
@pytest.mark.parametrize("kind", CALLS)
def test_a_call_gives_its_kind_a_status_and_names(kind):
    found = CALLS[kind]()
    assert found.attrs["kind"] == kind and (found.status == "ok").all() and unnamed(found) == []


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parts[-3]}-{path.stem}")
@pytest.mark.slow_past(6)
def test_a_stored_result_gains_them(path):
    tree = mcrel.load(path)
    assert tree["summary"].status.dims == CALLS[path.stem]().status.dims
    assert [name for group in tree.children.values() for name in unnamed(group)] == []


@pytest.mark.slow
def test_showing_one_needs_neither_numba_nor_matplotlib():
    script = (
        "import sys; from mcrel import cli; "
        "assert not any(cli.exit_status(['show', path]) for path in sys.argv[1:]); "
        "assert not {'numba', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, *STORED], check=True, capture_output=True)
