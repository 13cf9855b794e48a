import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mcrel import InputError, Profile, analysis, readers
from mcrel.analysis.groups import GroupDraws
from mcrel.analysis.measurement import profile_of
from mcrel.profile import GroupedProfile

GROUPS = np.arange(600) // 30
LABELS = np.random.default_rng(0).geometric(np.linspace(0.1, 0.9, 20)[GROUPS])


@pytest.mark.parametrize(
    "labels",
    [
        ["a", 1, "1", "a"],
        np.array([[1, 2], [2, 1], [1, 2], [0, 0]]),
        np.array([0.5, np.nan, np.nan, 1]),
        pd.DataFrame({"a": ["é", "e\u0301", "x", "x"], "b": [1, 1, 1, 2]}),
    ],
)
def test_groups_go_with_any_labels(labels):
    assert profile_of(labels, ["x", "y", "y", "x"]) == Profile.from_labels(labels)


@pytest.mark.parametrize("groups", [None, [0, 1, 1]])
def test_chunks_are_not_taken_for_labels(groups):
    with pytest.raises(InputError, match="chunks"):
        analysis.measure(iter(np.split(LABELS, 3)), groups)
    with pytest.raises(InputError, match="chunks"):
        analysis.compare(LABELS, iter(np.split(LABELS, 3)), (None, groups))


def test_groups_change_the_errors_and_not_the_entropies():
    plain, grouped = analysis.measure(LABELS), analysis.measure(iter(LABELS), iter(GROUPS))
    assert (grouped.relevance, grouped.n_groups) == (plain.relevance, 20)
    assert grouped.resolution_error > 2 * plain.resolution_error
    alone = analysis.measure(LABELS, np.arange(600))
    assert alone.resolution_error.item() == pytest.approx(plain.resolution_error.item(), rel=0.25)


def test_one_array_of_groups_serves_for_both():
    both = analysis.compare(LABELS, LABELS[::-1], GROUPS)
    assert both.identical(analysis.compare(LABELS, LABELS[::-1], (GROUPS, list(GROUPS))))
    assert analysis.compare(LABELS, Profile.zipf(90), (GROUPS, None)).n_groups.values.tolist() == [20, 90]


@pytest.mark.parametrize(
    ("sample", "groups", "cause"),
    [
        (LABELS, GROUPS[1:], "each of the 600"),
        (LABELS, GROUPS * 0, "two groups"),
        (LABELS, 5, "groups: "),
        (Profile.zipf(600), GROUPS, "a Profile"),
    ],
)
def test_bad_groups_are_refused(sample, groups, cause):
    with pytest.raises(InputError, match=cause):
        analysis.measure(sample, groups)


def test_part_of_a_sorted_group_is_a_fair_part():
    profile = GroupedProfile.from_codes(np.arange(400) // 20 % 10, np.arange(400) // 200)
    assert np.count_nonzero(GroupDraws(profile, 60, np.random.default_rng(0)).groups()) >= 8


def test_the_commands_take_a_column_of_groups(shell):
    frame = pd.DataFrame(
        {"text": [f"t{group}" for group in GROUPS], "word": [f"w{label}" for label in LABELS]}
    )
    frame.to_csv("two.csv", index=False)
    frame.assign(other=range(600)).to_csv("three.csv")
    frame.to_csv("bare.txt", sep=" ", index=False, header=False)
    expected = analysis.measure(LABELS, GROUPS)
    for arguments in (
        "two.csv --groups text",
        "three.csv --columns word --groups text",
        "bare.txt --groups 0",
    ):
        found = json.loads(shell(f"measure {arguments} --json").out)
        assert (found["n_groups"], found["relevance"]) == (20, expected.relevance)
        assert found["resolution_error"] == pytest.approx(expected.resolution_error.item(), rel=0.25)
    assert "cannot be shown to differ in resolution" in shell("compare two.csv two.csv --groups text").out
    shell.refuses("measure two.csv --groups speaker", "no column 'speaker'")
    shell.refuses("measure two.csv --groups text --counts", "--groups")
    Path("gap.csv").write_text("text,word\na,x\n,y\nb,x")
    shell.refuses("measure gap.csv --groups text", "line 3 has no group")


def test_prose_is_cut_into_blocks(shell):
    Path("prose.txt").write_text(" ".join(f"w{label}" for label in LABELS))
    found = json.loads(shell("measure prose.txt --words --json").out)
    assert found["n_groups"] == 20
    assert found["resolution_error"] > 2 * analysis.measure(LABELS).resolution_error
    assert (
        found["resolution_error"]
        == analysis.measure(readers.read_words("prose.txt").profile).resolution_error
    )


@pytest.mark.parametrize("text", ["a", "aa", "ab", "aab"])
def test_the_shortest_texts(text):
    assert analysis.measure(text).relevance_error > 0
    assert analysis.compare(text, "abba" * 9).p_value > 0.05
