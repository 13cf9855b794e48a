"""A program written from the user docs of any release keeps working."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest

from tests.promises.interface import interface

RELEASES = sorted((Path(__file__).parent / "released").glob("*.json"))
REMOVED = object()
# The deliberate breaks, by function and argument or by flag: the new default, or REMOVED.
# CHANGELOG.md has the upgrade step of each.
BREAKS = {
    ("mcrel.partitions.exponent", "k_min"): "'auto'",
    ("mcrel.analysis.measure", "k_min"): "'auto'",
    "measure --k-min": "'auto'",
    "select --discretise": "None",
    ("mcrel.readers.read_variables", "letters"): REMOVED,
}


@pytest.fixture(scope="module", params=RELEASES, ids=lambda path: path.stem)
def released(request):
    promised = json.loads(request.param.read_text())
    for name, parameters in promised["names"].items():
        for parameter in list(parameters or ()):
            parameter[2] = BREAKS.get((name, parameter[0]), parameter[2])
            if parameter[2] is REMOVED:
                parameters.remove(parameter)
    for flag, about in promised["flags"].items():
        about[0] = BREAKS.get(flag, about[0])
    return promised


@pytest.fixture(scope="module")
def today():
    return json.loads(json.dumps(interface()))


def without_unset_options(names):
    """A default such as `TableOptions()` is the same when its class gains an option that is None."""
    return json.loads(re.sub(r"TableOptions\((\w+=None(, )?)+\)", "TableOptions()", json.dumps(names)))


def test_names_arguments_and_defaults_are_still_there(released, today):
    released, today = ({"names": without_unset_options(side["names"])} for side in (released, today))
    assert released["names"].keys() - today["names"].keys() == set()
    for name, old in released["names"].items():
        if old is not None:
            new = today["names"][name]
            positional = [parameter for parameter in old if parameter[1].startswith("POSITIONAL")]
            assert new[: len(positional)] == positional, name
            assert [parameter for parameter in old if parameter not in new] == [], name
            required = [p for p in new if p not in old and p[2] is None and not p[1].startswith("VAR")]
            assert required == [], name


def with_arguments_in_order(flags):
    """An argument is listed by its place among all parameters, but users see only its place among the arguments."""
    numbered, seen = {}, Counter()
    for flag, about in flags.items():
        command, word = flag.split()[:2]
        seen[command] += word == "argument"
        numbered[f"{command} argument {seen[command]}" if word == "argument" else flag] = about
    return numbered


def test_flags_are_still_there(released, today):
    released, today = ({"flags": with_arguments_in_order(side["flags"])} for side in (released, today))
    for flag, (default, required, choices) in released["flags"].items():
        assert today["flags"][flag][:2] == [default, required], flag
        assert set(choices) <= set(today["flags"][flag][2]), flag
    commands = {flag.split()[0] for flag in released["flags"]}
    added = today["flags"].keys() - released["flags"].keys()
    assert [flag for flag in added if flag.split()[0] in commands and today["flags"][flag][1]] == []


def test_card_keys_are_still_there(released, today):
    assert {key: today["keys"].get(key) for key in released["keys"]} == released["keys"]
    tables = {key.rpartition(".")[0] for key in released["keys"]}
    for key in today["keys"].keys() - released["keys"].keys():
        assert key.rpartition(".")[0] not in tables or today["keys"][key] != "required", key
