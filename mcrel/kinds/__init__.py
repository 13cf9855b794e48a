"""One module for each kind of run card: its keys, tasks, summary and figure."""

import tomllib
from importlib import import_module
from pathlib import Path
from typing import Any

import xarray as xr

from mcrel.base import checks
from mcrel.base.errors import InputError
from mcrel.kinds.study import Presentation, Sources, Study

# Each names a module here, which has a `STUDY` and a `PRESENTATION`.
CARD_KINDS = (
    "tilted",
    "finite_size",
    "partitions",
    "spins",
    "spin_scaling",
    "optimal_machine",
    "rem",
    "phase_diagram",
    "machines",
)
# These have no card, and so a `PRESENTATION` only.
OTHER_KINDS = ("spectrum", "measure", "msr", "select", "cluster")


def study_from_file(path: Path) -> Study[Any]:
    """Read a card and its input files, and check every value."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        study, card = _parse(text)
        sources = Sources(path.parent)
        return study(card, text, study.read_inputs(card, sources).assign_attrs(sources.attributes()))
    except (InputError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"{path}: {error}") from None


def study_from_stored(text: str, inputs: xr.Dataset) -> Study[Any]:
    study, card = _parse(text)
    return study(card, text, inputs)


def presentation_of(kind: str) -> Presentation:
    return import_module(f"{__name__}.{checks.choice('kind', kind, CARD_KINDS + OTHER_KINDS)}").PRESENTATION


def _parse(text: str) -> tuple[type[Study[Any]], Any]:
    table = tomllib.loads(text)
    study = import_module(f"{__name__}.{checks.choice('kind', table.get('kind'), CARD_KINDS)}").STUDY
    return study, study.card_type.from_table(table)
