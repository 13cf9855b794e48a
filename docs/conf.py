"""Build the site with: sphinx-build -W docs build/manual"""

import inspect
import shutil
from pathlib import Path

import mcrel

project, release, author = "mcrel", mcrel.__version__, "the mcrel developers"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "numpydoc", "sphinx_click"]
html_theme = "pydata_sphinx_theme"
html_theme_options = {"header_links_before_dropdown": 2}
html_show_copyright = False
myst_heading_anchors = 3
autodoc_typehints, autodoc_member_order, autodoc_preserve_defaults = "none", "bysource", True
autosummary_generate = numpydoc_show_class_members = False
default_role = "literal"

# Methods that only the package itself has a use for.
INTERNAL = "urn, classes, fingerprint, with_evidence, check_unused, locate"


def heading(text):
    return f"{text}\n{'=' * len(text)}\n\n"


def page_of(module):
    members = {name: getattr(module, name) for name in module.__all__}
    if module is mcrel.analysis:
        members["RelevanceSelector"] = module.RelevanceSelector
    members = {name: value for name, value in members.items() if not inspect.ismodule(value)}
    text = heading(module.__name__) + f"{module.__doc__}\n\n.. currentmodule:: {module.__name__}\n\n"
    text += ".. autosummary::\n   :nosignatures:\n\n" + "".join(f"   {name}\n" for name in members)
    for name, value in members.items():
        if not inspect.isclass(value):
            text += f"\n.. autofunction:: {name}\n"
        elif name == "RelevanceSelector":
            text += f"\n.. autoclass:: {name}\n"
        else:
            text += f"\n.. autoclass:: {name}\n   :members:\n   :exclude-members: {INTERNAL}\n"
    return text


def write_references(folder):
    """From the code, so that they cannot fall behind it."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for module in (mcrel, *filter(inspect.ismodule, (getattr(mcrel, name) for name in mcrel.__all__))):
        (folder / f"{module.__name__}.rst").write_text(page_of(module), encoding="utf-8")
    commands = ".. click:: mcrel.cli:commands\n   :prog: mcrel\n   :nested: full\n"
    (folder / "commands.rst").write_text(heading("Commands") + commands, encoding="utf-8")


write_references(Path(__file__).parent / "reference")
