"""From a run card to its job. Each kind of card has a module here, with its keys and its `JOB`."""

import tomllib
from importlib import import_module
from pathlib import Path
from typing import Any

from mcrel.assembly import CARD_KINDS
from mcrel.base import checks
from mcrel.base.errors import InputError, recorded_warnings, warnings_attribute
from mcrel.base.faults import naming_path
from mcrel.cards.sources import Sources
from mcrel.jobs.job import Job
from mcrel.jobs.stored import StoredRun


def job_from_file(path: Path) -> Job[Any]:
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


def job_of(run: StoredRun) -> Job[Any]:
    """The job of the card that a run has stored."""
    return job_type(tomllib.loads(run.ledger.card_text)["kind"]).of_run(run)


def job_type(kind: Any) -> type[Job[Any]]:
    return import_module(f"{__name__}.{checks.choice('kind', kind, CARD_KINDS)}").JOB
