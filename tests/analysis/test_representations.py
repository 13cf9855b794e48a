"""Families of representations, and the inputs of selection and clustering that are easily mistaken."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from mcrel import InputError, Profile, ReliabilityWarning, analysis, readers
from tests.common import real_data

RNG = np.random.default_rng(0)
BLOBS = RNG.normal(size=(150, 2)) + np.repeat([[0, 0], [9, 0], [0, 9]], 50, axis=0)
FAMILY = ">one/11-13 a note\nA-CD\n>two\nA-CE\n>three\nAWC-\n>four\nC.DE\n>five\nA-CE\n"


def test_a_curve_of_cuts_is_the_clustering_curve():
    tree = hierarchy.linkage(BLOBS, "ward")
    cuts = {k: hierarchy.fcluster(tree, k, "maxclust") for k in range(1, 151)}
    found, expected = analysis.relevance_curve(cuts), analysis.clustering_curve(tree)
    np.testing.assert_allclose(found.relevance, expected.relevance, atol=1e-12)
    assert (
        found.best_tradeoff == expected.best_n_clusters
        and (found.labels == cuts[int(found.best_tradeoff)]).all()
    )
    assert found.area == pytest.approx(np.trapezoid(found.relevance, found.resolution) / np.log(150) ** 2)
    own = analysis.compare_linkages(BLOBS, methods="ward").labels.sel(name="ward")
    assert own.values.tolist() == pd.factorize(found.labels.values)[0].tolist()
    with pytest.raises(InputError, match="different numbers"):
        analysis.relevance_curve([[1, 2], [1]])


def test_precomputed_distances_and_a_matrix_taken_for_points():
    expected = analysis.compare_linkages(BLOBS, methods=["average", "ward"])
    for distances in (pdist(BLOBS), squareform(pdist(BLOBS))):
        found = analysis.compare_linkages(distances, methods=["average", "ward"], metric="precomputed")
        assert found.relevance.equals(expected.relevance)
    with pytest.warns(ReliabilityWarning, match="precomputed"):
        analysis.compare_linkages(distances, null_draws=0)
    with pytest.raises(InputError, match="symmetric"):
        analysis.compare_linkages(BLOBS, metric="precomputed")


@pytest.mark.slow
def test_noise_has_much_the_same_best_k_and_the_command_says_so(shell):
    found = analysis.compare_linkages(BLOBS).sel(name="complete")
    assert found.best_n_clusters > 30 and 0.6 < found.null_best_n_clusters / found.best_n_clusters < 1.6
    np.savetxt("blobs.csv", BLOBS, delimiter=",")
    assert "not the number of groups" in shell("cluster blobs.csv -o blobs.h5").out


def test_memory_is_checked_before_any_work(monkeypatch):
    monkeypatch.setattr("mcrel.analysis.clustering.machine_memory", lambda: 6e9)
    with pytest.raises(InputError, match=r"need 7\.6 GB"):
        analysis.compare_linkages(np.zeros((30_000, 2)))


def test_bins_are_the_most_relevant_and_angles_wrap():
    angles = RNG.vonmises(0, 2, 500)
    found = analysis.discretise(np.append(angles, np.nan), period=2 * np.pi)
    bins = int(found.best_n_bins)
    assert found.labels.values.tolist() == [*(angles % (2 * np.pi) // (2 * np.pi / bins)), -1]
    assert Profile.from_labels(found.labels.values).relevance == found.relevance.max()
    assert analysis.discretise(BLOBS, size=1).best_n_bins > analysis.discretise(BLOBS).best_n_bins


@pytest.mark.slow
def test_continuous_columns_get_a_warning_and_a_remedy(shell):
    with pytest.warns(ReliabilityWarning, match="look continuous.*discretise"):
        assert analysis.select_variables(BLOBS, 1, rng=0).relevance > 2
    with pytest.warns(ReliabilityWarning, match="ALL DISTINCT"):
        assert analysis.select_variables(BLOBS, 1, discretise=False).relevance == 0
    with pytest.warns(ReliabilityWarning, match="look continuous|ALL DISTINCT") as caught:
        assert analysis.select_variables(np.arange(100)[:, None] ** 2, 1).relevance == 0
    assert "look continuous" in str(caught[0].message)
    assert analysis.select_variables(analysis.discretise(BLOBS, size=1).labels, 1).relevance > 2
    np.savetxt("blobs.csv", BLOBS, delimiter=",")
    with pytest.warns(ReliabilityWarning, match="look continuous"):
        assert "relevance 2." in shell("select blobs.csv --size 1").out
    assert "relevance 0.000" in shell("select blobs.csv --size 1 --no-discretise").out
    assert "relevance 2." in shell("select blobs.csv --size 1 --discretise").out


def test_gaps_and_the_numbering_of_a_reference(shell):
    Path("family.fasta").write_text(FAMILY)
    table = readers.read_variables("family.fasta")[0]
    assert table.iloc[0].tolist() == list("A-CD")
    found = analysis.select_variables(table, 3, max_gaps=0.2, reference="one")
    assert found["columns"].values.tolist() == [0, 2, 3] and found.sites.values.tolist() == [11, 12, 13]
    assert found.gaps.values.tolist() == [0, 0.8, 0, 0.2]
    np.testing.assert_array_equal(
        analysis.select_variables(table[1:], 1, max_gaps=0, reference="three").site, [1, 2, 3, np.nan]
    )
    assert analysis.select_variables(table, 3)["columns"].values.tolist() == [0, 2, 3]
    assert "site in two" in shell("select family.fasta --size 2 --max-gaps 0.2 --reference two").out
    shell.refuses("select family.fasta --size 4 --max-gaps 0.2", "3 columns with at most 20% gaps")
    shell.refuses("select family.fasta --size 1 --reference six", "no sequence is called 'six'")


@pytest.mark.slow
def test_the_gaps_of_a_real_family_are_left_out():
    found = analysis.select_variables(readers.read_variables(real_data("fn3.sto"))[0], 10, rng=0)
    assert found.gaps[found["columns"]].max() <= 0.2 < found.gaps.max()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.slow
def test_the_selector_is_a_scikit_learn_estimator():
    check_estimator(analysis.RelevanceSelector(2))


def test_the_selector_and_the_scorer_in_a_pipeline():
    table = pd.DataFrame({"flat": 0.0, "x": BLOBS[:, 0], "y": BLOBS[:, 1]})
    pipeline = make_pipeline(analysis.RelevanceSelector(2), LogisticRegression()).fit(
        table, np.repeat(range(3), 50)
    )
    assert pipeline[0].get_feature_names_out().tolist() == ["x", "y"]
    for model in (KMeans(random_state=0), AgglomerativeClustering()):
        search = GridSearchCV(model, {"n_clusters": [1, 9]}, scoring=analysis.relevance_scorer, cv=2).fit(
            BLOBS
        )
        assert search.best_params_ == {"n_clusters": 9}


@pytest.mark.slow
def test_no_other_library_is_needed():
    blocked = "import sys; sys.modules.update(dict.fromkeys(['sklearn', 'pynapple', 'neo', 'spikeinterface', 'pynwb']))"
    code = f"{blocked}\nfrom mcrel.analysis import *\nprint('imported')\nfrom mcrel.analysis import RelevanceSelector"
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "imported" in ended.stdout and "pip install scikit-learn" in ended.stderr
