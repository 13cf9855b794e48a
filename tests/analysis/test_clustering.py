import json
from pathlib import Path

import numpy as np
import pytest
from scipy.cluster.hierarchy import cut_tree, linkage

from mcrel import InputError, analysis
from tests.common import real_data
from tests.naive.tilted import entropies


@pytest.mark.parametrize("method", ["single", "complete", "ward"])
def test_the_curve_equals_cutting_the_tree(method):
    tree = linkage(np.random.default_rng(0).normal(size=(60, 2)), method)
    expected = [entropies(np.bincount(labels).tolist()) for labels in cut_tree(tree).T[::-1]]
    curve = analysis.clustering_curve(tree)
    np.testing.assert_allclose(np.transpose([curve.resolution, curve.relevance]), expected, atol=1e-12)


def test_iris(shell):
    found = json.loads(shell(f"cluster {real_data('iris.csv')} --method complete --method single --json").out)
    assert found["best_n_clusters"][0] == 82
    assert found["peak"] == pytest.approx([5.840, 5.736], abs=1e-3)


def test_the_two_rankings_differ():
    ranks = analysis.rank_clusterings({"even": [0, 0, 1, 1, 2, 2], "varied": list("abbccc")})
    assert (ranks.infomax_rank.values.tolist(), ranks.relemax_rank.values.tolist()) == ([1, 2], [2, 1])


@pytest.mark.slow
def test_command(shell):
    Path("p.csv").write_text("x,name\n0,a\n1,b\n5,c\n20,d\n")
    ended = shell("cluster p.csv -o p.h5")
    assert "left out the text in 'name'" in ended.err and "At K = 3" in ended.out
    shell.refuses("cluster p.csv -o p.h5", "exists")
    shell.refuses("cluster p.csv --metric nearness", "nearness")
    shell.refuses("cluster p.csv --metric cosine --method ward", "ward")


@pytest.mark.parametrize("matrix", [[], [[0, 5, 1, 2]], [[0, 3, 1, 2], [1, 2, 1, 3]], np.ones((3, 3))])
def test_what_is_no_linkage_is_refused(matrix):
    with pytest.raises(InputError, match="linkage"):
        analysis.clustering_curve(matrix)
