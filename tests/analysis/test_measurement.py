import json
import math
from pathlib import Path

import pytest

import mcrel
from tests.common import real_data, reference

REFERENCE = reference("samples")


@pytest.mark.parametrize("case", REFERENCE["profiles"], ids=lambda case: case["file"])
def test_reference_samples(shell, case):
    found = json.loads(
        shell(f"measure {real_data(case['file'])} --json" + " --counts" * (case["read_as"] == "counts")).out
    )
    for name in ("n", "n_observed", "resolution", "relevance"):
        assert found[name] == pytest.approx(case[name], abs=1e-6)
    if "scotus" in case["file"]:
        assert found["max_parameters"] == pytest.approx(REFERENCE["supreme_court_max_parameters"], abs=0.01)


@pytest.mark.parametrize(("unit", "base"), [("nats", math.e), ("bits", 2), ("n", 6)])
@pytest.mark.slow
def test_words_and_units(shell, unit, base):
    Path("prose.txt").write_text("Don’t—don't, DON'T! Café; cafe\u0301 _whale_")
    ended = shell(f"measure prose.txt --words --unit {unit} --json -o prose.h5")
    found = json.loads(ended.out)
    assert (found["k"], found["m"]) == ([1, 2, 3], [1, 1, 1]) and "6 words" in ended.err
    assert found["resolution"] == pytest.approx(
        mcrel.Profile.from_counts([1, 2, 3]).resolution / math.log(base)
    )
    assert "mcrel measure prose.txt --words" in shell("show prose.h5").out


@pytest.mark.parametrize("text", ["a\n", "a\na\n", "a\nb\n"])
@pytest.mark.slow
def test_the_smallest_samples(shell, text):
    Path("few.txt").write_text(text)
    assert "relevance H[k] (nats)" in shell("measure few.txt --figure few.svg").out
    shell.refuses("measure few.txt -o few.txt --overwrite", "cannot hold")
    shell.refuses("measure few.txt --counts --words", "not both")


@pytest.mark.slow
def test_the_result_is_saved_though_nobody_reads_the_table(shell):
    Path("labels.txt").write_text("a\nb\na\n")
    with shell.start("measure labels.txt -o result.h5") as process:
        process.stdout.close()
        process.stderr.read()
    assert mcrel.load("result.h5")["summary"].n == 3
    assert Path("result.png").exists()
