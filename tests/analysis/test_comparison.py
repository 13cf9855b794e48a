import itertools
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mcrel
from mcrel import InputError, Profile, ReliabilityWarning, analysis, readers
from tests.common import real_data

COUNTS = [[5, 3, 1, 1, 0], [2, 2, 2, 0, 1], [9, 0, 0, 4, 1], [4, 4, 0, 1, 3]]


@pytest.mark.slow
def test_rarefaction_is_the_mean_over_all_subsets():
    found = analysis.measure_table(COUNTS)
    labels = np.repeat(range(5), COUNTS[0])
    exact = [Profile.from_labels(subset).relevance for subset in itertools.combinations(labels, 7)]
    assert (found.n == 7).all() and found.observed_n.values.tolist() == [10, 7, 14, 12]
    assert abs(found.relevance[0] - np.mean(exact)) < 4 * np.std(exact) / 200**0.5
    assert found.relevance[1] == found.observed_relevance[1] == pytest.approx(found.curve_relevance[1, -1])


def test_a_sample_that_is_too_small_is_marked():
    with pytest.warns(ReliabilityWarning, match="the 1 marked TOO SMALL"):
        assert analysis.measure_table(COUNTS, size=10).relevance.isnull().values.tolist() == [
            False,
            True,
            False,
            False,
        ]
    with pytest.raises(InputError, match="no sample is larger"):
        analysis.measure_table(COUNTS, size=15)
    with pytest.raises(InputError, match="sample 1: counts must be whole"):
        analysis.measure_table([[1, 2], [0.5, 0.5]])


@pytest.mark.parametrize(
    ("header", "names"),
    [("plot,", [7, 3, 9, 2]), ("where,", "wxyz"), ("no,", [1, 2, 3, 4]), (",", [7, 3, 9, 2]), ("", ())],
)
@pytest.mark.slow_past(2)
def test_the_names_of_samples_are_never_counts(shell, header, names):
    rows = [",".join(map(str, [*names[at : at + 1], *row])) for at, row in enumerate(COUNTS)]
    Path("plots.csv").write_text("\n".join([header + "a,b,c,d,e", *rows]))
    assert readers.read_count_table("plots.csv")[0].values.tolist() == COUNTS
    frame = pd.read_csv("plots.csv", index_col=0 if header == "," else None)
    assert analysis.measure_table(frame).observed_n.values.tolist() == [10, 7, 14, 12]


@pytest.mark.slow
def test_the_forest_plots(shell):
    assert (
        "rarefactions to 340 points"
        in shell(f"measure {real_data('forest_plots.csv')} --table -o plots.h5").out
    )
    found = mcrel.load("plots.h5")["summary"]
    assert found.sizes["sample"] == 50 and found.observed_n.sum() == 21_457 and Path("plots.png").exists()


@pytest.mark.slow
def test_compare_finds_a_difference_from_the_command_line(shell):
    for name, profile in (("a.txt", Profile.zipf(3000)), ("b.txt", Profile.uniform(1000, 900, rng=0))):
        np.savetxt(name, np.repeat(profile.k, profile.m), fmt="%d")
    found = json.loads(shell("compare a.txt b.txt --counts --json --figure both.png").out)
    assert (
        found["n"] == 1000
        and found["difference"] > 5 * found["difference_error"]
        and found["p_value"] < 0.001
    )
    shell.refuses("compare a.txt b.txt --counts -o b.txt --overwrite", "cannot hold")


def test_measure_leads_with_the_tail_and_shows_the_nulls_spread(shell):
    found = analysis.measure(Profile.zipf(10**5))
    assert found.is_power_law and found.k_min == 17 and abs(found.mu - 1) < found.mu_error
    assert "tail_mu" not in found and "mu_line" not in found
    assert analysis.measure(Profile([1, 2, 4], [16, 4, 1]), line=True).mu_line == pytest.approx(1)
    noise = analysis.measure(Profile.uniform(2000, 500, rng=0), unit="bits")
    assert (
        noise.verdict == "cannot tell"
        and abs(noise.relevance - noise.structureless) < 3 * noise.structureless_sd
    )
    np.savetxt("zipf.txt", np.repeat(Profile.zipf(10**4).k, Profile.zipf(10**4).m), fmt="%d")
    for option in ("", "--k-min auto"):
        out = shell(f"measure zipf.txt --counts {option}").out
        assert "of the tail, k ≥ 5" in out and "is more relevant than uniform" in out
        assert out.count("μ") == 1
    assert "straight line" in shell("measure zipf.txt --counts --line").out
    shell.refuses("measure zipf.txt --k-min x", "integer")


def test_counts_that_are_taken_for_labels_get_a_warning(shell):
    row = [0, 0, 25, 0, 1, 13, 2, 0, 0, 6, 0, 4]
    for sample in (row, np.array([row]), pd.Series(row), sorted([90, 40, 12, 5, 2, 1, 1], reverse=True)):
        with pytest.warns(ReliabilityWarning, match="from_counts"):
            analysis.measure(sample)
    for gap in ",\n":
        Path("row.csv").write_text(gap.join(map(str, row)))
        with pytest.warns(ReliabilityWarning, match="--counts"):
            readers.read_labels("row.csv")


def test_rows_that_all_differ_get_a_warning():
    rows = np.random.default_rng(0).normal(size=(30, 2))
    with pytest.warns(ReliabilityWarning, match="every row is a state of its own"):
        analysis.measure(rows)
    with pytest.warns(ReliabilityWarning, match="every row is a state of its own"):
        analysis.compare(list("abab"), rows)


def test_a_chance_tie_is_no_difference():
    found = analysis.compare(Profile.from_counts([500, 500]), Profile.from_counts([499, 501]))
    assert found.p_value > 0.05 and found.resolution_p_value > 0.05
    found = analysis.compare(Profile.from_counts([510, 490]), Profile.from_counts([700, 300]))
    assert found.resolution_p_value < 0.01 and found.resolution_difference > 0


@pytest.mark.parametrize("counts", [[1], [2], [100], [10**6], [1, 1], [500, 500], [5001, 5000], [99, 1]])
def test_no_error_is_zero(counts):
    profile = Profile.from_counts(counts)
    found = analysis.compare(profile, profile)
    assert all((found[name] > 1e-9).all() for name in found if name.endswith("_error"))


def test_a_position_without_meaning_is_not_printed(shell):
    Path("two.txt").write_text("500\n500")
    assert "of the way" not in shell("measure two.txt --counts").out
