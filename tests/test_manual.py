"""The examples of the README and the manual run as printed, and their links lead somewhere."""

import doctest
import inspect
import re
from pathlib import Path

import pytest

import mcrel
from mcrel import studies
from tests.common import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def text_of(page):
    return page.read_text(encoding="utf-8")


def examples_of(page):
    return re.findall(r"^```(pycon|console|toml)\n(.*?)^```", text_of(page), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", list(filter(examples_of, PAGES)), ids=lambda page: page.name)
def test_examples(shell, page):
    names = {}
    for language, block in examples_of(page):
        if language == "toml":
            Path(block.split()[1]).write_text(block, encoding="utf-8")  # its first line is "# NAME.toml"
        elif language == "pycon":
            test = doctest.DocTestParser().get_doctest(block, names, page.name, None, 0)
            assert not doctest.DocTestRunner(optionflags=FLAGS).run(test, clear_globs=False).failed
            names = test.globs
        else:
            for command, printed in re.findall(r"^\$ mcrel (.*)\n([^$]*)", block, re.MULTILINE):
                out = shell(command, figure="Figure:" in printed).out
                assert doctest.OutputChecker().check_output(printed, out, FLAGS), out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", line.lower()).replace(" ", "-") for line in headings]


def public_functions(module):
    for value in (getattr(module, name) for name in module.__all__):
        if inspect.ismodule(value):
            yield from public_functions(value)
        elif inspect.isfunction(value):
            yield value


def test_every_public_function_has_its_parameters_its_result_and_an_example():
    for function in public_functions(mcrel):
        text = inspect.getdoc(function)
        assert "\nReturns\n" in text and ">>>" in text, function
        listed = re.findall(r"^(\S.*)\n    ", text.partition("\nParameters\n")[2], re.MULTILINE)
        assert set(inspect.signature(function).parameters) <= set(re.findall(r"\w+", " ".join(listed))), (
            function
        )


def test_the_manual_has_every_kind_and_card():
    cards, gallery = (text_of(ROOT / "docs" / f"{name}.md") for name in ("run-cards", "gallery"))
    for kind in studies.CARD_KINDS:
        section = cards.split(f"## {kind}\n")[1].split("\n## ")[0]
        keys = studies.job_type(kind).card_type.__struct_fields__
        for key in set(keys) - {"kind", "seed", "checkpoint_seconds"}:
            assert re.search(rf"`\[?{key}\b", section), key
    for card in (ROOT / "runs").glob("*.toml"):
        assert f"`{card.stem}`" in gallery
