"""All that a kind of job adds to its subject. Each folder here serves a few kinds, and is found by itself.

- `__init__.py` names them: `CARDS` are run from cards, and `OTHERS` are written by a command or a function.
- `card.py` has the keys of each card, and its job in `JOBS`.
- `report.py` and `figure.py` each have a function that is named after the kind. It takes the stored tree without its
  largest group. They are apart because showing a result imports neither Numba nor Matplotlib.
"""

import pkgutil
import tomllib
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from mcrel.cards.sources import Sources
from mcrel.core import checks
from mcrel.core.errors import InputError, recorded_warnings, warnings_attribute
from mcrel.core.faults import naming_path
from mcrel.core.status import doubts
from mcrel.studies.reporting import Report

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from mcrel.cards.job import Job
    from mcrel.figures.canvas import Canvas
    from mcrel.store.stored import StoredRun

_FOLDERS = [import_module(f"{__name__}.{one.name}") for one in pkgutil.iter_modules(__path__) if one.ispkg]
CARD_KINDS = {kind: folder.__name__ for folder in _FOLDERS for kind in folder.CARDS}
KINDS = CARD_KINDS | {kind: folder.__name__ for folder in _FOLDERS for kind in folder.OTHERS}


def job_type(kind: Any) -> "type[Job[Any]]":
    return import_module(f"{CARD_KINDS[checks.choice('kind', kind, CARD_KINDS)]}.card").JOBS[kind]


def job_from_file(path: Path) -> "Job[Any]":
    """Read a card and its input files, and check every value."""
    try:
        with naming_path(path):
            text = path.read_text(encoding="utf-8-sig")
        table, sources = tomllib.loads(text), Sources(path.parent)
        job = job_type(table.get("kind"))
        card = job.card_type.from_table(table)
        with recorded_warnings() as warnings:
            inputs = job.read_inputs(card, sources)
        return job(card, text, inputs.assign_attrs(sources.attributes() | warnings_attribute(warnings)))
    except (InputError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"{path}: {error}") from None


def job_of(run: "StoredRun") -> "Job[Any]":
    """The job of the card that a run has stored."""
    return job_type(tomllib.loads(run.manifest.card_text)["kind"]).of_run(run)


def report_of(tree: xr.DataTree, *, brief: bool) -> Report:
    """It ends with the reasons not to trust any point."""
    tables, findings = getattr(_module(tree, "report"), tree.attrs["kind"])(tree, brief)
    return Report(tables, findings + doubts(tree["summary"].status))


def draw(tree: xr.DataTree, canvas: "Canvas") -> None:
    getattr(_module(tree, "figure"), tree.attrs["kind"])(tree, canvas)
    canvas.name_doubts(np.unique(tree["summary"].status))


def figure_of(tree: xr.DataTree) -> "Figure":
    from mcrel.figures.canvas import Canvas

    with (canvas := Canvas()).result():
        draw(tree, canvas)
    return canvas.finish()


def with_unknowns(tree: xr.DataTree, group: str) -> xr.Dataset:
    """One group, with None in place of each flag or count that has not been computed. A file cannot hold NaN there.

    A report's table `KNOWN` says, by kind and group, where they are known, and which of them if not all.
    """
    dataset, rules = tree[group].to_dataset(), getattr(_module(tree, "report"), "KNOWN", {})
    if (rule := rules.get((tree.attrs["kind"], group))) is None or (known := rule[0](tree)).all():
        return dataset
    names = rule[1] or [name for name, variable in dataset.items() if variable.dtype.kind in "biu"]
    return dataset.assign({name: dataset[name].astype(object).where(known, None) for name in names})


def progress_in_words(attributes: Mapping[Any, Any]) -> str:
    if attributes["complete"]:
        return "complete"
    whole = f"shard {attributes['shard']}" if "shard" in attributes else "unfinished"
    return f"{whole}, {attributes['fraction_done']:.1%} done"


def _module(tree: xr.DataTree, name: str) -> Any:
    return import_module(f"{KINDS[checks.choice('kind', tree.attrs['kind'], KINDS)]}.{name}")
